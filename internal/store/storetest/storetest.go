// Package storetest gives tests a store of their own: in SQLite, or in the
// PostgreSQL database that MEMMOAT_TEST_DATABASE names. Tests that get their
// store here are one suite for both.
package storetest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"memmoat/internal/config"
)

// Config returns default settings for a new, empty store, with desktop dialogs
// off. Opening them again gives the same store.
func Config(t testing.TB) *config.Config {
	t.Helper()
	cfg := config.Default(t.TempDir())
	cfg.Desktop, cfg.Database = false, Database(t)
	return cfg
}

// Database returns the URL of a new PostgreSQL schema, or "" if tests run on SQLite.
func Database(t testing.TB) string {
	t.Helper()
	database := os.Getenv("MEMMOAT_TEST_DATABASE")
	if database == "" {
		return ""
	}
	u, err := url.Parse(database)
	if err != nil {
		t.Fatal(err)
	}
	schema := "test_" + strings.ToLower(rand.Text())
	Exec(t, database, "CREATE SCHEMA "+schema)
	t.Cleanup(func() { Exec(t, database, "DROP SCHEMA "+schema+" CASCADE") })
	query := u.Query()
	query.Set("search_path", schema)
	u.RawQuery = query.Encode()
	return u.String()
}

// Exec runs statements on a PostgreSQL database, behind memmoat's back.
func Exec(t testing.TB, database, statements string) {
	t.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, database)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, statements); err != nil {
		t.Fatal(err)
	}
}
