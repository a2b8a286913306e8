package llm

import (
	"context"
	"math"
	"strings"
	"sync"
	"time"

	"memmoat/internal/fence"
	"memmoat/internal/secret"
)

const (
	expandPrompt = "You widen a search of someone's notes. Give up to ten other words that a note answering the query might use: " +
		"synonyms and close terms. Answer with the words alone, on one line."
	expandTimeout     = 5 * time.Second
	expandTokens      = 1024 // a reasoning model thinks before it answers
	maxExpansionWords = 12
	maxQueryTokens    = 500
)

// Expander returns a function that gives more words to search for, or nil
// unless the person has turned that on. The words only steer ranking: no model
// is ever shown them.
func (s Sources) Expander() func(ctx context.Context, query string) (string, error) {
	if !s.Config.Recall.Expand {
		return nil
	}
	chosen := sync.OnceValues(func() ([]Model, error) { return s.Chosen() })
	return func(ctx context.Context, query string) (string, error) {
		models, err := chosen()
		if err != nil {
			return "", err
		}
		ctx, cancel := context.WithTimeout(ctx, expandTimeout)
		defer cancel()
		query, _ = secret.Redact(query)
		req := Ask(expandPrompt, fence.Fit(query, maxQueryTokens))
		req.MaxTokens = expandTokens
		m, _ := Cast(Worker, models, math.Inf(1))
		reply, err := m.Chat(ctx, req)
		words := strings.Fields(reply.Text)
		return strings.Join(words[:min(len(words), maxExpansionWords)], " "), err
	}
}
