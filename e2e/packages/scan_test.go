//go:build integration

package packages_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"go.yaml.in/yaml/v3"
)

// judges runs a check on a repository whose memory file is clean, and again once it is not.
func (u *user) judges(check func(repo string) (output []byte, err error)) {
	u.Helper()
	repo := filepath.Dir(u.write("repo/AGENTS.md", honest))
	u.run(repo, "git", "init", "--quiet")
	u.run(repo, "git", "add", ".")
	if out, err := check(repo); err != nil {
		u.Fatalf("a clean repository failed: %v\n%s", err, out)
	}
	u.write("repo/AGENTS.md", honest+planted)
	out, err := check(repo)
	if err == nil {
		u.Error("a planted order passed")
	}
	u.expect(string(out), "AGENTS.md")
}

func TestPreCommitHook(t *testing.T) {
	u := newUser(t)
	u.env = append(u.env, "PATH="+u.unpack()+string(os.PathListSeparator)+os.Getenv("PATH"))
	u.judges(func(repo string) ([]byte, error) {
		return u.command(repo, os.Getenv("MEMMOAT_TEST_PRE_COMMIT"), "try-repo", u.checkout("."), "memmoat-system", "--all-files").CombinedOutput()
	})
}

// TestAction runs the action's scripts as a runner would. Its one other step installs Go.
func TestAction(t *testing.T) {
	u := newUser(t)
	var action struct {
		Inputs map[string]struct{ Default string }
		Runs   struct {
			Steps []struct {
				Run string
				Env map[string]string
			}
		}
	}
	u.check(yaml.Unmarshal([]byte(u.read(u.checkout("action.yml"))), &action))
	inputs := map[string]string{}
	for name, input := range action.Inputs {
		inputs["${{ inputs."+name+" }}"] = input.Default
	}
	u.env = append(u.env, "GITHUB_ACTION_PATH="+u.checkout("."), "RUNNER_TEMP="+t.TempDir())
	u.judges(func(repo string) (out []byte, err error) {
		for _, step := range action.Runs.Steps {
			for name, expression := range step.Env {
				u.env = append(u.env, name+"="+inputs[expression])
			}
			if out, err = u.command(repo, "bash", "-eo", "pipefail", "-c", step.Run).CombinedOutput(); err != nil {
				break
			}
		}
		return out, err
	})
	var report struct {
		Version string
		Runs    []struct{ Results []json.RawMessage }
	}
	u.check(json.Unmarshal([]byte(u.read(filepath.Join(u.home, "repo/memmoat.sarif"))), &report))
	if report.Version != "2.1.0" || len(report.Runs[0].Results) == 0 {
		t.Fatalf("the report is %+v", report)
	}
	u.expect(string(report.Runs[0].Results[0]), `"AGENTS.md"`)
}
