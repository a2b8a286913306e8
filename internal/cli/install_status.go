package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"memmoat/internal/install"
)

// overview is what bare `memmoat` shows.
func (a *app) overview(cmd *cobra.Command, _ []string) error {
	_, h, err := a.checkHealth(cmd.Context(), &installOptions{}, nil)
	if err != nil {
		return err
	}
	return a.show(h, func(p *printer) {
		p.line(bold, "memmoat %s, policy %s", Version(), h.Policy)
		var rows [][]string
		for _, c := range h.Clients {
			rows = append(rows, []string{c.Title, clientSummary(c)})
		}
		p.table(rows)
		if len(rows) == 0 {
			p.line(plain, "No agent client has run here.")
		}
		for _, f := range h.Findings {
			p.line(warn, "%s", f.What)
		}
		p.line(plain, "Next: %s (all commands: memmoat --help)", nextStep(h))
	})
}

func clientSummary(c install.State) string {
	var parts []string
	if len(c.Guarded) > 0 {
		parts = append(parts, counted(len(c.Guarded), "server")+" guarded")
	}
	if c.Hooks {
		parts = append(parts, "hooks on")
	}
	switch n := len(install.Problems(c.Findings)); {
	case len(parts) == 0 && n > 0:
		return "not guarded"
	case len(parts) == 0:
		return "no servers to guard"
	case n > 0:
		parts = append(parts, counted(n, "problem"))
	}
	return strings.Join(parts, ", ")
}

func nextStep(h *health) string {
	switch problems := h.problems(); {
	case len(problems) > 0 && strings.HasPrefix(problems[0].Fix, "memmoat install"):
		return "memmoat install"
	case len(problems) > 0 && strings.HasPrefix(problems[0].Fix, "memmoat "):
		return problems[0].Fix
	case len(problems) == 0 && len(h.Clients) == 0:
		return "memmoat demo"
	case len(problems) == 0 && len(h.Findings) > 0:
		return h.Findings[0].Fix
	case len(problems) == 0:
		return "nothing needs you"
	}
	return "memmoat doctor"
}
