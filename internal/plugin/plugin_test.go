package plugin_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"memmoat/internal/plugin"
)

const (
	program     = "#!/bin/sh\n"
	nextProgram = program + "exit\n"
)

var sum = fmt.Sprintf("%x", sha256.Sum256([]byte(program)))

// install serves manifest, beside the program and a redirect to plain HTTP.
func install(t *testing.T, shelf plugin.Shelf, path, manifest string) error {
	plain := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("plain HTTP was used") }))
	defer plain.Close()
	mux := http.NewServeMux()
	mux.HandleFunc("/manifest", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, strings.ReplaceAll(manifest, "PLAIN", plain.URL))
	})
	mux.HandleFunc("/program", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, program) })
	mux.HandleFunc("/half", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		fmt.Fprint(w, program)
	})
	mux.HandleFunc("/next", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, nextProgram) })
	mux.Handle("/moved", http.RedirectHandler(plain.URL, http.StatusFound))
	server := httptest.NewTLSServer(mux)
	defer server.Close()
	address := server.URL + path
	if path == "" {
		address = plain.URL
	}
	m, err := plugin.Fetch(t.Context(), server.Client().Transport, address)
	if err != nil {
		return err
	}
	return shelf.Install(t.Context(), server.Client().Transport, m)
}

func manifest(name, url, sha string) string {
	return fmt.Sprintf(`{"name":%q,"url":%q,"sha256":%q}`, name, url, sha)
}

func TestWhatIsRefusedLeavesNothingBehind(t *testing.T) {
	for _, test := range []struct{ path, manifest, want string }{
		{"", "", "only over HTTPS"},
		{"/moved", "", "only over HTTPS"},
		{"/missing", "", "404"},
		{"/manifest", manifest("notes", "PLAIN", sum), "only over HTTPS"},
		{"/manifest", manifest("notes", "moved", sum), "only over HTTPS"},
		{"/manifest", manifest("notes", "file:///bin/sh", sum), "only over HTTPS"},
		{"/manifest", manifest("notes", "program", ""), "never installed without one"},
		{"/manifest", manifest("notes", "program", strings.Repeat("0", 64)), "nothing was installed"},
		{"/manifest", manifest("notes", "half", sum), "broke off after 10 bytes"},
		{"/manifest", manifest("../notes", "program", sum), "not allowed"},
		{"/manifest", manifest("memmoat", "program", sum), "not allowed"},
		{"/manifest", `{"name":"notes","platforms":{"plan9/mips":{}}}`, "no url"},
		{"/manifest", strings.Repeat(" ", 1<<20+1), "larger than"},
	} {
		shelf := plugin.In(t.TempDir())
		if err := install(t, shelf, test.path, test.manifest); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s %.80s: got %v, want %q", test.path, test.manifest, err, test.want)
		}
		if left, _ := os.ReadDir(string(shelf)); len(left) > 0 {
			t.Errorf("%.80s left %v", test.manifest, left)
		}
	}
}

func TestAManifestMayHaveOneMiB(t *testing.T) {
	text := manifest("notes", "program", sum)
	if err := install(t, plugin.In(t.TempDir()), "/manifest", text+strings.Repeat(" ", 1<<20-len(text))); err != nil {
		t.Error(err)
	}
}

func TestAnExecutableIsCheckedEachTime(t *testing.T) {
	shelf := plugin.In(t.TempDir())
	if err := install(t, shelf, "/manifest", "\ufeff"+manifest("notes", "program", strings.ToUpper(sum))+"\r\n"); err != nil {
		t.Fatal(err)
	}
	plugins, err := shelf.List()
	if err != nil || len(plugins) != 1 || plugins[0].Verify(t.Context()) != nil {
		t.Fatalf("got %+v, %v; want one sound plugin", plugins, err)
	}
	p, outside := plugins[0], filepath.Join(t.TempDir(), "program")
	if err := os.Rename(p.Path(), outside); err != nil {
		t.Fatal(err)
	}
	if os.Symlink(outside, p.Path()) == nil && p.Verify(t.Context()) == nil {
		t.Error("a link that leads off the shelf passed")
	}
	if shelf.Remove("..") == nil || shelf.Remove("notes") != nil || shelf.Remove("notes") == nil {
		t.Error("want only the plugin removed, once")
	}
	if _, err := os.Stat(outside); err != nil {
		t.Errorf("removing followed the link: %v", err)
	}
}

// installed installs one of the two programs as notes.
func installed(t *testing.T, shelf plugin.Shelf, url, content string) plugin.Plugin {
	t.Helper()
	if err := install(t, shelf, "/manifest", manifest("notes", url, fmt.Sprintf("%x", sha256.Sum256([]byte(content))))); err != nil {
		t.Fatal(err)
	}
	plugins, _ := shelf.List()
	if err := plugins[0].Verify(t.Context()); err != nil {
		t.Fatal(err)
	}
	return plugins[0]
}

func TestARunningPluginSaysWhatBecameOfIt(t *testing.T) {
	shelf := plugin.In(t.TempDir())
	running := installed(t, shelf, "program", program)
	installed(t, shelf, "next", nextProgram)
	upgraded := running.Verify(t.Context())
	if err := shelf.Remove("notes"); err != nil {
		t.Fatal(err)
	}
	for want, err := range map[string]error{"restart your client": upgraded, "was removed": running.Verify(t.Context())} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestInstallingAgainReplacesALink(t *testing.T) {
	shelf := plugin.In(t.TempDir())
	path := installed(t, shelf, "program", program).Path()
	for _, place := range []string{path, filepath.Dir(path)} {
		outside := filepath.Join(t.TempDir(), "moved")
		if err := errors.Join(os.Rename(place, outside), os.Symlink(outside, place)); err != nil {
			t.Skip(err)
		}
		installed(t, shelf, "program", program)
	}
}

func TestAPasswordInTheAddressIsUsedAndNotKept(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, map[string]string{"/manifest": manifest("notes", "program", sum), "/program": program}[r.URL.Path])
	}))
	defer server.Close()
	shelf, transport := plugin.In(t.TempDir()), server.Client().Transport
	m, err := plugin.Fetch(t.Context(), transport, strings.Replace(server.URL, "//", "//ana:hunter2@", 1)+"/manifest")
	if err = errors.Join(err, shelf.Install(t.Context(), transport, m)); err != nil {
		t.Fatal(err)
	}
	if plugins, _ := shelf.List(); m.URL != server.URL+"/program" || plugins[0].URL != m.URL {
		t.Errorf("it shows %s and keeps %s", m.URL, plugins[0].URL)
	}
}
