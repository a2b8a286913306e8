package hook

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"memmoat/internal/agents"
	"memmoat/internal/api"
	"memmoat/internal/files"
	"memmoat/internal/handoff"
	"memmoat/internal/project"
)

// Claude Code cuts a hook's strings at 10,000 characters, which must not cost the fence its end.
const (
	offeredMemories = 8
	offeredTokens   = 1200
)

func (e *Event) start(ctx context.Context, core Core) (o outcome, err error) {
	fresh := slices.Contains(e.dialect.fresh, e.source)
	req := api.HostRequest{Conversation: e.conversation, Client: e.dialect.title, Fresh: fresh, Resumed: !fresh && e.source != ""}
	if core.Remote {
		req.Project = new(project.Describe(ctx, core.Dir))
	}
	if _, err := api.Host.Do(ctx, core.Host, req); err != nil {
		return o, err
	}
	// No client lets a session's start be stopped, so flagged lines wait for the first prompt.
	if o, err = e.loadFiles(ctx, core); err != nil {
		return o, err
	}
	o.notice, o.refusal = cmp.Or(o.refusal, o.notice), ""
	o.context, err = relevantMemories(ctx, core)
	return o, err
}

// loadFiles reports the memory files in the client's context, which it may have read again.
func (e *Event) loadFiles(ctx context.Context, core Core) (outcome, error) {
	client, err := agents.Named(e.dialect.client)
	if err != nil {
		return outcome{}, err
	}
	loaded, err := files.LoadAtStart(ctx, core.Host, client, e.conversation, core.Dir)
	return outcome{notice: loaded.Notice, refusal: loaded.Stop}, err
}

// relevantMemories returns, fenced, what is remembered of this project. No prompt
// has been typed yet, so its name is all there is to go on.
func relevantMemories(ctx context.Context, core Core) (string, error) {
	root, _ := project.Root(core.Dir)
	req := api.RecallRequest{Query: filepath.Base(root), Briefing: true, Budget: offeredTokens, Limit: offeredMemories}
	recalled, err := api.Recall.Do(ctx, core.Host, req)
	if len(recalled.Hits) == 0 {
		return "", err
	}
	return recalled.Text, err
}

// insertions start text that a client puts into a prompt and the person did not
// type: files, hooks' context, and reports from other agents.
var insertions = []string{
	"--- Content from referenced files ---", "<task-notification", "<teammate-message", "<channel ", "<subagent_notification", "<system-reminder",
}

// splitPrompt parts the person's own words from the rest.
func splitPrompt(text string) (typed, inserted string) {
	const open, end = "<hook_context>", "</hook_context>"
	at := len(text)
	for _, marker := range insertions {
		if i := strings.Index(text[:at], marker); i >= 0 {
			at = i
		}
	}
	typed, inserted = text[:at], text[at:]
	switch from, to := strings.Index(typed, open), strings.LastIndex(text, end); {
	case from < 0 || to < from:
	case to < at:
		typed = typed[:from] + typed[to+len(end):] // what memmoat offered is already on record
	default: // one of the marks is forged, and nothing says which
		typed, inserted = text[:from], text[from:]
	}
	return strings.TrimSpace(typed), inserted
}

func (e *Event) prompt(ctx context.Context, core Core) (outcome, error) {
	o, err := e.loadFiles(ctx, core)
	if err != nil || o.refusal != "" {
		return o, err
	}
	typed, inserted := splitPrompt(e.text)
	if e.fromSubagent {
		typed, inserted = "", e.text
	}
	if typed != "" {
		if _, err := api.Prompt.Do(ctx, core.Host, api.PromptRequest{Conversation: e.conversation, Text: typed}); err != nil {
			return outcome{}, err
		}
	}
	if inserted == "" {
		return o, nil
	}
	read, err := api.Read.Do(ctx, core.Host, api.ReadRequest{
		Kind: api.FromContent, Target: "that the client added to a prompt", Whereabouts: e.whereabouts(), Parts: []api.Part{{Text: inserted}},
	})
	return outcome{context: read.Warning, notice: cmp.Or(o.notice, read.Warning)}, err
}

// compact never stops the client: a handoff that cannot be saved is only news.
func compact(ctx context.Context, core Core) outcome {
	written, err := handoff.SaveBeforeCompaction(ctx, core.Host, core.Dir)
	switch {
	case err != nil:
		return outcome{notice: "memmoat could not save the handoff: " + err.Error()}
	case written.Reason != "" && !written.Persisted:
		return outcome{notice: "memmoat did not save the handoff: " + written.Reason}
	default:
		return outcome{}
	}
}
