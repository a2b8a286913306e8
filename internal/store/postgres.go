package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"memmoat/internal/api"
	"memmoat/internal/keyring"
	"memmoat/internal/safefile"
)

const (
	connectWait = 5 * time.Second
	// trustIdle is how long an idle connection is taken to be alive without asking.
	trustIdle = 100 * time.Millisecond
)

// Open opens the PostgreSQL database at url or, if that is empty, the state
// folder's own.
func Open(ctx context.Context, dir, url string) (*Store, error) {
	if url == "" {
		if err := checkNotMoved(dir); err != nil {
			return nil, err
		}
		return OpenSQLite(ctx, dir)
	}
	s, err := openPostgres(ctx, dir, url)
	if err != nil {
		return nil, err
	}
	if _, absent := os.Stat(SQLitePath(dir)); absent != nil {
		_ = markMoved(dir) // the folder may be read-only
	}
	return s, nil
}

// A state folder remembers that its store is in PostgreSQL. Otherwise a command
// that lacks the URL would seem to revoke a token, in a store that nobody uses.
func movedPath(dir string) string { return filepath.Join(dir, "store.moved") }

func markMoved(dir string) error {
	if _, err := os.Stat(movedPath(dir)); err == nil {
		return nil
	}
	return safefile.WritePrivate(movedPath(dir), nil)
}

func checkNotMoved(dir string) error {
	if _, err := os.Stat(movedPath(dir)); err == nil {
		return fmt.Errorf("this state folder's store is in PostgreSQL: set MEMMOAT_DATABASE or `database` in the config; or, to use the folder's own, remove %s", movedPath(dir))
	}
	return nil
}

// openPostgres makes the tables on first use. The key and the audit heads stay in dir.
func openPostgres(ctx context.Context, dir, url string) (*Store, error) {
	config, err := parsePostgres(url)
	if err != nil {
		return nil, err
	}
	if err := safefile.MkdirPrivate(dir); err != nil {
		return nil, err
	}
	p := &postgres{name: fmt.Sprintf("%s on %s", config.Database, config.Host)}
	key, err := keyring.Load(dir)
	if errors.Is(err, fs.ErrNotExist) {
		key, err = p.firstKey(ctx, dir, config)
	}
	if err != nil {
		return nil, err
	}
	connector := escapingConnector{stdlib.GetConnector(*config, stdlib.OptionAfterConnect(configurePostgres))}
	return open(ctx, dir, sql.OpenDB(connector), p, key)
}

func parsePostgres(url string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil { // whose text may repeat the password
		return nil, api.Errorf(api.Invalid, "the database is not a PostgreSQL URL such as postgres://memmoat:PASSWORD@db.example/memmoat?sslmode=verify-full, or a file that it names cannot be read")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectWait
	}
	return config, nil
}

// firstKey makes a key only for an empty database: one in use has its own.
func (p *postgres) firstKey(ctx context.Context, dir string, config *pgx.ConnConfig) (keyring.Key, error) {
	var used bool
	conn, err := pgx.ConnectConfig(ctx, config)
	if err == nil {
		defer conn.Close(ctx)
		err = conn.QueryRow(ctx, hasMeta).Scan(&used)
	}
	switch {
	case err != nil:
		_, err = p.explain(err)
		return keyring.Key{}, err
	case used:
		return keyring.Key{}, fmt.Errorf("the database %s already holds a store, and its key is not here: copy the first server's key to %s", p.name, keyring.Path(dir))
	}
	return keyring.Create(dir)
}

const hasMeta = "SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'meta')"

// sessionSettings keep an acknowledged write through a crash of the database,
// and keep a frozen server from holding a tenant's lock. A superuser would not
// be bound by row-level security, so it steps down to the tables' owner.
// Every query is written for an index, and a plan that was kept from when its
// table was small would go on reading all of it.
const sessionSettings = `
SET enable_seqscan = off;
SET jit = off;
SET lock_timeout = '20s';
SET idle_in_transaction_session_timeout = '60s';
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
DO $$
DECLARE owner name := (SELECT tableowner FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'meta');
BEGIN
  IF current_setting('is_superuser')::bool THEN
    PERFORM set_config('search_path', quote_ident(current_schema()), false);
    IF owner IS NULL THEN
      PERFORM pg_advisory_xact_lock(hashtextextended('memmoat grant', 0));
      owner := 'pg_database_owner';
      EXECUTE format('GRANT USAGE, CREATE ON SCHEMA %I TO %I', current_schema(), owner);
    END IF;
    PERFORM set_config('role', owner, false);
  END IF;
END $$`

func configurePostgres(ctx context.Context, conn *pgx.Conn) error {
	var bypasses bool
	_, err := conn.Exec(ctx, sessionSettings)
	if err == nil {
		err = conn.QueryRow(ctx, "SELECT rolsuper OR rolbypassrls FROM pg_roles WHERE rolname = current_user").Scan(&bypasses)
	}
	if bypasses {
		err = api.Errorf(api.Unavailable, "the database role bypasses row-level security, which keeps tenants apart: connect as a role without BYPASSRLS")
	}
	if err != nil {
		return errors.Join(err, conn.Close(ctx))
	}
	return nil
}

type postgres struct {
	name    string
	vectors pgvector
}

// enter also finds out whether a connection has outlived a restart of the
// database, before anything is done on it.
func (*postgres) enter(tx *tx, tenant string) error {
	if tenant == tx.tenant && time.Since(tx.returned) < trustIdle {
		return nil
	}
	return tx.exec("SELECT set_config('memmoat.tenant', ?, false)", tenant)
}

func (*postgres) beginRead(tx *tx) error {
	return tx.script("BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY")
}

// beginWrite knows one durability: the database's crash is the death of a process.
func (*postgres) beginWrite(tx *tx, _ durability) (func(), error) {
	err := tx.script(`BEGIN ISOLATION LEVEL READ COMMITTED;
		SELECT pg_advisory_xact_lock(hashtextextended(concat('memmoat ', current_schema(), ' ', current_setting('memmoat.tenant')), 0))`)
	if err != nil {
		return nil, tx.finish(err)
	}
	return func() {}, nil
}

func (*postgres) schemaVersion(tx *tx) (version int, err error) {
	var found bool
	if _, err = tx.query(hasMeta).into(&found); found {
		_, err = tx.query("SELECT version FROM meta").into(&version)
	}
	return version, err
}

func (*postgres) shared() bool { return true }

func (*postgres) damaged(err error) bool {
	state := sqlState(err)
	return state == "XX001" || state == "XX002"
}

func sqlState(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return ""
}

func (p *postgres) explain(err error) (bool, error) {
	if _, ours := errors.AsType[*api.Error](err); ours {
		return true, err
	}
	state := sqlState(err)
	var cause string
	switch {
	case strings.HasPrefix(state, "28"), state == "3D000":
		cause = "refused memmoat: check the role, password and database name in its URL"
	case state == "42501", state == "3F000":
		cause = "does not let this role use memmoat's tables: the role must own them, and a schema to make them in"
	case state == "53100":
		cause = "cannot grow because its disk is full: free some space and try again"
	case state == "55P03":
		cause = "was locked by another server for too long: try again"
	case p.damaged(err):
		cause = "is damaged: restore a backup"
	case state == "54000":
		return true, api.Errorf(api.TooLarge, "a name is too long for the database to index: keep it under 2,000 bytes")
	case lostConnection(err):
		cause = "cannot be reached: check that it is running, and try again"
	default:
		return true, err
	}
	return false, api.Errorf(api.Unavailable, "the database %s %s (%v)", p.name, cause, err)
}

func lostConnection(err error) bool {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.SeverityUnlocalized != "ERROR" || failure.Code == "25006" // read-only: it has become a standby
	}
	_, network := errors.AsType[*net.OpError](err)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	return network || connecting || pgconn.SafeToRetry(err) || pgconn.Timeout(err) ||
		errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
}
