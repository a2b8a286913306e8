package mcp

import (
	"encoding/json/jsontext"
	"fmt"
	"slices"

	"memmoat/internal/api"
	"memmoat/internal/approval"
	"memmoat/internal/mcp/tools"
	"memmoat/internal/mcp/wire"
)

// A call is a client's wish to use a server's tool.
type call struct {
	route
	arguments jsontext.Value
	conn      *connection
	tool      *tool
}

func (c *call) ref() api.ToolRef {
	ref := api.ToolRef{Tool: c.name, Digest: c.tool.digest}
	if c.upstream != nil {
		ref.Server = c.upstream.Name
	}
	return ref
}

// callTool takes a tools/call. The usual one, small and to a tool that is
// known, is judged and sent on the goroutine that read it.
func (e *endpoint) callTool(req *request) {
	name, arguments := req.Body.Text("name"), req.Body.Get("arguments")
	if kind := arguments.Kind(); name == "" || arguments != nil && kind != '{' && kind != 'n' {
		req.refuse(wire.CodeInvalidParams, "a call needs a tool's name, and an object of arguments")
		return
	} else if kind == 'n' {
		arguments = nil
	}
	if req.Body.Get("requestState") != nil || req.Body.Get("inputResponses") != nil {
		go e.resume(req, name, arguments)
		return
	}
	r, known := e.routeOf(name)
	if known && r.upstream.Check == nil && len(req.Line) <= inline {
		if conn := r.upstream.current(); conn.ready() {
			if t := conn.tool(r.name); t != nil {
				e.judge(req, &call{r, arguments, conn, t}, true)
				return
			}
		}
	}
	go e.findAndCall(req, name, arguments)
}

func (e *endpoint) routeOf(name string) (route, bool) {
	if e.Transparent {
		return route{e.upstreams[0], name}, true
	}
	r := e.routesOf("tools/list")[name]
	return r, r.upstream != nil
}

func (e *endpoint) findAndCall(req *request, name string, arguments jsontext.Value) {
	if i := slices.IndexFunc(e.own, func(t tools.Tool) bool { return t.Name == name }); i >= 0 {
		e.callOwn(req, e.own[i], arguments)
		return
	}
	r, known := e.routeOf(name)
	if !known {
		r, known = e.lookUp(req, "tools/list", name)
	}
	for _, u := range e.upstreams { // the core says why a hidden tool is refused
		if conn := u.current(); !known && conn != nil && conn.tool(name) != nil && conn.tool(name).blocked != nil {
			r, known = route{u, name}, true
		}
	}
	if !known {
		req.refuse(wire.CodeInvalidParams, fmt.Sprintf("no server offers a tool named %.100q", name))
		return
	}
	e.prepareAndJudge(req, &call{route: r, arguments: arguments}, true)
}

func (e *endpoint) callOwn(req *request, t tools.Tool, arguments jsontext.Value) {
	if t.Name == tools.ApproveAction {
		if args, err := tools.Decode[tools.Approval](arguments); err == nil && args.GateID != "" && args.Approve != nil && *args.Approve {
			e.approveAction(req, args.GateID)
			return
		}
	}
	e.joining.Wait()
	text, err := t.Run(req.ctx, e.core, arguments)
	if err != nil {
		text = err.Error()
	}
	req.succeed(textResult(text, err != nil))
}

// prepareAndJudge makes sure that the server is up and the tool's present
// definition has been judged.
func (e *endpoint) prepareAndJudge(req *request, wish *call, mayWait bool) {
	c := &call{route: wish.route, arguments: wish.arguments}
	err := c.upstream.check(req.ctx)
	if err != nil {
		req.decline("memmoat: " + c.upstream.blame(err).Error())
		return
	}
	if c.conn, err = c.upstream.connect(req.ctx, req); err == nil {
		c.tool, err = c.conn.findTool(req, c.name)
	}
	if err != nil {
		req.fail(err)
		return
	}
	e.judge(req, c, mayWait)
}

// judge asks the core, and sends the call only if it passes.
func (e *endpoint) judge(req *request, c *call, mayWait bool) {
	if code, err := c.validate(req); err != nil {
		req.refuse(code, err.Error())
		return
	}
	switch verdict := approval.Judge(req.ctx, e.core, api.CallRequest{ToolRef: c.ref(), Arguments: c.arguments}); {
	case verdict.Decision == api.Pass:
		e.forward(req, c)
	case verdict.Decision == api.Hold && verdict.Gate != nil:
		e.held.calls.put(verdict.Gate.ID, c, len(req.Line))
		go func() {
			if e.await(req, verdict, mayWait) {
				e.prepareAndJudge(req, c, false)
			}
		}()
	default:
		req.decline(verdict.Message)
	}
}

// validate refuses a call that the server might read differently than the core.
func (c *call) validate(req *request) (code int, err error) {
	if c.tool.invalid {
		return wire.CodeInvalidParams, fmt.Errorf("the definition of %.100q is malformed, so it cannot be called", c.name)
	}
	// A tool may really have both -a and -A.
	arguments := wire.Open(c.arguments)
	if _, _, found := arguments.Twins(); found {
		declared := wire.Open(c.tool.input).Open("properties")
		extra := slices.DeleteFunc(arguments, func(m wire.Member) bool { return declared.Get(m.Name) != nil })
		names := make([]string, len(declared))
		for i, m := range declared {
			names[i] = m.Name
		}
		if err := extra.Check(names...); err != nil {
			return wire.CodeInvalidParams, fmt.Errorf("in the arguments, %w", err)
		}
	}
	if req.stream.header != nil && req.Body.Text("name") != tools.ApproveAction {
		return wire.CodeHeaderMismatch, wire.CheckMirror(req.stream.header, req.Message, c.tool.input)
	}
	return 0, nil
}

// message returns req as the server must get it. It differs from the client's
// if the tool was renamed, or if another request resumes the call.
func (c *call) message(req *request) *wire.Message {
	m := req.Message
	if m.Body.Text("name") != c.name {
		body := m.Body.With("name", wire.Quote(c.name)).Without("arguments")
		if c.arguments != nil {
			body = body.With("arguments", c.arguments)
		}
		m = m.WithBody(body)
	}
	return c.conn.translate(req, m)
}

// forward sends a call that has passed, and judges what comes back.
func (e *endpoint) forward(req *request, c *call) {
	sent := c.message(req)
	deliver := func(response *wire.Message, err error) {
		if err == nil {
			e.note(req, c, response)
			response, err = c.conn.screenResult(req.ctx, c, response)
		}
		if err == nil && !e.Transparent {
			response = complete(req, response)
		}
		req.answer(response, err)
	}
	c.conn.send(req.ctx, req, sent, c.tool.input, func(response *wire.Message, err error) {
		if err == nil && c.conn.bridges(req, response) {
			go func() { deliver(c.conn.supplyInput(req, sent, c.tool.input, response)) }()
			return
		}
		deliver(response, err)
	})
}

// note remembers a call whose outcome is still to come.
func (e *endpoint) note(req *request, c *call, response *wire.Message) {
	if needsInput(response) {
		e.held.rounds.put(roundKey(req.Message, response.Body.Get("requestState")), c, len(req.Line))
	}
	for _, task := range []wire.Object{response.Body, response.Body.Open("task")} {
		if id := task.Text("taskId"); id != "" {
			c.conn.tasks.put(id, c, len(req.Line))
		}
	}
}

// task returns the call that started the task which m names, if it is known.
func (c *connection) task(m *wire.Message) *call {
	origin, _ := c.tasks.get(m.Body.Text("taskId"))
	return origin
}

func opensResource(method string) bool {
	return method == "resources/read" || method == "resources/subscribe"
}

// readResource is a call too: a URI that the agent composes can carry data out.
func (e *endpoint) readResource(req *request, servers []*upstream) {
	ask := api.CallRequest{Tool: "resources/read", Arguments: wire.Fields{"uri": req.Body.Text("uri")}.JSON()}
	if len(servers) > 0 {
		ask.Server = servers[0].Name
	}
	e.takeAnswer(req)
	for mayWait := true; ; mayWait = false {
		switch verdict := approval.Judge(req.ctx, e.core, ask); {
		case verdict.Decision == api.Pass && len(servers) == 0:
			req.refuse(wire.CodeInvalidParams, "no server has this resource")
		case verdict.Decision == api.Pass:
			req.answer(e.tryEach(req, req.Message, servers))
		case verdict.Decision != api.Hold || verdict.Gate == nil:
			req.decline(verdict.Message)
		case e.await(req, verdict, mayWait):
			continue
		}
		return
	}
}

// decline says that a call has not run: as a failed result, which the agent
// reads, wherever the client expects a tool's result.
func (r *request) decline(text string) {
	if r.Method == "tools/call" && r.Body.Get("task") == nil {
		r.succeed(textResult(text, true))
		return
	}
	r.reply(wire.Error(r.ID, wire.CodeInvalidRequest, text))
}
