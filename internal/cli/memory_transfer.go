package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"memmoat/internal/api"
	"memmoat/internal/memory/transfer"
)

func (a *app) exportCommand() *cobra.Command {
	var format string
	req := api.MemoriesRequest{OldestFirst: true, Below: true, Limit: api.MaxPage}
	cmd := &cobra.Command{
		Use:   "export [FILE]",
		Short: "Write memories as JSON Lines or Markdown",
		Long: `Write the active memories, oldest first, to FILE or standard output. The result is
not encrypted, and its labels do not survive an import: to move a store, use backup.`,
		Args: cobra.MaximumNArgs(1),
		Example: `  memmoat export memories.jsonl
  memmoat export work.md --namespace work`,
		RunE: func(cmd *cobra.Command, args []string) error {
			path := cmp.Or(cmp.Or(args...), "-")
			write, err := exportFormat(format, path)
			if err != nil {
				return err
			}
			a.onlyLooks = true
			export := func(w io.Writer) error { return a.export(cmd, req, w, write) }
			if path == "-" {
				return export(a.stdout)
			}
			return a.writeCopy(path, export)
		},
	}
	cmd.Flags().StringVar(&format, "format", "", "jsonl or markdown (default: by FILE's extension, else jsonl)")
	cmd.Flags().StringVarP(&req.Namespace, "namespace", "n", "", "only the namespace with this `name`, and those below it")
	cmd.Flags().BoolVar(&req.All, "all", false, "also superseded, expired, quarantined and rolled back ones")
	return cmd
}

type memoryWriter func(io.Writer, api.Memory) error

func exportFormat(format, path string) (memoryWriter, error) {
	switch strings.ToLower(cmp.Or(format, filepath.Ext(path))) {
	case "markdown", "md", ".markdown", ".md":
		return transfer.WriteMarkdown, nil
	case "jsonl", "json":
	default:
		if format != "" {
			return nil, fmt.Errorf("there is no format %q: use jsonl or markdown", format)
		}
	}
	return transfer.WriteJSON, nil
}

func (a *app) export(cmd *cobra.Command, req api.MemoriesRequest, w io.Writer, write memoryWriter) error {
	out, shown := bufio.NewWriter(w), shownOn(w)
	var record strings.Builder
	for count := 0; ; {
		page, err := a.act(cmd, false, api.Memories, req)
		for _, m := range page.Memories {
			record.Reset()
			err = cmp.Or(err, write(&record, m))
			fmt.Fprint(out, shown(record.String()))
		}
		if err != nil || page.Next == "" {
			a.progress("")
			return cmp.Or(err, out.Flush())
		}
		req.Page, count = page.Next, count+len(page.Memories)
		if !isTerminal(w) {
			a.progress("Exported %d", count)
		}
	}
}

func (a *app) importCommand() *cobra.Command {
	var namespace string
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Store the memories in an export, in Markdown notes or in server-memory's file",
		Long: `Store the memories in FILE, or in standard input for -. They pass the same gate as
any write and are untrusted, whatever the file says. Importing a file twice adds
nothing. Exit status 1 means that some were quarantined.`,
		Args: cobra.ExactArgs(1),
		Example: `  memmoat import memories.jsonl
  memmoat import notes.md --namespace work`,
		RunE: func(cmd *cobra.Command, args []string) error {
			text, err := a.readInput(args[0])
			if err != nil {
				return err
			}
			memories, err := transfer.Parse(args[0], text)
			if err != nil {
				return fmt.Errorf("%s: %w; nothing was imported", args[0], err)
			}
			if len(memories) == 0 {
				return fmt.Errorf("%s holds no memories", args[0])
			}
			for i := range memories {
				memories[i].Namespace = cmp.Or(namespace, memories[i].Namespace)
			}
			return a.importMemories(cmd, args[0], memories)
		},
	}
	cmd.Flags().StringVarP(&namespace, "namespace", "n", "", "put them all in the namespace with this `name`")
	return cmd
}

func (a *app) importMemories(cmd *cobra.Command, source string, memories []api.Memory) error {
	var total api.ImportResult
	done := 0
	for batch := range slices.Chunk(memories, api.MaxPage) {
		a.progress("Imported %d of %d", done, len(memories))
		res, err := a.act(cmd, false, api.Import, api.ImportRequest{Source: source, Memories: batch})
		if a.progress(""); err != nil {
			return fmt.Errorf("%s, after importing %d memories: %w. Mend that and import it again: nothing is stored twice", source, done, err)
		}
		done += len(batch)
		total.Stored, total.Duplicates, total.Skipped = total.Stored+res.Stored, total.Duplicates+res.Duplicates, total.Skipped+res.Skipped
		total.Quarantined, total.Redacted = total.Quarantined+res.Quarantined, total.Redacted+res.Redacted
	}
	err := a.show(total, func(p *printer) {
		p.line(plain, "Imported %d as untrusted; %d were there already.", total.Stored, total.Duplicates)
		if total.Skipped > 0 {
			p.line(plain, "Skipped %d that had been superseded or rolled back.", total.Skipped)
		}
		if total.Redacted > 0 {
			p.line(warn, "Took credentials out of %d.", total.Redacted)
		}
		if total.Quarantined > 0 {
			p.line(warn, "Quarantined %d: see `memmoat quarantine`.", total.Quarantined)
		}
	})
	return cmp.Or(err, findingsIf(total.Quarantined > 0))
}
