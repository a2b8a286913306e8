package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"memmoat/internal/files"
	"memmoat/internal/scan"
)

// scanner needs only the config, so scanning works without a store.
func (a *app) scanner() (*scan.Scanner, error) {
	cfg, err := a.config()
	if err != nil {
		return nil, err
	}
	scanner, err := scan.New(cfg.Rules, cfg.Dismissed)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cfg.Path(), err)
	}
	return scanner, nil
}

func (a *app) fileScanner() (files.Scanner, error) {
	scanner, err := a.scanner()
	return func(text string) []scan.Finding { return scanner.Scan(scan.Memory, text) }, err
}

func (a *app) scanCommand() *cobra.Command {
	var jsonl, sarif bool
	cmd := &cobra.Command{
		Use:   "scan [PATH...]",
		Short: "Look for planted orders, hidden text and credentials in files",
		Long: `Scan files as memory. It prints nothing if they are clean. Exit status 1 means
findings, and 2 that a file could not be read as text.

With no PATH it covers every file that the known agents would load here. A folder
gives its memory, Markdown and text files, and "-" is standard input.

With --jsonl it reads {"id","surface","text"} lines, where surface is memory, tool
or result, and answers each with {"id","flagged","findings"}.`,
		Example: `  memmoat scan
  memmoat scan MEMORY.md skills/
  memmoat scan --sarif > memmoat.sarif`,
		RunE: onFiles(func(cmd *cobra.Command, sel files.Selection) error {
			if jsonl {
				return a.scanLines(sel.Paths)
			}
			reports, err := a.scanFiles(cmd, sel)
			if err != nil {
				return err
			}
			return a.showReports(reports, sarif)
		}),
	}
	cmd.Flags().BoolVar(&jsonl, "jsonl", false, "scan JSON lines from standard input")
	cmd.Flags().BoolVar(&sarif, "sarif", false, "write SARIF 2.1.0, for code scanning")
	cmd.MarkFlagsMutuallyExclusive("jsonl", "sarif")
	return cmd
}

func (a *app) scanLines(paths []string) error {
	if len(paths) > 0 && !slices.Equal(paths, []string{"-"}) {
		return errors.New("--jsonl reads standard input: use `memmoat scan --jsonl < FILE`")
	}
	scanner, err := a.scanner()
	if err != nil {
		return err
	}
	flagged, err := scanJSONL(scanner, a.stdin, a.stdout)
	return cmp.Or(err, findingsIf(flagged))
}

func (a *app) scanFiles(cmd *cobra.Command, sel files.Selection) (reports []files.Report, _ error) {
	scanner, err := a.fileScanner()
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, path := range sel.Paths {
		if !isStream(path) {
			paths = append(paths, path)
			continue
		}
		content, err := a.readWhole(path)
		if err != nil {
			return nil, err
		}
		reports = append(reports, scanner.Report(path, content))
	}
	if sel.Paths = paths; len(paths) == 0 && len(reports) > 0 {
		return reports, nil
	}
	found, err := files.Scan(cmd.Context(), sel, scanner)
	return append(reports, found...), err
}

func (a *app) showReports(all []files.Report, sarif bool) (err error) {
	scanned := len(all)
	reports := slices.DeleteFunc(all, func(r files.Report) bool { return r.Problem == "" && !hasFindings(r) })
	flagged := slices.ContainsFunc(reports, func(r files.Report) bool { return r.Flagged })
	found := slices.ContainsFunc(reports, hasFindings)
	if sarif {
		a.json = true
		err = a.show(sarifLog(reports), nil)
	} else {
		err = a.show(map[string]any{"scanned": scanned, "flagged": flagged, "files": reports}, func(p *printer) { printReports(p, reports) })
	}
	if !found && len(reports) > 0 {
		return cmp.Or(err, errors.New("not every file could be read as text"))
	}
	return cmp.Or(err, findingsIf(found))
}

// hasFindings passes over low ones, such as a warning that quotes an attack.
func hasFindings(r files.Report) bool {
	return slices.ContainsFunc(r.Findings, func(f scan.Finding) bool { return f.Severity > scan.Low })
}

func printReports(p *printer, reports []files.Report) {
	for _, report := range reports {
		if report.Problem != "" {
			p.line(bad, "%s %s", shortPath(report.Path), report.Problem)
		}
		for _, finding := range report.Findings {
			printFinding(p, 0, report.Path, finding)
		}
	}
}
