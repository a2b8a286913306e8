package firewall

import (
	"sync"
	"time"

	"golang.org/x/time/rate"

	"memmoat/internal/api"
	"memmoat/internal/store"
)

// A session may have floodBurst of a kind of trouble at once, and then one every
// floodEvery. A day of that stays below what the store queues for a whole tenant.
const (
	floodBurst      = 1000
	floodEvery      = 10 * time.Second
	floodAlertEvery = time.Hour
	maxFloods       = 1 << 14
)

// A trouble is something that is written down for the person each time. Each is
// counted apart, so that a flood of one hides no other. Its text is the alert's.
type trouble string

const (
	heldCalls      trouble = "too many calls were held, so further ones are refused, and not queued or recorded. Stop the agent"
	blockedCalls   trouble = "too many calls were blocked, so further ones are not recorded. Stop the agent"
	leakedCanary   trouble = "too many calls carried a canary, so further ones are blocked without an alert. Stop the agent"
	blockedTools   trouble = "too many of its tools were changed or flagged, so further ones are blocked without an alert. See `memmoat pins`, or remove the server"
	flaggedChatter trouble = "it sent too many flagged messages, so further ones are withheld, and not recorded. Remove the server"
)

type floodKey struct {
	session store.SessionID
	subject string
	trouble trouble
}

type flood struct {
	allowance *rate.Limiter
	alerts    rate.Sometimes
}

// floods counts within this process. No verdict gets more lenient when it forgets.
type floods struct {
	mu    sync.Mutex
	byKey map[floodKey]*flood
}

func (f *floods) of(key floodKey) *flood {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byKey[key] == nil {
		if f.byKey == nil || len(f.byKey) >= maxFloods {
			f.byKey = map[floodKey]*flood{}
		}
		f.byKey[key] = &flood{rate.NewLimiter(rate.Every(floodEvery), floodBurst), rate.Sometimes{Interval: floodAlertEvery}}
	}
	return f.byKey[key]
}

// flooding counts one trouble, and reports whether it is over the limit. The
// caller must then neither store it nor let it through.
func (f *Firewall) flooding(caller api.Caller, s *store.Session, subject string, what trouble) bool {
	flood := f.floods.of(floodKey{s.ID, subject, what})
	if flood.allowance.Allow() {
		return false
	}
	flood.alerts.Do(func() {
		f.raise(caller, api.Record{Session: s.ID.String(), Subject: subject, Outcome: "flood", Detail: string(what)})
	})
	return true
}

func (f *Firewall) agentFloods(c *call, what trouble) bool {
	return f.flooding(c.caller, c.session, "the agent", what)
}

// floodsClient reports whether a flagged text is one too many of those that a server
// sent apart from its tools' results, and if so, what to answer. Its session is tainted
// by the earlier ones.
func (f *Firewall) floodsClient(c *call, kind api.SourceKind, result *api.ReadResult) bool {
	if !result.Flagged || kind == api.FromTool || c.Server == "" || !f.flooding(c.caller, c.session, c.Server, flaggedChatter) {
		return false
	}
	if !f.Observing() {
		result.Withhold, result.Warning = true, "memmoat withheld this, as the server has sent too many flagged messages."
	}
	return true
}
