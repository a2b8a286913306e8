package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"memmoat/internal/project"
)

// seatbelt uses macOS's own sandbox. Its rules go by name, so they cover what does
// not exist yet; the last rule that matches wins. Paths travel as parameters.
func seatbelt(p *plan, command []string) (argv []string, undo func() error, err error) {
	argv = []string{"/usr/bin/sandbox-exec"}
	var profile strings.Builder
	rule := func(what, filter string, paths ...string) {
		for _, path := range paths {
			name := fmt.Sprint("P", len(argv)/2)
			argv = append(argv, "-D", name+"="+path)
			fmt.Fprintf(&profile, "(%s (%s (param %q)))\n", what, filter, name)
		}
	}
	// Launch Services and Apple Events would start programs outside the sandbox.
	profile.WriteString("(version 1)\n(allow default)\n(deny file-write* lsopen appleevent-send)\n")
	rule("allow file-write*", "subpath", append([]string{"/dev", "/private/tmp", project.Resolve(os.TempDir())}, p.writable...)...)
	for _, place := range p.protected {
		rule("deny file-write* file-link", "subpath", place.Path)
	}
	rule("deny file-write-unlink", "literal", p.pinned()...)
	for _, dir := range p.writable {
		for ; filepath.Dir(dir) != dir; dir = filepath.Dir(dir) {
			rule("deny file-write-unlink", "literal", dir)
		}
	}
	rule("deny file-write*", "subpath", p.door)
	rule("deny file-read-data file-write* file-link network-outbound", "subpath", p.state)
	// The person's config may hold tokens, so memmoat inside reads the door's.
	inside := []string{"/usr/bin/env", "MEMMOAT_HOME=" + p.door}
	return slices.Concat(argv, []string{"-p", profile.String()}, inside, command), func() error { return nil }, nil
}
