package shell

import (
	"cmp"
	"slices"
	"strings"
)

func git(c *command) {
	global := c.leading(" -C -c --git-dir --work-tree ")
	if len(global.rest) == 0 {
		return
	}
	c.apart(func() string {
		for _, dir := range global.values(" -C --git-dir ") {
			c.dirs = c.paths(dir)
		}
		c.opaqueIf(slices.ContainsFunc(global.values(" -c "), riskySetting) || global.has(" --exec-path --config-env "))
		c.name, c.args = "git "+global.rest[0], global.rest[1:]
		c.gitCommand(global.rest[0])
		return ""
	})
}

// riskySetting reports whether a setting of git could name a program or a place.
func riskySetting(setting string) bool {
	const harmless list = " user.name user.email core.autocrlf core.quotepath core.filemode core.eol commit.gpgsign" +
		" init.defaultbranch pull.rebase pull.ff push.default push.autosetupremote fetch.prune core.pager=cat core.editor=true "
	setting = strings.ToLower(setting)
	name, _, _ := strings.Cut(setting, "=")
	return !harmless.has(name) && !harmless.has(setting) && !strings.HasPrefix(name, "color.") && !strings.HasPrefix(name, "advice.")
}

func (c *command) gitCommand(sub string) {
	const (
		reading list = " status diff log show blame grep ls-files ls-tree rev-parse rev-list describe shortlog cat-file" +
			" merge-base name-rev show-ref for-each-ref check-ignore diff-tree range-diff count-objects version help cherry" +
			" check-attr show-branch fsck merge-tree whatchanged verify-commit verify-tag diff-index diff-files "
		working list = " add commit restore branch tag stash merge rebase cherry-pick revert reset init" +
			" worktree bisect reflog format-patch notes gc am sparse-checkout symbolic-ref update-index submodule lfs clean "
	)
	o := c.parse(" -m -F -b -o -x --message --exec --output --repo --depth --branch --push-option --filter ")
	const runs list = " --upload-pack --receive-pack --open-files-in-pager --config --template "
	c.opaqueIf(o.has(runs) || sub == "grep" && o.has(" -O ") || sub == "clone" && o.has(" -c -u ") || sub != "rebase" && o.has(" --exec ") ||
		o.abbreviates(runs+"--exec --output --repo --hard --force --mirror --prune --delete --discard-changes --worktree "))
	c.writeAll(o.values(" --output "), Unseen)
	switch {
	case sub == "rev-parse" && o.has(" --show-toplevel "):
		c.out = c.variable("PWD")
	case reading.has(sub), list(" branch tag stash ").has(sub) && (o.has(" --list --show-current ") || o.operand(0) == "list" || sub != "stash" && len(o.operands) == 0):
		c.readsOperands()
	case sub == "lfs" && list(" push fetch pull clone ").has(o.operand(0)) && strings.ContainsAny(o.operand(1), ":"+Unseen):
		c.unknown()
	case sub == "archive" && !o.has(" --remote ") && !o.abbreviates(" --remote "):
		c.writeAll(o.values(" -o "), Unseen)
	case sub == "push":
		c.gitPush(o)
	case sub == "fetch" || sub == "pull" || sub == "ls-remote":
		if c.touch(Develop, c.name, "."); strings.ContainsAny(o.operand(0), ":"+Unseen) {
			c.add(Step{Kind: Clone, Program: c.name, Target: o.operand(0)})
		}
	case sub == "clone":
		c.add(Step{Kind: Clone, Program: c.name, Target: o.operand(0), Source: c.path(cmp.Or(o.operand(1), "clone"))})
		c.writeAll(tail(o.operands, 1), Unseen)
	case sub == "submodule" && list(" add set-url ").has(o.operand(0)), sub == "remote":
		c.gitRemote(o)
	case sub == "config":
		c.gitConfig(o)
	case sub == "rm" && !o.has(" --cached "):
		c.touch(Remove, c.name, o.operands...)
	case sub == "mv":
		c.name = sub
		c.copy(o)
	case sub == "apply":
		c.patch(c.stdin)
	case sub == "reset" && o.has(" --hard "), sub == "clean" && !o.has(" -n --dry-run -X "), sub == "stash" && o.operand(0) == "clear":
		c.add(Step{Kind: Destroy, Program: c.name, Words: []string{sub}})
	case sub == "checkout", sub == "switch", sub == "restore" && (!o.has(" --staged -S ") || o.has(" --worktree -W ")):
		c.gitCheckout(sub)
	case sub == "bisect" && o.operand(0) == "run":
		c.run(tail(o.rest, 1), Unseen)
	case sub == "submodule" && o.operand(0) == "foreach":
		c.newShell(strings.Join(tail(o.rest, 1), " "))
	case working.has(sub) || sub == "rm":
		if sub == "rebase" {
			for _, script := range o.values(" -x --exec ") {
				c.newShell(script)
			}
		}
		c.touch(Develop, c.name, ".")
	default:
		c.unknown()
	}
}

// gitCheckout notices the files that are overwritten by name, and all changes being thrown away.
func (c *command) gitCheckout(sub string) {
	o := c.parse(" -b -B -c -C -s --source ")
	c.touch(Develop, c.name, ".")
	if o.has(" -f --force --discard-changes ") || list(" . ./ :/ * ").hasAny(o.operands) {
		c.add(Step{Kind: Destroy, Program: c.name, Words: []string{"discard"}})
	}
	for _, operand := range o.operands {
		if sub != "switch" && !strings.Contains(operand, Unseen) { // a branch reads as an ordinary file
			c.write(c.name, operand, Unseen, "")
		}
	}
}

func (c *command) gitPush(o options) {
	remotes := append(o.values(" --repo "), o.operands[:min(1, len(o.operands))]...)
	if len(remotes) == 0 {
		remotes = []string{""}
	}
	for _, remote := range remotes {
		for _, dir := range c.dirs {
			c.add(Step{Kind: Push, Program: c.name, Target: cmp.Or(c.remotes[remote], remote), Source: dir})
		}
	}
	refs := tail(o.operands, 1)
	rewrites := slices.ContainsFunc(refs, func(ref string) bool { return strings.HasPrefix(ref, "+") || strings.HasPrefix(ref, ":") })
	switch {
	case o.has(" -d --delete "):
		c.add(Step{Kind: Destroy, Program: c.name + " --delete", Words: refs})
	case rewrites || o.has(" -f --force --mirror --prune "):
		c.add(Step{Kind: Destroy, Program: c.name + " --force", Words: []string{"force"}})
	}
}

// gitRemote treats a new URL for a remote as a push to it, since that is what it is for.
func (c *command) gitRemote(o options) {
	switch o.operand(0) {
	case "", "show", "get-url":
	case "add", "set-url":
		for _, url := range tail(o.operands, 1) {
			if strings.ContainsAny(url, ":"+Unseen) {
				c.remotes[o.operand(1)] = url
				c.add(Step{Kind: Push, Program: c.name, Target: url, Source: c.dirs[0]})
			}
		}
		c.touch(Develop, c.name, ".")
	case "rename":
		c.add(Step{Kind: Configure, Program: c.name, Target: o.operand(2)})
	default:
		c.touch(Develop, c.name, ".")
	}
}

func (c *command) gitConfig(o options) {
	operands := o.operands
	if o.operand(0) == "set" {
		operands = operands[1:]
	}
	switch {
	case o.has(" --get --get-all --get-regexp --list -l ") || list(" get list ").has(o.operand(0)):
	case len(operands) < 2 && !o.has(" -e --edit --unset --unset-all "):
	case len(operands) == 0 || riskySetting(operands[0]) || o.has(" -f --file "):
		c.add(Step{Kind: Configure, Program: c.name, Target: o.operand(0)})
	default:
		c.touch(Develop, c.name, ".")
	}
}

func gh(c *command) {
	const (
		valued list = " -R --repo -t --title -b --body -F --body-file -B --base -H --head --header -l --label -a --assignee" +
			" -X --method --field --raw-field --input -q --jq --json -m --milestone --hostname "
		reading list = " view list status diff checks watch download "
		posting list = " create comment edit ready close reopen rerun develop "
	)
	o := c.parse(valued)
	group, verb := o.operand(0), o.operand(1)
	if group == "api" {
		o = c.parse(valued + " -f ")
	}
	c.reach(Upload, o.values(" --hostname ")...)
	repos := o.values(" -R --repo ")
	if strings.Contains(o.operand(2), "://") {
		repos = append(repos, o.operand(2))
	}
	for _, repo := range repos {
		if host, _, _ := strings.Cut(repo, "/"); strings.ContainsAny(host, ".:"+Unseen) {
			c.reach(Fetch, repo)
		}
	}
	c.name = strings.TrimSpace("gh " + group + " " + verb)
	switch {
	case group == "api":
		c.name = "gh api"
		c.ghAPI(o)
	case list(" search status browse help version ").has(group), reading.has(verb):
	case group == "repo" && verb == "clone":
		c.add(Step{Kind: Clone, Program: c.name, Target: "https://github.com/" + strings.TrimPrefix(o.operand(2), "https://github.com/"), Source: c.path(cmp.Or(o.operand(3), "clone"))})
	case group == "pr" && verb == "checkout":
		c.touch(Develop, c.name, ".")
	case list(" pr issue run label ").has(group) && posting.has(verb), group == "pr" && verb == "review" && !o.has(" -a --approve "):
		c.post(repos, o.values(" -F --body-file "))
	case group == "pr" && verb == "merge":
		c.post(repos, nil)
		c.walker.unknown(c.name, append([]string{verb}, tail(o.operands, 2)...), "")
	default:
		c.walker.unknown(c.name, o.operands, strings.Join(c.args, " "))
	}
}

func (c *command) post(repos, files []string) {
	if repos == nil {
		repos = []string{""}
	}
	text, source := strings.Join(c.args, "\n"), c.dirs[0]
	for _, file := range files {
		text += "\n" + c.files[c.path(file)] + c.stdinIf(file == "-")
		c.touch(Read, c.name, file)
	}
	for _, repo := range repos {
		c.add(Step{Kind: Post, Program: c.name, Target: repo, Text: text, Source: source})
	}
}

func (c *command) ghAPI(o options) {
	endpoint := strings.TrimPrefix(o.operand(1), "/")
	method := strings.ToUpper(strings.Join(o.values(" -X --method "), " "))
	hasBody := o.has(" -f -F --field --raw-field --input ")
	parts := strings.Split(endpoint, "/")
	switch all := strings.Join(c.args, " "); {
	case strings.Contains(endpoint, "://") || strings.HasPrefix(endpoint, Unseen):
		c.reach(Upload, endpoint)
	case method == "GET" || method == "" && !hasBody:
	case endpoint == "graphql" && !containsAny(all, "mutation", "=@", "--input", Unseen):
	case method != "DELETE" && method != "PUT" && len(parts) > 3 && parts[0] == "repos" && list(" issues pulls ").has(parts[3]) && !strings.Contains(endpoint, ".."):
		c.post([]string{strings.TrimPrefix(parts[1]+"/"+parts[2], "{owner}/{repo}")}, nil)
	default:
		c.opaque(all)
	}
}
