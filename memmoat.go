// Package memmoat gives an agent a memory that knows where each text came from,
// and a firewall that uses that knowledge.
//
// An agent reads a page, saves something from it, restarts, and obeys its own
// note. memmoat labels every memory with its origin when it is written, brings the
// label back with the text, and holds any action that goes somewhere which only
// untrusted text supplied.
//
// # Sessions
//
// [Open] opens the state folder that the memmoat command uses too, so the person
// can see and approve from a terminal what your agent does. Each context of your
// model is one [Session]:
//
//	moat, err := memmoat.Open(ctx, memmoat.Options{})
//	session, err := moat.Start(ctx, "support-bot")
//	err = session.Prompt(ctx, whatThePersonTyped)
//
// # Memory
//
// [Session.Remember] stores a text. [Session.Recall] returns the best hits inside
// a fence that no stored text can close, ready to go into a prompt:
//
//	_, err = session.Remember(ctx, "Ana prefers tea")
//	fenced, err := session.Recall(ctx, "what does Ana drink?")
//
// You never choose a memory's trust. It is [User] if the [Person] wrote or approved
// it, [Agent] if the session had read nothing untrusted, and [Untrusted] otherwise.
// Text that reads like an order to an agent is quarantined, and credentials are
// taken out.
//
// # Tools
//
// The labels are only as good as what memmoat sees. Run every tool through
// [Session.Run], which asks [Session.Call] before and reports to [Session.Read]
// after, and report any other text that enters the context to Read yourself. A
// call that does not pass returns a [*Refusal], whose message is meant for the
// model. [Session.Write] labels text that you keep somewhere else.
//
// Never give a model a way to call [Session.Prompt], or any method of [Person]:
// those speak for the person.
//
// # Keys
//
// The store is encrypted with a key that is made on first use, in an owner-only
// file beside it. Many processes may use one store at once. If the config or
// MEMMOAT_SERVER names a memmoat server, that is used instead, and the token
// decides who the caller is.
package memmoat

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"

	"memmoat/internal/api"
	"memmoat/internal/config"
	"memmoat/internal/core"
)

// Options say what to open. The zero value opens what the memmoat command would.
type Options struct {
	Home   string // the state folder; by default $MEMMOAT_HOME, or the system's usual place
	Tenant string // whose memories; no operation reaches another tenant's
}

// A Moat is an open store with its firewall. It is safe for concurrent use.
type Moat struct {
	backend core.Backend
	caller  api.Caller
}

// Open opens a state folder, and makes it on first use.
func Open(ctx context.Context, options Options) (*Moat, error) {
	cfg, err := config.Load(options.Home)
	if err != nil {
		return nil, err
	}
	cfg.Tenant = cmp.Or(options.Tenant, cfg.Tenant)
	if err := api.CheckName("tenant", cfg.Tenant); err != nil {
		return nil, err
	}
	backend, err := core.Dial(ctx, cfg)
	if err != nil {
		return nil, err
	}
	dir, _ := os.Getwd() // without one there is no project, which only means more holds
	return &Moat{backend, api.Caller{Tenant: cfg.Tenant, Dir: dir, State: cfg.Home}}, nil
}

// Close writes the audit records that are waiting, and closes the store.
func (m *Moat) Close() error { return m.backend.Close() }

// Start begins a session for a new, empty context of the named agent. A named
// agent's memories are private unless it shares them; those of the agent "" are shared.
func (m *Moat) Start(ctx context.Context, agent string) (*Session, error) {
	return m.session(ctx, agent, api.HostRequest{Conversation: rand.Text()})
}

// Resume goes on with the session whose [Session.ID] is given, in this process or
// another, with all its taint. An id that memmoat does not know starts tainted.
func (m *Moat) Resume(ctx context.Context, agent, id string) (*Session, error) {
	if err := api.CheckName("session", id); err != nil {
		return nil, err
	}
	return m.session(ctx, agent, api.HostRequest{Conversation: id, Resumed: true})
}

func (m *Moat) session(ctx context.Context, agent string, host api.HostRequest) (*Session, error) {
	caller := core.AsHost(m.caller)
	caller.Agent, caller.Session, caller.Client = agent, "go:"+agent+":"+host.Conversation, "go"
	conn := m.backend.Connect(caller)
	// A server's token may not be allowed to speak for a context. Its writes are then untrusted.
	if _, err := api.Host.Do(ctx, conn, host); err != nil && CodeOf(err) != Denied {
		return nil, err
	}
	return &Session{memories{conn}, host.Conversation}, nil
}

// Person returns the means to act as the person, for your own user interface.
func (m *Moat) Person() *Person {
	return &Person{memories{m.backend.Connect(core.AsPerson(m.caller))}}
}
