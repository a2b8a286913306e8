package server

import (
	"context"
	"crypto/tls"
	"encoding/json/jsontext"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"memmoat/internal/api"
	"memmoat/internal/core"
	"memmoat/internal/mcp"
)

const (
	drainWait  = 20 * time.Second // for requests in progress, at shutdown
	streamWait = time.Second      // for MCP's, since its streams never end by themselves
)

// Options say how a [Server] is reached.
type Options struct {
	Hosts []string // names by which clients reach it, besides localhost and those in its certificate
	// NoAuth lets a request with no token read and write, as one worker.
	NoAuth  bool
	Version string
	Log     *slog.Logger // gets every request at the debug level
	// Certificate, if it is set, is served with TLS.
	Certificate *Certificate
}

// A Server serves one core to callers with tokens.
type Server struct {
	Options
	core     *core.Core
	routes   *http.ServeMux
	mcp      *mcp.Handler
	limits   *limits
	metrics  *metrics
	webhooks []*webhook
	refusals *rate.Limiter // of log lines, which strangers can cause
	health   health

	stopping context.Context
	stop     context.CancelFunc
}

// New returns a server for c, which nothing may have used yet.
func New(c *core.Core, options Options) (*Server, error) {
	s := &Server{Options: options, core: c, limits: newLimits(c.Store), metrics: newMetrics(), refusals: rate.NewLimiter(5, 100)}
	s.Hosts = nil
	for _, address := range options.Hosts {
		s.Hosts = append(s.Hosts, hostName(address))
	}
	for _, settings := range c.Config.Webhooks {
		hook, err := newWebhook(settings, s.Log, s.metrics)
		if err != nil {
			return nil, err
		}
		s.webhooks = append(s.webhooks, hook)
		c.Firewall.AddListener(hook.enqueue)
	}
	s.stopping, s.stop = context.WithCancel(context.Background())
	// Nobody can be asked from here, so a held call answers at once.
	s.mcp = mcp.NewHandler(mcp.Options{Version: s.Version, Log: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn).Writer()}, s.connectAgent)
	document := sync.OnceValue(func() jsontext.Value { return OpenAPI(s.Version) })

	s.routes = http.NewServeMux()
	s.routes.Handle("/", API(s.connect))
	s.routes.Handle("/mcp", s.mcp)
	s.routes.HandleFunc("GET /metrics", s.serveMetrics)
	s.routes.HandleFunc("GET /openapi.json", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, document()) })
	return s, nil
}

// Serve answers on listener until ctx ends, and then finishes the requests in
// progress and the webhooks that wait.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	web := &http.Server{
		Handler: s, ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelDebug), MaxHeaderBytes: 64 << 10,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 2 * time.Minute, IdleTimeout: 2 * time.Minute,
	}
	for _, hook := range s.webhooks {
		defer hook.start()()
	}
	defer s.mcp.Close()
	failed := make(chan error, 1)
	go func() {
		if s.Certificate == nil {
			failed <- web.Serve(listener)
			return
		}
		web.TLSConfig = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.Certificate.current(s.Log), nil }}
		failed <- web.ServeTLS(listener, "", "")
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}

	s.stop()
	defer time.AfterFunc(streamWait, s.mcp.Close).Stop()
	ctx, cancel := context.WithTimeout(context.Background(), drainWait)
	defer cancel()
	if err := web.Shutdown(ctx); err != nil {
		return errors.Join(errors.New("some requests were still running, and were cut off"), web.Close())
	}
	return nil
}

// ServeHTTP lets nothing but /healthz past without a token.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	v := &visit{ResponseWriter: w, status: http.StatusOK}
	defer s.report(v, r, time.Now())
	if err := s.checkSite(r); err != nil {
		v.refuse(err)
		return
	}
	if r.URL.Path == "/healthz" {
		s.serveHealth(v, r)
		return
	}
	leave, err := s.admit(v, r)
	defer leave()
	if err != nil {
		v.refuse(err)
		return
	}
	s.routes.ServeHTTP(v, r.WithContext(context.WithValue(r.Context(), visitKey{}, v)))
}

// A visit is one request: who made it, and how it was answered.
type visit struct {
	http.ResponseWriter
	token   api.Token
	status  int
	refusal error // why it reached no route
}

type visitKey struct{}

func visitOf(r *http.Request) *visit { return r.Context().Value(visitKey{}).(*visit) }

func (v *visit) WriteHeader(status int) {
	v.status = status
	v.ResponseWriter.WriteHeader(status)
}

// Unwrap lets MCP's streams flush.
func (v *visit) Unwrap() http.ResponseWriter { return v.ResponseWriter }

func (v *visit) refuse(err error) {
	v.refusal = err
	WriteError(v, err)
}

// report logs no header, query or body: they hold tokens and users' text.
func (s *Server) report(v *visit, r *http.Request, started time.Time) {
	level := slog.LevelDebug
	if v.status >= http.StatusBadRequest && s.refusals.Allow() {
		level = slog.LevelWarn
	}
	if v.refusal != nil {
		s.metrics.count(refusalsTotal, v.token.Tenant, string(api.CodeOf(v.refusal)))
	}
	if !s.Log.Enabled(r.Context(), level) {
		return
	}
	attrs := []slog.Attr{
		slog.String("method", r.Method), slog.String("path", r.URL.Path[:min(len(r.URL.Path), api.MaxName)]), slog.Int("status", v.status),
		slog.Float64("seconds", time.Since(started).Seconds()), slog.String("from", r.RemoteAddr),
	}
	if v.token.ID != "" {
		attrs = append(attrs, slog.String("tenant", v.token.Tenant), slog.String("token", v.token.ID))
	}
	if v.refusal != nil {
		attrs = append(attrs, slog.String("error", v.refusal.Error()))
	}
	s.Log.LogAttrs(r.Context(), level, "request", attrs...)
}

// health remembers for a moment whether the store answered, since anyone may ask.
type health struct {
	sync.Mutex
	checked time.Time
	err     error
}

func (s *Server) serveHealth(w http.ResponseWriter, r *http.Request) {
	h := &s.health
	h.Lock()
	if time.Since(h.checked) > 250*time.Millisecond {
		h.err = s.core.Store.Ping(context.WithoutCancel(r.Context()))
		h.checked = time.Now()
	}
	err := h.err
	h.Unlock()
	if err != nil {
		WriteError(w, errStore)
		return
	}
	writeJSON(w, http.StatusOK, map[string]string{"status": "ok"})
}

// errStore is all that somebody whose token has not been checked is told.
var errStore = errors.New("the server cannot reach its store: try again, or see its log")

func (s *Server) serveMetrics(w http.ResponseWriter, r *http.Request) {
	if !visitOf(r).token.Scopes.Has(api.ScopeMetrics) {
		WriteError(w, api.Errorf(api.Denied, "/metrics needs the %s scope, which this caller does not have", api.ScopeMetrics))
		return
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = w.Write(s.metrics.text()) // fails only if the client has gone
}
