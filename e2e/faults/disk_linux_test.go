package faults_test

import (
	"os"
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
