package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"memmoat/internal/config"
	"memmoat/internal/flow"
)

func load(t *testing.T, text string) (*config.Config, error) {
	home := t.TempDir()
	if err := os.WriteFile(config.Default(home).Path(), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Load(home)
}

func TestAFileAsPeopleSaveIt(t *testing.T) {
	const clean = "policy = \"strict\"\nhold_wait = \"5s\"\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	t.Setenv("MEMMOAT_POLICY", "")
	t.Setenv("MEMMOAT_HOLD_WAIT", "")
	for _, text := range []string{clean, utf16, "\ufeff# mine\r\n\r\nPolicy = 'Strict' # why\r\nHOLD_WAIT = \"5S\""} {
		if c, err := load(t, text); err != nil || c.Policy != flow.Strict || c.HoldWait.Duration != 5*time.Second {
			t.Errorf("%q: got %+v, %v", text, c, err)
		}
	}
}

func TestASlipIsNamed(t *testing.T) {
	t.Setenv("MEMMOAT_POLICY", "")
	for text, want := range map[string]string{
		"\npolcy = \"strict\"":            `line 2: there is no setting "polcy"`,
		`policy = "strikt"`:               `no policy "strikt"`,
		`audit_days = "30"`:               "line 1: this setting takes a number",
		`allow = "a.example"`:             "takes a list",
		`desktop = "false"`:               "takes true or false",
		`tenant = 7`:                      "takes text",
		`policy = strict`:                 "line 1: write text in straight quotes",
		`policy = “strict”`:               "line 1: write text in straight quotes",
		`audit_days = 999999`:             "audit_days must be from 1 to",
		`hold_wait = "soon"`:              "not a length of time",
		"[tools.wipe]\neffect = \"safe\"": `no effect "safe"`,
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestTheEnvironmentOverridesTheFile(t *testing.T) {
	t.Setenv("MEMMOAT_POLICY", "observe")
	t.Setenv("MEMMOAT_DETECT", "off")
	if c, err := load(t, `policy = "strict"`); err != nil || c.Policy != flow.ObserveOnly || c.Detect {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestATildeThatNoShellExpandedIsTheHomeFolder(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("MEMMOAT_HOME", "~/state")
	if got, err := config.Home(); err != nil || got != filepath.Join(home, "state") {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestARelativeCAIsInTheStateFolder(t *testing.T) {
	home := t.TempDir()
	t.Setenv("MEMMOAT_SERVER_CA", "ca.pem")
	if c, err := config.Load(home); err != nil || c.Server.CA != filepath.Join(home, "ca.pem") {
		t.Errorf("got %+v, %v", c, err)
	}
}
