package config

// Models holds the settings for language and embedding models. Naming a
// provider here is what allows memmoat to send it text.
type Models struct {
	// Model holds the providers chosen for run, chat, collab, review and brief.
	Model map[string]Provider `toml:"model"`
	// Embedding, if it names a provider, replaces the local embedding model.
	Embedding Embedding `toml:"embedding"`
	Recall    struct {
		// Expand lets a chosen language model add terms to recall queries.
		Expand bool `toml:"expand"`
	} `toml:"recall"`
}

// Provider holds one provider's settings, all optional. A plain string stands
// for a table with only the model.
type Provider struct {
	Model     string   `toml:"model"`
	BaseURL   string   `toml:"base_url"`
	APIKey    string   `toml:"api_key"`
	Timeout   string   `toml:"timeout"`
	Tier      string   `toml:"tier"`
	Context   int      `toml:"context"`
	MaxOutput int      `toml:"max_output"`
	PriceIn   *float64 `toml:"price_in"`
	PriceOut  *float64 `toml:"price_out"`
}

// UnmarshalText reads the short form, as in `model.openai = "gpt-5"`.
func (p *Provider) UnmarshalText(text []byte) error {
	p.Model = string(text)
	return nil
}

// Embedding names an OpenAI-compatible embeddings endpoint.
type Embedding struct {
	Provider string `toml:"provider"`
	Model    string `toml:"model"`
	BaseURL  string `toml:"base_url"`
	APIKey   string `toml:"api_key"`
}
