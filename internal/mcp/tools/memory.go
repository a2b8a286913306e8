package tools

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"errors"
	"strings"

	"memmoat/internal/api"
	"memmoat/internal/fence"
	"memmoat/internal/moment"
)

const (
	tagsSchema      = `"tags":{"type":"array","items":{"type":"string"}}`
	expiresSchema   = `"expires":{"type":"string","description":"A time, a length such as 30d, or never."}`
	selectionSchema = `"limit":{"type":"integer","minimum":1},` + tagsSchema +
		`,"namespace":{"type":"string","description":"The default one if left out; * for all."}`
	idSchema = `{"type":"object","properties":{"id":{"type":"string"}},"required":["id"]}`
)

func memoryTools() []Tool {
	return []Tool{{
		Name: "memmoat_remember",
		Description: "Save one fact, preference or decision for later sessions. Use it when the person tells you something lasting, " +
			"or you learn what you would otherwise have to find out again. Write it so that it stands alone.",
		Schema: `{"type":"object","properties":{"text":{"type":"string"},` +
			`"time":{"type":"string","description":"When it happened, as ISO 8601. Now if left out."},` +
			`"key":{"type":"string","description":"Replaces the memory saved under the same key."},` +
			`"supersedes":{"type":"string","description":"The id of a memory that this corrects."},` +
			`"namespace":{"type":"string"},"shared":{"type":"boolean","description":"Let other agents recall it."},` +
			`"pinned":{"type":"boolean"},` + tagsSchema + `,` + expiresSchema + `},"required":["text"]}`,
		Run: Bind(remember),
	}, {
		Name: "memmoat_recall",
		Description: "Search your memory. Use it when a task starts, and before you ask the person something they may have told you. " +
			"Ask in plain words. Each hit shows how far it is trusted and where it came from.",
		Schema: `{"type":"object","properties":{"query":{"type":"string"},` + selectionSchema +
			`,"budget":{"type":"integer","description":"The most tokens to return."}},"required":["query"]}`,
		ReadOnly: true,
		Run:      Bind(recall),
	}, {
		Name:        "memmoat_list_memories",
		Description: "List the latest memories. Use it when the person asks what you remember.",
		Schema:      `{"type":"object","properties":{` + selectionSchema + `,"offset":{"type":"integer","minimum":0}}}`,
		ReadOnly:    true,
		Run:         Bind(listMemories),
	}, {
		Name:        "memmoat_show_memory",
		Description: "Show one memory in full, with its earlier versions. Use it when a hit was cut short.",
		Schema:      idSchema,
		ReadOnly:    true,
		Run:         Bind(showMemory),
	}, {
		Name:        "memmoat_update_memory",
		Description: "Pin, tag or expire a memory that you saved. To change its text, use memmoat_remember with supersedes.",
		Schema:      `{"type":"object","properties":{"id":{"type":"string"},"pinned":{"type":"boolean"},` + tagsSchema + `,` + expiresSchema + `},"required":["id"]}`,
		Run:         Bind(updateMemory),
	}, {
		Name:        "memmoat_forget",
		Description: "Erase a memory that you saved, with its history. Use it when the person asks you to forget something.",
		Schema:      idSchema,
		Destructive: true,
		Run:         Bind(forget),
	}, {
		Name:        "memmoat_checkpoint",
		Description: "Save your working state under a name before a long pause, list what is saved, or resume from it.",
		Schema: `{"type":"object","properties":{"action":{"type":"string","enum":["save","list","resume"]},"name":{"type":"string"},` +
			`"id":{"type":"string","description":"An earlier version to resume."},"note":{"type":"string"},` +
			`"state":{"type":"object"},"messages":{"type":"array","items":{"type":"object"}}},"required":["action"]}`,
		Run: Bind(checkpoint),
	}}
}

type rememberArgs struct {
	Text       string   `json:"text"`
	Time       string   `json:"time"`
	Key        string   `json:"key"`
	Supersedes string   `json:"supersedes"`
	Namespace  string   `json:"namespace"`
	Shared     bool     `json:"shared"`
	Pinned     bool     `json:"pinned"`
	Tags       []string `json:"tags"`
	Expires    string   `json:"expires"`
}

func remember(ctx context.Context, conn api.Conn, args rememberArgs) (string, error) {
	when, timeErr := moment.Parse(args.Time)
	expires, err := moment.Ahead(args.Expires)
	if err = cmp.Or(timeErr, err); err != nil {
		return "", err
	}
	res, err := api.Remember.Do(ctx, conn, api.RememberRequest{
		Text: args.Text, Time: when, Key: args.Key, Supersedes: args.Supersedes, Namespace: args.Namespace,
		Shared: args.Shared, Pinned: args.Pinned, Tags: args.Tags, Expires: expires,
	})
	return res.Message, err
}

type searchArgs struct {
	Query     string   `json:"query"`
	Budget    int      `json:"budget"`
	Namespace string   `json:"namespace"`
	Tags      []string `json:"tags"`
	Limit     int      `json:"limit"`
	Offset    int      `json:"offset"`
}

func (args searchArgs) selection() api.Selection {
	s := api.Selection{Namespace: args.Namespace, Tags: args.Tags, Limit: args.Limit, Offset: args.Offset}
	if s.Namespace == "*" {
		s.Namespace, s.Below = "", true
	}
	return s
}

func recall(ctx context.Context, conn api.Conn, args searchArgs) (string, error) {
	res, err := api.Recall.Do(ctx, conn, api.RecallRequest{Query: args.Query, Selection: args.selection(), Budget: args.Budget})
	return res.Text + fence.Line(res.Warning), err
}

func listMemories(ctx context.Context, conn api.Conn, args searchArgs) (string, error) {
	res, err := api.Memories.Do(ctx, conn, api.MemoriesRequest{Selection: args.selection()})
	return res.Text, err
}

type memoryArgs struct {
	ID      string    `json:"id"`
	Pinned  *bool     `json:"pinned"`
	Tags    *[]string `json:"tags"`
	Expires string    `json:"expires"`
}

func showMemory(ctx context.Context, conn api.Conn, args memoryArgs) (string, error) {
	res, err := api.GetMemory.Do(ctx, conn, api.MemoryRef{ID: args.ID})
	return res.Text, err
}

func updateMemory(ctx context.Context, conn api.Conn, args memoryArgs) (string, error) {
	req := api.UpdateMemoryRequest{ID: args.ID, Pinned: args.Pinned, Tags: args.Tags}
	if args.Expires != "" {
		expires, err := moment.Ahead(args.Expires)
		if err != nil {
			return "", err
		}
		req.Expires = &expires
	}
	m, err := api.UpdateMemory.Do(ctx, conn, req)
	return "Updated " + m.ID + ".", err
}

func forget(ctx context.Context, conn api.Conn, args memoryArgs) (string, error) {
	res, err := api.Forget.Do(ctx, conn, api.MemoryRef{ID: args.ID})
	return "Erased " + strings.Join(res.IDs, ", ") + ".", err
}

type checkpointArgs struct {
	Action   string         `json:"action"`
	Name     string         `json:"name"`
	ID       string         `json:"id"`
	Note     string         `json:"note"`
	State    jsontext.Value `json:"state"`
	Messages jsontext.Value `json:"messages"`
}

func checkpoint(ctx context.Context, conn api.Conn, args checkpointArgs) (string, error) {
	switch args.Action {
	case "save":
		res, err := api.SaveCheckpoint.Do(ctx, conn, api.CheckpointRequest{
			Name: cmp.Or(args.Name, "default"), Note: args.Note, State: args.State, Messages: args.Messages,
		})
		return res.Message, err
	case "list":
		res, err := api.Checkpoints.Do(ctx, conn, api.CheckpointsRequest{Name: args.Name})
		return res.Text, err
	case "resume":
		res, err := api.ResumeCheckpoint.Do(ctx, conn, api.ResumeCheckpointRequest{ID: args.ID, Name: args.Name})
		return res.Text, err
	}
	return "", errors.New("give action as save, list or resume")
}
