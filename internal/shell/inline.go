package shell

import (
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

// identifiers splits code into its words. It reports false for code that is not ASCII, since
// an interpreter may read a look-alike letter as the plain one.
func identifiers(code string) ([]string, bool) {
	words := strings.FieldsFunc(code, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
	})
	return words, utf8.RuneCountInString(code) == len(code)
}

// importCheck matches a test of whether an installed module loads, and of which it is.
var importCheck = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(from [\w.]+ )?import [\w.]+(, ?[\w.]+)*(; ?print\(([\w.]+|'[\w ]*'|"[\w ]*")\))?$`)
})

// harmlessPython recognises the snippets that agents use as a calculator or to read JSON:
// they import only modules that compute, and reach for nothing by a computed name.
func harmlessPython(code string) bool {
	const (
		modules list = " json sys re math datetime time collections itertools functools statistics csv textwrap string" +
			" decimal fractions hashlib base64 uuid random pprint tomllib ast "
		reaching list = " eval exec compile getattr setattr globals locals vars breakpoint help modules write writelines" +
			" os subprocess codecs builtins meta_path path_hooks get_field "
	)
	if importCheck().MatchString(code) {
		return true
	}
	words, ascii := identifiers(code)
	for _, word := range words {
		if reaching.has(word) || strings.HasPrefix(word, "_") && word != "_" || strings.Contains(word, "hook") {
			return false
		}
	}
	for statement := range strings.FieldsFuncSeq(code, func(r rune) bool { return r == '\n' || r == ';' || r == ':' }) {
		names, _ := identifiers(statement)
		if !list(" import ").hasAny(names) {
			continue
		}
		if names[0] == "from" {
			names = names[:2]
		}
		for _, name := range names[1:] {
			if !modules.has(name) || strings.Contains(statement, `\`) {
				return false
			}
		}
	}
	// A file may be opened only to read it: by one plain argument.
	for _, call := range strings.Split(code, "open")[1:] {
		if argument, _, _ := strings.Cut(call, ")"); !strings.HasPrefix(call, "(") || strings.ContainsAny(argument[1:], ",(*") || strings.Count(argument, "'")%2+strings.Count(argument, `"`)%2 > 0 {
			return false
		}
	}
	return ascii
}

// harmlessJavaScript is harmlessPython for Node, where the built-in modules need no import.
func harmlessJavaScript(code string) bool {
	const reaching list = " eval Function constructor prototype __proto__ globalThis global this module import fetch" +
		" WebSocket EventSource Reflect Object fs net http https http2 dns dgram tls child_process cluster worker_threads vm" +
		" inspector repl v8 wasi sqlite require process arguments with "
	code = strings.NewReplacer("require('./package.json')", "", `require("./package.json")`, "",
		"process.version", "", "process.platform", "", "process.argv", "", "Object.keys(", "(", "Object.entries(", "(").Replace(code)
	words, ascii := identifiers(code)
	for _, index := range strings.Split(code, "[")[1:] { // a computed member can be "constructor"
		if inner, _, _ := strings.Cut(index, "]"); strings.Trim(inner, "0123456789, ") != "" {
			return false
		}
	}
	return ascii && !reaching.hasAny(words) && !strings.Contains(code, `\u`)
}
