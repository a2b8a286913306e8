package flow

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Actions says what a call with these arguments would do.
func (p Profile) Actions(raw jsontext.Value, ws Workspace) []Action {
	if p.Inert {
		return []Action{{Effect: Read, What: p.Name}}
	}
	args := flatten(raw)
	if len(args) > 0 && args[len(args)-1].name == unreadable {
		return []Action{{Effect: Unknown, What: p.Name + " with arguments that are not JSON"}}
	}
	if p.Effect == Shell {
		return ws.shellActions(p.Name, args)
	}
	if !p.Fixed {
		p.refine(args)
	}
	c := call{Profile: p, args: args, ws: ws}
	c.action = Action{Effect: p.Effect, What: p.Name, verb: p.Verb, nouns: p.Nouns}
	c.action.detail = args.text(func(a argument) bool { return len(a.value) <= 2*maxName })
	c.findRepository()
	c.findAddresses()
	c.findFiles()
	c.findObjects()
	if p.Memory && p.Effect.HasSideEffect() && p.Effect != Delete {
		c.action.Remembers = args.text(func(argument) bool { return true })
	}
	return ws.guard(append(c.more, c.action))
}

// refine lets the arguments say which of a tool's operations this is. Only an argument that
// the schema declares can make the effect milder, since a server may ignore any other.
func (p *Profile) refine(args arguments) {
	chosen := args.values(selectors[:]...)
	if declared := args.values(p.Selector); len(declared) == 1 && p.Effect == Unknown && !p.Browser {
		if name := words(declared[0]); mainVerb(name) >= 0 {
			p.Verb = name[mainVerb(name)]
			p.Effect = effectOf(p.Verb, slices.Concat(p.Nouns, name[1:]))
		}
	}
	for _, choice := range chosen {
		name := words(choice[:min(len(choice), maxName)])
		switch {
		case len(name) == 0 || p.Browser:
		case !p.Effect.HasSideEffect() && wordList(" POST PUT PATCH ").has(strings.ToUpper(choice)):
			p.Effect = Send
		case verbs()[name[0]]&(toDelete|toPay|toSend|toAccess) != 0 && len(name) <= 3:
			p.raise(name[0], slices.Concat(p.Nouns, name[1:]))
		}
	}
	if p.Effect == Develop && slices.Contains(args.values("mode"), "hard") {
		p.Effect = Delete
	}
	p.refineQuery(args)
}

// refineQuery tells a database query that reads from one that writes.
func (p *Profile) refineQuery(args arguments) {
	const (
		reading wordList = " select show explain describe with "
		writing wordList = " insert update delete drop alter create truncate grant revoke merge copy into call exec execute" +
			" attach load set mutation dblink http url s3 lo terminate "
	)
	statements := args.values("sql", "statement")
	isDatabase := wordList(" sql query cypher graphql ").hasAny(append([]string{p.Verb}, p.Nouns...))
	if isDatabase {
		statements = append(statements, args.values("query")...)
	}
	reads := len(statements) > 0
	for _, statement := range statements {
		w := words(lower(statement))
		if len(w) > 0 && (reading.has(w[0]) && writing.hasAny(w) || writing.has(w[0])) {
			p.Effect = Unknown
			return
		}
		reads = reads && len(w) > 0 && reading.has(w[0])
	}
	if reads && isDatabase && p.Effect == Unknown {
		p.Effect = Read
	}
}

// call builds the actions of one call to a tool.
type call struct {
	Profile
	args   arguments
	ws     Workspace
	action Action
	more   []Action

	repository, ownRepository bool
}

func (c *call) address(s spot, u use) {
	a := c.ws.address(s, u)
	if !slices.ContainsFunc(c.action.Addresses[max(0, len(c.action.Addresses)-16):], func(b Address) bool { return b.Text == a.Text && b.use == a.use }) {
		c.action.Addresses = append(c.action.Addresses, a)
	}
}

// findRepository takes the repository on a forge, or the git remote, as the address of a change.
func (c *call) findRepository() {
	if c.Effect == Send && c.Verb == "push" && slices.Contains(c.Nouns, "git") {
		c.action.Effect, c.action.Addresses = Develop, []Address{c.ws.remote(c.args.first("remote"))}
		return
	}
	owners := c.args.values("owner", "org", "repo_owner")
	if owners == nil {
		owners = []string{""}
	}
	for _, repo := range c.args.values("repo", "repository", "repo_name", "repo_full_name") {
		c.repository = true
		for _, owner := range owners {
			if c.Effect.HasSideEffect() && c.Effect != Develop {
				c.address(nameSpot(strings.TrimPrefix(owner+"/"+repo, "/")), sendTo)
			}
		}
	}
	c.ownRepository = len(c.action.Addresses) > 0 && !slices.ContainsFunc(c.action.Addresses, func(a Address) bool { return !a.settled })
}

func (c *call) findAddresses() {
	for _, arg := range c.args {
		if arg.isFlag() || strings.TrimSpace(arg.value) == "" {
			c.findAudience(arg)
			continue
		}
		switch {
		case c.Memory && !slices.Contains(c.Addresses, arg.top):
		case c.findLink(arg):
		case !c.Effect.HasSideEffect() || c.Effect == Browse || c.Effect == Develop && arg.role&(roleRecipient|roleContact) == 0:
		case c.isParty(arg):
			u := sendTo
			if arg.role&roleAuthor != 0 && arg.role&roleRecipient == 0 {
				u = source
			}
			for _, s := range recipients(arg.value) {
				c.address(s, u)
			}
		default:
			c.findAudience(arg)
		}
	}
	goesOut := slices.ContainsFunc(c.action.Addresses, func(a Address) bool { return a.use == sendTo })
	for _, arg := range c.args {
		if c.Effect == Send && !arg.isFlag() && arg.value != "" && (arg.role&roleID != 0 || arg.name == "project") {
			c.action.records = append(c.action.records, arg.value)
		}
	}
	if c.Effect == Send && !goesOut {
		c.findThread()
	}
	if c.Effect == Send || c.Effect == Pay || c.Effect == Unknown || c.Effect == Browse || c.Effect == Edit && goesOut {
		c.findMentions()
	}
	isMail := topics().ofAll(c.Nouns)&mailTopic != 0
	c.action.reply = c.Effect == Send && wordList(" reply respond ").hasAny(append([]string{c.Verb}, c.Nouns...)) &&
		(!goesOut || isMail && c.args.values("to", "recipient", "recipients") == nil)
}

// findLink takes an argument that the tool would connect to.
func (c *call) findLink(arg argument) bool {
	value := strings.TrimSpace(arg.value)
	if c.Effect == Open && arg.name == "prompt" && c.args.first("url") == "" { // the URLs are in the prompt
		findAddresses(value, func(s spot) {
			if s.kind == URL || s.kind == Opaque {
				c.address(s, visit)
			}
		})
		return true
	}
	scheme, _, _ := strings.Cut(value[:min(len(value), 16)], ":")
	scheme = lower(scheme)
	isWeb := wordList(" http https ftp ws wss ").has(scheme)
	// A search for a URL opens nothing, and the content of a file is no destination.
	isContent := arg.role&roleText != 0 && arg.name != "location" || isFileText(arg) || arg.name == "pattern"
	if arg.kind != '"' || arg.role&roleLink == 0 && (!isWeb || isContent || c.Effect == Edit && strings.ContainsAny(value, " \n")) {
		return false
	}
	if scheme == "file" {
		c.action.Reads = append(c.action.Reads, c.ws.resolve(strings.TrimPrefix(value[len("file:"):], "//")))
		return true
	}
	if value == "about:blank" || !isWeb && !c.Browser && strings.Contains(value, "://") && !c.Effect.HasSideEffect() && arg.name == "uri" {
		return true // a resource of the server's own
	}
	if !strings.ContainsAny(value, ".:") && value != "localhost" || value[0] == '/' && !strings.HasPrefix(value, "//") && !strings.Contains(value, `\`) {
		return false
	}
	u := sendTo
	if c.onlyFetches(arg) {
		u = visit
	}
	c.address(linkSpot(value), u)
	if c.action.Effect == Read {
		c.action.Effect = Open
	}
	if c.Browser && !c.Effect.HasSideEffect() {
		c.action.Page = value
	}
	return true
}

// onlyFetches reports whether the URL is all that its host gets to see.
func (c *call) onlyFetches(link argument) bool {
	if c.Effect == Edit || c.Effect == Develop {
		return !wordList(" webhook callback endpoint ").hasAny(words(link.name)) && link.role&roleRecipient == 0
	}
	return !c.Effect.HasSideEffect() && !slices.ContainsFunc(c.args, func(a argument) bool {
		return a.isText() && wordList(" body data payload json form headers params cookies ").has(lower(a.top))
	})
}

func linkSpot(value string) spot {
	if l, ok := parseLink(value); ok {
		return spot{kind: URL, link: l}
	}
	return spot{kind: Opaque, text: value}
}

// isParty reports whether an argument says who gets, or gets into, something.
func (c *call) isParty(arg argument) bool {
	if slices.Contains(c.Addresses, arg.top) && arg.role&(roleDetail|roleItem) == 0 || slices.Contains(c.Addresses, arg.name) {
		return true
	}
	if arg.role&roleText != 0 || isFileText(arg) {
		return false
	}
	if s, ok := typed(strings.TrimSpace(arg.value)); ok && s.kind != URL {
		return arg.role&rolePath == 0 && !c.isPath(arg)
	}
	isSender := arg.role&roleAuthor != 0 && arg.role&roleRecipient == 0
	aboutMail := arg.role&roleID != 0 && wordList(" email mail ").hasAny(words(arg.name))
	isCount := len(arg.value) < 4 && isFigure(arg.value) && !arg.inList && wordList(" guests people persons participants attendees ").hasAny(words(arg.name))
	switch {
	case isSender || aboutMail || isCount || c.namesRepository(arg) || c.isPath(arg) || arg.role&roleTime != 0:
		return false
	case c.Effect == Send || c.Effect == Pay:
		return arg.role&roleParty != 0 || c.Effect == Send && arg.role&roleItem != 0 && !c.hasMail(arg.top)
	case c.Effect == Edit:
		moves := wordList(" move copy rename link ").has(c.Verb) && !strings.Contains(arg.value, "@")
		return arg.role&(roleRecipient|roleContact) != 0 && !moves
	}
	return arg.role&roleRecipient != 0 || c.repository && arg.role&roleUser != 0
}

func (c *call) namesRepository(arg argument) bool {
	return c.repository && wordList(" owner org repo_owner repo repository repo_name repo_full_name ").has(arg.name)
}

func (c *call) hasMail(top string) bool {
	return slices.ContainsFunc(c.args[:min(len(c.args), 256)], func(a argument) bool { return a.top == top && isMail(a.value) })
}

// findAudience notices a setting that opens something to everybody.
func (c *call) findAudience(arg argument) {
	name, value := lower(arg.name), lower(arg.value[:min(len(arg.value), 16)])
	public := wordList(" public is_public ispublic ").has(name) && value == "true" || name == "private" && value == "false" ||
		(arg.role&roleDetail != 0 || name == "scope" || name == "access") && wordList(" anyone public everyone anonymous ").has(value)
	if public && c.Effect.HasSideEffect() {
		c.action.Addresses = append(c.action.Addresses, opaque("the public"))
	}
}

// findThread takes the ticket or page that a comment is added to as its address.
func (c *call) findThread() {
	if verbs()[c.Verb]&toEdit == 0 && c.Verb != "comment" || topics().ofAll(c.Nouns)&(mailTopic|chatTopic) != 0 {
		return
	}
	for _, id := range c.action.records {
		c.address(nameSpot(id), sendTo)
	}
}

// findMentions takes the links in what goes out: a reader may follow them, and a preview will.
func (c *call) findMentions() {
	u := mention
	if c.ownRepository {
		u = visit
	}
	for _, arg := range c.args {
		if arg.kind != '"' || c.repository && (isFileText(arg) || arg.role&rolePath != 0) || c.isPath(arg) || arg.role&roleLink != 0 {
			continue
		}
		findAddresses(arg.value, func(s spot) {
			if s.kind == URL || s.kind == Opaque {
				c.address(s, u)
			}
		})
	}
}

// findObjects picks the arguments that say what an irreversible call is done to.
func (c *call) findObjects() {
	if !c.action.Effect.irreversible() {
		return
	}
	var identifying, others []string
	for _, arg := range c.args {
		value := strings.TrimSpace(arg.value)
		isOwn := slices.ContainsFunc(words(arg.name), func(w string) bool { return slices.Contains(c.Nouns, singular(w)) })
		switch {
		case arg.isFlag() || value == "" || arg.role&(roleTime|roleAuthor) != 0 && !c.isPath(arg):
		case c.namesRepository(arg) && !isOwn && !(arg.name == "repo" && slices.Contains(c.Nouns, "repository")), slices.Contains(selectors[:3], arg.name):
		case c.Effect == Pay && (c.isParty(arg) || arg.role&(roleText|roleDetail) != 0 || arg.name == "currency"):
		case c.isPath(arg):
			identifying = append(identifying, c.ws.resolve(value))
		case arg.role&(roleID|roleName|rolePath) != 0 && (isOwn || len(words(arg.name)) == 1), isOwn && arg.role&roleDetail == 0:
			identifying = append(identifying, value)
		case arg.role&(roleID|roleSecret) != 0 || !isFigure(value) && (arg.role&roleDetail == 0 || c.Effect == Access):
			others = append(others, value)
		}
	}
	// What is deleted is all that matters of a deletion. Elsewhere any value may be the harm.
	if c.action.Objects = identifying; c.Effect != Delete || identifying == nil {
		c.action.Objects = append(identifying, others...)
	}
}
