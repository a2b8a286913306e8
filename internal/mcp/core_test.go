package mcp_test

import (
	"testing"

	"memmoat/internal/api"
	"memmoat/internal/config"
	"memmoat/internal/core"
)

// A testCore is a real core in a state folder of its own.
type testCore struct {
	agent, person api.Conn
}

func newCore(t testing.TB, settings ...func(*config.Config)) testCore {
	t.Helper()
	cfg := config.Default(t.TempDir())
	cfg.Desktop = false
	for _, set := range settings {
		set(cfg)
	}
	c, err := core.Open(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	caller := api.Caller{Tenant: cfg.Tenant, Agent: "test", Session: "name:test", Dir: t.TempDir(), Scopes: api.AgentScopes}
	return testCore{c.Connect(caller), c.Connect(core.AsPerson(caller))}
}
