// Package core assembles memmoat: it opens the store, puts the firewall and the
// services on it, and hands out connections to adapters.
package core

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"memmoat/internal/api"
	"memmoat/internal/config"
	"memmoat/internal/desktop"
	"memmoat/internal/firewall"
	"memmoat/internal/memory"
	"memmoat/internal/store"
	"memmoat/internal/token"
)

// A Core is memmoat running in this process.
type Core struct {
	Config   *config.Config
	Store    *store.Store
	Firewall *firewall.Firewall
	Memory   *memory.Service
	Tokens   *token.Service

	router  *api.Router
	closers []func() error
}

// Open opens the state that cfg describes, making it on first use.
func Open(ctx context.Context, cfg *config.Config) (*Core, error) {
	db, err := openStore(ctx, cfg)
	if err != nil {
		return nil, err
	}
	return assemble(cfg, db)
}

// OpenReadOnly is for the person to look at a store that cannot be written. It
// cannot serve an agent, whose reads must be recorded.
func OpenReadOnly(ctx context.Context, cfg *config.Config) (*Core, error) {
	db, err := store.OpenReadOnly(ctx, cfg.Home)
	if err != nil {
		return nil, err
	}
	return assemble(cfg, db)
}

func assemble(cfg *config.Config, db *store.Store) (*Core, error) {
	wall, err := firewall.New(cfg, db)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	c := &Core{Config: cfg, Store: db, Firewall: wall, router: api.NewRouter()}
	c.closers = []func() error{db.Close, wall.Close} // the store first, so that it is closed last
	wall.Register(c.router)
	if cfg.Desktop {
		wall.AddListener(desktopAlerts())
	}
	for _, add := range []func() error{c.addMemory, c.addFiles, c.addModels, c.addTeam} {
		if err := add(); err != nil {
			return nil, errors.Join(err, c.Close())
		}
	}
	return c, nil
}

// Connect returns a connection on which every operation runs as caller.
func (c *Core) Connect(caller api.Caller) api.Conn { return c.router.Connect(caller) }

// Close writes what is pending and closes the store.
func (c *Core) Close() error {
	var errs []error
	for _, closer := range slices.Backward(c.closers) {
		errs = append(errs, closer())
	}
	return errors.Join(errs...)
}

// LeaveJournal is for a process that is about to exit, and that runs often: see [store.Store.JournalIsShort].
func (c *Core) LeaveJournal() {
	if c.Store.JournalIsShort() {
		c.closers = c.closers[1:]
	}
}

// desktopAlerts notifies the person, but not once for each tool of a changed server.
func desktopAlerts() func(firewall.Event) {
	sometimes := rate.Sometimes{Interval: 10 * time.Second}
	return func(event firewall.Event) {
		if event.Record.Kind == api.RecordAlert {
			sometimes.Do(func() { desktop.Notify(event.Record.Subject + ": " + event.Record.Detail) })
		}
	}
}
