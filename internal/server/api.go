// Package server offers memmoat's core over HTTP. [API] is the table of
// operations as routes, for any listener that knows who is calling. [Server]
// adds what callers who do not trust each other need: tokens, limits, fair
// turns, MCP, metrics and webhooks.
package server

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"io"
	"net/http"
	"reflect"
	"strconv"
	"sync"
	"time"

	"memmoat/internal/api"
)

// API serves every operation as POST /v1/NAME. It asks connect, at each request
// and before it reads the body, who is calling.
func API(connect func(*http.Request) (api.Conn, error)) http.Handler {
	operations := map[string]*api.Spec{}
	for _, op := range api.Specs() {
		operations[api.PathPrefix+op.Name] = op
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := connect(r)
		switch op := operations[r.URL.Path]; {
		case err != nil:
			WriteError(w, err)
		case op == nil:
			WriteError(w, api.Errorf(api.NotFound, "there is no operation %.80q: /openapi.json lists them", r.URL.Path))
		case r.Method != http.MethodPost:
			w.Header().Set("Allow", http.MethodPost)
			writeJSON(w, http.StatusMethodNotAllowed, api.Errorf(api.Invalid, "%s takes POST", r.URL.Path))
		default:
			invoke(w, r, conn, op)
		}
	})
}

func invoke(w http.ResponseWriter, r *http.Request, conn api.Conn, op *api.Spec) {
	req, res := reflect.New(op.Request).Interface(), reflect.New(op.Result).Interface()
	err := decode(w, r, req)
	if err == nil {
		err = conn.Invoke(r.Context(), op, req, res)
	}
	if err != nil {
		WriteError(w, err)
		return
	}
	writeJSON(w, http.StatusOK, res)
}

func decode(w http.ResponseWriter, r *http.Request, req any) error {
	if r.ContentLength > api.MaxRequestBytes {
		return errTooLarge()
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, api.MaxRequestBytes))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return errTooLarge()
	}
	if body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF"))); err != nil || len(body) == 0 {
		return err
	}
	// A mistyped "arguments" must not turn a call into a harmless one.
	err = json.Unmarshal(body, req, api.JSON(), json.RejectUnknownMembers(true))
	wrong, semantic := errors.AsType[*json.SemanticError](err)
	switch {
	case errors.Is(err, json.ErrUnknownName):
		return api.Errorf(api.Invalid, "%s takes no field %.80q: /openapi.json lists its fields", r.URL.Path, wrong.JSONPointer)
	case semantic && wrong.JSONPointer == "":
		return api.Errorf(api.Invalid, "the request must be a JSON object")
	case semantic:
		return api.Errorf(api.Invalid, "the field %.80q has the wrong type or form: /openapi.json describes it", wrong.JSONPointer)
	case err != nil:
		return api.Errorf(api.Invalid, "the request is not valid JSON: %.200v", err)
	}
	return nil
}

func errTooLarge() error {
	return api.Errorf(api.TooLarge, "a request has at most %d MiB", api.MaxRequestBytes>>20)
}

// A limitError is an [api.Limited] error that knows when to try again.
type limitError struct {
	error
	wait time.Duration
}

func (e limitError) Unwrap() error { return e.error }

// WriteError answers with err as an [api.Error], under the status of its code.
func WriteError(w http.ResponseWriter, err error) {
	code := api.CodeOf(err)
	if limit, ok := errors.AsType[limitError](err); ok {
		w.Header().Set("Retry-After", strconv.Itoa(int(limit.wait/time.Second)+1))
	}
	if code == api.Unauthenticated {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	writeJSON(w, statusOf(code), api.Error{Code: code, Message: err.Error()})
}

func statusOf(code api.Code) int {
	switch code {
	case api.Invalid:
		return http.StatusBadRequest
	case api.Unauthenticated:
		return http.StatusUnauthorized
	case api.Denied:
		return http.StatusForbidden
	case api.NotFound:
		return http.StatusNotFound
	case api.Conflict:
		return http.StatusConflict
	case api.TooLarge:
		return http.StatusRequestEntityTooLarge
	case api.Limited:
		return http.StatusTooManyRequests
	default:
		return http.StatusServiceUnavailable
	}
}

var spareBodies = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func writeJSON(w http.ResponseWriter, status int, v any) {
	body := spareBodies.Get().(*bytes.Buffer)
	defer spareBodies.Put(body)
	body.Reset()
	if err := json.MarshalWrite(body, v, api.JSON()); err != nil {
		WriteError(w, err)
		return
	}
	body.WriteByte('\n')
	header := w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("Content-Length", strconv.Itoa(body.Len()))
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = w.Write(body.Bytes()) // fails only if the client has gone
}
