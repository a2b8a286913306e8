package mcp

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// An upstream is one server as one client sees it, across restarts.
type upstream struct {
	Server
	endpoint *endpoint
	standing standing

	life     sync.Mutex
	conn     *connection // nil while the server is down
	failures int         // in a row
	retryAt  time.Time
	lastErr  error
	missed   bool // a list went out without this server's part
}

// A server that keeps dying is started again after a pause that doubles.
const (
	firstPause    = 100 * time.Millisecond
	longestPause  = 30 * time.Second
	callPatience  = 5 * time.Second // the longest pause that a request to it sits out
	listPatience  = time.Second / 2 // and one to all servers
	eagerRestarts = 5               // after that many, only a request restarts it
	steadyAfter   = 10 * time.Second
)

var errClosed = errors.New("memmoat is shutting down")

func (u *upstream) blame(err error) error { return fmt.Errorf("server %q: %w", u.Name, err) }

// current returns the connection if it is up, without waiting.
func (u *upstream) current() *connection {
	u.life.Lock()
	defer u.life.Unlock()
	return u.conn
}

// dial returns the connection, and starts the server if it is down and due
// to be started within patience.
func (u *upstream) dial(ctx context.Context, patience time.Duration) (*connection, error) {
	for {
		c, pause, err := u.tryDial(ctx)
		if pause <= 0 || pause > patience {
			return c, err
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(pause):
		}
	}
}

func (u *upstream) tryDial(ctx context.Context) (c *connection, pause time.Duration, err error) {
	u.life.Lock()
	defer u.life.Unlock()
	if u.conn != nil {
		return u.conn, 0, nil
	}
	if u.endpoint.ctx.Err() != nil {
		return nil, 0, errClosed
	}
	if pause = time.Until(u.retryAt); pause > 0 {
		return nil, pause, u.lastErr
	}
	c = newConnection(u)
	if err = u.check(ctx); err == nil {
		c.mu.Lock() // the server may speak before Dial returns
		c.link, err = u.Dialer.Dial(c)
		c.mu.Unlock()
	}
	if err != nil {
		return nil, 0, u.blame(err)
	}
	u.conn = c
	return c, 0, nil
}

func (u *upstream) check(ctx context.Context) error {
	if u.Check == nil {
		return nil
	}
	return u.Check(ctx)
}

// connect returns a connection on which the handshake, if any, is done.
func (u *upstream) connect(ctx context.Context, req *request) (*connection, error) {
	c, err := u.dial(ctx, callPatience)
	if err != nil {
		return nil, err
	}
	return c, c.open(ctx, req)
}

// lost notes the end of a connection, and restarts the server.
func (u *upstream) lost(c *connection, cause error) {
	u.life.Lock()
	defer u.life.Unlock()
	if u.conn != c {
		return
	}
	if time.Since(c.started) > steadyAfter {
		u.failures = 0
	}
	pause := min(firstPause<<min(u.failures, 10), longestPause)
	u.conn, u.lastErr, u.retryAt = nil, cause, time.Now().Add(pause)
	u.endpoint.logf("%v", cause)
	if u.failures++; u.failures <= eagerRestarts && u.endpoint.hello.Load() != nil {
		go func() { _, _ = u.connect(u.endpoint.ctx, nil) }() // the next request reports a failure
	}
}

// hangUp stops the server. The next request starts it anew.
func (u *upstream) hangUp() {
	u.life.Lock()
	c := u.conn
	u.conn = nil
	u.life.Unlock()
	if c != nil {
		c.link.Close()
	}
}

// setMissed records whether the client lacks this server's lists, and
// returns whether it did before.
func (u *upstream) setMissed(missed bool) (was bool) {
	u.life.Lock()
	defer u.life.Unlock()
	was, u.missed = u.missed, missed
	return was
}
