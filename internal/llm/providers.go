package llm

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"charm.land/catwalk/pkg/catwalk"
	"charm.land/catwalk/pkg/embedded"
)

type provider struct {
	name    string
	baseURL string
	format  format
	// model and context stand in where the catalogue does not know the provider.
	model   string
	context int

	keyless          bool
	completionTokens bool // takes max_completion_tokens, which OpenAI's newer models insist on
	noStreamOptions  bool // refuses stream_options, and reports usage unasked
	jsonModeOnly     bool // promises valid JSON, but not for every model a given schema
}

var providers = []provider{
	{name: "anthropic", baseURL: "https://api.anthropic.com", format: anthropic{}},
	{name: "cerebras", baseURL: "https://api.cerebras.ai/v1", format: openAI{}},
	{name: "deepseek", baseURL: "https://api.deepseek.com/v1", format: openAI{}, jsonModeOnly: true},
	{name: "fireworks", baseURL: "https://api.fireworks.ai/inference/v1", format: openAI{}},
	{name: "gemini", baseURL: "https://generativelanguage.googleapis.com/v1beta", format: gemini{}},
	{name: "groq", baseURL: "https://api.groq.com/openai/v1", format: openAI{}, jsonModeOnly: true},
	{name: "llamacpp", baseURL: "http://localhost:8080/v1", format: openAI{}, keyless: true, model: "default"},
	{name: "lmstudio", baseURL: "http://localhost:1234/v1", format: openAI{}, keyless: true},
	{name: "minimax", baseURL: "https://api.minimax.io/anthropic", format: anthropic{}},
	{name: "mistral", baseURL: "https://api.mistral.ai/v1", format: openAI{}, noStreamOptions: true, model: "mistral-large-latest", context: 128_000},
	{name: "moonshot", baseURL: "https://api.moonshot.ai/v1", format: openAI{}, jsonModeOnly: true},
	{name: "nvidia", baseURL: "https://integrate.api.nvidia.com/v1", format: openAI{}, jsonModeOnly: true, model: "meta/llama-3.3-70b-instruct", context: 128_000},
	{name: "ollama", baseURL: "http://localhost:11434/v1", format: openAI{}, keyless: true, model: "llama3.2"},
	{name: "openai", baseURL: "https://api.openai.com/v1", format: openAI{}, completionTokens: true},
	{name: "openrouter", baseURL: "https://openrouter.ai/api/v1", format: openAI{}},
	{name: "together", baseURL: "https://api.together.xyz/v1", format: openAI{}, model: "meta-llama/Llama-3.3-70B-Instruct-Turbo", context: 128_000},
	{name: "xai", baseURL: "https://api.x.ai/v1", format: openAI{}},
}

// Providers lists the names of the built-in providers.
func Providers() []string {
	names := make([]string, len(providers))
	for i, p := range providers {
		names[i] = p.name
	}
	return names
}

// findProvider takes an unknown name for an OpenAI-compatible server.
func findProvider(name string) provider {
	for _, p := range providers {
		if p.name == name {
			return p
		}
	}
	return provider{name: name, format: openAI{}, keyless: true, completionTokens: true}
}

// variable names a provider's setting in the environment and the vault.
func (p provider) variable(setting string) string {
	return strings.ToUpper(strings.ReplaceAll(p.name, "-", "_")) + "_" + setting
}

// catalogue is parsed only when a hosted model is first described.
var catalogue = sync.OnceValue(func() map[string]catwalk.Provider {
	byName := map[string]catwalk.Provider{}
	for _, p := range embedded.GetAll() {
		byName[string(p.ID)] = p
	}
	return byName
})

func (p provider) defaultModel() string {
	if p.model != "" {
		return p.model
	}
	return catalogue()[p.name].DefaultLargeModelID
}

// lookup finds a model in the catalogue, also by its name without the date.
func (p provider) lookup(name string) (catwalk.Model, bool) {
	for _, m := range catalogue()[p.name].Models {
		if m.ID == name || strings.HasPrefix(m.ID, name+"-20") {
			return m, true
		}
	}
	return catwalk.Model{}, false
}

// What is assumed of a model that the catalogue does not list. The prices are
// high, so that a budget errs on the safe side.
const (
	localContext, hostedContext = 8_192, 32_768
	assumedPriceIn              = 5
	assumedPriceOut             = 30
	defaultMaxOutput            = 16_384
	// frontierPrice is the output price from which a model counts as frontier.
	frontierPrice = 10
)

// describe fills in what the catalogue and the name tell about the model.
func (m *Model) describe() {
	m.Structured = canStructure(m.provider, m.Name)
	m.Context, m.MaxOutput = localContext, defaultMaxOutput
	if m.Local {
		m.Tier, m.Basis = Low, "runs locally"
		return
	}
	entry, listed := m.provider.lookup(m.Name)
	m.Context = cmp.Or(int(entry.ContextWindow), m.provider.context, hostedContext)
	m.MaxOutput = min(defaultMaxOutput, cmp.Or(int(entry.DefaultMaxTokens), defaultMaxOutput/4))
	m.PriceIn, m.PriceOut = entry.CostPer1MIn, entry.CostPer1MOut
	switch {
	case listed && m.PriceOut == 0:
		m.Tier, m.Basis = Low, "free"
	case hasWord(m.Name, "flash", "haiku", "lite", "mini", "nano", "small"):
		m.Tier, m.Basis = Mid, "a small model"
	case hasWord(m.Name, "opus", "sonnet") || m.PriceOut >= frontierPrice:
		m.Tier, m.Basis = Frontier, "a flagship model"
	default:
		m.Tier, m.Basis = Mid, "not priced as a flagship"
	}
	if !listed {
		m.PriceIn, m.PriceOut = assumedPriceIn, assumedPriceOut
		m.Basis += "; not in the catalogue, so prices are assumed"
	}
}

func hasWord(name string, words ...string) bool {
	for field := range strings.FieldsFuncSeq(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) }) {
		if slices.Contains(words, field) {
			return true
		}
	}
	return false
}

// canStructure reports whether the server can be made to answer in JSON. In
// Anthropic's format, only Claude 4.5 and later can.
func canStructure(p provider, name string) bool {
	if p.format != (anthropic{}) {
		return true
	}
	for _, old := range []string{"claude-3", "-4-0", "-4-1", "-4-2025"} {
		if strings.Contains(name, old) {
			return false
		}
	}
	return p.name == "anthropic"
}
