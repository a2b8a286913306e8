package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"
)

// A durability says what a committed write survives.
type durability bool

const (
	committed durability = false // the death of any process
	synced    durability = true  // also a power cut
)

// A tx is one connection with its prepared statements, lent to one operation.
type tx struct {
	// ctx is never cancelled: operations are short, and one that is abandoned
	// half-way costs a connection.
	ctx        context.Context
	conn       *sql.Conn
	backend    backend
	tenant     string
	statements map[string]*sql.Stmt
	durability durability // what SQLite's connection is set to
	journal    *journal   // SQLite's, from the first write on
	wrote      time.Time  // when it last began a write
	returned   time.Time  // zero while it is new
	routine    bool       // the write changes some rows, and no answer but stale
	stale      question
}

// peek lends a connection for statements that need no common snapshot.
func (t Tenant) peek(ctx context.Context, fn func(*tx) error) error {
	s := t.store
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	tx, err := t.enter()
	reusable := true
	defer func() { s.giveBack(tx, reusable) }()
	if err == nil {
		err = fn(tx)
	}
	if err != nil {
		reusable, err = s.backend.explain(err)
	}
	return err
}

// read runs fn on one snapshot.
func (t Tenant) read(ctx context.Context, fn func(*tx) error) error {
	return t.peek(ctx, func(tx *tx) error {
		if err := tx.backend.beginRead(tx); err != nil {
			return err
		}
		return tx.run(fn)
	})
}

// write runs fn alone among the tenant's writes, and keeps all of it or none.
func (t Tenant) write(ctx context.Context, d durability, fn func(*tx) error) error {
	g := t.writers()
	g.queue.Lock()
	defer g.queue.Unlock()
	return t.peek(ctx, func(tx *tx) error {
		done, err := tx.backend.beginWrite(tx, d)
		if err != nil {
			return err
		}
		defer done()
		tx.wrote, tx.routine, tx.stale = time.Now(), false, question{}
		before := t.store.answers.now()
		if err = tx.run(fn); err == nil && tx.routine {
			t.store.answers.outlast(before, tx.stale)
		}
		return err
	})
}

// enter passes over connections that died while they were idle.
func (t Tenant) enter() (*tx, error) {
	for {
		tx, err := t.store.borrow()
		if err != nil {
			return nil, err
		}
		if err = t.store.backend.enter(tx, t.name); err == nil {
			tx.tenant = t.name
			return tx, nil
		}
		tx.close()
		if tx.returned.IsZero() {
			return nil, err
		}
	}
}

func (s *Store) borrow() (*tx, error) {
	s.mu.Lock()
	if last := len(s.idle) - 1; last >= 0 {
		defer s.mu.Unlock()
		tx := s.idle[last]
		s.idle = s.idle[:last]
		return tx, nil
	}
	s.mu.Unlock()
	ctx := context.Background()
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	return &tx{ctx: ctx, conn: conn, backend: s.backend, statements: map[string]*sql.Stmt{}}, nil
}

func (s *Store) giveBack(tx *tx, reusable bool) {
	switch {
	case tx == nil:
	case reusable:
		s.mu.Lock()
		defer s.mu.Unlock()
		// A commit empties the page cache of every connection but its own, so the last writer goes on top.
		at := len(s.idle)
		for at > 0 && s.idle[at-1].wrote.After(tx.wrote) {
			at--
		}
		tx.returned, s.idle = time.Now(), slices.Insert(s.idle, at, tx)
	default:
		tx.close()
	}
}

func (tx *tx) close() {
	for _, statement := range tx.statements {
		_ = statement.Close()
	}
	_ = tx.conn.Close()
}

var errPanicked = errors.New("a fault in memmoat ended the transaction")

// run ends the transaction even if fn panics: a server lives on, and would keep the write lock.
func (tx *tx) run(fn func(*tx) error) (err error) {
	err = errPanicked
	defer func() { err = tx.finish(err) }()
	return fn(tx)
}

func (tx *tx) finish(err error) error {
	if err == nil {
		err = tx.journal.gather(tx.durability, func() error { return tx.exec("COMMIT") })
	}
	if err != nil {
		// The database may have rolled back by itself; the first error is the cause.
		_ = tx.exec("ROLLBACK")
	}
	return err
}

// statement keeps every query prepared, so queries must be constants or one of a few.
func (tx *tx) statement(query string) (*sql.Stmt, error) {
	if statement := tx.statements[query]; statement != nil {
		return statement, nil
	}
	statement, err := tx.conn.PrepareContext(tx.ctx, tx.backend.dialect(query))
	if err == nil {
		tx.statements[query] = statement
	}
	return statement, err
}

// script runs statements that take no arguments and are not worth keeping.
func (tx *tx) script(statements string) error {
	_, err := tx.conn.ExecContext(tx.ctx, tx.backend.dialect(statements))
	return err
}

func (tx *tx) exec(query string, args ...any) error {
	_, err := tx.change(query, args...)
	return err
}

// change is exec that also counts the rows changed.
func (tx *tx) change(query string, args ...any) (int64, error) {
	statement, err := tx.statement(query)
	if err != nil {
		return 0, err
	}
	result, err := statement.ExecContext(tx.ctx, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// A query is ready to run by [query.into] or [query.each].
type query struct {
	tx   *tx
	text string
	args []any
}

func (tx *tx) query(text string, args ...any) query { return query{tx, text, args} }

// into scans the first row, and reports whether there was one.
func (q query) into(dest ...any) (bool, error) {
	statement, err := q.tx.statement(q.text)
	if err != nil {
		return false, err
	}
	err = statement.QueryRowContext(q.tx.ctx, q.args...).Scan(dest...)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

// each calls fn for every row. fn must not use the connection.
func (q query) each(fn func(row *sql.Rows) error) error {
	statement, err := q.tx.statement(q.text)
	if err != nil {
		return err
	}
	rows, err := statement.QueryContext(q.tx.ctx, q.args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := fn(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// collect returns what scan makes of every row.
func (q query) collect[T any](scan func(row *sql.Rows) (T, error)) ([]T, error) {
	var all []T
	err := q.each(func(row *sql.Rows) error {
		item, err := scan(row)
		all = append(all, item)
		return err
	})
	return all, err
}

// stamp is how times are stored: microseconds since 1970, and 0 for the zero time.
func stamp(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}

func unstamp(micros int64) time.Time {
	if micros == 0 {
		return time.Time{}
	}
	return time.UnixMicro(micros).UTC()
}

// flag is how booleans are stored.
func flag(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
