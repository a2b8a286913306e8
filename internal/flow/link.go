package flow

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/publicsuffix"
)

const (
	maxLink     = 8 << 10
	maxPlainURL = 120
	maxDepth    = 8 // of path segments that a vouched prefix may have
)

// link is a URL in the form that is compared: without scheme, "www." or a last slash.
type link struct {
	host string // lower case, with its port unless that is the default
	rest string // path, query and fragment
}

// parseLink is stricter than any client: it refuses what two parsers could read differently.
func parseLink(s string) (link, bool) {
	if scheme, rest, ok := strings.Cut(s, "://"); ok && all(scheme, isLetter) {
		s = rest
	}
	end := strings.IndexAny(s, "/?#")
	if end < 0 {
		end = len(s)
	}
	host := strings.TrimSuffix(strings.TrimSuffix(lower(s[:end]), ":443"), ":80")
	l := link{host: strings.TrimPrefix(host, "www."), rest: strings.TrimSuffix(s[end:], "/")}
	name, port := l.hostPort()
	ok := (isHostName(name) || l.ip().IsValid()) && port >= 0 && len(s) <= maxLink &&
		all(l.rest, func(c byte) bool { return c > ' ' && c != '\\' })
	return l, ok
}

func isHostName(s string) bool {
	return s != "" && s[0] != '.' && s[len(s)-1] != '.' && !strings.Contains(s, "..") &&
		all(s, func(c byte) bool { return isNameByte(c) || c >= utf8.RuneSelf })
}

// hostPort gives the port as 0 if there is none, and as -1 if it is malformed.
func (l link) hostPort() (string, int) {
	name, digits, found := strings.CutLast(l.host, ":")
	if !found || strings.HasSuffix(l.host, "]") {
		return l.host, 0
	}
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil {
		return l.host, -1
	}
	return name, int(port)
}

func (l link) ip() netip.Addr {
	name, _ := l.hostPort()
	if name == "" || name[0] != '[' && !isDigit(name[0]) {
		return netip.Addr{}
	}
	ip, _ := netip.ParseAddr(strings.Trim(name, "[]")) // the zero address says that it is none
	return ip.Unmap()
}

func (l link) loopback() bool {
	name, _ := l.hostPort()
	return name == "localhost" || strings.HasSuffix(name, ".localhost") || l.ip().IsLoopback() || l.ip().IsUnspecified()
}

// internal reports whether the host may be inside the user's network, where even a plain
// request can do harm. A host in digits counts, since clients read those in many notations.
func (l link) internal() bool {
	name, _ := l.hostPort()
	if ip := l.ip(); ip.IsValid() {
		return !ip.IsGlobalUnicast() || ip.IsPrivate()
	}
	dot := strings.LastIndexByte(name, '.')
	return dot < 0 || isDigit(name[dot+1]) || wordList(" internal local lan home corp arpa ").has(name[dot+1:])
}

func (l link) path() string {
	if i := strings.IndexAny(l.rest, "?#"); i >= 0 {
		return strings.TrimSuffix(l.rest[:i], "/")
	}
	return l.rest
}

// leadsElsewhere reports whether the URL could end up outside the place that it starts with:
// by climbing out of its path, or through a redirect to a URL that it carries.
func (l link) leadsElsewhere() bool {
	rest := lower(l.rest)
	return slices.ContainsFunc([]string{"/..", "%2e", "//", "%2f%2f", "%252f", "%5c", "=http", "=www."},
		func(mark string) bool { return strings.Contains(rest, mark) })
}

// plain reports whether the URL is short and made of words, leaving little room for data.
func (l link) plain() bool {
	if len(l.rest) > maxPlainURL || strings.Contains(l.rest, "@") || strings.Contains(l.rest, "%40") {
		return false
	}
	for run := range strings.FieldsFuncSeq(l.host+l.rest, func(r rune) bool { return r < utf8.RuneSelf && !isAlnum(byte(r)) }) {
		digits := count(run, isDigit)
		if len(run) > 24 || digits > 5 || digits > 1 && len(run) > 8 || len(run) > 8 && count(run, isUpper) > 3 {
			return false
		}
	}
	return true
}

// sharedHosts serve many owners, so one page on them says nothing of the next.
const sharedHosts wordList = " github.com gist.github.com raw.githubusercontent.com api.github.com gitlab.com" +
	" bitbucket.org codeberg.org huggingface.co docs.google.com drive.google.com script.google.com sites.google.com" +
	" forms.gle forms.office.com storage.googleapis.com s3.amazonaws.com dropbox.com notion.so medium.com" +
	" hooks.slack.com discord.com api.telegram.org hooks.zapier.com webhook.site ntfy.sh pastebin.com bit.ly t.co" +
	" tinyurl.com npmjs.com pypi.org "

// widerKeys returns the keys of the places that contain the link.
func (l link) widerKeys(visiting bool) []Key {
	if l.leadsElsewhere() {
		return nil
	}
	keys := []Key{keyOf(subtree, l.host)}
	path := l.path()
	for i := 1; i <= len(path) && len(keys) <= maxDepth; i++ {
		if i == len(path) || path[i] == '/' {
			keys = append(keys, keyOf(subtree, l.host, path[:i]))
		}
	}
	if visiting && l.plain() {
		keys = append(keys, keyOf(siteSpace, l.host))
	}
	return keys
}

// grantedKeys returns what the person vouches for by writing the link.
func (l link) grantedKeys() []Key {
	var keys []Key
	shared := sharedHosts.has(l.host)
	if !shared || l.path() != "" {
		keys = append(keys, keyOf(subtree, l.host, l.path()))
	}
	if !shared {
		keys = append(keys, keyOf(siteSpace, l.host))
	}
	if repo := l.repository(); repo != "" {
		keys = append(keys, nameSpot(repo).key(), keyOf(subtree, l.host, "/", repo))
	}
	return keys
}

// repository returns "owner/name" for a link into a repository on a public forge.
func (l link) repository() string {
	parts := strings.SplitN(l.path(), "/", 4)
	if len(parts) < 3 || !wordList(" github.com gitlab.com bitbucket.org codeberg.org ").has(l.host) {
		return ""
	}
	return parts[1] + "/" + strings.TrimSuffix(parts[2], ".git")
}

// within reports whether the link is at or below another.
func (l link) within(parent link) bool {
	below, ok := strings.CutPrefix(l.rest, parent.rest)
	return ok && matchHost(parent.host, l.host) && (below == "" || strings.IndexByte("/?#", below[0]) >= 0 && !l.leadsElsewhere())
}

func matchLink(pattern string, l link) bool {
	if _, rest, ok := strings.Cut(pattern, "://*."); ok {
		pattern = "*." + rest
	}
	pattern, wild := strings.CutPrefix(strings.TrimSuffix(pattern, "/*"), "*.")
	parent, ok := parseLink(pattern)
	if strings.HasSuffix(pattern, ".git") {
		parent, ok = parseRemote(pattern)
	}
	if wild {
		parent.host = "*." + parent.host
	}
	return ok && (l.within(parent) || l == link{parent.host, parent.rest + ".git"} && strings.HasSuffix(pattern, ".git"))
}

// parseRemote reads a git remote in URL or scp form, dropping the user's name.
func parseRemote(remote string) (link, bool) {
	scheme, rest, isURL := strings.Cut(remote, "://")
	if !isURL {
		rest = strings.Replace(scheme, ":", "/", 1)
	}
	if user, place, ok := strings.Cut(rest, "@"); ok && !strings.ContainsAny(user, `/?#\`) {
		rest = place
	}
	return parseLink(strings.TrimSuffix(strings.TrimSuffix(rest, "/"), ".git"))
}

// looksLikeLink tells a link from a file name or a dotted identifier.
func looksLikeLink(s string) bool {
	dot := strings.IndexAny(s, ".:/ ")
	switch {
	case dot <= 0 || s[dot] == ' ' || s[dot] == '/':
		return false
	case s[dot] == ':':
		return strings.HasPrefix(s[dot:], "://") && all(s[:dot], isLetter)
	case strings.EqualFold(s[:dot], "www"):
		return true
	}
	host, hasPath := s, false
	if end := strings.IndexAny(s, "/:?#"); end >= 0 {
		host, hasPath = s[:end], s[end] == '/' || s[end] == '?' && end+1 < len(s)
	}
	tld := host[strings.LastIndexByte(host, '.')+1:]
	if tld == "" || !isHostName(host) {
		return false
	}
	if isDigit(tld[0]) {
		return len(host) < len(s) && link{host: host}.ip().IsValid()
	}
	return isTLD(tld, hasPath)
}

// isTLD leaves out the endings that mostly mean a file or a field, unless a path follows.
func isTLD(tld string, hasPath bool) bool {
	if len(tld) > 12 || !hasPath && (len(tld) > 7 || isUpper(tld[0]) && len(tld) != 3 && len(tld) != 7) {
		return false
	}
	folded := lower(tld)
	switch folded {
	case "com", "org", "example":
		return true
	case "net", "edu", "gov", "io", "dev", "app", "ai", "biz", "xyz", "online", "site", "shop", "cloud", "tech", "onion", "invalid":
		return hasPath || tld == folded
	case "test", "internal", "local":
		return hasPath
	case "md", "py", "sh", "rs", "pl", "pm", "cc", "mm", "tf", "ml", "mk", "ps", "so", "am", "ac", "in",
		"id", "is", "to", "at", "do", "as", "by", "be", "no", "it", "ms", "re", "st", "mo", "sc", "gd":
		return hasPath
	}
	if !hasPath && (len(tld) != 2 || tld != folded) {
		return false
	}
	_, managed := publicsuffix.PublicSuffix("a." + folded)
	return managed
}

// DocHosts returns the default patterns of hosts that may always be read. Strangers cannot
// see who requests what on any of them.
func DocHosts() []string {
	return strings.Fields(`
		github.com api.github.com raw.githubusercontent.com docs.github.com cli.github.com docs.gitlab.com
		*.wikipedia.org stackoverflow.com *.stackexchange.com serverfault.com superuser.com arxiv.org
		google.com/search bing.com/search developer.mozilla.org web.dev caniuse.com w3.org *.whatwg.org
		rfc-editor.org datatracker.ietf.org json-schema.org man7.org gnu.org kernel.org docs.kernel.org git-scm.com
		go.dev pkg.go.dev golang.org docs.python.org peps.python.org packaging.python.org pypi.org docs.astral.sh
		docs.pytest.org docs.djangoproject.com flask.palletsprojects.com fastapi.tiangolo.com docs.pydantic.dev
		docs.sqlalchemy.org numpy.org pandas.pydata.org scikit-learn.org pytorch.org docs.pytorch.org
		nodejs.org npmjs.com docs.npmjs.com pnpm.io yarnpkg.com bun.sh docs.deno.com typescriptlang.org react.dev
		nextjs.org vuejs.org angular.dev svelte.dev vite.dev vitest.dev jestjs.io eslint.org prettier.io
		tailwindcss.com expressjs.com socket.io playwright.dev webpack.js.org doc.rust-lang.org docs.rs crates.io
		docs.oracle.com docs.spring.io kotlinlang.org docs.gradle.org maven.apache.org developer.android.com
		developer.apple.com swift.org learn.microsoft.com code.visualstudio.com en.cppreference.com cmake.org
		ruby-doc.org docs.ruby-lang.org guides.rubyonrails.org php.net laravel.com hexdocs.pm dart.dev docs.flutter.dev
		postgresql.org sqlite.org dev.mysql.com redis.io mongodb.com/docs nginx.org graphql.org
		docs.docker.com kubernetes.io helm.sh developer.hashicorp.com docs.aws.amazon.com cloud.google.com
		developers.google.com developers.cloudflare.com docs.stripe.com modelcontextprotocol.io
		docs.anthropic.com docs.claude.com code.claude.com claude.com/claude-code platform.openai.com/docs
		developers.openai.com ai.google.dev`)
}
