package mcp

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"sync"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/mcp/wire"
)

// Each session runs its own copy of every server, as a stdio server expects.
// Past the limit, whoever has the most makes room, with the one that has been idle longest.
const (
	maxSessions            = 4096
	maxSessionsWithServers = 16
	sessionIdle            = time.Hour
	maxUnasked             = 256 // messages kept for a client that has no stream open
)

// An owner is the hash of a caller's credentials.
type owner [sha256.Size]byte

type sessionKey struct {
	owner owner
	id    string // "" for the stateless revisions
}

// A session is an endpoint whose client comes and goes over HTTP.
type session struct {
	sessionKey
	endpoint *endpoint
	unasked  chan *wire.Message

	busy   int // requests in progress
	left   time.Time
	expiry *time.Timer
}

func newSessionID() string { return rand.Text() }

func newSession(conn api.Conn, options Options) *session {
	s := &session{unasked: make(chan *wire.Message, maxUnasked)}
	s.endpoint = newEndpoint(conn, options, func(m *wire.Message) {
		select {
		case s.unasked <- m:
		default:
		}
	})
	_ = s.endpoint.start() // requests report what failed
	return s
}

type sessions struct {
	limit int

	mu       sync.Mutex
	open     map[sessionKey]*session
	stopping sync.WaitGroup
}

// enter finds a session, or makes one if create is given and there is room.
func (ss *sessions) enter(by owner, id string, create func() *session) *session {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	key := sessionKey{by, id}
	s := ss.open[key]
	if s == nil {
		if create == nil || len(ss.open) >= ss.limit && !ss.evict() {
			return nil
		}
		if ss.open == nil {
			ss.open = map[sessionKey]*session{}
		}
		s = create()
		s.sessionKey, s.expiry = key, time.AfterFunc(sessionIdle, func() { ss.end(s) })
		ss.open[key] = s
	}
	s.busy++
	s.expiry.Stop()
	return s
}

func (ss *sessions) leave(s *session) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	if s.busy--; s.busy == 0 && ss.open[s.sessionKey] == s {
		s.left = time.Now()
		s.expiry.Reset(sessionIdle)
	}
}

func (ss *sessions) evict() bool {
	held := map[owner]int{}
	for key := range ss.open {
		held[key.owner]++
	}
	var oldest *session
	for _, s := range ss.open {
		if s.busy == 0 && (oldest == nil || cmp.Or(held[oldest.owner]-held[s.owner], s.left.Compare(oldest.left)) < 0) {
			oldest = s
		}
	}
	if oldest != nil {
		ss.remove(oldest)
	}
	return oldest != nil
}

func (ss *sessions) remove(s *session) {
	if ss.open[s.sessionKey] == s {
		delete(ss.open, s.sessionKey)
		s.expiry.Stop()
		ss.stopping.Go(s.endpoint.close)
	}
}

func (ss *sessions) end(s *session) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	ss.remove(s)
}

func (ss *sessions) close() {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	ss.limit = 0
	for _, s := range ss.open {
		ss.remove(s)
	}
	ss.stopping.Wait()
}
