// Package hook is the adapter for agent clients' hooks. It reads one event in
// the client's dialect, asks the core, and answers in that dialect.
//
// A pass gives no decision: "allow" would switch off the client's own prompts.
package hook

import (
	"cmp"
	"context"
	"os"
	"slices"

	"memmoat/internal/api"
	"memmoat/internal/approval"
	"memmoat/internal/files"
	"memmoat/internal/flow"
	"memmoat/internal/project"
)

// A Core is the hook's way to the firewall.
type Core struct {
	Host    api.Conn        // the agent's session, with the right to report prompts
	Waiter  approval.Waiter // for clients that cannot ask the person themselves
	Session string          // names the session, for what must outlast a failure
	Dir     string          // the agent's working folder
	State   string          // memmoat's state folder
	Remote  bool            // the core may not see this machine's disk
}

// An outcome is what the client should do, in no dialect. Its zero value is a pass.
type outcome struct {
	refusal string // stop the prompt or the call, or replace the result, with this
	ask     bool   // the client is to put the refusal to the person as a question
	context string // for the agent
	notice  string // for the person
}

// Answer handles the event and returns what to print. It fails closed: if the
// core could not be opened, pass that error, and side effects are refused.
func (e *Event) Answer(ctx context.Context, core Core, unreachable error) []byte {
	if e.kind == ignored {
		return e.dialect.reply(e, outcome{})
	}
	err := unreachable
	if err == nil {
		err = e.catchUp(ctx, core)
	}
	var o outcome
	if err == nil {
		o, err = e.handle(ctx, core)
	}
	if err != nil {
		o = e.failure(core, err)
	}
	return e.dialect.reply(e, o)
}

func (e *Event) handle(ctx context.Context, core Core) (outcome, error) {
	switch e.kind {
	case sessionStart:
		return e.start(ctx, core)
	case prompt:
		return e.prompt(ctx, core)
	case beforeTool:
		return e.call(ctx, core), nil
	case afterTool:
		return e.read(ctx, core)
	default:
		return compact(ctx, core), nil
	}
}

func (e *Event) whereabouts() api.Whereabouts {
	return api.Whereabouts{Conversation: e.conversation, Dir: e.Dir, Bystander: true}
}

func (e *Event) call(ctx context.Context, core Core) outcome {
	waiter := core.Waiter
	if e.canAsk() {
		waiter.Wait = 0
	}
	verdict := waiter.Call(ctx, api.CallRequest{ToolRef: e.tool, Whereabouts: e.whereabouts(), Arguments: e.input})
	switch {
	case verdict.Decision == api.Pass:
		return outcome{}
	case verdict.Gate != nil && e.canAsk():
		return outcome{ask: true, refusal: approval.Reason(*verdict.Gate) + "\ngate_id=" + verdict.Gate.ID}
	default:
		return outcome{refusal: verdict.Message}
	}
}

func (e *Event) read(ctx context.Context, core Core) (outcome, error) {
	req := api.ReadRequest{ToolRef: e.tool, Whereabouts: e.whereabouts(), Arguments: e.input, Parts: e.shown()}
	var loaded api.LoadFilesResult
	if path := e.fileShown(core.Dir); path != "" && len(req.Parts) > 0 {
		// A memory file is trusted line by line, whichever way it is opened.
		var isMemory bool
		var err error
		if loaded, isMemory, err = files.LoadOne(ctx, core.Host, e.conversation, path); err != nil {
			return outcome{}, err
		} else if isMemory {
			req.Parts = discovered(req.Parts)
		}
	}
	result, err := api.Read.Do(ctx, core.Host, req)
	if result.Withhold {
		return outcome{refusal: result.Warning}, err
	}
	warning := cmp.Or(loaded.Stop, result.Warning)
	return outcome{context: warning, notice: cmp.Or(warning, loaded.Notice)}, err
}

// fileShown returns the one file that the client's own tool has read or edited, if that is all it did.
func (e *Event) fileShown(dir string) string {
	if effect := e.builtIn(); effect != flow.Read && effect != flow.Edit {
		return ""
	}
	var paths []string
	for _, action := range flow.Builtin(e.tool.Tool).Actions(e.input, flow.Workspace{Dir: dir}) {
		paths = append(paths, action.Reads...)
		for _, write := range action.Writes {
			paths = append(paths, write.Path)
		}
	}
	if len(paths) != 1 {
		return ""
	}
	if info, err := os.Stat(paths[0]); err != nil || info.IsDir() {
		return ""
	}
	return paths[0]
}

// builtIn is the effect of one of the client's own tools, and empty for others.
func (e *Event) builtIn() flow.Effect {
	if e.tool.Server != "" {
		return ""
	}
	return flow.Builtin(e.tool.Tool).Effect
}

// failure is the outcome when the core could not answer.
func (e *Event) failure(core Core, err error) outcome {
	message := approval.Unjudged(err).Message
	if e.kind == beforeTool && !e.isPlainRead(core) {
		return outcome{refusal: message}
	}
	if e.kind != beforeTool {
		err = cmp.Or(core.NoteMissed(), err)
	}
	return outcome{notice: "memmoat is not working, so it refuses this agent's actions: " + err.Error() + ". `memmoat doctor` may help."}
}

// isPlainRead reports whether the call only reads files, and none of memmoat's own.
func (e *Event) isPlainRead(core Core) bool {
	if e.builtIn() != flow.Read {
		return false
	}
	isState := func(path string) bool { return project.Within(project.Resolve(path), project.Resolve(core.State)) }
	actions := flow.Builtin(e.tool.Tool).Actions(e.input, flow.Workspace{Dir: core.Dir})
	return core.State == "" || !slices.ContainsFunc(actions, func(a flow.Action) bool { return slices.ContainsFunc(a.Reads, isState) })
}
