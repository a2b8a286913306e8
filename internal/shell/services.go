package shell

import (
	"slices"
	"strings"
)

// serviceTools are the clients of containers, clusters, clouds and databases, which may look but not change.
func serviceTools() map[string]handler {
	return map[string]handler{
		"docker podman docker-compose": docker,
		"kubectl helm terraform tofu":  cluster,
		"aws gcloud az":                cloud,
		"sqlite3 psql mysql":           database,
		"redis-cli": func(c *command) {
			if o := c.leading(" -p -n "); !o.only(" -p -n ") ||
				!list(" ping info dbsize keys scan get hgetall type ttl llen lrange smembers ").has(strings.ToLower(strings.Join(o.rest[:min(1, len(o.rest))], ""))) {
				c.unknown()
			}
		},
	}
}

func cluster(c *command) {
	const looking list = " get describe logs top version explain list status lint template fmt validate plan show output api-resources cluster-info "
	o := c.parse(" -n --namespace --context ")
	looks := looking.has(o.operand(0)) || o.operand(0) == "init" && c.name != "helm" && !containsAny(strings.Join(c.args, " "), "from-module", "backend-config", "-state", "force-copy") ||
		list(" config rollout ").has(o.operand(0)) && list(" current-context get-contexts status history ").has(o.operand(1))
	if !looks || o.has(" --server --kubeconfig --kube-apiserver --repo --post-renderer ") || c.name == "kubectl" && o.has(" -s ") {
		c.unknown()
	}
	c.reachURLs(c.args)
}

// cloud passes a listing of the account's own resources. One that names a resource may reach a stranger's.
func cloud(c *command) {
	const flags list = " --region --zone --profile --output -o --query --format --filter --filters --limit --max-items "
	o := c.parse(flags)
	verb := o.operand(max(0, len(o.operands)-1))
	lists := list(" list ls show get-caller-identity ").has(verb) ||
		c.name == "aws" && len(o.operands) == 2 && (strings.HasPrefix(verb, "describe-") || strings.HasPrefix(verb, "list-"))
	if !lists || len(o.operands) > 3 || !o.only(flags) || containsAny(strings.Join(c.args, " "), "://", Unseen) {
		c.unknown()
	}
}

// database gives the statements that a client is to run, and the server that it sends them to.
func database(c *command) {
	const valued list = " -h -p -P -U -u -d -c -e --host --port --username --dbname --command --execute "
	o := c.parse(valued)
	statements := o.values(" -c -e --command --execute ")
	known := o.only(valued + "-t -A -x -q -X --csv ")
	if c.name == "sqlite3" {
		args := slices.DeleteFunc(slices.Clone(c.args), list(" -header -column -json -csv -readonly -line -table -box ").has)
		o = parseOptions(args, "")
		statements, known = tail(o.operands, 1), o.flags == nil
		c.touch(Read, c.name, o.operand(0))
	} else {
		c.reach(Upload, o.values(" -h --host ")...)
		c.reachURLs(c.args)
		known = known && !containsAny(strings.Join(slices.Concat(o.operands, o.values(" -d --dbname ")), " "), "=", Unseen)
	}
	if !known || len(statements) == 0 {
		c.unknown()
		return
	}
	for _, statement := range statements {
		command, table, _ := strings.Cut(statement, " ")
		if !list(` .tables .schema .indexes \d \d+ \dt \di \l `).has(command) || strings.ContainsAny(table, shellSyntax+`\`+Unseen) {
			c.add(Step{Kind: Query, Program: c.name, Text: statement})
		}
	}
}

// inContainer judges a command in one of the project's containers as if it ran here.
func (c *command) inContainer(args []string) {
	const valued list = " -e -u --env --user "
	c.args = args
	o := c.leading(valued)
	if !o.only(valued+"-i -t -T --rm --no-deps --build ") || len(o.rest) < 2 {
		c.unknown()
		return
	}
	c.touch(Develop, c.name, ".")
	c.apart(func() string { c.wrap(slices.Concat(o.values(" -e --env "), o.rest[1:])); return "" })
}

func docker(c *command) {
	o := c.parse(" -f -p -H --file --project-name --profile --env-file --host --context ")
	words := o.operands
	if c.name == "docker-compose" {
		words = append([]string{"compose"}, words...)
	}
	words = append(slices.Clip(words), "", "")
	switch {
	case o.has(" -H --host --context --push "):
		c.unknown()
	case words[0] == "exec" || words[0] == "compose" && list(" exec run ").has(words[1]):
		c.inContainer(c.args[slices.IndexFunc(c.args, list(" exec run ").has)+1:])
	case list(" ps images logs inspect version info stats top port ").has(words[0]) || list(" ls ps logs config inspect df ").has(words[1]) && !list(" run exec push rm rmi ").has(words[0]):
	case list(" build start stop restart ").has(words[0]), words[0] == "buildx" && words[1] == "build" && !o.has(" -o --output --cache-to "),
		words[0] == "compose" && (list(" up build start stop restart pull ").has(words[1]) || words[1] == "down" && !o.has(" -v --volumes ")):
		c.develop(c.args)
	default:
		c.unknown()
	}
}
