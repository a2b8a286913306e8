// Package config finds memmoat's state folder and reads the person's settings:
// defaults, then config.toml, then the environment.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"memmoat/internal/flow"
	"memmoat/internal/project"
	"memmoat/internal/safefile"
	"memmoat/internal/scan"
)

// Config is the person's settings. docs/config.md describes each.
type Config struct {
	Home string `toml:"-"` // the state folder

	Tenant string `toml:"tenant"`
	Agent  string `toml:"agent"`

	Policy          flow.Policy `toml:"policy"`
	HoldWait        Duration    `toml:"hold_wait"`
	Detect          bool        `toml:"detect"`
	WithholdFlagged bool        `toml:"withhold_flagged"`
	Desktop         bool        `toml:"desktop"`
	AuditDays       int         `toml:"audit_days"`

	Allow          []string                 `toml:"allow"`
	DocHosts       []string                 `toml:"doc_hosts"`
	TrustedServers []string                 `toml:"trusted_servers"`
	Tools          map[string]flow.Override `toml:"tools"`  // by "server/tool" or "tool"
	Agents         map[string]AgentPolicy   `toml:"agents"` // by agent, or "tenant/agent"

	Rules     []scan.CustomRule `toml:"rules"`
	Dismissed []string          `toml:"dismissed"`

	Models
	Team
}

// maxAuditDays fits in a [time.Duration], whose overflow would prune the whole trail.
const maxAuditDays = 100_000

// AgentPolicy is what one unattended agent may do with nobody to ask.
type AgentPolicy struct {
	Tools []string `toml:"tools"` // patterns of tools that need no named object or known effect
	Allow []string `toml:"allow"` // patterns of addresses
}

// A Duration is written like "30s".
type Duration struct{ time.Duration }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) (err error) {
	if d.Duration, err = time.ParseDuration(strings.ToLower(string(text))); err != nil || d.Duration < 0 {
		return fmt.Errorf("%q is not a length of time such as 0s, 30s or 5m", text)
	}
	return nil
}

// Default returns the settings of a state folder that has no config file.
func Default(home string) *Config {
	return &Config{
		Home:      home,
		Tenant:    "default",
		Policy:    flow.Balanced,
		HoldWait:  Duration{45 * time.Second}, // clients give up after 60
		Detect:    true,
		Desktop:   true,
		AuditDays: 365,
		DocHosts:  flow.DocHosts(),
	}
}

// Path is where the config file is, whether or not it exists.
func (c *Config) Path() string { return filepath.Join(c.Home, "config.toml") }

// Load reads the settings of the state folder home, or of [Home] if it is empty.
func Load(home string) (*Config, error) {
	home, err := ChosenHome(home)
	if err != nil {
		return nil, err
	}
	c := Default(home)
	if err := c.readFile(); err != nil {
		return nil, fmt.Errorf("%s: %w", c.Path(), err)
	}
	if err := c.readEnvironment(); err != nil {
		return nil, err
	}
	if c.Server.CA != "" { // not from the working folder, where a cloned repository could supply it
		c.Server.CA = project.Absolute(home, c.Server.CA)
	}
	return c, c.check()
}

func (c *Config) readFile() error {
	text, err := safefile.ReadText(c.Path())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	// A mistyped key must not silently leave a protection off.
	err = toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(c)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return fmt.Errorf("line %d: there is no setting %q", line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		// The library names the Go field, which means nothing to the person.
		if _, goType, ok := strings.Cut(err.Error(), " of type "); ok {
			return fmt.Errorf("line %d: this setting takes %s", line, describeType(goType))
		}
		if strings.Contains(err.Error(), "at start of value") {
			return fmt.Errorf(`line %d: write text in straight quotes, as in policy = "strict"`, line)
		}
		return fmt.Errorf("line %d: %w", line, err)
	}
	return err
}

func describeType(goType string) string {
	switch {
	case strings.HasPrefix(goType, "[]"):
		return `a list, such as ["a", "b"]`
	case strings.HasPrefix(goType, "int"), strings.Contains(goType, "float"):
		return "a number, without quotes"
	case goType == "bool":
		return "true or false, without quotes"
	case goType == "string", goType == "flow.Policy":
		return "text in quotes"
	}
	return "another kind of value"
}

func (c *Config) readEnvironment() error {
	c.Tenant = cmp.Or(os.Getenv("MEMMOAT_TENANT"), c.Tenant)
	c.Agent = cmp.Or(os.Getenv("MEMMOAT_AGENT"), c.Agent)
	c.Policy = cmp.Or(flow.Policy(os.Getenv("MEMMOAT_POLICY")), c.Policy)
	if wait := os.Getenv("MEMMOAT_HOLD_WAIT"); wait != "" {
		if err := c.HoldWait.UnmarshalText([]byte(wait)); err != nil {
			return fmt.Errorf("MEMMOAT_HOLD_WAIT: %w", err)
		}
	}
	return errors.Join(readSwitch("MEMMOAT_DETECT", &c.Detect), readSwitch("MEMMOAT_DESKTOP", &c.Desktop), c.Team.readEnvironment())
}

func readSwitch(name string, setting *bool) (err error) {
	switch value := strings.ToLower(os.Getenv(name)); value {
	case "":
	case "on", "off":
		*setting = value == "on"
	default:
		if *setting, err = strconv.ParseBool(value); err != nil {
			return fmt.Errorf("%s is %q: use on or off", name, value)
		}
	}
	return nil
}

func (c *Config) check() error {
	c.Policy = flow.Policy(fold(string(c.Policy)))
	if !slices.Contains([]flow.Policy{flow.Balanced, flow.Strict, flow.ObserveOnly}, c.Policy) {
		return fmt.Errorf("there is no policy %q: use balanced, strict or observe, in MEMMOAT_POLICY or %s", c.Policy, c.Path())
	}
	if c.AuditDays < 1 || c.AuditDays > maxAuditDays {
		return fmt.Errorf("%s: audit_days must be from 1 to %d", c.Path(), maxAuditDays)
	}
	for name, override := range c.Tools {
		override.Effect = flow.Effect(fold(string(override.Effect)))
		if override.Effect != "" && !override.Effect.Valid() {
			return fmt.Errorf("%s: tool %q: there is no effect %q", c.Path(), name, override.Effect)
		}
		c.Tools[name] = override
	}
	return nil
}

func fold(word string) string { return strings.ToLower(strings.TrimSpace(word)) }
