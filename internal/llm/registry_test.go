package llm_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"memmoat/internal/config"
	"memmoat/internal/llm"
	"memmoat/internal/llm/llmtest"
)

func withKeys() llm.Sources {
	s := llmtest.Sources("", config.Provider{})
	s.Config.Model = nil
	s.Env = func(name string) string {
		if strings.HasSuffix(name, "_API_KEY") {
			return llmtest.Key
		}
		return ""
	}
	return s
}

func choose(t *testing.T, names string) []llm.Model {
	t.Helper()
	models, err := withKeys().Chosen(strings.Fields(names)...)
	if err != nil {
		t.Fatal(err)
	}
	return models
}

func TestDetectMode(t *testing.T) {
	for names, want := range map[string]llm.Mode{
		"anthropic/claude-sonnet-4-5 groq": llm.Full,
		"anthropic/claude-sonnet-9":        llm.Full,
		"gemini/gemini-2.5-pro":            llm.Full,
		"gemini/gemini-3.5-flash":          llm.Lite,
		"openai/gpt-5-mini ollama":         llm.Lite,
		"groq":                             llm.Lite,
		"ollama":                           llm.Solo,
		"ollama/opus-70b":                  llm.Solo,
	} {
		if got := llm.DetectMode(choose(t, names)); got != want {
			t.Errorf("%s: %v, want %v", names, got, want)
		}
	}
}

func TestFilterCandidates(t *testing.T) {
	models := choose(t, "ollama minimax groq anthropic")
	for _, c := range []struct {
		role   llm.Role
		budget float64
		want   string
	}{
		{llm.Conductor, 1, "anthropic groq"},
		{llm.Conductor, 0.01, "groq"},
		{llm.Conductor, 0, ""},
		{llm.Worker, 1, "ollama minimax groq anthropic"},
		{llm.Worker, 0, "ollama"},
		{llm.Verifier, 1, "groq anthropic"},
		{llm.Synthesiser, 1, "anthropic groq minimax"},
	} {
		var got []string
		for _, m := range llm.FilterCandidates(c.role, models, c.budget) {
			got = append(got, m.Provider)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s within $%v: %v, want %s", c.role.Name, c.budget, got, c.want)
		}
	}
}

func TestAKeyAloneChoosesNothing(t *testing.T) {
	if _, err := withKeys().Chosen(); !errors.Is(err, llm.ErrNoModel) {
		t.Fatal(err)
	}
}

func TestSettingsResolveInOrder(t *testing.T) {
	s := llmtest.Sources("OpenAI", config.Provider{Model: "from-config", APIKey: "config-key"})
	env := map[string]string{"OPENAI_MODEL": "from-env", "OPENAI_API_KEY": "env-key\r\n"}
	vault := map[string]string{"OPENAI_MODEL": "from-vault", "OPENAI_API_KEY": "vault-key"}
	s.Env = func(name string) string { return env[name] }
	s.Vault = func(name string) (string, error) { return vault[name], nil }
	for _, step := range []struct {
		model, from string
		next        func()
	}{
		{"from-config", "config", func() { clear(s.Config.Model) }},
		{"from-env", "environment", func() { clear(env) }},
		{"from-vault", "vault", func() { clear(vault) }},
		{"gpt-", "", func() {}},
	} {
		m, err := s.Resolve("openai")
		if err != nil || !strings.HasPrefix(m.Name, step.model) || m.KeyFrom != step.from {
			t.Errorf("got %#v, %v; want %s with a key from %q", m, err, step.model, step.from)
		}
		if printed := fmt.Sprintf("%v %+v %#v", m, m, m); strings.Contains(printed, "-key") {
			t.Errorf("the key shows in %s", printed)
		}
		step.next()
	}
}

func TestBadSettingsNameTheirCause(t *testing.T) {
	for want, settings := range map[string]config.Provider{
		"vault set OPENAI_API_KEY": {},
		"unencrypted":              {BaseURL: "http://gateway.example/v1"},
		"no password":              {BaseURL: "https://user:hunter2@gateway.example"},
		"must look like":           {BaseURL: "localhost:8080"},
		"holds a space":            {APIKey: "Bearer hunter2"},
		"such as 90s":              {Timeout: "90"},
		"tier must be":             {Tier: "best"},
		"cannot be negative":       {PriceIn: new(-1.0)},
	} {
		_, err := llmtest.Sources("openai", settings).Chosen()
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := withKeys().Chosen("opnai"); err == nil || !strings.Contains(err.Error(), "unknown provider") {
		t.Error(err)
	}
}

func TestQueryExpansionIsOptIn(t *testing.T) {
	server := llmtest.Start(t, "openai", func(llmtest.Prompt) llmtest.Answer { return llmtest.Answer{Text: strings.Repeat("car\n", 50)} })
	s := llmtest.Sources("openai", config.Provider{BaseURL: server.URL, APIKey: llmtest.Key})
	if s.Expander() != nil {
		t.Fatal("choosing a model for chat also sends queries")
	}
	s.Config.Recall.Expand = true
	token := "ghp_" + strings.Repeat("q7Rk2Z", 6)
	words, err := s.Expander()(t.Context(), "my vehicle "+token)
	if sent := server.Prompts()[0].All(); err != nil || len(strings.Fields(words)) != 12 || strings.Contains(sent, token) {
		t.Errorf("got %q, %v after sending %q", words, err, sent)
	}
}
