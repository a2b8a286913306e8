package api

import "context"

// A Router is the core's side of the table. It checks the caller's identity and
// scope in one place, before any handler runs.
type Router struct {
	handlers map[*Spec]func(ctx context.Context, caller Caller, req, res any) error
}

// NewRouter returns a router with no handlers.
func NewRouter() *Router {
	return &Router{handlers: map[*Spec]func(context.Context, Caller, any, any) error{}}
}

// Handle makes fn answer op.
func (r *Router) Handle[Req, Res any](op Op[Req, Res], fn func(context.Context, Caller, Req) (Res, error)) {
	r.handlers[op.Spec] = func(ctx context.Context, caller Caller, req, res any) (err error) {
		*res.(*Res), err = fn(ctx, caller, *req.(*Req))
		return err
	}
}

// Connect returns a connection on which every operation runs as caller.
func (r *Router) Connect(caller Caller) Conn {
	return &routedConn{r, caller, caller.check()}
}

type routedConn struct {
	router  *Router
	caller  Caller
	invalid error
}

func (c *routedConn) Invoke(ctx context.Context, op *Spec, req, res any) error {
	if c.invalid != nil {
		return c.invalid
	}
	if !c.caller.Scopes.Has(op.Scope) {
		return Errorf(Denied, "%s needs the %s scope, which this caller does not have", op.Name, op.Scope)
	}
	handler := c.router.handlers[op]
	if handler == nil {
		return Errorf(Unavailable, "%s is not offered here", op.Name)
	}
	return handler(ctx, c.caller, req, res)
}
