package store

import (
	"context"
	"database/sql"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"memmoat/internal/api"
)

// A SessionID numbers a session. People see it as "s12".
type SessionID int64

func (id SessionID) String() string { return "s" + strconv.FormatInt(int64(id), 10) }

// ParseSessionID reads what [SessionID.String] writes.
func ParseSessionID(text string) (SessionID, error) {
	n, err := strconv.ParseInt(strings.TrimPrefix(text, "s"), 10, 32)
	if err != nil || n < 1 {
		return 0, api.Errorf(api.Invalid, "%.40q is not a session id such as s12", text)
	}
	return SessionID(n), nil
}

// A Session is what all the processes that serve one client know of its context.
type Session struct {
	ID     SessionID `json:"-"`
	Holder string    `json:"-"` // empty once it has ended
	Active time.Time `json:"-"`

	Agent   string      `json:"agent,omitzero"`
	Client  string      `json:"client,omitzero"`
	Started time.Time   `json:"started"`
	Project api.Project `json:"project,omitzero"`
	Servers []string    `json:"servers,omitzero"`
	Merged  []string    `json:"merged,omitzero"` // see [api.BeginRequest]
	Hosted  bool        `json:"hosted,omitzero"`
	// Ancestor is set once something descends from it, so that its reads are kept.
	Ancestor bool `json:"ancestor,omitzero"`
	// Conversation is the last one that was linked, to spare a look-up.
	Conversation string `json:"conversation,omitzero"`
	TaintedBy    string `json:"tainted_by,omitzero"`
	Page         string `json:"page,omitzero"`
	Task         Task   `json:"task,omitzero"`

	size int // as it was stored
}

// Tainted reports whether the session has read anything untrusted.
func (s *Session) Tainted() bool { return s.TaintedBy != "" }

// Fronted lists every server that an adapter of the session stands in front of.
func (s *Session) Fronted() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Servers, s.Merged))))
}

// A Task is what ends with the person's next prompt.
type Task struct {
	Number       int64  `json:"number,omitzero"`
	Goal         string `json:"goal,omitzero"`
	DeclaredGoal string `json:"declared_goal,omitzero"` // by a tainted agent
	FlaggedBy    string `json:"flagged_by,omitzero"`
}

// encode never fails for want of valid UTF-8: what it stores came from anywhere.
func encode(v any) ([]byte, error) { return json.Marshal(v, jsontext.AllowInvalidUTF8(true)) }

// maxSessionState bounds what every call of a session has to load.
const maxSessionState = 4 << 20

func (s *Session) state() ([]byte, error) {
	state, err := encode(s)
	if len(state) > maxSessionState {
		return nil, api.Errorf(api.TooLarge, "a session's servers, project and goal take at most 4 MiB together")
	}
	return state, err
}

const selectSessions = "SELECT id, coalesce(holder, ''), active, state FROM sessions WHERE tenant = ? "

func scanSession(row *sql.Rows) (*Session, error) {
	var s Session
	var active int64
	var state sql.RawBytes
	if err := row.Scan(&s.ID, &s.Holder, &active, &state); err != nil {
		return nil, err
	}
	s.Active, s.size = unstamp(active), len(state)
	return &s, json.Unmarshal(state, &s)
}

// first returns the zero T if there is no row.
func (q query) first[T any](scan func(*sql.Rows) (T, error)) (item T, err error) {
	all, err := q.collect(scan)
	if err != nil || len(all) == 0 {
		return item, err
	}
	return all[0], nil
}

func (t Tenant) session(tx *tx, id SessionID) (*Session, error) {
	s, err := tx.query(selectSessions+"AND id = ?", t.name, int64(id)).first(scanSession)
	if err == nil && s == nil {
		err = api.Errorf(api.NotFound, "there is no session %s: `memmoat session` lists them", id)
	}
	return s, err
}

func (t Tenant) heldSession(tx *tx, holder string) (*Session, error) {
	return tx.query(selectSessions+"AND holder = ?", t.name, holder).first(scanSession)
}

// Session returns the session with that id.
func (t Tenant) Session(ctx context.Context, id SessionID) (s *Session, err error) {
	err = t.peek(ctx, func(tx *tx) error {
		s, err = t.session(tx, id)
		return err
	})
	return s, err
}

// HeldSession returns holder's session, or nil if it has none.
func (t Tenant) HeldSession(ctx context.Context, holder string) (s *Session, err error) {
	if err := t.noticeLostWrites(ctx); err != nil {
		return nil, err
	}
	s, err = t.peekOnce(ctx, question{table: "sessions", name: holder}, func(tx *tx) (*Session, int, error) {
		s, err := t.heldSession(tx, holder)
		if s == nil {
			return nil, 0, err
		}
		return s, s.size, err
	})
	if s == nil || err != nil {
		return nil, err
	}
	return new(*s), nil
}

// Sessions lists the most recently active sessions.
func (t Tenant) Sessions(ctx context.Context, limit int) (all []*Session, err error) {
	err = t.peek(ctx, func(tx *tx) error {
		all, err = tx.query(selectSessions+"ORDER BY active DESC, id DESC LIMIT ?", t.name, limit).collect(scanSession)
		return err
	})
	return all, err
}

// StartSession gives fresh to its holder, ending the session replaces if that is
// not 0. If the holder has another session by then, that one is returned instead.
func (t Tenant) StartSession(ctx context.Context, fresh *Session, replaces SessionID) (s *Session, err error) {
	err = t.write(ctx, committed, func(tx *tx) error {
		if err := tx.exec("UPDATE sessions SET holder = NULL WHERE tenant = ? AND id = ?", t.name, int64(replaces)); err != nil {
			return err
		}
		if s, err = t.heldSession(tx, fresh.Holder); s != nil || err != nil {
			return err
		}
		state, err := fresh.state()
		if err != nil {
			return err
		}
		s = fresh
		_, err = tx.query("INSERT INTO sessions (tenant, holder, active, state) VALUES (?, ?, ?, ?) RETURNING id",
			t.name, s.Holder, stamp(s.Active), state).into(&s.ID)
		return err
	})
	return s, err
}

// UpdateSession applies change to a session's latest state and adds the reads
// that it returns, all at once.
func (t Tenant) UpdateSession(ctx context.Context, id SessionID, change func(*Session) []Read) (s *Session, err error) {
	err = t.write(ctx, committed, func(tx *tx) error {
		if s, err = t.session(tx, id); err != nil {
			return err
		}
		linked := s.Conversation
		reads := change(s)
		if err := t.saveSession(tx, s); err != nil {
			return err
		}
		if s.Conversation != linked {
			err := tx.exec(`INSERT INTO conversations (tenant, name, session) VALUES (?, ?, ?)
				ON CONFLICT (tenant, name) DO UPDATE SET session = excluded.session`, t.name, s.Conversation, int64(id))
			if err != nil {
				return err
			}
		}
		return t.addReads(tx, s, reads)
	})
	return s, err
}

func (t Tenant) saveSession(tx *tx, s *Session) error {
	state, err := s.state()
	if err != nil {
		return err
	}
	return tx.exec("UPDATE sessions SET active = ?, state = ? WHERE tenant = ? AND id = ?", stamp(s.Active), state, t.name, int64(s.ID))
}

// ConversationSession returns the session in which a conversation was last seen, or 0.
func (t Tenant) ConversationSession(ctx context.Context, name string) (id SessionID, err error) {
	err = t.peek(ctx, func(tx *tx) error {
		_, err := tx.query("SELECT session FROM conversations WHERE tenant = ? AND name = ?", t.name, name).into(&id)
		return err
	})
	return id, err
}

// SetWriter notes which session last wrote a memory file.
func (t Tenant) SetWriter(ctx context.Context, path string, id SessionID, at time.Time) error {
	return t.write(ctx, committed, func(tx *tx) error {
		return tx.exec(`INSERT INTO writers (tenant, path, session, at) VALUES (?, ?, ?, ?)
			ON CONFLICT (tenant, path) DO UPDATE SET session = excluded.session, at = excluded.at`, t.name, path, int64(id), stamp(at))
	})
}

// Writer returns the session that memmoat last saw write a memory file, or 0.
func (t Tenant) Writer(ctx context.Context, path string) (id SessionID, at time.Time, err error) {
	var micros int64
	err = t.peek(ctx, func(tx *tx) error {
		_, err := tx.query("SELECT session, at FROM writers WHERE tenant = ? AND path = ?", t.name, path).into(&id, &micros)
		return err
	})
	return id, unstamp(micros), err
}
