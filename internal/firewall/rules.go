package firewall

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/config"
	"memmoat/internal/flow"
	"memmoat/internal/project"
	"memmoat/internal/scan"
)

// reloadEvery is how soon an edit to the config file takes effect.
const reloadEvery = time.Second

// rules are the person's settings, and all that is worked out from them.
type rules struct {
	*config.Config
	scanner    *scan.Scanner
	statePaths func() []string
	profiles   sync.Map // pinKey to flow.Profile, of tools that are not blocked

	modified time.Time
	loaded   time.Time
	checked  atomic.Int64 // as a duration since loaded
}

func newRules(cfg *config.Config) (*rules, error) {
	scanner, err := scan.New(cfg.Rules, cfg.Dismissed)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cfg.Path(), err)
	}
	r := &rules{Config: cfg, scanner: scanner, modified: modTime(cfg.Path()), loaded: time.Now()}
	r.statePaths = sync.OnceValue(func() []string {
		paths := []string{cfg.Home, project.Resolve(cfg.Home)}
		if binary, err := os.Executable(); err == nil {
			paths = append(paths, binary)
		}
		return slices.Compact(paths)
	})
	return r, nil
}

func modTime(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// rules returns the settings in force. A file that has become unreadable leaves
// the last good ones in place; the next command that the person runs names the fault.
func (f *Firewall) rules() *rules {
	r := f.current.Load()
	age := time.Since(r.loaded)
	if age-time.Duration(r.checked.Load()) < reloadEvery || !f.reloading.TryLock() {
		return r
	}
	defer f.reloading.Unlock()
	r.checked.Store(int64(age))
	if modTime(r.Path()).Equal(r.modified) {
		return r
	}
	if cfg, err := config.Load(r.Home); err == nil {
		if fresh, err := newRules(cfg); err == nil {
			f.current.Store(fresh)
			return fresh
		}
	}
	return r
}

// Observing reports whether the policy only logs.
func (f *Firewall) Observing() bool { return f.rules().Policy == flow.ObserveOnly }

// Scan returns the findings in text under the person's settings.
func (f *Firewall) Scan(surface scan.Surface, text string) []scan.Finding {
	r := f.rules()
	if !r.Detect {
		return nil
	}
	return r.scanner.Scan(surface, text)
}

func (f *Firewall) scan(_ context.Context, _ api.Caller, req api.ScanRequest) (api.ScanResult, error) {
	if err := req.Surface.Check(); err != nil {
		return api.ScanResult{}, api.Errorf(api.Invalid, "%v", err)
	}
	findings := f.Scan(req.Surface, req.Text)
	return api.ScanResult{Flagged: scan.Flagged(findings), Findings: findings}, nil
}
