package handoff

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// exactTree writes the index as a tree in which files keep their CRLF line ends,
// where git would take those out and not put them back.
func (r repository) exactTree(ctx context.Context) (string, error) {
	tree, err := r.git(ctx, "", "write-tree")
	if err != nil {
		return "", err
	}
	modes, err := r.shrunk(ctx, tree)
	if err != nil || len(modes) == 0 {
		return tree, err
	}
	names, err := r.checkedOutAsStored(ctx, modes)
	if err != nil || len(names) == 0 {
		return tree, err
	}
	var exact []difference
	for batch := range slices.Chunk(names, 100) { // within any system's limit on a command line
		hashes, err := r.git(ctx, "", append([]string{"hash-object", "-w", "--no-filters", "--"}, batch...)...)
		if err != nil {
			return "", err
		}
		for i, hash := range strings.Fields(hashes) {
			exact = append(exact, difference{mode: modes[batch[i]], hash: hash, path: batch[i]})
		}
	}
	_, tree, err = r.with(ctx, exact)
	return tree, err
}

// shrunk returns the mode of each file that is larger on disk than in the tree.
func (r repository) shrunk(ctx context.Context, tree string) (modes map[string]string, _ error) {
	entries, err := r.git(ctx, "", "ls-tree", "-r", "--long", "-z", tree)
	modes = map[string]string{}
	for _, entry := range splitZero(entries) {
		head, name, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(head) // "mode type hash size"
		size, sizeErr := strconv.ParseInt(fields[3], 10, 64)
		if info, err := os.Lstat(filepath.Join(r.root, name)); err == nil && sizeErr == nil && info.Mode().IsRegular() && info.Size() > size {
			modes[name] = fields[0]
		}
	}
	return modes, err
}

// checkedOutAsStored leaves out the files that git converts on their way back: to
// CRLF, to another encoding, or through a filter, which may be what encrypts them.
func (r repository) checkedOutAsStored(ctx context.Context, modes map[string]string) (names []string, _ error) {
	var paths strings.Builder
	for name := range modes {
		fmt.Fprintf(&paths, "./%s\x00", name)
	}
	answers, err := r.git(ctx, paths.String(), "check-attr", "-z", "--stdin", "eol", "filter", "working-tree-encoding")
	autocrlf, _ := r.git(ctx, "", "config", "--type=bool-or-str", "core.autocrlf") // fails if it is not set
	const unspecified = "unspecified"
	fields := strings.Split(answers, "\x00")
	for answer := range slices.Chunk(fields[:len(fields)-1], 9) { // path, attribute and value, three times
		eol, filter, encoding := answer[2], answer[5], answer[8]
		if (eol == "lf" || eol == unspecified && autocrlf != "true") && filter == unspecified && encoding == unspecified {
			names = append(names, strings.TrimPrefix(answer[0], "./"))
		}
	}
	return names, err
}
