package llm

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"memmoat/internal/config"
)

// ErrNoModel means that the person has not chosen a provider.
var ErrNoModel = errors.New("no language model is chosen: run `memmoat model use PROVIDER[/MODEL]`, or pass --model")

// Time-outs bound silence, not the whole answer. A local server may have to
// load its model first.
const hostedTimeout, localTimeout = 3 * time.Minute, 10 * time.Minute

// Sources are where settings come from, in this order. After them comes the
// provider's default.
type Sources struct {
	Config config.Models
	Env    func(name string) string
	// Vault returns an empty string for a name that it does not hold.
	Vault func(name string) (string, error)
}

// Chosen returns the models named as PROVIDER or PROVIDER/MODEL. With no names,
// it returns those of the config. A key alone chooses nothing: one that is
// exported for another program is no consent to send memories anywhere.
func (s Sources) Chosen(names ...string) ([]Model, error) {
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(s.Config.Model))
	}
	if len(names) == 0 {
		return nil, ErrNoModel
	}
	models := make([]Model, len(names))
	for i, name := range names {
		var err error
		if models[i], err = s.Resolve(name); err != nil {
			return nil, err
		}
		if err := models[i].CheckKey(); err != nil {
			return nil, err
		}
	}
	return models, nil
}

// Resolve returns the model named as PROVIDER or PROVIDER/MODEL, even if its key is missing.
func (s Sources) Resolve(name string) (Model, error) {
	providerName, modelName, _ := strings.Cut(name, "/")
	if providerName == "" {
		return Model{}, fmt.Errorf("%q names no provider: give PROVIDER or PROVIDER/MODEL", name)
	}
	p := findProvider(strings.ToLower(providerName))
	settings := s.settings(p)
	m, err := s.connect(p, settings)
	if err != nil {
		return Model{}, err
	}
	if m.Name, _, err = s.find(p, "MODEL", cmp.Or(modelName, settings.Model)); err != nil {
		return Model{}, err
	}
	if m.Name == "" {
		if m.Name = p.defaultModel(); m.Name == "" {
			return Model{}, fmt.Errorf("%s has no default model: name one, as in %s/MODEL", p.name, p.name)
		}
	}
	m.describe()
	if err := m.override(settings); err != nil {
		return Model{}, fmt.Errorf("model.%s: %w", p.name, err)
	}
	return m, nil
}

// Embedding returns the endpoint that the config's embedding table names.
func (s Sources) Embedding() (Model, error) {
	e := s.Config.Embedding
	p := findProvider(strings.ToLower(e.Provider))
	if e.Provider == "" || e.Model == "" || p.format != (openAI{}) {
		return Model{}, errors.New("the config's [embedding] needs a model, and a provider that speaks OpenAI's format")
	}
	settings := s.settings(p)
	if e.BaseURL != "" {
		settings = config.Provider{BaseURL: e.BaseURL}
	}
	settings.APIKey = cmp.Or(e.APIKey, settings.APIKey)
	m, err := s.connect(p, settings)
	if err != nil {
		return Model{}, err
	}
	m.Name = e.Model
	return m, m.CheckKey()
}

func (s Sources) settings(p provider) config.Provider {
	for name, settings := range s.Config.Model {
		if strings.EqualFold(name, p.name) {
			return settings
		}
	}
	return config.Provider{}
}

// find returns a setting's value and where it came from.
func (s Sources) find(p provider, setting, configured string) (value, from string, err error) {
	if value = strings.TrimSpace(configured); value != "" {
		return value, "config", nil
	}
	if value = strings.TrimSpace(s.Env(p.variable(setting))); value != "" {
		return value, "environment", nil
	}
	if value, err = s.Vault(p.variable(setting)); value != "" {
		return value, "vault", err
	}
	return "", "", err
}

// connect settles where the provider is and how to authenticate.
func (s Sources) connect(p provider, settings config.Provider) (Model, error) {
	key, keyFrom, keyErr := s.find(p, "API_KEY", settings.APIKey)
	base, _, baseErr := s.find(p, "BASE_URL", settings.BaseURL)
	timeout, _, timeoutErr := s.find(p, "TIMEOUT", settings.Timeout)
	if err := cmp.Or(keyErr, baseErr, timeoutErr); err != nil {
		return Model{}, err
	}
	base = strings.TrimRight(cmp.Or(base, p.baseURL), "/")
	if base == "" {
		return Model{}, fmt.Errorf("unknown provider %q: give it a base_url in the config, or use one of %s", p.name, strings.Join(Providers(), ", "))
	}
	u, err := url.Parse(base)
	switch {
	case err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || u.User != nil || u.RawQuery != "":
		return Model{}, fmt.Errorf("the base URL of %s must look like https://host/v1, with no password or query", p.name)
	case u.Scheme == "http" && !isPrivate(u.Hostname()):
		return Model{}, fmt.Errorf("the base URL of %s would cross the internet unencrypted: use https", p.name)
	case strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > unicode.MaxASCII }):
		return Model{}, fmt.Errorf("the key of %s, from the %s, holds a space or a character that no key has", p.name, keyFrom)
	}
	m := Model{
		Provider: p.name, KeyFrom: keyFrom, Local: p.keyless && isPrivate(u.Hostname()),
		provider: p, baseURL: base, timeout: hostedTimeout, key: func() string { return key },
	}
	if m.Local {
		m.timeout = localTimeout
	}
	if timeout != "" {
		if m.timeout, err = time.ParseDuration(timeout); err != nil || m.timeout <= 0 {
			return Model{}, fmt.Errorf("the timeout of %s must be a duration such as 90s, not %q", p.name, timeout)
		}
	}
	return m, nil
}

// isPrivate reports whether host is this machine or on the person's own network.
func isPrivate(host string) bool {
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.IsLoopback() || addr.IsPrivate() || addr.IsUnspecified() || netip.MustParsePrefix("100.64.0.0/10").Contains(addr)
	}
	dot := strings.LastIndex(host, ".")
	return dot < 0 || slices.Contains([]string{"localhost", "local", "internal", "lan"}, strings.ToLower(host[dot+1:]))
}

func (m *Model) override(settings config.Provider) error {
	if settings.Tier != "" {
		tier := slices.Index(tierNames, strings.ToLower(settings.Tier))
		if tier < 0 {
			return fmt.Errorf("tier must be one of %s, not %q", strings.Join(tierNames, ", "), settings.Tier)
		}
		m.Tier, m.Basis = Tier(tier), "set in the config"
	}
	m.Context = cmp.Or(settings.Context, m.Context)
	m.MaxOutput = cmp.Or(settings.MaxOutput, min(m.MaxOutput, m.Context/4))
	m.PriceIn, m.PriceOut = *cmp.Or(settings.PriceIn, &m.PriceIn), *cmp.Or(settings.PriceOut, &m.PriceOut)
	if m.MaxOutput < 1 || m.MaxOutput >= m.Context || !(m.PriceIn >= 0 && m.PriceOut >= 0) {
		return errors.New("max_output must be from 1 to less than context, and prices cannot be negative")
	}
	return nil
}
