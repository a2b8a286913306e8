// Package ui is the dashboard: static pages in the binary, over the same
// operations that the command line uses.
//
// It shows hostile text by trade, to a browser that an agent may also drive. So
// pages build their content from text nodes under a strict content policy, and
// every request needs a token that fetching localhost does not give.
package ui

import (
	"context"
	"embed"
	"encoding/json/v2"
	"io/fs"
	"net/http"

	"memmoat/internal/api"
	"memmoat/internal/files"
	"memmoat/internal/server"
)

//go:embed web
var web embed.FS

// maxLocalRequest is ample for a path and a hash.
const maxLocalRequest = 64 << 10

// A Dashboard serves one person.
type Dashboard struct {
	Host   string   // the address that it listens on, as browsers name it
	Person api.Conn // with the approve scope
	Dir    string   // whose memory files it shows
	// Health says what is and is not protected on this machine.
	Health func(context.Context) (any, error)

	logins logins
}

// Link returns a URL that logs one browser tab in, once.
func (d *Dashboard) Link() string { return "http://" + d.Host + "/#login=" + d.logins.invite() }

// Handler serves the pages and their operations.
func (d *Dashboard) Handler() http.Handler {
	pages, _ := fs.Sub(web, "web") // the name is valid
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(pages))
	mux.Handle("POST /login", operation(func(_ context.Context, req struct {
		Code string `json:"code"`
	}) (string, error) {
		return d.logins.redeem(req.Code)
	}))
	for pattern, handler := range map[string]http.Handler{
		api.PathPrefix:  server.API(func(*http.Request) (api.Conn, error) { return d.Person, nil }),
		"/local/health": operation(func(ctx context.Context, _ api.Empty) (any, error) { return d.Health(ctx) }),
		"/local/drift":  operation(d.drift),
		"/local/accept": operation(d.accept),
	} {
		mux.Handle("POST "+pattern, d.logins.require(handler))
	}
	return d.guard(mux)
}

// guard refuses other sites' pages, also when their name has been pointed at loopback.
func (d *Dashboard) guard(next http.Handler) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "+
			"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		if r.Host != d.Host {
			server.WriteError(w, api.Errorf(api.Denied, "the dashboard answers only at http://%s/", d.Host))
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (d *Dashboard) drift(ctx context.Context, _ api.Empty) (api.Drift, error) {
	return files.Check(ctx, d.Person, files.Selection{Dir: d.Dir})
}

// accept takes only the version whose diff the page showed.
func (d *Dashboard) accept(ctx context.Context, seen api.FileChange) (api.AcceptFilesResult, error) {
	return files.Accept(ctx, d.Person, files.Selection{Dir: d.Dir, Paths: []string{seen.Path}}, files.AcceptOptions{SHA256: &seen.SHA256, Flagged: seen.Flagged})
}

// operation serves what is not the core's to answer.
func operation[Req, Res any](fn func(context.Context, Req) (Res, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var req Req
		if err := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, maxLocalRequest), &req); err != nil {
			server.WriteError(w, api.Errorf(api.Invalid, "the request is not valid JSON: %v", err))
			return
		}
		res, err := fn(r.Context(), req)
		if err != nil {
			server.WriteError(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.MarshalWrite(w, res, api.JSON()) // fails only if the browser has gone
	})
}
