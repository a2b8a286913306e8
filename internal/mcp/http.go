package mcp

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"mime"
	"net/http"
	"slices"

	"memmoat/internal/api"
	"memmoat/internal/mcp/wire"
)

// A Handler serves MCP over streamable HTTP, in every revision that has it.
type Handler struct {
	options  Options
	connect  func(*http.Request) (api.Conn, error)
	sessions sessions
}

// NewHandler returns a handler that asks connect, at each request, who is
// calling. An error from it is a 401. A session belongs to the credentials
// that opened it: the Authorization header and the URL.
func NewHandler(options Options, connect func(*http.Request) (api.Conn, error)) *Handler {
	h := &Handler{options: options, connect: connect}
	h.sessions.limit = maxSessions
	if len(options.Servers) > 0 {
		h.sessions.limit = maxSessionsWithServers
	}
	return h
}

// Close ends every session and stops its servers.
func (h *Handler) Close() { h.sessions.close() }

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// No web page has any business here, and a page cannot hide its Origin.
	if origin := r.Header.Get("Origin"); origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host {
		http.Error(w, "memmoat: requests from other origins are refused", http.StatusForbidden)
		return
	}
	conn, err := h.connect(r)
	if err != nil {
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, "memmoat: "+err.Error(), http.StatusUnauthorized)
		return
	}
	x := &httpExchange{Handler: h, w: w, r: r, conn: conn}
	x.owner = sha256.Sum256([]byte(r.Header.Get("Authorization") + "\n" + r.URL.RequestURI()))
	switch {
	case r.Method == http.MethodPost:
		x.post()
	case r.Header.Get(wire.HeaderSession) == "" || r.Method != http.MethodGet && r.Method != http.MethodDelete:
		w.Header().Set("Allow", "POST")
		http.Error(w, "memmoat: without a session, only POST is served", http.StatusMethodNotAllowed)
	default:
		x.inSession(x.getOrDelete)
	}
}

// An httpExchange is one HTTP request from a known caller.
type httpExchange struct {
	*Handler
	w     http.ResponseWriter
	r     *http.Request
	conn  api.Conn
	owner owner
}

func (x *httpExchange) post() {
	if kind, _, _ := mime.ParseMediaType(x.r.Header.Get("Content-Type")); kind != "application/json" {
		http.Error(x.w, "memmoat: the Content-Type must be application/json", http.StatusUnsupportedMediaType)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(x.w, x.r.Body, wire.MaxMessage))
	if err != nil {
		writeJSON(x.w, http.StatusRequestEntityTooLarge, refusal(&wire.Malformed{Err: wire.ErrTooLarge}).Line)
		return
	}
	if batch, ok := wire.Split(body); ok {
		x.inSession(func(s *session) { x.postBatch(s, batch) })
		return
	}
	m, err := wire.Parse(body)
	if bad, ok := errors.AsType[*wire.Malformed](err); ok {
		writeJSON(x.w, http.StatusBadRequest, refusal(bad).Line)
		return
	}
	switch version := x.r.Header.Get(wire.HeaderVersion); {
	case m.Version() != "" || version >= wire.Stateless:
		x.postStateless(m, version)
	case version != "" && !slices.Contains(wire.Revisions(), version):
		writeJSON(x.w, http.StatusBadRequest, unsupportedVersion(m, version).Line)
	case m.Method == "initialize" && x.r.Header.Get(wire.HeaderSession) == "":
		x.openSession(newSessionID(), func(s *session) {
			x.w.Header().Set(wire.HeaderSession, s.id)
			x.relay(s.endpoint.ctx, s, m, nil)
		})
	default:
		// In these revisions a dropped connection does not cancel a request.
		x.inSession(func(s *session) { x.relay(s.endpoint.ctx, s, m, nil) })
	}
}

// postStateless serves a request on the one endpoint of its credentials.
func (x *httpExchange) postStateless(m *wire.Message, version string) {
	switch {
	case !m.IsRequest(): // and a caller must not cancel another's request
		x.w.WriteHeader(http.StatusAccepted)
	case m.Meta().Get(wire.MetaVersion) == nil:
		writeJSON(x.w, http.StatusBadRequest, wire.Error(m.ID, wire.CodeInvalidParams, "memmoat: _meta lacks "+wire.MetaVersion).Line)
	case m.Version() == version && version != wire.Stateless:
		writeJSON(x.w, http.StatusBadRequest, unsupportedVersion(m, version).Line)
	default:
		if err := wire.CheckMirror(x.r.Header, m, nil); err != nil {
			writeJSON(x.w, http.StatusBadRequest, wire.Error(m.ID, wire.CodeHeaderMismatch, "memmoat: "+err.Error()).Line)
			return
		}
		x.openSession("", func(s *session) {
			ctx, cancel := context.WithCancel(x.r.Context())
			defer cancel()
			defer context.AfterFunc(s.endpoint.ctx, cancel)()
			x.relay(ctx, s, m, x.r.Header)
		})
	}
}

func (x *httpExchange) openSession(id string, use func(*session)) {
	s := x.sessions.enter(x.owner, id, func() *session { return newSession(x.conn, x.options) })
	if s == nil {
		http.Error(x.w, "memmoat: too many sessions are busy", http.StatusServiceUnavailable)
		return
	}
	defer x.sessions.leave(s)
	use(s)
}

func (x *httpExchange) inSession(use func(*session)) {
	id := x.r.Header.Get(wire.HeaderSession)
	if id == "" {
		writeJSON(x.w, http.StatusBadRequest, wire.Error(nil, wire.CodeInvalidRequest, "memmoat: send initialize first, and then its "+wire.HeaderSession).Line)
		return
	}
	s := x.sessions.enter(x.owner, id, nil)
	if s == nil {
		http.Error(x.w, "memmoat: no such session", http.StatusNotFound)
		return
	}
	defer x.sessions.leave(s)
	use(s)
}

func (x *httpExchange) relay(ctx context.Context, s *session, m *wire.Message, mirror http.Header) {
	out := newResponder(x.w, x.r, mirror != nil)
	st := &stream{ctx: ctx, send: out.send, header: mirror}
	s.endpoint.dispatch(m, st)
	out.wait(x.r.Context(), st.open.Wait)
}

func (x *httpExchange) postBatch(s *session, batch [][]byte) {
	out := newResponder(x.w, x.r, false)
	answers := s.endpoint.receiveBatch(batch, &stream{ctx: s.endpoint.ctx, send: out.send})
	out.wait(x.r.Context(), func() {
		if line := answers(); line != nil {
			out.write(line, true, http.StatusOK)
		}
	})
}

func (x *httpExchange) getOrDelete(s *session) {
	if x.r.Method == http.MethodDelete {
		x.sessions.end(s)
		x.w.WriteHeader(http.StatusNoContent)
		return
	}
	out := newResponder(x.w, x.r, false)
	if !out.canEvent {
		http.Error(x.w, "memmoat: GET needs Accept: text/event-stream", http.StatusNotAcceptable)
		return
	}
	out.keepAlive()
	out.wait(s.endpoint.ctx, func() {
		for {
			select {
			case m := <-s.unasked:
				out.send(m)
			case <-x.r.Context().Done():
				return
			}
		}
	})
}
