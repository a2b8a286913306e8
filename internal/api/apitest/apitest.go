// Package apitest runs operations for tests.
package apitest

import (
	"testing"

	"memmoat/internal/api"
)

// Must returns the operation's result, and ends the test if it fails.
func Must[Req, Res any](t testing.TB, conn api.Conn, op api.Op[Req, Res], req Req) Res {
	t.Helper()
	res, err := op.Do(t.Context(), conn, req)
	if err != nil {
		t.Fatalf("%s: %v", op.Name, err)
	}
	return res
}

// Refused fails the test unless the operation fails with the wanted code.
func Refused[Req, Res any](t testing.TB, conn api.Conn, op api.Op[Req, Res], req Req, want api.Code) {
	t.Helper()
	if _, err := op.Do(t.Context(), conn, req); api.CodeOf(err) != want {
		t.Errorf("%s: got %v, want an error of kind %s", op.Name, err, want)
	}
}
