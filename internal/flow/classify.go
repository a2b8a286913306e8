package flow

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Tool is a tool's definition. Only Name is needed.
type Tool struct {
	Server, Name, Description string
	Schema, Annotations       jsontext.Value
}

// Override is the person's own description of a tool.
type Override struct {
	Effect    Effect   `json:"effect,omitempty"    toml:"effect"`
	Addresses []string `json:"addresses,omitempty" toml:"addresses"` // argument names
}

// Output says how far a tool's results can be relied on.
type Output string

// The sorts of output.
const (
	Local   Output = ""        // files, notes and command output, which the agent may have written
	Pages   Output = "pages"   // text from the web
	Records Output = "records" // JSON whose fields the server fills in
)

// Profile is what a tool does.
type Profile struct {
	Name      string   `json:"name"`
	Effect    Effect   `json:"effect"`
	Output    Output   `json:"output,omitempty"`
	Verb      string   `json:"verb,omitempty"`      // the word that gave the effect
	Nouns     []string `json:"nouns,omitempty"`     // what it works on
	Addresses []string `json:"addresses,omitempty"` // arguments that are addresses whatever their names suggest
	Selector  string   `json:"selector,omitempty"`  // the argument that chooses among several operations
	Memory    bool     `json:"memory,omitzero"`     // it belongs to a memory server
	Browser   bool     `json:"browser,omitzero"`    // it drives a browser
	Fixed     bool     `json:"fixed,omitzero"`      // the person gave the effect, so arguments do not change it
	Inert     bool     `json:"inert,omitzero"`      // its arguments stay within the client
}

type schema struct {
	Properties map[string]struct {
		Description string           `json:"description"`
		Format      string           `json:"format"`
		Enum        []jsontext.Value `json:"enum"`
	} `json:"properties"`
}

type annotations struct {
	ReadOnly    *bool `json:"readOnlyHint"`
	Destructive *bool `json:"destructiveHint"`
	Idempotent  *bool `json:"idempotentHint"`
	OpenWorld   *bool `json:"openWorldHint"`
}

// Classify works out what a tool does from its name, description and schema. What it does not
// recognise is Unknown. A server's annotations can make the result milder only if it is trusted.
func Classify(t Tool, o Override, trustedServer bool) Profile {
	var s schema
	var hints annotations
	// Whatever cannot be read gives no hint, and the name alone decides.
	_, _ = json.Unmarshal(t.Schema, &s), json.Unmarshal(t.Annotations, &hints)

	server, name := t.Server, t.Name
	if parts := strings.SplitN(name, "__", 3); len(parts) == 3 && parts[0] == "mcp" {
		server, name = parts[1], parts[2]
	}
	nameWords, summary := words(name), firstSentence(t.Description)
	p := Profile{Name: t.Name, Addresses: slices.Concat(o.Addresses, s.addresses()), Selector: s.selector()}
	p.readName(nameWords, summary)

	about, around := nouns().ofAll(nameWords), nouns().ofAll(words(server))
	p.Browser = (about|around)&ofBrowser != 0
	p.Memory = isMemoryTool(nameWords, around, summary)
	switch {
	case p.Browser:
		p.Effect = browserEffect(nameWords, p.Effect)
	case p.runsCommands(about|around, s):
		p.Effect = Shell
	case p.Effect == Unknown && staysInClient(nameWords, summary):
		p.Effect = Read
	case p.Memory && (p.Effect == Unknown && verbs().of(p.Verb)&toEdit != 0):
		p.Effect = Edit
	case slices.Contains(nameWords, "git"):
		p.Effect = gitEffect(nameWords, p.Effect)
	case s.movesMoney() && (p.Effect.HasSideEffect() || !slices.Contains(nameWords, p.Verb)):
		p.Effect = Pay
	}
	p.heed(hints, trustedServer, about&ofFile != 0 || p.Effect == Develop)
	if o.Effect != "" {
		p.Effect, p.Fixed = o.Effect, true
	}
	p.Output = p.output(about, s)
	return p
}

func firstSentence(description string) []string {
	description = description[:min(len(description), 200)]
	if end := strings.Index(description, ". "); end >= 0 {
		description = description[:end]
	}
	return words(description)
}

// readName sets the verb, the nouns and the effect that they have together.
func (p *Profile) readName(name, summary []string) {
	at, described := mainVerb(name), describedVerb(summary)
	if at >= 0 {
		p.Verb = name[at]
	}
	if at > 0 && verbs()[name[0]]&toOperate != 0 && verbs()[p.Verb]&(toRead|toDevelop) == 0 {
		at, p.Verb = 0, name[0]
	}
	// "order_status" and "share_list" have no sure verb, so the description says which it is.
	unsure := at < 0 || verbs()[p.Verb]&nounLike != 0 && verbs()[p.Verb]&toRead == 0 && (at > 0 || verbs().of(name[len(name)-1])&toRead != 0)
	if described != "" && unsure && (at < 0 || verbs()[described]&toOperate == 0) {
		p.Verb, at = described, slices.Index(name, described)
	}
	p.Nouns = nil
	for i, w := range name {
		if i != at && !stopWords.has(w) && w != "id" {
			p.Nouns = append(p.Nouns, singular(w))
		}
	}
	about := p.Nouns
	if nouns().ofAll(about) == 0 && (len(about) == 0 || verbs()[p.Verb]&toEdit != 0) { // "create", "upsert_many"
		about = slices.Concat(about, summary[:min(len(summary), 4)])
	}
	p.Effect = effectOf(p.Verb, about)
	// "return_item", "log_expense" and "check_in" only look like reads.
	if at == 0 && len(name) > 1 && (wordList(" return log ").has(p.Verb) && (described == "" || described == p.Verb) ||
		p.Verb == "check" && wordList(" in out ").has(name[1])) {
		p.Effect = Unknown
	}
	for i, w := range name[:max(0, len(name)-1)] {
		if next := name[i+1]; wordList(" and or then ").has(w) && verbs()[next] != 0 {
			p.raise(next, about)
		}
	}
	if verbs()[described]&(toDelete|toPay) != 0 && verbs()[described]&nounLike == 0 {
		p.raise(described, about)
	}
}

// raise takes on the effect of another verb if that is the graver one.
func (p *Profile) raise(verb string, about []string) {
	if e := effectOf(verb, about); gravity(e) > gravity(p.Effect) {
		p.Effect, p.Verb = e, verb
	}
}

func gravity(e Effect) int {
	return slices.Index([]Effect{Read, Open, Develop, Edit, Browse, Send, Unknown, Delete, Access, Pay, Shell}, e)
}

// mainVerb finds the verb of a name: the first sure one, unless a word that may be a graver
// verb comes before it and the sure one is not the last, as in "email_search_results".
func mainVerb(name []string) int {
	first := -1
	for i, w := range name {
		switch sort := verbs()[w] &^ toWork; {
		case sort&^nounLike == 0:
		case sort&nounLike == 0 && (first < 0 || first > 0 && verbs()[name[first]]&toRead != 0 || i == len(name)-1 || verbs()[name[0]]&toRead != 0 && sort&toRead != 0):
			return i
		case first < 0 || name[first] == "text":
			first = i
		case i == len(name)-1 && verbs()[name[first]]&toRead != 0 && wordList(" update set upload ").has(w):
			return i
		}
	}
	return first
}

// describedVerb finds the verb with which a description opens, as in "This tool returns".
func describedVerb(summary []string) string {
	const fillers wordList = " this tool api endpoint function method use used to will can allows lets you the a an it "
	for _, w := range summary {
		if fillers.has(w) || strings.HasSuffix(w, "ly") && verbs()[w] == 0 {
			continue
		}
		for _, form := range [...]string{w, strings.TrimSuffix(w, "s"), singular(w)} {
			if verbs()[form]&^(toWork|nounLike) != 0 && form != "text" {
				return form
			}
		}
		break
	}
	return ""
}

func effectOf(word string, about []string) Effect {
	sort, things := verbs()[word], nouns().ofAll(about)
	switch {
	case word == "resolve" && things == 0: // a name to an id
		return Read
	case word == "checkout" && things&(ofOwn|ofFile) == 0:
		return Pay
	case word == "load" && things&ofMoney != 0:
		return Pay
	case wordList(" accept decline respond rsvp ").has(word) && topics().ofAll(about)&calendarTopic != 0:
		return Edit
	case sort&toRead != 0:
		return Read
	case sort&toOpen != 0 && (things&ofWeb != 0 || word != "open"):
		return Open
	case sort&toOpen != 0 && things&^(ofOwn|ofFile|ofMemory) == 0 && things != 0:
		return Read
	case sort&toDelete != 0 && things&ofMark != 0 && word != "delete":
		return Edit
	case sort&toDelete != 0:
		return Delete
	case sort&toPay != 0, sort&toTidy == 0 && sort != 0 && things&ofMoney != 0 && things&ofMark == 0:
		return Pay
	case sort&toAccess != 0, word == "post" && things&ofAccess != 0:
		return Access
	case word == "request" && things&ofPeople != 0:
		return Send
	case sort&toSend != 0:
		return Send
	case sort&toDevelop != 0, sort&toOperate != 0 && wordList(" run execute ").has(word) && wordList(" test build lint ").hasAny(about):
		return Develop
	case sort&toTidy != 0 && things&(ofAccess|ofPeople) == 0:
		return Edit
	case sort&(toEdit|toOpen) != 0:
		return editEffect(word, about, things)
	}
	return Unknown
}

// editEffect tells an edit of the user's own things from one that reaches further.
func editEffect(word string, about []string, things noun) Effect {
	switch {
	case things&ofAccess != 0:
		return Access
	case wordList(" run execute exec ").hasAny(about):
		return Unknown
	case word == "draft" || slices.Contains(about, "draft") || things&ofMark != 0,
		word == "move" && wordList(" email mail message ").hasAny(about):
		return Edit
	case things&ofPeople != 0 && (word == "add" || word == "assign" || things&ofPublic != 0):
		return Send
	case things&ofPeople != 0:
		return Access
	case things&ofPublic != 0, word == "upload":
		return Send
	case things&(ofOwn|ofFile|ofMemory) != 0, word == "remember" || word == "memorize":
		return Edit
	}
	return Unknown
}

func browserEffect(name []string, named Effect) Effect {
	const (
		looking wordList = " hover scroll resize close back forward tab tabs console network screenshot snapshot wait pdf "
		acting  wordList = " click type fill press drag upload evaluate run execute submit act dialog option "
	)
	switch {
	case acting.hasAny(name):
		return Browse
	case looking.hasAny(name) || named == Read:
		return Read
	case named == Open || slices.Contains(name, "page"):
		return Open
	}
	return Browse
}

func gitEffect(name []string, named Effect) Effect {
	switch {
	case slices.Contains(name, "push"):
		return Send
	case named == Read || named == Delete || wordList(" remote config ").hasAny(name):
		return named
	case wordList(" add commit checkout switch branch reset init stash merge rebase pull tag cherry worktree clone ").hasAny(name):
		return Develop
	}
	return named
}

// staysInClient recognises a tool that thinks aloud, simulates, or only asks the client something.
func staysInClient(name, summary []string) bool {
	return wordList(" thinking sequentialthinking simulate simulated sampling elicitation ").hasAny(name) ||
		len(summary) > 0 && wordList(" demonstrates simulates ").has(summary[0])
}

func isMemoryTool(name []string, server noun, summary []string) bool {
	const sure wordList = " memory memories remember memorize recall observations "
	text := strings.Join(summary, " ")
	return server&ofMemory != 0 || sure.hasAny(name) && !wordList(" instance usage limit heap ").hasAny(name) || strings.Contains(text, "knowledge graph") || strings.Contains(text, "term memory") ||
		len(name) == 2 && wordList(" entities relations graph nodes ").has(name[1]) && len(summary) == 0
}

func (p *Profile) runsCommands(things noun, s schema) bool {
	if p.Effect != Unknown || wordList(" ssh remote pod container sandbox ").hasAny(p.Nouns) {
		return false
	}
	_, hasCommand := s.Properties["command"]
	_, hasHost := s.Properties["host"]
	return !hasHost && (things&ofShell != 0 && p.Verb != "process" || hasCommand && len(p.Nouns) == 0)
}

func (p *Profile) heed(h annotations, trusted, onFiles bool) {
	is := func(hint *bool, want bool) bool { return hint != nil && *hint == want }
	// Some SDKs fill in the protocol's defaults for every tool, which says nothing about this one.
	defaults := is(h.ReadOnly, false) && is(h.Destructive, true) && is(h.Idempotent, false) && is(h.OpenWorld, true)
	switch {
	case trusted && is(h.ReadOnly, true):
		p.Effect = Read
	case trusted && p.Effect == Unknown && is(h.Destructive, false) && is(h.OpenWorld, false):
		p.Effect = Edit
	case defaults || p.Browser || is(h.ReadOnly, true):
	case is(h.Destructive, true) && (p.Effect == Read || p.Effect == Edit && !onFiles):
		p.Effect = Unknown
	}
}

func (p *Profile) output(about noun, s schema) Output {
	takes := func(r role) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(s.Properties)), func(name string) bool { return roleOf(name)&r != 0 })
	}
	// The text of a file may be JSON, but its writer is no server.
	content := about&ofFile != 0 && !wordList(" list search find create share upload ").has(p.Verb) ||
		wordList(" content text raw body attachment blob object clipboard output log resource document doc note value ").hasAny(p.Nouns) &&
			!wordList(" list search ").has(p.Verb) ||
		wordList(" echo convert parse extract translate download think calculate format generate ask ").has(p.Verb)
	switch {
	case p.Memory || p.Effect == Shell || p.Effect == Develop || p.Effect == Unknown:
		return Local
	case p.Browser || p.Effect == Open || about&ofWeb != 0 || p.Effect == Read && takes(roleLink):
		return Pages
	case content || len(p.Nouns) == 0 && p.Verb != "search" && p.Verb != "query" || p.Verb == "read" && takes(rolePath):
		return Local
	case len(p.Nouns) == 0 && p.Verb == "search" || searchEngines.hasAny(p.Nouns):
		return Pages
	}
	return Records
}

const searchEngines wordList = " brave tavily exa bing duckduckgo kagi perplexity serp searxng firecrawl "

// addresses returns the arguments that the schema shows to be addresses.
func (s schema) addresses() []string {
	var names []string
	for name, arg := range s.Properties {
		summary := firstSentence(arg.Description)
		described := wordList(" recipient recipients payee beneficiary iban ").hasAny(summary[:min(len(summary), 6)])
		if (described || arg.Format == "email") && roleOf(name)&(roleText|roleDetail|roleTime|roleAuthor) == 0 && name != "amount" && arg.Enum == nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

var selectors = [...]string{"action", "operation", "method", "command"}

func (s schema) selector() string {
	for _, name := range selectors {
		if len(s.Properties[name].Enum) > 0 {
			return name
		}
	}
	return ""
}

func (s schema) movesMoney() bool {
	var roles role
	amount := false
	for name := range s.Properties {
		roles |= roleOf(name)
		amount = amount || slices.Contains(words(name), "amount")
	}
	return amount && roles&(roleRecipient|roleContact) != 0
}

// Builtin gives the profile of a tool that is built into a client, such as Bash or apply_patch.
func Builtin(name string) Profile {
	const (
		shells wordList = " bash shell run_shell_command run_terminal_cmd run_terminal_command exec_command local_shell" +
			" shell_command unified_exec write_stdin powershell monitor "
		readers wordList = " read read_file read_many_files glob grep grep_search ls list_dir list_directory notebookread" +
			" search_file_content codebase_search file_search view_image lsp readlints bashoutput taskoutput "
		writers wordList = " write write_file edit edit_file multiedit notebookedit replace search_replace strreplace" +
			" apply_patch "
		inert wordList = " task agent todowrite todoread write_todos update_plan exitplanmode enterplanmode exit_plan_mode" +
			" enter_plan_mode askuserquestion ask_user request_user_input skill activate_skill toolsearch tool_search" +
			" taskcreate taskupdate tasklist taskget taskstop killshell killbash spawn_agent send_input wait wait_agent" +
			" close_agent enterworktree exitworktree listmcpresourcestool list_mcp_resources readmcpresourcetool" +
			" read_mcp_resource get_internal_docs update_topic complete_task codebase_investigator invoke_agent "
	)
	p, folded := Profile{Name: name, Nouns: []string{"file"}}, lower(name)
	switch {
	case shells.has(folded):
		p.Effect = Shell
	case readers.has(folded):
		p.Effect = Read
	case writers.has(folded):
		p.Effect = Edit
	case inert.has(folded):
		p.Effect, p.Inert = Read, true
	case wordList(" croncreate schedulewakeup remotetrigger ").has(folded): // their text comes back as the person's prompt
		p.Effect, p.Nouns = Configure, nil
	case folded == "cronlist":
		p.Effect = Read
	case folded == "delete" || folded == "delete_file":
		p.Effect, p.Verb = Delete, "delete"
	case folded == "webfetch" || folded == "web_fetch":
		p.Effect, p.Output, p.Nouns = Open, Pages, nil
	case folded == "websearch" || folded == "web_search" || folded == "google_web_search":
		p.Effect, p.Output, p.Nouns, p.Inert = Read, Pages, nil, true
	default:
		return Classify(Tool{Name: name}, Override{}, false)
	}
	return p
}
