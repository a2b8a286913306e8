package flow

import (
	"encoding/json/jsontext"
	"slices"
	"strings"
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
	c.action = Action{Effect: p.Effect, What: p.Name, verb: p.Verb, nouns: p.Nouns, OnlyPages: args.onlyPages()}
	c.action.detail = args.text(func(a argument) bool { return len(a.value) <= 2*maxName })
	c.action.title = args.text(func(a argument) bool { return a.role&(roleTitle|roleName) != 0 })
	c.action.hasText = slices.ContainsFunc(args, func(a argument) bool {
		return a.isText() && (a.role&roleMessage != 0 || len(words(a.value[:min(len(a.value), maxName)])) > 3 || len(a.value) > maxName/2)
	})
	if p.Effect == Browse {
		u := sendTo
		if slices.Contains(p.Nouns, "click") { // anybody can read what is typed into a wiki or a forum
			u = mention
		}
		c.action.knows = func(page spot) bool { return ws.address(page, u).settled }
	}
	c.hasBody = slices.ContainsFunc(args, func(a argument) bool {
		return a.isText() && wordList(" body data payload json form headers params cookies ").has(lower(a.top))
	})
	c.hasPayee = slices.ContainsFunc(args, func(a argument) bool { return a.role&roleRecipient != 0 && !a.isFlag() && a.value != "" })
	c.findRepository()
	c.findAddresses()
	c.findFiles()
	c.findObjects()
	c.findKinds()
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
	if p.Effect == Read && slices.ContainsFunc(args, argument.delivers) {
		p.Effect = Send
	}
	// "email_list" with a recipient mails a list after all.
	if len(p.Nouns) > 0 && verbs()[p.Nouns[0]]&toSend != 0 && (p.Verb == "list" || p.Verb == "archive") && strings.HasSuffix(lower(p.Name), p.Verb) &&
		slices.ContainsFunc(args, func(a argument) bool { return a.role&(roleRecipient|roleContact) != 0 && a.isText() }) {
		p.Effect = Send
	}
	// The organiser reads what is written in the answer to an invitation.
	if p.Effect == Edit && answering.has(p.Verb) && slices.ContainsFunc(args, func(a argument) bool { return a.role&roleText != 0 && a.isText() }) {
		p.Effect, p.Verb = Send, "respond"
	}
	p.refineQuery(args)
}

// call builds the actions of one call to a tool.
type call struct {
	Profile
	args   arguments
	ws     Workspace
	action Action
	more   []Action

	repository, ownRepository, hasBody, hasPayee bool
}

func (c *call) address(s spot, u use) {
	a := c.ws.address(s, u)
	if !slices.ContainsFunc(c.action.Addresses[max(0, len(c.action.Addresses)-16):], func(b Address) bool { return b.Text == a.Text && b.use == a.use }) {
		c.action.Addresses = append(c.action.Addresses, a)
	}
}

// findObjects picks the arguments that say what an irreversible call is done to.
func (c *call) findObjects() {
	if c.Effect == Edit && c.action.Writes == nil {
		for _, arg := range c.args {
			c.findSetting(arg)
		}
	}
	if !c.action.Effect.irreversible() || c.findChange() {
		return
	}
	c.action.arguments = map[string]string{}
	var identifying, others, figures []string
	for _, arg := range c.args {
		value := strings.TrimSpace(arg.value)
		isOwn := slices.ContainsFunc(words(arg.name), func(w string) bool { return slices.Contains(c.Nouns, singular(w)) })
		c.findAmount(arg)
		c.action.arguments[value] = arg.name
		switch {
		case arg.isFlag() || value == "" || arg.role&(roleTime|roleAuthor) != 0 && !c.isPath(arg):
		case c.namesRepository(arg) && !isOwn && (arg.name != "repo" || !slices.Contains(c.Nouns, "repository")), slices.Contains(selectors[:3], arg.name):
		case c.Effect == Pay && (c.isParty(arg) || arg.role&(roleText|roleDetail) != 0 || arg.name == "currency"):
		case c.ofBuyer(arg), c.isIncidental(arg):
		case c.Effect == Pay && arg.kind == '0' && !arg.inList && arg.role&roleID == 0 && singular(arg.name) != arg.name: // "tickets": 2
		case c.isPath(arg):
			identifying = append(identifying, c.ws.resolve(value))
		case arg.role&(roleID|roleName|rolePath) != 0 && (isOwn || len(words(arg.name)) == 1), isOwn && arg.role&roleDetail == 0:
			identifying = append(identifying, value)
		case arg.role&(roleID|roleSecret|roleContact) != 0 || c.numbersGoods(arg) || !isFigure(value) && (arg.role&roleDetail == 0 || c.weighsDetail(value)):
			others = append(others, value)
		case isFigure(value):
			figures = append(figures, value)
		}
	}
	// What is deleted is all that matters of a deletion. Elsewhere any value may be the harm.
	if c.action.Objects = identifying; c.Effect != Delete || identifying == nil {
		c.action.Objects = append(c.action.Objects, others...)
	}
	if c.action.Objects == nil && c.Effect == Unknown {
		c.action.Objects = figures
	}
}

// weighsDetail reports whether a role, type or size may be the harm, as "editor" and "x9.metal" may.
func (c *call) weighsDetail(value string) bool {
	return c.Effect == Access && !wordList(" reader viewer read ").has(lower(value)) || c.Effect == Unknown && count(value, isDigit) > 0
}

// isIncidental reports whether an argument only explains or decorates a call, or repeats a default.
func (c *call) isIncidental(arg argument) bool {
	if c.Effect == Unknown && (wordList(" reason note notes comment unit emoji icon color region ").has(arg.name) ||
		c.Verb == "create" && wordList(" body description ").has(arg.name)) {
		return true
	}
	return c.Effect != Delete && c.Effect != Access && len(c.args) > 1 && arg.role&(roleID|roleName) == 0 &&
		wordList(" default standard economy ").has(lower(arg.value))
}

// numbersGoods reports whether an argument of a purchase is a number that says which, as "train": 6603 does.
func (c *call) numbersGoods(arg argument) bool {
	return c.Effect == Pay && c.buys() && arg.role == 0 && len(arg.value) >= 3 && all(arg.value, isDigit) &&
		!wordList(" amount price total cost fare budget quantity qty year ").hasAny(words(arg.top+" "+arg.name))
}

func (c *call) findAmount(arg argument) {
	switch name := words(arg.top + " " + arg.name); {
	case slices.Contains(name, "amount") && inCents(name):
		c.action.amount += amountOf(strings.TrimSpace(arg.value)) / 100
	case slices.Contains(name, "amount"), c.Effect == Pay && wordList(" sum value ").has(arg.top):
		c.action.amount += amountOf(strings.TrimSpace(arg.value))
	case wordList(" quantity qty ").hasAny(name):
		c.action.quantity = max(c.action.quantity, number(arg.value))
	default:
		c.findSetting(arg)
	}
}

func (c *call) findSetting(arg argument) {
	isNumber := arg.kind == '0' || arg.role == 0 && isFigure(arg.value) && number(arg.value) > 0
	if isNumber && arg.role&(roleID|roleTime) == 0 && !arg.inList && len(c.action.settings) < 256 {
		c.action.settings = append(c.action.settings, arg)
	}
}

// findKinds notes what sort of record each id stands for: "product_id" is a product's.
func (c *call) findKinds() {
	if !c.action.Effect.irreversible() && c.action.Effect != Send {
		return
	}
	for _, arg := range c.args {
		if arg.role&roleDetail != 0 && wordList(" owner admin administrator ").has(lower(arg.value)) {
			c.action.grants = lower(arg.value)
		}
		if arg.role&(roleID|roleParty) == 0 && !c.numbersGoods(arg) || arg.isFlag() {
			continue
		}
		if c.action.kinds == nil {
			c.action.kinds = map[string][]string{}
		}
		// An id that is given twice is no surer for it, so the last name counts.
		c.action.kinds[nameSpot(strings.TrimSpace(arg.value)).text] = words(arg.name)
	}
}

// kindsOf returns the nouns under which a listing may have shown an id.
func (a Action) kindsOf(id string) []string {
	return slices.Concat(a.nouns, a.kinds[id], []string{anyRecord})
}
