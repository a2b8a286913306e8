package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"memmoat/internal/api"
	"memmoat/internal/config"
	"memmoat/internal/core"
	"memmoat/internal/fence"
	"memmoat/internal/store"
)

// An app is what the commands of one run share. Everything opens on first use,
// so a command pays only for what it needs.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	json           bool
	home           string
	running        bool // the arguments were understood
	onlyLooks      bool // so the person may have a store that cannot be written

	cfg     *config.Config
	backend core.Backend
}

func (a *app) config() (cfg *config.Config, err error) {
	if a.cfg == nil {
		if cfg, err = config.Load(a.home); err != nil {
			return nil, err
		}
		a.cfg = cfg
	}
	return a.cfg, nil
}

// dial returns the core, wherever it is, and the agent that this process serves.
func (a *app) dial(ctx context.Context) (core.Backend, api.Caller, error) {
	cfg, err := a.config()
	// Even with broken settings the caller is known, for a hook to note what it missed.
	caller, callerErr := core.AgentCaller(cmp.Or(cfg, config.Default("")))
	if err = cmp.Or(err, callerErr); err == nil && a.backend == nil {
		a.backend, err = core.Dial(ctx, cfg)
	}
	return a.backend, caller, err
}

// person connects as the person at the keyboard.
func (a *app) person(ctx context.Context) (api.Conn, error) {
	backend, caller, err := a.dial(ctx)
	if a.onlyLooks && store.Unwritable(err) {
		backend, err = a.openReadOnly(ctx, err)
	}
	if err != nil {
		return nil, err
	}
	return backend.Connect(core.AsPerson(caller)), nil
}

func (a *app) openReadOnly(ctx context.Context, why error) (core.Backend, error) {
	local, err := core.OpenReadOnly(ctx, a.cfg)
	if err != nil {
		return nil, why
	}
	fmt.Fprintf(a.stderr, "memmoat: %s. It is only being read.\n", fence.Line(why.Error()))
	a.backend = local
	return local, nil
}

var errStoreElsewhere = errors.New("this command needs the store itself, and this memmoat talks to one elsewhere: run it there")

// localCore is for commands that work on the store itself.
func (a *app) localCore(ctx context.Context) (*core.Core, error) {
	backend, _, err := a.dial(ctx)
	if err != nil {
		return nil, err
	}
	local, ok := backend.(*core.Core)
	if !ok {
		return nil, errStoreElsewhere
	}
	return local, nil
}

func (a *app) close() error {
	if a.backend == nil {
		return nil
	}
	return a.backend.Close()
}

// ask runs one operation as the person.
func (a *app) ask[Req, Res any](cmd *cobra.Command, op api.Op[Req, Res], req Req) (res Res, err error) {
	conn, err := a.person(cmd.Context())
	if err != nil {
		return res, err
	}
	return op.Do(cmd.Context(), conn, req)
}

// askAndShow runs one operation as the person and prints its result.
func (a *app) askAndShow[Req, Res any](cmd *cobra.Command, op api.Op[Req, Res], req Req, text func(*printer, Res)) error {
	res, err := a.ask(cmd, op, req)
	if err != nil {
		return err
	}
	return a.show(res, func(p *printer) { text(p, res) })
}

// untilSignal is the context of a command that runs until it is told to stop.
func untilSignal(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}
