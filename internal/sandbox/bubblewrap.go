package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"memmoat/internal/project"
)

// privateFolders are emptied: a temporary folder is above many projects, and the
// sockets in these would start programs outside the sandbox.
var privateFolders = []string{"/tmp", "/var/tmp", "/run/user", "/run/dbus"}

var controlSockets = []string{"/run/docker.sock", "/run/containerd/containerd.sock", "/run/podman/podman.sock", "/run/systemd/private"}

// isolation drops every capability, since root would otherwise keep the right to unmount.
var isolation = []string{
	"--unshare-user-try", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL", "--die-with-parent",
	"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc",
}

func bubblewrap(p *plan, command []string) (argv []string, undo func() error, err error) {
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, nil, errors.New("the sandbox needs bubblewrap, and bwrap is not on PATH: install it, for example with `apt install bubblewrap`")
	}
	if out, err := exec.Command(bwrap, append(slices.Clone(isolation), "true")...).CombinedOutput(); err != nil {
		return nil, nil, fmt.Errorf("bubblewrap cannot run here, so the agent was not started: %s (%w). It needs unprivileged user namespaces", strings.TrimSpace(string(out)), err)
	}
	if undo, err = p.standIn(); err != nil {
		return nil, nil, err
	}
	argv = append([]string{bwrap}, isolation...)
	if setting, _ := os.ReadFile("/proc/sys/dev/tty/legacy_tiocsti"); string(setting) != "0\n" {
		argv = append(argv, "--new-session") // or the agent could type into the person's shell
	}
	mount := func(how string, paths ...string) {
		for _, path := range paths {
			argv = append(argv, how, path, path)
		}
	}
	var private []string
	for _, dir := range append([]string{os.TempDir()}, privateFolders...) {
		if dir = project.Resolve(dir); isDir(dir) && !p.isWritable(dir) {
			private = append(private, dir)
		}
	}
	private = outermost(private, func(dir string) string { return dir })
	for _, dir := range private {
		argv = append(argv, "--tmpfs", dir)
	}
	for _, socket := range controlSockets {
		if _, err := os.Stat(socket); err == nil {
			argv = append(argv, "--ro-bind", os.DevNull, socket)
		}
	}
	mount("--ro-bind", p.neededFrom(private, command)...)
	mount("--bind", p.writable...)
	mount("--bind", p.pinned()...)
	for _, place := range p.protected {
		mount("--ro-bind", place.Path)
	}
	mount("--ro-bind", p.door)
	if isDir(p.state) {
		argv = append(argv, "--ro-bind", p.door, p.state)
	}
	return slices.Concat(argv, []string{"--chdir", p.dir, "--"}, command), undo, nil
}

// neededFrom returns the entries of the emptied folders that hold the project, the
// home folder, a program or something that the command names.
func (p *plan) neededFrom(private, command []string) (entries []string) {
	binary, _ := os.Executable()
	program, _ := exec.LookPath(command[0])
	for _, path := range slices.Concat(p.writable, command, filepath.SplitList(os.Getenv("PATH")), []string{p.home, p.state, binary, program}) {
		if _, err := os.Stat(path); err != nil || !filepath.IsAbs(path) {
			continue
		}
		for _, dir := range private {
			if rest, ok := strings.CutPrefix(project.Resolve(path), dir+"/"); ok && dir != "/run/user" {
				first, _, _ := strings.Cut(rest, "/")
				entries = append(entries, filepath.Join(dir, first))
			}
		}
	}
	if socket := os.Getenv("SSH_AUTH_SOCK"); filepath.IsAbs(socket) { // for git push
		if _, err := os.Stat(socket); err == nil {
			entries = append(entries, project.Resolve(socket))
		}
	}
	return outermost(entries, func(path string) string { return path })
}
