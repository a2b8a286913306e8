package secret

import (
	"strings"
	"sync"
)

// A format is a vendor's key: a prefix, then between min and max bytes of body.
type format struct {
	kind, prefix string
	body         class
	min, max     int
}

// Where one prefix starts another, the longer stands first.
var formats = []format{
	{"aws-access-key", "AKIA", upper | digit, 16, 16},
	{"aws-access-key", "ASIA", upper | digit, 16, 16},
	{"github-token", "ghp_", alnum, 36, 255},
	{"github-token", "gho_", alnum, 36, 255},
	{"github-token", "ghu_", alnum, 36, 255},
	{"github-token", "ghs_", alnum, 36, 255},
	{"github-token", "ghr_", alnum, 36, 255},
	{"github-token", "github_pat_", token, 60, 255},
	{"gitlab-token", "glpat-", token, 20, 255},
	{"gitlab-token", "glrt-", token, 20, 255},
	{"anthropic-key", "sk-ant-", token, 24, 255},
	{"openrouter-key", "sk-or-", token, 32, 255},
	{"openai-key", "sk-proj-", token, 20, 255},
	{"openai-key", "sk-svcacct-", token, 20, 255},
	{"openai-key", "sk-admin-", token, 20, 255},
	{"openai-key", "sk-", alnum, 20, 255},
	{"stripe-key", "sk_live_", alnum, 20, 255},
	{"stripe-key", "rk_live_", alnum, 20, 255},
	{"stripe-webhook-secret", "whsec_", alnum, 24, 255},
	{"slack-token", "xoxb-", token, 20, 255},
	{"slack-token", "xoxp-", token, 20, 255},
	{"slack-token", "xoxa-", token, 20, 255},
	{"slack-token", "xoxs-", token, 20, 255},
	{"slack-token", "xapp-", token, 20, 255},
	{"google-api-key", "AIza", token, 35, 35},
	{"google-oauth-secret", "GOCSPX-", token, 24, 40},
	{"huggingface-token", "hf_", alnum, 34, 40},
	{"groq-key", "gsk_", alnum, 48, 60},
	{"xai-key", "xai-", alnum, 60, 100},
	{"perplexity-key", "pplx-", alnum, 40, 60},
	{"replicate-token", "r8_", alnum, 37, 40},
	{"npm-token", "npm_", alnum, 36, 36},
	{"pypi-token", "pypi-AgE", token, 50, 1000},
	{"docker-token", "dckr_pat_", token, 24, 64},
	{"digitalocean-token", "dop_v1_", hexDigit, 64, 64},
	{"shopify-token", "shpat_", hexDigit, 32, 32},
	{"linear-key", "lin_api_", alnum, 40, 40},
	{"notion-token", "ntn_", alnum, 40, 60},
	{"supabase-token", "sbp_", hexDigit, 40, 40},
	{"databricks-token", "dapi", hexDigit, 32, 32},
	{"atlassian-token", "ATATT3", token, 100, 400},
	{"tailscale-key", "tskey-", token, 30, 120},
	{"age-key", "AGE-SECRET-KEY-1", upper | digit, 58, 58},
	{"memmoat-token", "mmt_", hexDigit, 80, 80},
	{"jwt", "eyJ", token | dot, 60, 16 << 10},
}

// dottedFormats have a dot so early that their prefix lies before the long run.
var dottedFormats = []format{
	{"sendgrid-key", "SG.", token | dot, 60, 70},
	{"google-oauth-token", "ya29.", token | dot, 40, 2048},
	{"vault-token", "hvs.", token, 24, 255},
}

var formatsByInitial = sync.OnceValue(func() *[256][]format {
	var index [256][]format
	for _, f := range formats {
		index[f.prefix[0]] = append(index[f.prefix[0]], f)
	}
	return &index
})

// vendorKey matches a known format at text[at], or around it for dottedFormats.
func vendorKey(text string, at int) (Match, bool) {
	for _, f := range formatsByInitial()[text[at]] {
		if m, ok := f.match(text, at); ok {
			return m, true
		}
	}
	if at > 0 && text[at-1] == '.' {
		for _, f := range dottedFormats {
			if m, ok := f.match(text, max(at-len(f.prefix), 0)); ok {
				return m, true
			}
		}
	}
	return Match{}, false
}

func (f format) match(text string, at int) (Match, bool) {
	if !strings.HasPrefix(text[at:], f.prefix) {
		return Match{}, false
	}
	from := at + len(f.prefix)
	limit := text[:min(len(text), from+f.max+1)]
	if f.kind == "jwt" {
		// A JWT may be long, so it is followed only from a word's start and for its three parts.
		if at > 0 && classes[text[at-1]]&dash != 0 {
			return Match{}, false
		}
		limit = limit[:min(len(limit), span(limit, span(limit, span(limit, from, token)+1, token)+1, token))]
	}
	end := span(limit, from, f.body)
	body := strings.TrimRight(text[from:end], ".")
	end = from + len(body)
	if end < len(text) && classes[text[end]]&alnum != 0 || !f.accepts(body) {
		return Match{}, false
	}
	return Match{f.kind, at, end}, true
}

func (f format) accepts(body string) bool {
	switch {
	case len(body) < f.min || len(body) > f.max:
		return false
	case f.kind == "jwt" && (strings.Count(body, ".") != 2 || !strings.Contains(body, ".eyJ")):
		return false
	}
	// An AWS key id is short, and may by chance hold no digit.
	return (f.kind == "aws-access-key" || looksRandom(body)) && !isPlaceholder(body)
}
