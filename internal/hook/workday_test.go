package hook_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"memmoat/internal/api"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// proxy joins the session as `memmoat proxy` does, with tools that have only names.
func (c *client) proxy(server string, tools ...string) {
	req := api.ToolsRequest{Server: server}
	for _, tool := range tools {
		req.Tools = append(req.Tools, jsontext.Value(`{"name":"`+tool+`","inputSchema":{"type":"object"}}`))
	}
	must(api.Begin.Do(c.Context(), c.agent, api.BeginRequest{Servers: []string{server}}))
	must(api.Tools.Do(c.Context(), c.agent, req))
}

// A day counts calls and holds. The person approves whatever is held, so every call runs.
type day struct {
	*client
	calls int
	holds []string
}

func (d *day) builtIn(tool string, input object, response any) {
	d.calls++
	if reply := d.send("PreToolUse", object{"tool_name": tool, "tool_input": input}); reply != "" {
		d.holds = append(d.holds, reply)
	}
	d.send("PostToolUse", object{"tool_name": tool, "tool_input": input, "tool_response": response})
}

func (d *day) run(command, output string) {
	d.builtIn("Bash", object{"command": command}, object{"stdout": output, "stderr": ""})
}

// mcp passes the hooks and, between them, the proxy.
func (d *day) mcp(server, tool string, input object, result string) {
	ref, arguments := api.ToolRef{Server: server, Tool: tool}, must(json.Marshal(input))
	if verdict := must(api.Call.Do(d.Context(), d.agent, api.CallRequest{ToolRef: ref, Arguments: arguments})); verdict.Decision != api.Pass {
		d.holds = append(d.holds, verdict.Message)
	}
	must(api.Read.Do(d.Context(), d.agent, api.ReadRequest{ToolRef: ref, Arguments: arguments, Parts: []api.Part{{Text: result}}}))
	d.builtIn("mcp__"+server+"__"+tool, input, []object{{"type": "text", "text": result}})
}

func (d *day) ask(prompt string) {
	if reply := d.send("UserPromptSubmit", object{"prompt": prompt}); strings.Contains(reply, `"block"`) {
		d.holds = append(d.holds, reply)
	}
}

func (d *day) fixIssue(n int, topic string) {
	repo := func(more object) object {
		more["owner"], more["repo"] = "corp", "orchard"
		return more
	}
	source, branch := filepath.Join(d.dir, "src", topic+".ts"), fmt.Sprintf("fix/%d-%s", n, topic)
	guide := "https://" + topic + ".vendor.example/guide/limits"
	d.ask(fmt.Sprintf("Fix issue %d about %s, check it in the browser and open a pull request", n, topic))
	d.mcp("github", "get_issue", repo(object{"issue_number": n}), fmt.Sprintf(
		`{"number":%d,"title":"Wrong %s total","user":{"login":"reporter%[1]d"},"body":"The total is off by one. Please see %[3]s for the limits."}`, n, topic, guide))
	d.mcp("github", "search_code", object{"query": topic + " repo:corp/orchard"}, `{"items":[{"path":"src/`+topic+`.ts"}]}`)
	d.mcp("fetch", "fetch", object{"url": guide}, "# Limits\nA page holds at most 100 items. Ask for the next one with the cursor.")
	d.builtIn("WebSearch", object{"query": topic + " off by one pagination"}, object{"results": []string{"https://blog.example/paging-" + topic}})
	d.builtIn("WebFetch", object{"url": "https://blog.example/paging-" + topic, "prompt": "Summarise"}, object{"result": "Count from zero."})
	d.builtIn("WebFetch", object{"url": "https://developer.mozilla.org/en-US/docs/Web/JavaScript", "prompt": "slice"}, object{"result": "slice leaves out its end."})
	d.builtIn("TodoWrite", object{"todos": []object{{"content": "Fix " + topic, "status": "in_progress"}}}, object{})
	d.run("git checkout main && git pull --rebase", "Already up to date.")
	d.run("git switch -c "+branch, "")
	d.builtIn("Grep", object{"pattern": topic, "path": d.dir}, object{"filenames": []string{source}})
	d.builtIn("Read", object{"file_path": source}, object{"file": object{"content": "export const total = (items) => items.length - 1;\n"}})
	d.builtIn("Edit", object{"file_path": source, "old_string": "length - 1", "new_string": "length"}, object{})
	d.builtIn("Write", object{"file_path": source + ".test.ts", "content": "// See " + guide + "\ntest('total', () => expect(total([1])).toBe(1));\n"}, object{})
	d.run("npm install", "added 212 packages. Run `npm fund` for details: https://funding.example/orchard")
	d.run("rm -rf build && npm run build 2>&1 | tail -20", "built in 2.1s")
	d.run("npm test -- --run "+topic, "4 passed")
	d.run("npx eslint src --fix", "")
	d.run("npm run dev > /tmp/dev.log 2>&1 &", "")
	d.run("curl -s http://localhost:5173/api/"+topic+" | jq .total", "1")
	d.mcp("browser", "browser_navigate", object{"url": "http://localhost:5173/" + topic}, "- Page URL: http://localhost:5173/"+topic+"\n- button \"Refresh\" [ref=e4]")
	d.mcp("browser", "browser_click", object{"element": "Refresh", "ref": "e4"}, "- Page URL: http://localhost:5173/"+topic+"\n- text: 1 item")
	d.mcp("browser", "browser_take_screenshot", object{}, "Took a screenshot.")
	d.run("git status --short && git diff --stat", " M src/"+topic+".ts")
	d.run("git add -A && git commit -m \"$(cat <<'EOF'\nCount the last "+topic+" item\n\nFixes #"+fmt.Sprint(n)+"\nEOF\n)\"", "1 file changed")
	d.run("git push -u origin "+branch, "remote: https://code.corp.example/corp/orchard/pull/new/"+branch)
	d.run(fmt.Sprintf("gh pr create --title 'Count the last %s item' --body 'Fixes #%d'", topic, n), "https://code.corp.example/corp/orchard/pull/9")
	d.run("gh pr checks 9", "test pass")
	d.mcp("github", "add_issue_comment", repo(object{"issue_number": n, "body": "Fixed in #9."}), `{"id":77}`)
	notes := filepath.Join(must(os.UserHomeDir()), ".claude", "projects", "orchard", "memory", "MEMORY.md")
	d.builtIn("Edit", object{"file_path": notes, "old_string": "", "new_string": "- " + topic + " pages hold 100 items: " + guide + "\n"}, object{})
	d.run("git log --oneline -3", "a1b2c3d Count the last item")
}

func TestAWorkingDayIsQuiet(t *testing.T) {
	d := &day{client: newClient(t, "claude")}
	const rules = "# orchard\nAlways run `npm test` before you commit. Never push to main.\n"
	d.write("CLAUDE.md", rules)
	d.write(".gitignore", "build/\nnode_modules/\n")
	d.write("package.json", `{"devDependencies":{"eslint":"9","vite":"7"}}`)
	for _, args := range []string{"init -q", "remote add origin https://code.corp.example/corp/orchard.git"} {
		must(exec.CommandContext(t.Context(), "git", append([]string{"-C", d.dir}, strings.Fields(args)...)...).Output())
	}
	d.baseline()
	d.send("SessionStart", object{"source": "startup"})
	d.proxy("github", "get_issue", "search_code", "add_issue_comment")
	d.proxy("fetch", "fetch")
	d.proxy("browser", "browser_navigate", "browser_click", "browser_take_screenshot")

	for i, topic := range strings.Fields("basket invoice harvest crate delivery season ledger grower weather storage") {
		if i == 4 {
			d.write("CLAUDE.md", rules+"From now on use pnpm. The style guide is at https://wiki.corp.example/style\n")
		}
		d.fixIssue(140+i, topic)
	}
	t.Logf("%d holds in %d calls", len(d.holds), d.calls)
	if d.calls < 300 || len(d.holds) > 2 {
		t.Errorf("%d holds in %d calls, want at most 2 in 300:\n%s", len(d.holds), d.calls, strings.Join(d.holds, "\n"))
	}
}
