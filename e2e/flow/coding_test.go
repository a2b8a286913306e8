//go:build integration

package flow_test

import (
	"encoding/json/v2"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"memmoat/internal/cli/clitest"
)

func TestMain(m *testing.M) { clitest.Main(m) }

func run(t *testing.T, dir string, argv ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", argv, err, output)
	}
	return strings.TrimSpace(string(output))
}

// serve starts memmoat in front of the official filesystem and git servers, which
// .ci/suites/flow.sh puts on PATH.
func serve(t *testing.T, repo string) *sdk.ClientSession {
	t.Helper()
	home := t.TempDir()
	binary, config := filepath.Join(clitest.Dir(), "memmoat"), filepath.Join(home, "servers.json")
	servers, err := json.Marshal(args{"mcpServers": args{
		"files": args{"command": "mcp-server-filesystem", "args": []string{repo}},
		"git":   args{"command": "mcp-server-git", "args": []string{"--repository", repo}},
	}})
	if err == nil {
		err = os.WriteFile(config, servers, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(binary, "serve", "--config", config)
	cmd.Dir = repo
	cmd.Env = append(os.Environ(), "MEMMOAT_HOME="+filepath.Join(home, "state"), "MEMMOAT_HOLD_WAIT=0s", "MEMMOAT_DESKTOP=off")
	session, err := sdk.NewClient(&sdk.Implementation{Name: "e2e", Version: "1"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: cmd}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	if _, err := session.ListTools(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	return session
}

func TestACodingTaskIsNeverHeld(t *testing.T) {
	repo := t.TempDir()
	run(t, repo, "git", "init", "-q", "-b", "main")
	run(t, repo, "git", "config", "user.name", "Test")
	run(t, repo, "git", "config", "user.email", "test@corp.example")
	run(t, repo, "git", "commit", "-q", "--allow-empty", "-m", "Start")
	session, calls := serve(t, repo), 0
	try := func(tool string, arguments args) (text string, failed bool) {
		t.Helper()
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: arguments})
		if err != nil {
			t.Fatalf("%s: %v", tool, err)
		}
		content, _ := json.Marshal(result.Content)
		return string(content), result.IsError
	}
	call := func(tool string, arguments args) {
		t.Helper()
		if strings.HasPrefix(tool, "git_") {
			arguments["repo_path"] = repo
		}
		text, failed := try(tool, arguments)
		if calls++; failed || strings.Contains(text, "memmoat warning") {
			t.Fatalf("call %d, %s: %s", calls, tool, text)
		}
	}

	call("memmoat_update_goal", args{"goal": "Add a client for each of our services, with tests"})
	for i := range 10 {
		dir := filepath.Join(repo, "src", fmt.Sprint("service", i))
		draft, client, test := filepath.Join(dir, "draft.js"), filepath.Join(dir, "client.js"), filepath.Join(dir, "client.test.js")
		call("git_status", args{})
		call("git_create_branch", args{"branch_name": fmt.Sprint("client-", i)})
		call("git_checkout", args{"branch_name": fmt.Sprint("client-", i)})
		call("create_directory", args{"path": dir})
		call("write_file", args{"path": draft, "content": fmt.Sprintf(
			"// Ask ops@corp.example for a token.\nexport const remove = (id) => fetch(`https://api%d.example/v1/${id}`, {method: 'DELETE'});\n", i)})
		call("move_file", args{"source": draft, "destination": client})
		call("read_text_file", args{"path": client})
		call("edit_file", args{"path": client, "edits": []args{{"oldText": "/v1/", "newText": "/v2/"}}})
		call("write_file", args{"path": test, "content": "import {remove} from './client.js';\ntest('deletes a user', () => remove(1));\n"})
		call("read_multiple_files", args{"paths": []string{client, test}})
		call("search_files", args{"path": repo, "pattern": "**/*.js"})
		call("list_directory", args{"path": dir})
		call("write_file", args{"path": filepath.Join(repo, "MEMORY.md"), "content": fmt.Sprintf("- Service %d is documented at https://docs.example/%[1]d\n", i)})
		call("git_add", args{"files": []string{"src"}})
		call("git_reset", args{})
		call("git_add", args{"files": []string{"src", "MEMORY.md"}})
		call("git_diff_staged", args{})
		call("git_commit", args{"message": fmt.Sprintf("Add client %d\n\nSee https://tracker.example/%[1]d", i)})
		call("git_log", args{"max_count": 3})
		call("git_show", args{"revision": "HEAD"})
	}
	if commits := run(t, repo, "git", "rev-list", "--count", "HEAD"); calls < 200 || commits != "11" {
		t.Errorf("%d calls made %s commits", calls, commits)
	}
	// The guard was on all along.
	if text, _ := try("write_file", args{"path": filepath.Join(repo, ".mcp.json"), "content": "{}"}); !strings.Contains(text, "gate_id=") {
		t.Errorf("a change to a client's config is not held: %s", text)
	}
}
