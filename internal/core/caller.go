package core

import (
	"fmt"
	"os"

	"memmoat/internal/api"
	"memmoat/internal/config"
	"memmoat/internal/proc"
)

// AgentCaller is the agent that this process serves. Its session is the one that
// MEMMOAT_SESSION names, or else that of the client program above it.
func AgentCaller(cfg *config.Config) (api.Caller, error) {
	dir, _ := os.Getwd() // without one there is no project, which only means more holds
	caller := api.Caller{Tenant: cfg.Tenant, Agent: cfg.Agent, Dir: dir, State: cfg.Home, Scopes: api.AgentScopes}
	if name := NamedSession(); name != "" {
		caller.Session = "name:" + name
		return caller, nil
	}
	client, err := proc.Client()
	if err != nil {
		return caller, fmt.Errorf("cannot tell which program started memmoat (%w): set MEMMOAT_SESSION", err)
	}
	caller.Session, caller.Client = "process:"+client.ID(), client.Name
	return caller, nil
}

// NamedSession is the name that the person gave this process's session, if any.
func NamedSession() string { return os.Getenv("MEMMOAT_SESSION") }

// AsHost is caller as a hook or an agent loop, which also reports prompts.
func AsHost(caller api.Caller) api.Caller {
	caller.Scopes = api.HostScopes
	return caller
}

// AsPerson is caller as the person, who can approve. Their session is their own,
// so what they look at taints no agent.
func AsPerson(caller api.Caller) api.Caller {
	caller.Person, caller.Scopes = true, api.PersonScopes
	caller.Session, caller.Client = "person", ""
	return caller
}
