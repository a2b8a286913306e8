// Package api is the contract between memmoat's adapters and its core: a table
// of operations, each with a serialisable request and result and the scope that
// it needs. An adapter holds a [Conn] and cannot tell whether the core is in
// its own process, behind a socket or on a team's server.
//
//	verdict, err := api.Call.Do(ctx, conn, api.CallRequest{Tool: "send_mail", Arguments: args})
//
// Requests never say who is asking. That is the [Caller], which the connection
// fixes when it is made.
package api

import (
	"context"
	"reflect"
	"slices"
)

// A Spec describes one operation without its Go types, for routers and transports.
type Spec struct {
	Name    string // a URL path, such as "gates/decide"
	Scope   Scope  // what the caller must hold
	Summary string
	Request reflect.Type
	Result  reflect.Type
}

// An Op is an operation that turns a Req into a Res.
type Op[Req, Res any] struct{ *Spec }

// Empty is the request or result of an operation that has none.
type Empty struct{}

var specs []*Spec

func define[Req, Res any](name string, scope Scope, summary string) Op[Req, Res] {
	spec := &Spec{name, scope, summary, reflect.TypeFor[Req](), reflect.TypeFor[Res]()}
	specs = append(specs, spec)
	return Op[Req, Res]{spec}
}

// Specs lists every operation.
func Specs() []*Spec { return slices.Clone(specs) }

// A Conn carries operations to the core on behalf of one caller. It is safe for
// concurrent use.
type Conn interface {
	// Invoke takes pointers to the operation's request and result types.
	Invoke(ctx context.Context, op *Spec, req, res any) error
}

// Do runs the operation on conn.
func (o Op[Req, Res]) Do(ctx context.Context, conn Conn, req Req) (Res, error) {
	var res Res
	err := conn.Invoke(ctx, o.Spec, &req, &res)
	return res, err
}
