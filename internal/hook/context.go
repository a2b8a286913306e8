package hook

import (
	"context"
	"slices"
	"strings"

	"memmoat/internal/api"
)

func (e *Event) start(ctx context.Context, conn api.Conn) (outcome, error) {
	fresh := slices.Contains(e.dialect.fresh, e.source)
	_, err := api.Host.Do(ctx, conn, api.HostRequest{Conversation: e.conversation, Client: e.dialect.title, Fresh: fresh, Resumed: !fresh && e.source != ""})
	return outcome{}, err
}

// insertions start text that a client puts into a prompt and the person did not
// type: files, hooks' context, and reports from other agents.
var insertions = []string{
	"--- Content from referenced files ---", "<task-notification", "<teammate-message", "<channel ", "<subagent_notification", "<system-reminder",
}

// splitPrompt parts the person's own words from the rest.
func splitPrompt(text string) (typed, inserted string) {
	const open, end = "<hook_context>", "</hook_context>"
	if from, to := strings.Index(text, open), strings.LastIndex(text, end); from >= 0 && to > from {
		text = text[:from] + text[to+len(end):] // what memmoat offered is already on record
	}
	at := len(text)
	for _, marker := range insertions {
		if i := strings.Index(text[:at], marker); i >= 0 {
			at = i
		}
	}
	return strings.TrimSpace(text[:at]), text[at:]
}

func (e *Event) prompt(ctx context.Context, conn api.Conn) (outcome, error) {
	typed, inserted := splitPrompt(e.text)
	if e.fromSubagent {
		typed, inserted = "", e.text
	}
	if typed != "" {
		if _, err := api.Prompt.Do(ctx, conn, api.PromptRequest{Conversation: e.conversation, Text: typed}); err != nil {
			return outcome{}, err
		}
	}
	if inserted == "" {
		return outcome{}, nil
	}
	read, err := api.Read.Do(ctx, conn, api.ReadRequest{
		Kind: api.FromContent, Target: "that the client added to a prompt", Whereabouts: e.whereabouts(), Parts: []api.Part{{Text: inserted}},
	})
	return outcome{context: read.Warning, notice: read.Warning}, err
}

func (e *Event) compact(context.Context, api.Conn) (outcome, error) { return outcome{}, nil }
