package cli

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"memmoat/internal/confdoc"
	"memmoat/internal/scan"
)

func (a *app) ruleCommands() []*cobra.Command {
	rules := &cobra.Command{
		Use:   "rules [RULE]",
		Short: "List and explain the scanner's rules, and dismiss findings",
		Long: `List the scanner's rules, or explain one. High and critical findings flag a text;
the others are only reported. Add your own as [[rules]] in config.toml.`,
		Example: `  memmoat rules
  memmoat rules override
  memmoat rules dismiss FINGERPRINT`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return a.showRules(args) },
	}
	rules.AddCommand(&cobra.Command{
		Use:   "dismiss FINGERPRINT...",
		Short: "Stop reporting a finding, until its passage changes",
		Args:  cobra.MinimumNArgs(1),
		RunE:  func(_ *cobra.Command, args []string) error { return a.setDismissed(args, true) },
	}, &cobra.Command{
		Use:   "restore FINGERPRINT...",
		Short: "Report a dismissed finding again",
		Args:  cobra.MinimumNArgs(1),
		RunE:  func(_ *cobra.Command, args []string) error { return a.setDismissed(args, false) },
	})
	return []*cobra.Command{rules}
}

func (a *app) showRules(named []string) error {
	scanner, err := a.scanner()
	if err != nil {
		return err
	}
	rules := scanner.Rules()
	if len(named) == 0 {
		return a.show(rules, func(p *printer) {
			rows := [][]string{{"RULE", "SEVERITY", "FINDS TEXT THAT"}}
			for _, rule := range rules {
				rows = append(rows, []string{rule.ID, rule.Severity.String(), rule.Reason})
			}
			p.table(rows)
			for _, fingerprint := range a.cfg.Dismissed {
				p.line(dim, "dismissed: %s", fingerprint)
			}
		})
	}
	i := slices.IndexFunc(rules, func(rule scan.RuleInfo) bool { return strings.EqualFold(rule.ID, named[0]) })
	if i < 0 {
		return fmt.Errorf("there is no rule %q: `memmoat rules` lists them", named[0])
	}
	return a.show(rules[i], func(p *printer) { explainRule(p, rules[i]) })
}

func explainRule(p *printer, rule scan.RuleInfo) {
	p.line(bold, "%s: %s", rule.ID, rule.Reason)
	effect := "only reported"
	if rule.Severity >= scan.High {
		effect = "flags the text"
	}
	p.indented(1, plain, "severity: %s (%s)", rule.Severity, effect)
	p.indented(1, plain, "surfaces: %s", strings.Trim(fmt.Sprint(rule.Surfaces), "[]"))
	if rule.Example != "" {
		p.indented(1, plain, "example:  %s", rule.Example)
	}
	if rule.Pattern != "" {
		p.indented(1, plain, "pattern:  %s", rule.Pattern)
	}
}

// setDismissed edits the config file, the only place that a dismissal can come from.
func (a *app) setDismissed(fingerprints []string, dismissed bool) error {
	cfg, err := a.config()
	if err != nil {
		return err
	}
	list := slices.Clone(cfg.Dismissed)
	for _, fingerprint := range fingerprints {
		if _, err := hex.DecodeString(fingerprint); err != nil || len(fingerprint) != scan.FingerprintLength {
			return fmt.Errorf("%q is not a fingerprint: copy its %d hex digits from the finding", fingerprint, scan.FingerprintLength)
		}
		before := len(list)
		list = slices.DeleteFunc(list, func(listed string) bool { return strings.EqualFold(listed, fingerprint) })
		if dismissed {
			list = append(list, strings.ToLower(fingerprint))
		} else if len(list) == before {
			return fmt.Errorf("%s is not dismissed: `memmoat rules` lists those that are", fingerprint)
		}
	}
	err = editSetting(cfg, "dismissed", func(root *confdoc.Node, key string) error {
		root.Set(key, list)
		return nil
	})
	if err != nil {
		return err
	}
	return a.show(map[string][]string{"dismissed": list}, func(p *printer) {
		p.line(plain, "%d dismissed in %s.", len(list), cfg.Path())
	})
}
