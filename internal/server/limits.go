package server

import (
	"context"
	"io"
	"maps"
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"memmoat/internal/api"
	"memmoat/internal/store"
)

// What one tenant can have in a server at once.
const (
	maxInFlight      = 4096
	maxBytesInFlight = 2 * api.MaxRequestBytes
	minTurns         = 16          // enough that reads are committed in batches
	turnLength       = time.Second // after which a slow operation no longer keeps the next waiting
)

const (
	day = 24 * time.Hour
	// quotaDraws is in how many parts a server takes a day's quota from the store.
	// A restart forfeits the rest of one.
	quotaDraws = 64
)

// limits holds what each tenant and token is using.
type limits struct {
	store *store.Store

	mu      sync.Mutex
	lanes   map[string]*lane  // by tenant
	meters  map[string]*meter // by tenant and token
	sweepAt int
}

func newLimits(db *store.Store) *limits {
	return &limits{store: db, lanes: map[string]*lane{}, meters: map[string]*meter{}}
}

func limited(wait time.Duration, format string, args ...any) error {
	return limitError{api.Errorf(api.Limited, format, args...), wait}
}

// A lane is one tenant's way into the core. Only a few of its operations run
// at once, so however many it sends, another tenant's waits behind those few.
type lane struct {
	turns    chan struct{}
	requests atomic.Int64
	bytes    atomic.Int64
}

func (l *limits) lane(tenant string) *lane {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lanes[tenant] == nil {
		l.lanes[tenant] = &lane{turns: make(chan struct{}, max(minTurns, runtime.GOMAXPROCS(0)))}
	}
	return l.lanes[tenant]
}

// enter counts a request, and its body as that is read, until leave.
func (l *lane) enter(r *http.Request) (leave func(), err error) {
	body := &countedBody{ReadCloser: r.Body, lane: l}
	r.Body = body
	if l.requests.Add(1) > maxInFlight {
		err = limited(0, "this tenant already has %d requests in progress: send fewer at once", maxInFlight)
	}
	return func() {
		l.requests.Add(-1)
		l.bytes.Add(-body.read)
	}, err
}

type countedBody struct {
	io.ReadCloser
	lane *lane
	read int64
}

func (b *countedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.read += int64(n); b.lane.bytes.Add(int64(n)) > maxBytesInFlight {
		return n, limited(0, "this tenant already has %d MiB of requests in progress: send fewer at once", maxBytesInFlight>>20)
	}
	return n, err
}

func (l *lane) inTurn(ctx context.Context, run func() error) error {
	select {
	case l.turns <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	end := func() { <-l.turns }
	overtime := time.AfterFunc(turnLength, end)
	defer func() {
		if overtime.Stop() {
			end()
		}
	}()
	return run()
}

// A meter is one token's use of this server.
type meter struct {
	rate *rate.Limiter
	used time.Time // guarded by the mutex of limits

	mu    sync.Mutex
	day   int64
	drawn int64 // of that day's quota, and not yet spent
}

func (l *limits) meter(t api.Token) *meter {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, key := time.Now(), t.Tenant+"/"+t.ID
	m := l.meters[key]
	if m == nil {
		if len(l.meters) >= l.sweepAt {
			maps.DeleteFunc(l.meters, func(_ string, m *meter) bool { return now.Sub(m.used) > day })
			l.sweepAt = 2 * len(l.meters)
		}
		m = &meter{rate: rate.NewLimiter(rate.Limit(t.Rate), int(t.Rate))}
		l.meters[key] = m
	}
	m.used = now
	return m
}

// pace counts one request against the token's rate.
func (l *limits) pace(t api.Token) error {
	if l.meter(t).rate.Allow() {
		return nil
	}
	return limited(0, "token %s may make %d requests a second: slow down", t.ID, t.Rate)
}

// spend counts bytes against the token's quota, which all servers share.
func (l *limits) spend(ctx context.Context, t api.Token, size int64) error {
	m := l.meter(t)
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	if today := now.Unix() / int64(day.Seconds()); today != m.day {
		m.day, m.drawn = today, 0
	}
	if short := size - m.drawn; short > 0 {
		drawn, err := l.store.Tenant(t.Tenant).DrawQuota(ctx, t, m.day, short, max(short, t.Quota/quotaDraws))
		if err != nil {
			return err
		}
		if drawn == 0 {
			return limited(now.Truncate(day).Add(day).Sub(now), "this would take token %s past its quota of %d bytes a day, which starts again at 00:00 UTC", t.ID, t.Quota)
		}
		m.drawn += drawn
	}
	m.drawn -= size
	return nil
}
