package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/spf13/cobra"

	"memmoat/internal/api"
	"memmoat/internal/fence"
	"memmoat/internal/files"
	"memmoat/internal/project"
)

const selectionHelp = `With no PATH it covers every file that the known agents would load here, their
imports, and the clients' MCP and hook settings. A PATH is a file or a folder.
The top of a git work tree gives its memory files; any other folder gives all its
Markdown and text files too.`

func (a *app) fileCommands() []*cobra.Command {
	return []*cobra.Command{
		a.scanCommand(), a.baselineCommand(), a.driftCommand(), a.acceptCommand(), a.restoreFilesCommand(),
		a.watchCommand(), a.wrapCommand(), a.handoffCommand(),
	}
}

// onFiles runs a command on the files that its arguments select.
func onFiles(run func(*cobra.Command, files.Selection) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, paths []string) error {
		dir, err := os.Getwd()
		if err != nil {
			return err
		}
		// Most of what a search allocates is in use until it ends.
		debug.SetGCPercent(400)
		return run(cmd, files.Selection{Dir: project.Resolve(dir), Paths: paths})
	}
}

func (a *app) lock(path string) (files.Lock, error) {
	scanner, err := a.fileScanner()
	if err != nil {
		return files.Lock{}, err
	}
	path, err = filepath.Abs(path)
	return files.LockAt(path, scanner), err
}

func (a *app) baselineCommand() *cobra.Command {
	return a.recordCommand(&cobra.Command{
		Use:   "baseline [PATH...]",
		Short: "Record memory files as reviewed",
		Long: `Record the SHA-256 and content of memory files. Their lines then count as your
own words: they do not taint a session, and they vouch for their addresses. A
file with flagged text is left out unless you pass --flagged.

` + selectionHelp,
		Example: `  memmoat baseline
  memmoat baseline MEMORY.md notes/
  memmoat baseline --lock memmoat.lock`,
	})
}

func (a *app) acceptCommand() *cobra.Command {
	return a.recordCommand(&cobra.Command{
		Use:   "accept [PATH...]",
		Short: "Accept the changes that drift shows",
		Long: `Make the present content of changed memory files their baseline, and forget
deleted ones. New flagged text is left out unless you pass --flagged.

` + selectionHelp,
		Example: "  memmoat accept CLAUDE.md",
	})
}

// recordCommand completes baseline and accept, which differ only in when people reach for them.
func (a *app) recordCommand(cmd *cobra.Command) *cobra.Command {
	var flagged bool
	var lockPath string
	cmd.Flags().BoolVar(&flagged, "flagged", false, "also take flagged text, which you have read")
	cmd.Flags().StringVar(&lockPath, "lock", "", "write hashes to this lock `FILE`, to commit, and leave the store alone")
	record := func(cmd *cobra.Command, sel files.Selection) (api.AcceptFilesResult, error) {
		if lockPath != "" {
			lock, err := a.lock(lockPath)
			if err != nil {
				return api.AcceptFilesResult{}, err
			}
			return lock.Accept(cmd.Context(), sel, flagged)
		}
		conn, err := a.person(cmd.Context())
		if err != nil {
			return api.AcceptFilesResult{}, err
		}
		return files.Accept(cmd.Context(), conn, sel, files.AcceptOptions{Flagged: flagged})
	}
	cmd.RunE = onFiles(func(cmd *cobra.Command, sel files.Selection) error {
		result, err := record(cmd, sel)
		if err != nil {
			return err
		}
		return cmp.Or(a.show(result, func(p *printer) { printAccepted(p, result) }), findingsIf(len(result.Refused) > 0))
	})
	return cmd
}

func (a *app) driftCommand() *cobra.Command {
	var lockPath string
	cmd := &cobra.Command{
		Use:   "drift [PATH...]",
		Short: "Show how memory files differ from their baselines",
		Long: `Show changed, new and deleted memory files, with a diff, the findings and new
addresses in the added lines, and the session that wrote them where known.
Exit status 1 means that something differs.

` + selectionHelp,
		Example: `  memmoat drift
  memmoat drift --lock memmoat.lock    in CI`,
	}
	cmd.Flags().StringVar(&lockPath, "lock", "", "compare with this lock `FILE`, and leave the store alone")
	check := func(cmd *cobra.Command, sel files.Selection) (api.Drift, error) {
		if lockPath != "" {
			lock, err := a.lock(lockPath)
			if err != nil {
				return api.Drift{}, err
			}
			return lock.Check(cmd.Context(), sel)
		}
		conn, err := a.person(cmd.Context())
		if err != nil {
			return api.Drift{}, err
		}
		return files.Check(cmd.Context(), conn, sel)
	}
	cmd.RunE = onFiles(func(cmd *cobra.Command, sel files.Selection) error {
		drift, err := check(cmd, sel)
		if err != nil {
			return err
		}
		advice := settleAdvice
		if lockPath != "" {
			advice = "Review them, then run `memmoat accept --lock " + lockPath + "`."
		}
		return cmp.Or(a.show(drift, func(p *printer) { printDrift(p, drift, advice) }), findingsIf(len(drift.Changes) > 0))
	})
	return cmd
}

func (a *app) watchCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "watch [PATH...]",
		Short:   "Report changes to memory files as they happen",
		Example: "  memmoat watch\n  memmoat watch --json CLAUDE.md",
		Long: `Show each change as drift would, until interrupted. The same new text in several
agents' files is named as a worm. Flagged text, worms and changed settings also
raise an alert. With --json, each event is one line.

` + selectionHelp,
		RunE: onFiles(func(cmd *cobra.Command, sel files.Selection) error {
			ctx, stop := untilSignal(cmd)
			defer stop()
			conn, err := a.person(ctx)
			if err != nil {
				return err
			}
			return files.Watch(ctx, conn, sel, func(event files.Event) error {
				return a.show(event, func(p *printer) { printEvent(p, event) })
			})
		}),
	}
}

func (a *app) wrapCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "wrap FILE",
		Short: "Print a file as data, in a frame that it cannot close",
		Long: `Print a file for an agent's prompt, inside a frame which says that it is data
with no authority. A FILE of "-" is standard input.`,
		Example: "  memmoat wrap MEMORY.md",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			content, err := a.readWhole(args[0])
			if err != nil {
				return err
			}
			text, err := asText(args[0], content)
			if err != nil {
				return err
			}
			wrapped := fence.Document(args[0], text)
			return a.show(map[string]string{"text": wrapped}, func(p *printer) { p.block(wrapped) })
		},
	}
}
