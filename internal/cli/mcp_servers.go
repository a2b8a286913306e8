package cli

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"memmoat/internal/agents"
	"memmoat/internal/core"
	"memmoat/internal/fence"
	"memmoat/internal/mcp"
)

// nestedVariable marks what serve has started, so that a config which runs
// serve through a script does not start itself for ever.
const nestedVariable = "MEMMOAT_SERVED"

// offeredServers returns those of a config file or a client, and the plugins.
func (a *app) offeredServers(file, client string) ([]mcp.Server, error) {
	servers, err := a.configuredServers(file, client)
	if err != nil {
		return nil, err
	}
	plugins, err := a.pluginServers()
	return append(servers, plugins...), err
}

func clientEntries(file, client string) ([]agents.Server, error) {
	switch {
	case os.Getenv(nestedVariable) != "" || file == "" && client == "":
		return nil, nil
	case file != "":
		return agents.LoadServers(file)
	}
	c, err := agents.Named(client)
	if err != nil {
		return nil, err
	}
	project, _ := os.Getwd() // without one, the user's own config is all there is
	if len(c.Configs(project)) == 0 {
		return nil, fmt.Errorf("%s has no MCP config here (%s does not exist): name one with --config", c.Title, c.UserConfig())
	}
	return c.Servers(project)
}

// configuredServers returns the servers in a config file or of a client,
// except memmoat itself. With neither there are none.
func (a *app) configuredServers(file, client string) ([]mcp.Server, error) {
	cfg, err := a.config()
	if err != nil {
		return nil, err
	}
	entries, err := clientEntries(file, client)
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 && file+client != "" {
		fmt.Fprintf(a.stderr, "memmoat: warning: %s gives no server to start\n", fence.Line(file+client))
	}
	var servers []mcp.Server
	var unguarded []string
	for _, written := range entries {
		entry := written.Unwrap()
		if entry.IsMemmoat() {
			continue
		}
		if entry.Err != nil {
			fmt.Fprintf(a.stderr, "memmoat: left out the server %q: %s\n", entry.Name, fence.Line(entry.Err.Error()))
			continue
		}
		if !written.IsProxied() {
			unguarded = append(unguarded, entry.Name)
		}
		env := map[string]string{nestedVariable: "1"}
		maps.Copy(env, entry.Env)
		entry.Env = env
		servers = append(servers, mcp.NewServer(entry, core.Vault(cfg), a.stderr))
	}
	clientReadsIt := client != "" || agents.KindOf(file) == agents.ClientConfig || slices.ContainsFunc(entries, agents.Server.IsMemmoat)
	if clientReadsIt && len(unguarded) > 0 {
		fmt.Fprintf(a.stderr, "memmoat: warning: the client also starts these servers itself, unguarded: %s. Run `memmoat install` to put them behind the proxy.\n",
			fence.Line(strings.Join(unguarded, ", ")))
	}
	return servers, nil
}
