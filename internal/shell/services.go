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
		"psql mysql pg_isready":        databaseClient,
		"sqlite3":                      sqlite,
		"redis-cli": func(c *command) {
			const looking list = " ping info dbsize keys scan get hgetall type ttl llen lrange smembers "
			o := c.leading(" -p -n ")
			c.looksIf(o.only(" -p -n ") && len(o.rest) > 0 && looking.has(strings.ToLower(o.rest[0])))
		},
	}
}

// looksIf passes a client that only looks, unless a variable or an unseen word may make it do more.
func (c *command) looksIf(looks bool) {
	if !looks || c.reconfigured || strings.Contains(strings.Join(c.args, " "), Unseen) {
		c.unknown()
	}
}

// noticeSetting notes a variable that may give a client another endpoint, start-up file or helper program.
func (w *walker) noticeSetting(name string) {
	const harmless list = " AWS_PROFILE AWS_PAGER PAGER PGHOST PGPORT PGUSER PGPASSWORD PGDATABASE MYSQL_HOST MYSQL_PWD CI "
	w.reconfigured = w.reconfigured || name == strings.ToUpper(name) && !harmless.has(name)
}

func cluster(c *command) {
	const (
		valued  list = " -n --namespace --context "
		looking list = " get describe logs top version explain list status lint template fmt validate plan show output api-resources cluster-info "
	)
	o := c.parse(valued)
	looks := looking.has(o.operand(0)) ||
		o.operand(0) == "init" && c.name != "helm" && !containsAny(strings.Join(c.args, " "), "from-module", "backend-config", "-state", "force-copy", "dir", Unseen) ||
		list(" config rollout ").has(o.operand(0)) && len(o.rest) > 1 && list(" current-context get-contexts status history ").has(o.rest[1])
	// An unknown flag may take what looks like the verb for its value.
	hidesVerb := slices.ContainsFunc(c.args[:len(c.args)-len(o.rest)], func(arg string) bool {
		return strings.HasPrefix(arg, "--") && !strings.Contains(arg, "=") && !valued.has(arg)
	})
	if !looks || hidesVerb || o.has(" --server --kubeconfig --kube-apiserver --repo --post-renderer ") || c.name == "kubectl" && o.has(" -s ") {
		c.unknown()
	}
	c.reachURLs(c.args)
}

// cloud passes a listing of the account's own resources. One that names a resource may reach a stranger's.
func cloud(c *command) {
	const flags list = " --region --zone --profile --output -o --query --format --filter --filters --limit --max-items "
	o := c.parse(flags)
	verb := o.operand(max(0, len(o.operands)-1))
	lists := list(" list ls show get-caller-identity ").has(verb) || c.name == "aws" && (strings.HasPrefix(verb, "describe-") || strings.HasPrefix(verb, "list-"))
	// In "projects delete list", the last word is a name. Only gcloud and az have groups within groups.
	group := o.operand(1)
	isVerb := len(o.operands) <= 2 || len(o.operands) == 3 &&
		(c.name == "az" || c.name == "gcloud" && strings.HasSuffix(group, "s") && !strings.Contains(group, "-") && group != "access")
	inHost := strings.Join(o.values(" --region --zone "), "")
	c.looksIf(lists && isVerb && o.only(flags) && !strings.ContainsAny(inHost, "./@#") && !strings.Contains(strings.Join(c.args, " "), "://"))
}

// databaseClient gives the statements that a client is to run, and the server that it sends them to.
func databaseClient(c *command) {
	valued, switches, statement := list(" -h -p -U -d -c --host --port --username --dbname --command "), list(" -t -A -x -q -X --csv "), list(" -c --command ")
	args := c.args
	if c.name == "mysql" { // its -p takes a password only when attached
		valued, switches, statement = " -h -P -u -D -e --host --port --user --database --execute ", " -t -N -B ", " -e --execute "
		args = slices.Clone(args)
		for i, arg := range args {
			if len(arg) > 2 && strings.HasPrefix(arg, "-p") {
				args[i] = "-t" // a switch keeps its place, which may be another flag's value
			}
		}
	}
	o := parseOptions(args, valued)
	c.reach(Upload, o.values(" -h --host ")...)
	c.reachURLs(c.args)
	database := strings.Join(slices.Concat(o.operands, o.values(" -d --dbname ")), " ") // "host=…" is a server
	c.looksIf(o.only(valued+switches) && !strings.Contains(database, "=") && (o.has(statement) || c.name == "pg_isready"))
	var listings list
	if c.name == "psql" {
		listings = ` \d \d+ \dt \di \l `
	}
	c.query(o.values(statement), listings)
}

func sqlite(c *command) {
	o := parseOptions(slices.DeleteFunc(slices.Clone(c.args), list(" -header -column -json -csv -readonly -line -table -box ").has), "")
	c.touch(Read, c.name, o.operand(0))
	c.looksIf(o.flags == nil && len(o.operands) > 1)
	c.query(tail(o.operands, 1), " .tables .schema .indexes ")
}

// query adds each statement that is not one of the client's own listings.
func (c *command) query(statements []string, listings list) {
	for _, statement := range statements {
		if command, table, _ := strings.Cut(statement, " "); !listings.has(command) || strings.ContainsAny(table, shellSyntax+`\`) {
			c.add(Step{Kind: Query, Program: c.name, Text: statement})
		}
	}
}

// inContainer judges a command in a container as if it ran here. Its files are not those that git can restore.
func (c *command) inContainer() {
	const (
		global list = " -f -p --file --project-name --profile "
		valued list = " -e -u --env --user "
	)
	if c.args[0] == "compose" {
		c.args = c.args[1:]
	}
	o := c.leading(global)
	foreign := func(file string) bool { return file == "-" || leavesFolder(file) || strings.Contains(file, Unseen) }
	known := o.only(global) && len(o.rest) > 0 && o.rest[0] != "compose" && !slices.ContainsFunc(o.values(" -f --file "), foreign)
	c.args = tail(o.rest, 1)
	o = c.leading(valued)
	variables := slices.DeleteFunc(o.values(" -e --env "), func(v string) bool { return !strings.Contains(v, "=") })
	if !known || !o.only(valued+"-i -t -T --rm --no-deps --build ") || len(o.rest) < 2 {
		c.unknown()
		return
	}
	c.touch(Develop, c.name, ".")
	from := len(c.steps)
	c.apart(func() string { c.wrap(append(variables, o.rest[1:]...)); return "" })
	c.opaqueIf(slices.ContainsFunc(c.steps[from:], func(s Step) bool { return s.Kind == Write || s.Kind == Remove || s.Kind == Patch }))
}

func docker(c *command) {
	const groups list = " compose container image volume network system context buildx builder manifest service stack node pod "
	o := c.parse(" -f -p -H --file --project-name --profile --env-file --host --context ")
	words := o.operands
	if c.name == "docker-compose" {
		words = append([]string{"compose"}, words...)
	}
	words = append(slices.Clip(words), "", "")
	switch {
	case o.has(" -H --host --context --push "), slices.Contains(words, "build") && o.has(" -o --output --cache-to ") && containsAny(strings.Join(c.args, " "), "registry", "push", "s3", "azblob", Unseen):
		c.unknown()
	case words[0] == "exec" || words[0] == "compose" && list(" exec run ").has(words[1]):
		c.inContainer()
	case list(" ps images logs inspect version info stats top port ").has(words[0]) ||
		list(" ls ps logs config inspect df ").has(words[1]) && groups.has(words[0]):
	case list(" build start stop restart ").has(words[0]), words[0] == "buildx" && words[1] == "build" && !o.has(" -o --output --cache-to "),
		words[0] == "compose" && (list(" up build start stop restart pull ").has(words[1]) || words[1] == "down" && !o.has(" -v --volumes ")):
		c.develop(c.args)
	default:
		c.unknown()
	}
}
