package flow

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"slices"
	"strings"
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
	// So may the rows of a query, which can compute any value.
	_, takesSQL := s.Properties["sql"]
	computed := takesSQL || wordList(" sql query aggregate cypher graphql git ").hasAny(append([]string{p.Verb}, p.Nouns...))
	switch {
	case computed || p.Memory || p.Effect == Shell || p.Effect == Develop || p.Effect == Unknown:
		return Local
	case p.Browser || p.Effect == Open || about&ofWeb != 0 || p.Effect == Read && takes(roleLink):
		return Pages
	case content || len(p.Nouns) == 0 && p.Verb != "search" && p.Verb != "fetch" || p.Verb == "read" && takes(rolePath):
		return Local
	case len(p.Nouns) == 0 || searchEngines.hasAny(p.Nouns):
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
