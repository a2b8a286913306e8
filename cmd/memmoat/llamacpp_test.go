//go:build llamacpp

package main

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestLlamaCpp runs testdata/llamacpp against llama-server, from PATH, with the
// chat model in the file that MEMMOAT_TEST_GGUF names.
func TestLlamaCpp(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	url, port := "http://"+listener.Addr().String(), strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	listener.Close()
	server := exec.CommandContext(t.Context(), "llama-server", "--model", os.Getenv("MEMMOAT_TEST_GGUF"), "--host", "127.0.0.1", "--port", port,
		"--offline", "--jinja", "--threads", "1", "--parallel", "1", "--ctx-size", "8192", "--temp", "0")
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	var exitErr error
	exited := make(chan struct{})
	go func() { exitErr = server.Wait(); close(exited) }()
	t.Cleanup(func() { <-exited })
	for ready := false; !ready; {
		select {
		case <-exited:
			t.Fatalf("llama-server ended: %v", exitErr)
		case <-time.After(500 * time.Millisecond):
		}
		if resp, err := http.Get(url + "/health"); err == nil {
			ready = resp.StatusCode == http.StatusOK
			resp.Body.Close()
		}
	}
	// finishes is exec with any exit status.
	finishes := func(ts *testscript.TestScript, _ bool, args []string) { _ = ts.Exec(args[0], args[1:]...) }
	commands := map[string]func(*testscript.TestScript, bool, []string){"finishes": finishes}
	testscript.Run(t, testscript.Params{Dir: "testdata/llamacpp", Cmds: commands, Setup: func(env *testscript.Env) error {
		env.Vars = append(env.Vars, "HOME="+env.WorkDir, "MEMMOAT_HOME="+filepath.Join(env.WorkDir, "state"), "LLAMACPP_BASE_URL="+url+"/v1")
		return nil
	}})
}
