package flow

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// refineQuery tells a database query that reads from one that writes.
func (p *Profile) refineQuery(args arguments) {
	statements := p.statements(args)
	switch {
	case slices.ContainsFunc(statements, writes):
		p.Effect = Unknown
	case p.Effect == Unknown && p.isDatabase() && statements != nil && !slices.ContainsFunc(statements, func(s string) bool { return !onlyReads(s) }):
		p.Effect = Read
	case p.Effect == Edit && !p.Memory && args.first("database", "db") != "": // its rows are an application's, and not the user's notes
		p.Effect = Unknown
	}
}

const (
	reading wordList = " select show explain describe with "
	writing wordList = " insert update delete drop alter create truncate grant revoke merge copy into call exec execute" +
		" attach load set mutation dblink http url s3 lo terminate writefile edit system "
)

func writes(statement string) bool {
	w := keywords(statement)
	return len(w) > 0 && (reading.has(w[0]) && writing.hasAny(w) || writing.has(w[0]))
}

// onlyReads reports whether each of the statements in a text is a query that calls only functions which compute.
func onlyReads(text string) bool {
	for statement := range strings.SplitSeq(strings.TrimRight(text, "; \t\r\n"), ";") {
		statement = strings.TrimLeft(openingComments().ReplaceAllString(statement, ""), "( \t\r\n")
		if !reading.has(lower(statement[:len(statement)-len(strings.TrimLeftFunc(statement, unicode.IsLetter))])) {
			return false
		}
	}
	return !writes(text) && !callsUnknown(lower(text))
}

// callsUnknown reports whether a bracket follows anything but an operator, a keyword or a function that computes.
func callsUnknown(statement string) bool {
	const known wordList = " select from join lateral where having on using and or not in exists any all as by over filter within group" +
		" case when then else between like is distinct union intersect except values array row rollup cube explain analyze limit top" +
		" count sum avg min max stddev variance median percentile_cont percentile_disc bool_and bool_or array_agg string_agg group_concat" +
		" row_number rank dense_rank ntile lag lead first_value last_value coalesce nullif ifnull isnull if iif greatest least" +
		" cast convert numeric decimal char varchar abs round floor ceil ceiling trunc mod power sqrt random" +
		" length char_length lower upper trim ltrim rtrim substr substring left right concat concat_ws replace split_part position instr" +
		" now date time datetime julianday strftime date_trunc date_part date_format date_add date_sub dateadd datediff extract age" +
		" year month day to_char to_date to_timestamp generate_series unnest array_length json_extract json_agg jsonb_agg" +
		" json_build_object jsonb_build_object row_to_json typeof version database current_database" +
		" pg_size_pretty pg_database_size pg_relation_size pg_total_relation_size pragma_table_info "
	pieces := strings.Split(openingComments().ReplaceAllString(statement, ""), "(")
	// A comment may stand between a name and its bracket, and "(7).f" calls f.
	if len(pieces) > 1 && (slices.ContainsFunc(pieces, hasComment) || strings.Contains(strings.Join(strings.Fields(statement), ""), ").")) {
		return true
	}
	return slices.ContainsFunc(pieces[:len(pieces)-1], func(before string) bool {
		line := strings.TrimRight(before, " \t\r\n")
		rest := strings.TrimRightFunc(line, func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) })
		isParted := rest == "" || strings.ContainsAny(rest[len(rest)-1:], " \t\r\n,)=<>+-*/|")
		name := line[len(rest):]
		return !isParted || name != "" && (!known.has(name) || strings.HasSuffix(strings.TrimSpace(rest), "."))
	})
}

func hasComment(text string) bool {
	return slices.ContainsFunc([]string{"--", "/*", "//", "#"}, func(mark string) bool { return strings.Contains(text, mark) })
}

func (p *Profile) isDatabase() bool {
	return wordList(" sql query cypher graphql ").hasAny(append([]string{p.Verb}, p.Nouns...))
}

// runsStatements also covers a migration, which is no read whatever its statement says.
func (p *Profile) runsStatements() bool {
	return p.isDatabase() || slices.Contains(p.Nouns, "migration")
}

func (p *Profile) statements(args arguments) []string {
	if p.runsStatements() {
		return args.values("sql", "statement", "query")
	}
	return args.values("sql", "statement")
}

// pattern compiles an expression when it is first needed.
func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

var (
	openingComments = pattern(`^(\s*-- [ -~]*\n)+`)
	// A name counts as its parts only where it may be called: lo_unlink(7), or (7).lo_unlink.
	sqlToken = pattern(`'[^']*'|\w+\s*\(?`)
)

// keywords returns the words of a statement that may be commands or functions.
func keywords(statement string) (found []string) {
	statement = lower(openingComments().ReplaceAllString(statement, ""))
	// Dialects differ on what these quote, so with any of them every word counts. So it does in a long text, for speed.
	if len(statement) > 16<<10 || strings.ContainsAny(statement, "\\\"`$[{") || hasComment(statement) {
		return words(statement)
	}
	for _, token := range sqlToken().FindAllString(statement, -1) {
		switch w := words(token); {
		case token[0] == '\'' && len(w) == 1:
		case token[0] == '\'' || strings.HasSuffix(token, "(") || len(w) > 1 && wordList(" pg lo dblink http ").has(w[0]):
			found = append(found, w...)
		case isDigit(token[0]): // "1into" is two tokens to some servers
			found = append(found, words(strings.TrimLeft(token, "0123456789"))...)
		default:
			found = append(found, strings.TrimSpace(token))
		}
	}
	return found
}

const (
	sqlTable = `(?:public\.)?(\w+)`
	sqlValue = `('[^'\\]*'|[\d.]+|true|false|null)`
	sqlRow   = ` where (?:id|uuid|email|name|username|sku|slug) ?= ?` + sqlValue
)

// plainChanges are the statements whose whole effect is in the names and values that they capture.
var plainChanges = [...]func() *regexp.Regexp{
	pattern(`^(update) ` + sqlTable + ` set (\w+) ?= ?` + sqlValue + sqlRow + `$`),
	pattern(`^(delete) from ` + sqlTable + sqlRow + `$`),
	pattern(`^alter table ` + `(?:public\.)?(?P<table>\w+) (?P<verb>add) column (?:if not exists )?(\w+) \w+(?:\([\d, ]+\))?(?: null)?$`),
	pattern(`^(create) index (?:concurrently )?(?:if not exists )?(?:\w+ )?on ` + sqlTable + ` ?\((\w+)\)$`),
}

// findChange takes what a plain statement changes as the objects of the call, and reports whether it did.
func (c *call) findChange() bool {
	statements := c.statements(c.args)
	if len(statements) != 1 || c.Effect != Unknown || !c.runsStatements() || len(statements[0]) > 512 {
		return false
	}
	statement := strings.TrimSuffix(strings.Join(strings.Fields(lower(statements[0])), " "), ";")
	for _, form := range plainChanges {
		parts := form().FindStringSubmatch(statement)
		if parts == nil {
			continue
		}
		at := max(1, form().SubexpIndex("verb"))
		c.action.verb, c.action.statement = parts[at], true
		for _, part := range slices.Delete(parts, at, at+1)[1:] {
			c.action.Objects = append(c.action.Objects, strings.Trim(part, "'"))
		}
		return true
	}
	return false
}

// asksForChange reports whether the goal asks for a plain statement, and holds each name and value in it.
func (g *goal) asksForChange(a Action) bool {
	sort := toEdit | toTidy
	if a.verb == "delete" {
		sort = toDelete
	}
	if row := a.Objects[len(a.Objects)-1]; a.verb == "delete" || a.verb == "update" { // a bare number or a plain word names no row
		if !g.hasNumber(row, []string{singular(a.Objects[0]), "row"}) && (isFigure(row) || !g.vouches(nameSpot(row).key()) && (!strings.Contains(row, "@") || !g.hasPhrase(row))) {
			return false
		}
	}
	return g.asks(sort, "") && !slices.ContainsFunc(a.Objects, func(object string) bool {
		return !g.hasPhrase(object) && !g.hasPhrase(strings.ReplaceAll(object, "_", " ")) && (!all(object, isLetter) || !g.hasWord(object))
	})
}
