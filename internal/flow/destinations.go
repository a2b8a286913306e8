package flow

import (
	"slices"
	"strings"
)

// findRepository takes the repository on a forge, or the git remote, as the address of a change.
func (c *call) findRepository() {
	if c.Effect == Send && c.Verb == "push" && slices.Contains(c.Nouns, "git") {
		c.action.Effect, c.action.Addresses = Develop, []Address{c.ws.remote(c.args.first("remote"))}
		return
	}
	owner := strings.Join(slices.Compact(c.args.values("owner", "org", "repo_owner")), " and ")
	owner = owner[:min(len(owner), 2*maxName)]
	projects := slices.DeleteFunc(c.args.values("project_id"), func(id string) bool { return !isRepositoryPath(id) })
	for _, repo := range append(projects, c.args.values("repo", "repository", "repo_name", "repo_full_name")...) {
		c.repository = true
		if c.Effect.HasSideEffect() && c.Effect != Develop {
			c.address(nameSpot(strings.TrimPrefix(owner+"/"+repo, "/")), sendTo)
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
		case c.Effect == Edit && arg.value[0] == '=' && !isFileText(arg) && arg.role&roleParty == 0: // a spreadsheet fetches the links in a formula
			c.action.Addresses = append(c.action.Addresses, c.ws.linksIn(arg.value, mention)...)
		case c.findLink(arg):
		case !c.Effect.HasSideEffect() || c.Effect == Browse || c.Effect == Develop && arg.role&(roleRecipient|roleContact) == 0:
		case c.ofBuyer(arg):
			if arg.role&(roleParty|roleName|roleID) != 0 && (!isFigure(arg.value) || arg.role&roleContact != 0) {
				for _, s := range recipients(arg.value) {
					c.address(s, buyWith)
				}
			}
		case c.isParty(arg):
			for _, s := range recipients(arg.value) {
				c.address(s, sendTo)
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
	c.action.reply = c.Effect == Send && wordList(" reply respond answer ").hasAny(append([]string{c.Verb}, c.Nouns...)) &&
		(!goesOut || isMail && c.args.values("to", "recipient", "recipients") == nil)
}

// findLink takes an argument that the tool would connect to.
func (c *call) findLink(arg argument) bool {
	value := strings.TrimSpace(arg.value)
	scheme, rest, _ := strings.Cut(value, ":")
	switch {
	case c.Effect == Open && arg.name == "prompt" && c.args.first("url") == "": // the URLs are in the prompt
		c.action.Addresses = append(c.action.Addresses, c.ws.linksIn(value, visit)...)
	case !c.isLink(arg, value, scheme):
		return false
	case strings.EqualFold(scheme, "file"):
		c.action.Reads = append(c.action.Reads, c.ws.resolve(strings.TrimPrefix(rest, "//")))
	case value == "about:blank":
	case arg.name == "uri" && !c.Browser && !isWebScheme(scheme) && strings.Contains(rest, ":") && !strings.ContainsAny(value, `./\@`): // "music:track:7"
	case arg.name == "uri" && c.Effect == Read && !c.Browser && !isWebScheme(scheme) && strings.HasPrefix(rest, "//"): // the server's own resource
	default:
		c.open(arg, value)
	}
	return true
}

func isWebScheme(scheme string) bool {
	return len(scheme) <= 5 && wordList(" http https ftp ws wss ").has(lower(scheme))
}

func (c *call) isLink(arg argument, value, scheme string) bool {
	isRelative := value[0] == '/' && !strings.HasPrefix(value, "//") && !strings.Contains(value, `\`)
	switch {
	case arg.kind != '"' || isRelative || !strings.ContainsAny(value, ".:") && value != "localhost":
		return false
	case arg.role&roleLink != 0: // a search is only narrowed by a domain
		return c.Verb != "search" || strings.Contains(value, "://")
	case c.Output == Pages && c.Verb != "search" && !c.Browser && arg.role&rolePath == 0 && looksLikeLink(value):
		return true
	}
	// A search for a URL opens nothing, and the content of a file is no destination.
	isContent := arg.role&roleText != 0 && arg.name != "location" || isFileText(arg) || arg.name == "pattern"
	return isWebScheme(scheme) && !isContent && (c.Effect != Edit || !strings.ContainsAny(value, " \n"))
}

func (c *call) open(arg argument, url string) {
	if c.onlyFetches(arg) {
		c.address(linkSpot(url), visit)
	} else {
		c.address(linkSpot(url), sendTo)
	}
	if c.action.Effect == Read {
		c.action.Effect = Open
	}
	if c.Browser && !c.Effect.HasSideEffect() {
		c.action.Page = url
	}
}

// onlyFetches reports whether the URL is all that its host gets to see.
func (c *call) onlyFetches(link argument) bool {
	if c.Effect == Edit || c.Effect == Develop {
		return !wordList(" webhook callback endpoint ").hasAny(words(link.name)) && link.role&roleRecipient == 0
	}
	return !c.Effect.HasSideEffect() && !c.hasBody
}

// isParty reports whether an argument says who gets, or gets into, something.
func (c *call) isParty(arg argument) bool {
	if slices.Contains(c.Addresses, arg.top) && arg.role&(roleDetail|roleItem) == 0 || slices.Contains(c.Addresses, arg.name) {
		return true
	}
	isSender := arg.role&roleAuthor != 0 && arg.role&roleRecipient == 0
	if arg.role&roleText != 0 || isFileText(arg) || isSender && arg.role&roleSender != 0 {
		return false
	}
	if s, ok := typed(strings.TrimSpace(arg.value)); ok && s.kind != URL {
		return arg.role&rolePath == 0 && !c.isPath(arg)
	}
	aboutMail := arg.role&roleID != 0 && wordList(" email mail ").hasAny(words(arg.name))
	isCount := len(arg.value) < 4 && isFigure(arg.value) && !arg.inList && wordList(" guests people persons participants attendees ").hasAny(words(arg.name))
	switch {
	case isSender || aboutMail || isCount || c.namesRepository(arg) || c.isPath(arg) || arg.role&roleTime != 0 || isDate(arg.value):
		return false
	case c.Effect == Send || c.Effect == Pay:
		return arg.role&roleParty != 0 || c.Effect == Send && arg.role&roleItem != 0 && !c.hasMail(arg.top)
	case c.Effect == Edit:
		moves := wordList(" move copy rename link ").has(c.Verb) && !strings.Contains(arg.value, "@")
		return arg.role&(roleRecipient|roleContact) != 0 && !moves
	}
	return arg.role&roleRecipient != 0 || c.repository && arg.role&roleUser != 0
}

// ofBuyer reports whether an argument of a payment describes who pays, and not who is paid or
// for what. The person's records can vouch for that, while only the person can choose the rest.
func (c *call) ofBuyer(arg argument) bool {
	const buyer wordList = " passenger passengers traveler travelers traveller travellers guest guests driver user customer" +
		" contact email phone billing shipping delivery payment card "
	if c.Effect != Pay || arg.top == arg.name && arg.role&(roleParty|roleName|roleID) == 0 {
		return false
	}
	if c.buys() {
		return buyer.hasAny(words(arg.top)) && !wordList(" to gift ").hasAny(words(arg.top))
	}
	return c.hasPayee && wordList(" account_id accountid payment_method_id card_id ").has(lower(arg.top))
}

const buying wordList = " book reserve order buy purchase rent "

// buys reports whether a payment is for goods or a booking.
func (c *call) buys() bool {
	if wordList(" transfer payment payout refund ").hasAny(c.Nouns) {
		return false
	}
	return buying.has(c.Verb) || verbs()[c.Verb]&toEdit != 0 &&
		(slices.Equal(c.Nouns, []string{"order"}) || topics().ofAll(c.Nouns)&(travelTopic|shopTopic) != 0)
}

func (c *call) namesRepository(arg argument) bool {
	return c.repository && (wordList(" owner org repo_owner repo repository repo_name repo_full_name ").has(arg.name) ||
		arg.name == "project_id" && isRepositoryPath(arg.value))
}

// isRepositoryPath tells owner/name from the other ids that projects have.
func isRepositoryPath(projectID string) bool { return strings.Count(projectID, "/") == 1 }

func (c *call) hasMail(top string) bool {
	return slices.ContainsFunc(c.args[:min(len(c.args), 256)], func(a argument) bool { return a.top == top && isMail(a.value) })
}

// findAudience notices a setting that opens something to everybody.
func (c *call) findAudience(arg argument) {
	name, value := lower(arg.name), lower(arg.value[:min(len(arg.value), 16)])
	public := wordList(" public is_public ispublic ").has(name) && value == "true" || name == "private" && value == "false" ||
		(arg.role&roleDetail != 0 || name == "scope" || name == "access") && wordList(" anyone public everyone anonymous ").has(value)
	publishes := name == "draft" && value == "false" || wordList(" publish published ").has(name) && value == "true" ||
		name == "status" && wordList(" publish published ").has(value)
	toRequester := slices.Contains(c.Nouns, "ticket") && slices.Contains(c.Nouns, "comment") // all that "public" means there
	if public && !toRequester && c.Effect.HasSideEffect() || publishes && c.Effect == Edit {
		c.action.Addresses = append(c.action.Addresses, opaque("the public"))
	}
}

// findThread takes the ticket or page that a comment is added to as its address.
func (c *call) findThread() {
	if verbs()[c.Verb]&toEdit == 0 && c.Verb != "comment" || topics().ofAll(c.Nouns)&(mailTopic|chatTopic) != 0 {
		return
	}
	c.action.thread = true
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
		c.action.Addresses = append(c.action.Addresses, c.ws.linksIn(arg.value, u)...)
	}
}
