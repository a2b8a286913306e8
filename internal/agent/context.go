package agent

import (
	"fmt"
	"slices"
	"strings"

	"memmoat/internal/llm"
)

const elided = "(An old result, left out to make room.)"

// fit adds to req as much of the history as the model's context holds. Old
// results go first, then old turns. The first and latest turns of the user, and
// the last turn of all, always stay.
func fit(req llm.Request, history []llm.Message, m llm.Model) (llm.Request, error) {
	// An estimate is rounded up, so the parts of one sum to more than the whole.
	size := func(turn llm.Message) int { return llm.Request{Messages: []llm.Message{turn}}.Tokens() }
	excess := req.Tokens() - m.Room()
	for _, turn := range history {
		excess += size(turn)
	}
	turns, last := slices.Clone(history), len(history)-1
	for i := 1; i < last && excess > 0; i++ {
		turns[i].Calls = slices.Clone(turns[i].Calls)
		for j, call := range turns[i].Calls {
			if len(call.Result) > 4*len(elided) {
				turns[i].Calls[j].Result = elided
			}
		}
		excess -= size(history[i]) - size(turns[i])
	}
	asked := lastAsked(history)
	for i, turn := range turns {
		if excess > 0 && i != 0 && i != asked && i != last {
			excess -= size(turn)
		} else {
			req.Messages = append(req.Messages, turn)
		}
	}
	if excess > 0 {
		return req, fmt.Errorf("the prompt and tools are about %d tokens too large for %s: offer fewer tools or, if its context is over %d tokens, set model.%s.context",
			excess, m, m.Context, m.Provider)
	}
	return req, nil
}

// lastAsked returns the index of the user's latest turn.
func lastAsked(history []llm.Message) int {
	for i, turn := range slices.Backward(history) {
		if turn.Author == "" {
			return i
		}
	}
	return 0
}

// Clip cuts the middle out of a text that is over so many tokens, and says so.
// Both ends stay, since that is where warnings and fences are.
func Clip(text string, tokens int) string {
	half := tokens * llm.BytesPerToken / 2
	if len(text) <= 2*half {
		return text
	}
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[memmoat left out %d bytes here, which do not fit the model's context. This text is incomplete: do not write it back.]\n%s",
		text[:half], len(text)-2*half, text[len(text)-half:]), "")
}
