package agents

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"memmoat/internal/confdoc"
	"memmoat/internal/secret"
)

// Digest returns what matters for safety in one of a client's Settings files:
// a sorted line for each server, hook and setting that starts a program or
// moves memory. It stays the same while the client rewrites its counters and
// history in that file, and it holds fingerprints in place of secrets.
func Digest(path string) (string, error) {
	doc, err := ReadConfig(path)
	if err != nil {
		return "", err
	}
	var lines []string
	for _, e := range owner(path, doc.Root).Dialect.Entries(doc.Root) {
		label := "server " + strconv.Quote(e.Name)
		if e.Project != "" {
			label += " in " + strconv.Quote(e.Project)
		}
		lines = append(lines, label+": "+summary(e.Node, false)+"\n")
	}
	for event, hooks := range doc.Root.Get("hooks").Members() {
		for _, hook := range hooks.Elements() {
			lines = append(lines, "hook "+strconv.Quote(event)+": "+summary(hook, false)+"\n")
		}
	}
	for _, key := range []string{
		"disableAllHooks", "hooksConfig", "hooks.enabled", "hooks.disabled", "features.hooks", "features.codex_hooks",
		"enableAllProjectMcpServers", "enabledPlugins", "plugin", "env", "apiKeyHelper", "statusLine", "notify",
		"mcp.serverCommand", "tools.discoveryCommand", "tools.callCommand",
		"autoMemoryDirectory", "context.fileName", "project_doc_fallback_filenames", "instructions", "agents.defaults.workspace",
	} {
		if value := doc.Root.Get(strings.Split(key, ".")...); value != nil {
			lines = append(lines, key+": "+summary(value, key == "env")+"\n")
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, ""), nil
}

var namedKey = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)([-?&][\w-]*(?:key|token|secret|password)(?:=| |", "))(\w[\w./+=~-]{11,})`)
})

// HideKeys makes a command line or a [Digest] fit to show. A key that only the flag
// or parameter before it gives away becomes a fingerprint, so that a change still shows.
func HideKeys(text string) string {
	return namedKey().ReplaceAllStringFunc(text, func(match string) string {
		parts := namedKey().FindStringSubmatch(match)
		return parts[1] + fingerprint(parts[2])
	})
}

func fingerprint(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("#%x", sum[:8])
}

func summary(n *confdoc.Node, private bool) string {
	var parts []string
	switch n.Kind() {
	case confdoc.Object:
		for key, value := range n.Members() {
			holdsSecrets := slices.Contains([]string{"env", "environment", "headers", "http_headers", "oauth", "auth"}, key)
			parts = append(parts, strings.Trim(strconv.Quote(key), `"`)+": "+summary(value, private || holdsSecrets))
		}
		slices.Sort(parts)
		return "{" + strings.Join(parts, ", ") + "}"
	case confdoc.Array:
		for _, element := range n.Elements() {
			parts = append(parts, summary(element, private))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case confdoc.String:
		if private {
			return fingerprint(n.Text())
		}
		if shown, found := secret.Redact(n.Text()); len(found) > 0 {
			return strconv.Quote(shown) + fingerprint(n.Text())
		}
		return strconv.Quote(n.Text())
	}
	return n.Text()
}
