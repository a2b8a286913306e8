package plugin

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"runtime"
	"slices"
	"strings"

	"memmoat/internal/safefile"
)

const (
	maxManifest   = 1 << 20
	maxExecutable = 1 << 30
	maxName       = 32
	maxRedirects  = 10
)

// A Download is an executable, and the hash that it must have.
type Download struct {
	URL    string `json:"url"` // may be relative to the manifest's
	SHA256 string `json:"sha256"`
}

// A Manifest describes a plugin.
type Manifest struct {
	Name        string   `json:"name"`
	Version     string   `json:"version,omitzero"`
	Description string   `json:"description,omitzero"`
	Args        []string `json:"args,omitzero"`
	Download
	// Platforms, by "linux/amd64" and the like, take the place of Download.
	Platforms map[string]Download `json:"platforms,omitzero"`

	login *url.Userinfo // for the download. It is neither shown nor kept
}

// Fetch reads a manifest over HTTPS, and picks its download for this machine.
// A nil transport is the default one.
func Fetch(ctx context.Context, transport http.RoundTripper, address string) (m Manifest, err error) {
	var body bytes.Buffer
	from, err := get(ctx, transport, address, nil, &body, maxManifest)
	if err != nil {
		return m, err
	}
	text, err := safefile.Text(body.Bytes())
	if err == nil {
		err = json.Unmarshal([]byte(text), &m)
	}
	if err != nil {
		return m, fmt.Errorf("%s is not a plugin's manifest: %w", from.Redacted(), err)
	}
	platform := runtime.GOOS + "/" + runtime.GOARCH
	m.Download, m.Platforms = cmp.Or(m.Platforms[platform], m.Download), nil
	m.SHA256 = strings.ToLower(m.SHA256)
	executable, err := from.Parse(m.URL)
	if m.URL == "" || err != nil {
		return m, fmt.Errorf("the manifest has no url of an executable for %s", platform)
	}
	m.login, executable.User = executable.User, nil
	m.URL = executable.String()
	if sum, err := hex.DecodeString(m.SHA256); err != nil || len(sum) != 32 {
		return m, errors.New("the manifest has no sha256 of 64 hex digits, and a plugin is never installed without one")
	}
	return m, cmp.Or(checkName(m.Name), needHTTPS(executable))
}

// reserved are memmoat's own servers, and Windows's devices.
var reserved = []string{"memmoat", "mcp", "con", "prn", "aux", "nul"}

func checkName(name string) error {
	odd := func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' }
	if name == "" || len(name) > maxName || name[0] == '-' || strings.ContainsFunc(name, odd) || slices.Contains(reserved, name) {
		return fmt.Errorf("%.40q is not allowed as a plugin's name: use up to %d lower-case letters, digits and hyphens", name, maxName)
	}
	return nil
}

func needHTTPS(address *url.URL) error {
	if address.Scheme != "https" {
		return fmt.Errorf("%s is not an https address, and plugins come only over HTTPS", address.Redacted())
	}
	return nil
}

// get copies a resource of at most limit bytes to out, and returns where it was in the end.
func get(ctx context.Context, transport http.RoundTripper, address string, login *url.Userinfo, out io.Writer, limit int64) (*url.URL, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err == nil {
		err = needHTTPS(req.URL)
	}
	if err != nil {
		return nil, err
	}
	req.URL.User = cmp.Or(login, req.URL.User)
	client := http.Client{Transport: transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) >= maxRedirects {
			return errors.New("too many redirects")
		}
		return needHTTPS(next.URL)
	}}
	res, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered with status %d", req.URL.Redacted(), res.StatusCode)
	}
	n, err := io.Copy(out, io.LimitReader(res.Body, limit+1))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("%s broke off after %d bytes: try again", req.URL.Redacted(), n)
	}
	if n > limit {
		err = fmt.Errorf("%s is larger than %d MiB", req.URL.Redacted(), limit>>20)
	}
	return res.Request.URL, err
}
