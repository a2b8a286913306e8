package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/jackc/pgx/v5"

	"memmoat/internal/api"
	"memmoat/internal/safefile"
)

// Copied is what [Store.CopyTo] moved.
type Copied struct {
	Rows    int64    `json:"rows"`
	Tenants []string `json:"tenants"`
}

// CopyTo copies all of a SQLite store into an empty PostgreSQL one that has the
// same key, or nothing. Rows go as they are, with the root of their seals, so
// labels, lineage, tokens and audit chains stay valid. target must be opened
// again afterwards.
func (s *Store) CopyTo(ctx context.Context, target *Store) (copied Copied, err error) {
	if s.backend.shared() || !target.backend.shared() {
		return copied, api.Errorf(api.Invalid, "a store can be moved only from its state folder to PostgreSQL")
	}
	// The source is locked as for a write, so that nothing is added behind the copy.
	err = s.Tenant("").write(ctx, committed, func(from *tx) error {
		return target.Tenant("").write(ctx, synced, func(to *tx) error {
			c := copier{from: from, to: to, tenants: map[string]bool{}}
			err := c.copyAll()
			copied = Copied{c.rows, slices.Sorted(maps.Keys(c.tenants))}
			return err
		})
	})
	if err != nil {
		return copied, err
	}
	// The heads go too, or a move would hide that a chain's end had been cut off.
	for _, name := range copied.Tenants {
		if head, err := os.ReadFile(s.Tenant(name).auditHeadPath()); err == nil {
			if err := safefile.WritePrivate(target.Tenant(name).auditHeadPath(), head); err != nil {
				return copied, err
			}
		}
	}
	return copied, markMoved(s.dir)
}

type copier struct {
	from, to *tx
	rows     int64
	tenants  map[string]bool
}

func scanName(row *sql.Rows) (name string, err error) {
	err = row.Scan(&name)
	return name, err
}

func (c *copier) copyAll() error {
	tables, err := c.from.query("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name <> 'meta'").collect(scanName)
	if err != nil {
		return err
	}
	for _, table := range tables {
		if err := c.copyTable(table); err != nil {
			return fmt.Errorf("table %s: %w", table, err)
		}
	}
	// Generated ids go on from where they were.
	err = c.from.query("SELECT name, seq FROM sqlite_sequence WHERE seq > 0").each(func(row *sql.Rows) error {
		var table string
		var last int64
		if err := row.Scan(&table, &last); err != nil {
			return err
		}
		return c.to.exec(`SELECT setval(pg_get_serial_sequence(CAST(? AS TEXT), attname), ?) FROM pg_attribute
			WHERE attrelid = to_regclass(?) AND attidentity <> ''`, table, last, table)
	})
	if err != nil {
		return err
	}
	var root []byte
	if _, err := c.from.query("SELECT root FROM meta").into(&root); err != nil {
		return err
	}
	return c.to.exec("UPDATE meta SET root = ?", root)
}

// copyTable lifts row-level security, under which COPY is refused, within its transaction.
func (c *copier) copyTable(table string) error {
	var used bool
	if err := c.to.script("ALTER TABLE " + table + " NO FORCE ROW LEVEL SECURITY"); err != nil {
		return err
	}
	if _, err := c.to.query("SELECT EXISTS (SELECT FROM " + table + ")").into(&used); err != nil {
		return err
	}
	if used {
		return api.Errorf(api.Conflict, "the database already holds a store, and nothing was changed: give an empty database or schema")
	}
	rows, err := c.from.conn.QueryContext(c.from.ctx, "SELECT * FROM "+table)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	err = c.to.conn.Raw(func(conn any) error {
		n, err := conn.(escapingConn).Conn.Conn().CopyFrom(c.to.ctx, pgx.Identifier{table}, columns, pgx.CopyFromFunc(func() ([]any, error) { return c.next(rows, columns) }))
		c.rows += n
		return err
	})
	if err = errors.Join(err, rows.Err()); err != nil {
		return err
	}
	return c.to.script("ALTER TABLE " + table + " FORCE ROW LEVEL SECURITY; ANALYZE " + table)
}

// next returns nil after the last row.
func (c *copier) next(rows *sql.Rows, columns []string) ([]any, error) {
	if !rows.Next() {
		return nil, nil
	}
	values, places := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		places[i] = &values[i]
	}
	if err := rows.Scan(places...); err != nil {
		return nil, err
	}
	if tenant, _ := values[slices.Index(columns, "tenant")].(string); tenant != "" {
		c.tenants[tenant] = true
	}
	for i, value := range values {
		if blob, ok := value.([]byte); ok && blob == nil { // an empty one, which would go as NULL
			values[i] = []byte{}
		}
	}
	convertStrings(values, escapeText)
	return values, nil
}
