// Package store holds all of memmoat's SQL and migrations. It offers whole
// operations, each within one [Tenant], and never a transaction. Many processes
// may use one store at once.
//
// Queries are written once, with ? placeholders, in the SQL that SQLite and
// PostgreSQL share. A backend supplies the rest.
package store

import (
	"context"
	"crypto/cipher"
	"database/sql"
	"errors"
	"sync"

	"memmoat/internal/keyring"
)

// A Store is an open database. It is safe for concurrent use.
type Store struct {
	dir       string // the state folder, for what is kept outside the database
	db        *sql.DB
	backend   backend
	root      keyring.Key // outlives rotations of the key that wraps it
	sealKey   keyring.Key
	macs      sync.Pool // keyed with sealKey, which costs more than a row does
	rowCipher cipher.AEAD

	groups sync.Map // a *writeGroup for each tenant's name
	whole  sync.Map // the names of tenants that were checked for lost writes

	answers answers

	slots chan struct{} // bounds the connections in use
	mu    sync.Mutex
	idle  []*tx // a stack, so that sequential work stays on one warm connection
}

// A backend is what differs between databases.
type backend interface {
	// dialect rewrites a query or a schema file.
	dialect(query string) string
	// enter readies a connection for work on behalf of tenant.
	enter(tx *tx, tenant string) error
	// beginRead starts a transaction that sees one snapshot.
	beginRead(tx *tx) error
	// beginWrite starts a transaction that runs alone among its tenant's writes.
	// The caller calls done once it has ended.
	beginWrite(tx *tx, d durability) (done func(), err error)
	// schemaVersion is 0 for an empty database.
	schemaVersion(tx *tx) (int, error)
	// explain turns the driver's error into one that names the cause and the next
	// step, and says whether the connection can be used again.
	explain(err error) (reusable bool, explained error)
	// damaged reports whether err says that stored bytes are not as they were written.
	damaged(err error) bool
	// shared reports whether other machines write to the database too.
	shared() bool
}

// maxConnections bounds one process's share of a database.
const maxConnections = 8

func open(ctx context.Context, dir string, db *sql.DB, b backend, key keyring.Key) (*Store, error) {
	s := &Store{dir: dir, db: db, backend: b, slots: make(chan struct{}, maxConnections)}
	if err := s.prepare(ctx, key); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close closes the store, once nothing is using it.
func (s *Store) Close() error {
	s.answers.close()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, tx := range s.idle {
		tx.close()
	}
	s.idle = nil
	return s.db.Close()
}

// A Tenant is the part of a store that one tenant can see.
type Tenant struct {
	store *Store
	name  string
}

// Tenant returns the store as the named tenant sees it.
func (s *Store) Tenant(name string) Tenant { return Tenant{s, name} }
