package sandbox

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/pelletier/go-toml/v2"

	"memmoat/internal/api"
	"memmoat/internal/config"
	"memmoat/internal/project"
	"memmoat/internal/server"
)

// A door is the one way from the sandbox to the core: a private folder with a
// socket, and a config file that points at it.
type door struct {
	dir    string
	server *http.Server
}

func openDoor(cfg *config.Config, core api.Conn) (*door, error) {
	dir, err := os.MkdirTemp("", "memmoat-")
	if err != nil {
		return nil, err
	}
	handler := server.API(func(*http.Request) (api.Conn, error) { return confined{core}, nil })
	d := &door{project.Resolve(dir), &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}}
	// Some clients start MCP servers with an empty environment, so a variable is not enough.
	settings, err := toml.Marshal(map[string]any{
		"hold_wait": cfg.HoldWait.String(), "desktop": false, "server": map[string]string{"url": d.address()},
	})
	if err == nil {
		err = os.WriteFile(config.Default(d.dir).Path(), settings, 0o600)
	}
	var listener net.Listener
	if err == nil {
		listener, err = net.Listen("unix", d.socket())
	}
	if err != nil {
		return nil, errors.Join(err, d.close())
	}
	go func() { _ = d.server.Serve(listener) }() // ends with close
	return d, nil
}

func (d *door) socket() string  { return filepath.Join(d.dir, "core.sock") }
func (d *door) address() string { return "unix:" + d.socket() }

func (d *door) close() error { return errors.Join(d.server.Close(), os.RemoveAll(d.dir)) }

// confined is a connection for hooks that the agent could imitate: nothing from
// inside clears taint or redescribes the project.
type confined struct{ api.Conn }

func (c confined) Invoke(ctx context.Context, op *api.Spec, req, res any) error {
	if host, ok := req.(*api.HostRequest); ok {
		host.Fresh, host.Project = false, nil
	}
	return c.Conn.Invoke(ctx, op, req, res)
}
