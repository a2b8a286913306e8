package tools

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strings"

	"memmoat/internal/api"
	"memmoat/internal/fence"
	"memmoat/internal/handoff"
)

// handoffTools takes the agent's working folder, or "" if that is on another machine.
func handoffTools(dir string) []Tool {
	h := handoffs{dir}
	if filepath.Dir(dir) == dir { // where desktop apps start their servers
		h.dir = ""
	}
	schema := func(properties, required string) string {
		if h.dir == "" {
			properties = strings.TrimSuffix(`"project":{"type":"string","description":"The project's name."},`+properties, ",")
		}
		return `{"type":"object","properties":{` + properties + `},"required":[` + required + `]}`
	}
	return []Tool{{
		Name: "memmoat_handoff_write",
		Description: "Save the task's state for the next session, and checkpoint the work tree. Call it when you stop, or when the context is filling up. " +
			"Keep to addresses that the person gave.",
		Schema: schema(`"text":{"type":"string","description":"Markdown with the headings Task State (Goal, Done, Pending, Blocked), Decisions, Next Step and Environment."}`, `"text"`),
		Run:    Bind(h.write),
	}, {
		Name:        "memmoat_handoff_resume",
		Description: "Get the last handoff of this project and its next step. Call it when asked to continue earlier work.",
		Schema:      schema("", ""),
		ReadOnly:    true,
		Run:         Bind(h.resume),
	}, {
		Name:        "memmoat_handoff_log",
		Description: "List this project's handoffs and their checkpoints, latest first.",
		Schema:      schema(`"limit":{"type":"integer","minimum":1}`, ""),
		ReadOnly:    true,
		Run:         Bind(h.log),
	}, {
		Name:        "memmoat_handoff_rollback",
		Description: "Take the handoff and the project's files back to a checkpoint, when the person asks for that. The present state is saved first.",
		Schema:      schema(`"id":{"type":"integer","description":"From the log. Default: the last handoff."}`, ""),
		Destructive: true,
		Run:         Bind(h.rollback),
	}}
}

type handoffs struct{ dir string }

type handoffArgs struct {
	Project string `json:"project"`
	Text    string `json:"text"`
	Limit   int    `json:"limit"`
	ID      int64  `json:"id"`
}

func (h handoffs) desk(conn api.Conn, args handoffArgs) handoff.Desk {
	if h.dir == "" {
		return handoff.Named(conn, cmp.Or(args.Project, "default"))
	}
	return handoff.At(conn, h.dir)
}

func (h handoffs) write(ctx context.Context, conn api.Conn, args handoffArgs) (string, error) {
	if strings.TrimSpace(args.Text) == "" {
		return "", errors.New("give the handoff as text, in this form:\n\n" + strings.TrimSpace(handoff.Template))
	}
	written, err := h.desk(conn, args).Write(ctx, handoff.Draft{Text: args.Text, Own: true})
	if err == nil && !written.Persisted {
		err = errors.New(written.String())
	}
	return written.String(), err
}

func (h handoffs) resume(ctx context.Context, conn api.Conn, args handoffArgs) (string, error) {
	resumption, err := h.desk(conn, args).Resume(ctx)
	return handoff.Resumed(resumption), err
}

func (h handoffs) log(ctx context.Context, conn api.Conn, args handoffArgs) (string, error) {
	log, err := h.desk(conn, args).Log(ctx, args.Limit)
	rows := []string{"id | time | kind | trust | checkpoint | next step"}
	for _, entry := range log.Handoffs {
		rows = append(rows, strings.Join(handoff.Row(entry), " | "))
	}
	return fence.Document("the log of handoffs", strings.Join(rows, "\n")), err
}

func (h handoffs) rollback(ctx context.Context, conn api.Conn, args handoffArgs) (string, error) {
	rolled, err := h.desk(conn, args).Rollback(ctx, args.ID)
	return rolled.String(), err
}
