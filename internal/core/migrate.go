package core

import (
	"context"
	"fmt"
	"os"

	"memmoat/internal/listener"
	"memmoat/internal/store"
)

// Migrate copies the store in the state folder home to the PostgreSQL database at
// url, and verifies every tenant's audit chain there.
func Migrate(ctx context.Context, home, url string) (store.Copied, error) {
	if _, err := os.Stat(store.SQLitePath(home)); err != nil {
		return store.Copied{}, fmt.Errorf("there is no store to move (%w): to start afresh in PostgreSQL, just set MEMMOAT_DATABASE", err)
	}
	if running := listener.All(home); len(running) > 0 {
		return store.Copied{}, fmt.Errorf("process %d is serving this store at %s, and what it wrote from now on would be left behind: stop it first", running[0].PID, running[0].Address)
	}
	copied, err := copyStore(ctx, home, url)
	if err != nil {
		return copied, err
	}
	moved, err := store.Open(ctx, home, url)
	if err != nil {
		return copied, err
	}
	defer moved.Close()
	for _, tenant := range copied.Tenants {
		report, err := moved.Tenant(tenant).VerifyAudit(ctx)
		if err != nil {
			return copied, err
		}
		if !report.Intact {
			return copied, fmt.Errorf("the store was copied, but in the audit trail of tenant %s, %s", tenant, report.Problem)
		}
	}
	return copied, nil
}

func copyStore(ctx context.Context, home, url string) (store.Copied, error) {
	source, err := store.OpenSQLite(ctx, home)
	if err != nil {
		return store.Copied{}, err
	}
	defer source.Close()
	target, err := store.Open(ctx, home, url)
	if err != nil {
		return store.Copied{}, err
	}
	defer target.Close()
	return source.CopyTo(ctx, target)
}
