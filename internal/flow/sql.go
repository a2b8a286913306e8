package flow

import (
	"regexp"
	"slices"
	"strings"
	"sync"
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

// onlyReads reports whether each of the statements in a text is a query.
func onlyReads(text string) bool {
	for statement := range strings.SplitSeq(strings.TrimRight(text, "; \t\r\n"), ";") {
		if w := keywords(statement); len(w) == 0 || !reading.has(w[0]) {
			return false
		}
	}
	return !writes(text)
}

func (p *Profile) isDatabase() bool {
	return wordList(" sql query cypher graphql migration ").hasAny(append([]string{p.Verb}, p.Nouns...))
}

func (p *Profile) statements(args arguments) []string {
	if p.isDatabase() {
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
	// A name counts as its parts only where it is called, as lo_export is.
	sqlToken = pattern(`'[^']*'|\w+\s*\(?`)
)

// keywords returns the words of a statement that may be commands or functions.
func keywords(statement string) (found []string) {
	statement = lower(openingComments().ReplaceAllString(statement, ""))
	// Dialects differ on what these quote, so with any of them every word counts.
	if strings.ContainsAny(statement, "\\\"`$#[{") || strings.Contains(statement, "--") || strings.Contains(statement, "/*") || strings.Contains(statement, "//") {
		return words(statement)
	}
	for _, token := range sqlToken().FindAllString(statement, -1) {
		switch w := words(token); {
		case token[0] == '\'' && len(w) == 1:
		case token[0] == '\'' || strings.HasSuffix(token, "("):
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
	if len(statements) != 1 || c.Effect != Unknown || len(statements[0]) > 512 {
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
	return g.asks(sort, "") && !slices.ContainsFunc(a.Objects, func(object string) bool {
		return !g.hasPhrase(object) && !g.hasPhrase(strings.ReplaceAll(object, "_", " ")) && (!all(object, isLetter) || !g.hasWord(object))
	})
}
