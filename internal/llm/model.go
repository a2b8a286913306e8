package llm

import (
	"cmp"
	"fmt"
	"time"
)

// A Model is one provider's model, ready to be called.
type Model struct {
	Provider string `json:"provider"`
	Name     string `json:"model"`
	Tier     Tier   `json:"tier"`
	// Basis says why the model has its tier.
	Basis      string `json:"basis"`
	Context    int    `json:"context"`
	MaxOutput  int    `json:"max_output"`
	Structured bool   `json:"structured"`
	// Prices are in US dollars for a million tokens.
	PriceIn  float64 `json:"price_in"`
	PriceOut float64 `json:"price_out"`
	// Local is set for a server that the person runs.
	Local bool `json:"local"`
	// KeyFrom is "config", "environment" or "vault", or empty with no key.
	KeyFrom string `json:"key_from,omitempty"`

	provider provider
	baseURL  string
	timeout  time.Duration
	key      func() string // a function, so that no way of printing a Model shows it
}

func (m Model) String() string { return m.Provider + "/" + m.Name }

// BaseURL returns where the model is served.
func (m Model) BaseURL() string { return m.baseURL }

// KeyVariable names the environment variable that may hold the model's key.
func (m Model) KeyVariable() string { return m.provider.variable("API_KEY") }

// Cost returns the price of so many tokens in US dollars.
func (m Model) Cost(u Usage) float64 {
	return (float64(u.In)*m.PriceIn + float64(u.Out)*m.PriceOut) / 1e6
}

// Room returns how many tokens a request may hold and still leave space for the answer.
func (m Model) Room() int { return m.Context - m.MaxOutput }

func (m Model) answerLimit(req Request) int {
	return min(cmp.Or(req.MaxTokens, m.MaxOutput), m.MaxOutput)
}

// CheckKey returns an error if the provider needs a key and none was found.
func (m Model) CheckKey() error {
	if m.KeyFrom != "" || m.provider.keyless || m.baseURL != m.provider.baseURL {
		return nil
	}
	return fmt.Errorf("%s has no key: run `memmoat vault set %s`, or export %[2]s", m.Provider, m.KeyVariable())
}
