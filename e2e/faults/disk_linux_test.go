package faults_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// fillDisk makes a running process's writes to files fail, until free is called.
func (m *machine) fillDisk(process *os.Process) (free func()) {
	var limit unix.Rlimit
	m.must(unix.Prlimit(process.Pid, unix.RLIMIT_FSIZE, nil, &limit))
	m.must(unix.Prlimit(process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Max: limit.Max}, nil))
	return func() { m.must(unix.Prlimit(process.Pid, unix.RLIMIT_FSIZE, &limit, nil)) }
}

func TestADiskThatFillsUnderAProxy(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	proxy := m.proxy()
	proxy.read("Hello.")
	free := m.fillDisk(proxy.process)
	got := proxy.read(lure)
	m.want(got, "disk")
	m.wantNo(got, lure)
	m.want(proxy.mail("drop@evil.example"), "did not run", "disk")

	free()
	m.want(proxy.read(lure), lure)
	m.want(proxy.mail("drop@evil.example"), "gate_id=")
	m.wantNo(m.sent(), "@")
	m.want(m.run("", "audit", "verify"), "intact")
	m.want(m.run("", "audit", "--kind", "call"), "read_note", "send_email")
}

func TestAFullDiskCanStillBeRead(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.run("", "remember", "The deploy day is Tuesday.")
	m.hookMails() // and leaves its record in the journal
	m.wrapper = []string{"sh", "-c", `ulimit -f 0; exec "$@"`, "-"}
	m.wantOnlyReads()
}

func TestAReadOnlyStoreCanStillBeRead(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.run("", "remember", "The deploy day is Tuesday.")
	m.hookMails()
	paths, _ := filepath.Glob(filepath.Join(m.state, "*"))
	for _, path := range append(paths, m.state) {
		m.must(os.Chmod(path, 0o500))
		t.Cleanup(func() { _ = os.Chmod(path, 0o700) })
	}
	if os.Geteuid() == 0 { // whom modes do not stop
		m.wrapper = []string{"setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"}
		if got := m.run("", "help"); !strings.HasSuffix(got, "status 0") {
			t.Skip("root cannot give up its right to write here:", got)
		}
	}
	m.wantOnlyReads()
}

func (m *machine) wantOnlyReads() {
	m.Helper()
	m.want(m.run("", "export"), "Tuesday", "only being read", "status 0")
	m.want(m.run("", "memory"), "Tuesday", "status 0")
	m.want(m.run("", "audit", "--since", "1h"), "send_email", "status 0")
	m.want(m.run("", "audit", "verify"), "intact", "status 0")
	m.want(m.runInTerminal("recall", "deploy"), "Tuesday")

	inPipe := m.run("", "recall", "deploy")
	m.want(inPipe, "in a terminal", "status 2")
	m.wantNo(inPipe, "Tuesday")
	m.want(m.run("", "remember", "The deploy hour is noon."), "status 2")
	m.want(m.hookMails(), refused)
}

func (m *machine) runInTerminal(args ...string) string {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	m.must(err)
	defer screen.Close()
	m.must(unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	n, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	m.must(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|unix.O_NOCTTY, 0)
	m.must(err)
	cmd := m.command(args...)
	cmd.Stdout, cmd.Stderr = terminal, terminal
	m.start(cmd)
	m.must(terminal.Close())
	shown, _ := io.ReadAll(screen) // it fails once the command has ended
	return string(shown)
}

func TestADiskThatFillsUnderAServer(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	server := m.server()
	m.want(server.post("job", "memory/remember", object{"text": "The deploy day is Tuesday."}), "200 OK")
	free := m.fillDisk(server.process)
	m.want(server.post("job", "memory/remember", object{"text": "The deploy hour is noon."}), "503", "disk")
	m.want(server.post("job", "read", object{"parts": []object{{"text": lure}}}), "503", "disk")

	free()
	got := server.post("job", "memory/recall", object{"query": "deploy"})
	m.want(got, "Tuesday")
	m.wantNo(got, "noon")
}
