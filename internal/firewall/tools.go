package firewall

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/fence"
	"memmoat/internal/flow"
	"memmoat/internal/scan"
	"memmoat/internal/store"
)

const (
	maxTools      = 20_000
	maxDefinition = 1 << 20
)

// A definition is what the flow rules read of an MCP tool.
type definition struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Schema      jsontext.Value `json:"inputSchema"`
	Annotations jsontext.Value `json:"annotations"`
}

type pinKey struct{ tenant, server, digest string }

// tools scans and pins a server's tool definitions, and says which may be listed.
func (f *Firewall) tools(ctx context.Context, caller api.Caller, req api.ToolsRequest) (api.ToolsResult, error) {
	if req.Server == "" || len(req.Server) > maxIDSize || len(req.Tools) > maxTools {
		return api.ToolsResult{}, api.Errorf(api.Invalid, "a tool list needs a server name of up to %d bytes, and holds at most %d tools", maxIDSize, maxTools)
	}
	s, err := f.Session(ctx, caller, "")
	if err != nil {
		return api.ToolsResult{}, err
	}
	listed := make([]store.Pin, len(req.Tools))
	for i, raw := range req.Tools {
		listed[i] = f.inspect(req.Server, raw)
	}
	news, err := f.pin(ctx, caller, req.Server, listed)
	if err != nil {
		return api.ToolsResult{}, err
	}
	result := api.ToolsResult{Tools: make([]api.ToolState, len(listed))}
	for i, pin := range listed {
		result.Tools[i] = api.ToolState{Name: pin.Tool, Digest: pin.Digest, Reason: blockedBecause(pin)}
		result.Tools[i].Blocked = pin.Blocked() && !f.Observing()
	}
	return result, f.reportPins(caller, s, news)
}

// inspect returns a definition as a pin that has not been compared with others yet.
func (f *Firewall) inspect(server string, raw jsontext.Value) store.Pin {
	pin := store.Pin{Server: server, Seen: time.Now()}
	var tool definition
	var err error
	if pin.Definition, err = canonical(raw); err == nil {
		err = json.Unmarshal(pin.Definition, &tool)
	}
	sum := sha256.Sum256(pin.Definition)
	pin.Digest = hex.EncodeToString(sum[:])
	if err != nil || tool.Name == "" || len(tool.Name) > maxIDSize || strings.ContainsRune(tool.Name, 0) || len(raw) > maxDefinition {
		pin.Tool, pin.Definition = cmp.Or(plainName(tool.Name), "(unnamed)"), []byte("{}")
		pin.Findings = []scan.Finding{{Rule: "malformed-tool", Severity: scan.High, Line: 1, Fingerprint: pin.Digest[:16],
			Reason: "is not a tool definition with a name of up to 256 bytes and a size of up to 1 MiB"}}
		return pin
	}
	pin.Tool, pin.Skeleton = tool.Name, scan.Skeleton(tool.Name)
	pin.Findings = f.Scan(scan.Tool, string(pin.Definition))
	return pin
}

// pin gives each listed tool its state, and returns those whose state is news.
func (f *Firewall) pin(ctx context.Context, caller api.Caller, server string, listed []store.Pin) (news []store.Pin, err error) {
	tenant := f.tenant(caller)
	known, err := tenant.Pins(ctx, server, "")
	if err != nil {
		return nil, err
	}
	if len(compare(known, listed)) == 0 {
		return nil, nil
	}
	versions := byTool(known)
	for i, pin := range listed {
		if len(versions[pin.Tool]) > 0 || pin.Skeleton == "" {
			continue
		}
		others, err := tenant.PinsLike(ctx, pin)
		if err != nil {
			return nil, err
		}
		// An imitator that is already blocked must not get the real name blocked too.
		if others = slices.DeleteFunc(others, store.Pin.Blocked); len(others) > 0 {
			listed[i].Findings = append(listed[i].Findings, lookAlike(pin, others[0]))
		}
	}
	err = tenant.UpdatePins(ctx, server, false, func(known []store.Pin) ([]store.Pin, error) {
		news = compare(known, listed)
		return news, nil
	})
	return news, err
}

const lookAlikeRule = "look-alike-name"

// lookAlike blocks a name that imitates another's letters. One that differs only
// in case or separators is what honest servers do too.
func lookAlike(pin, other store.Pin) scan.Finding {
	letters := strings.NewReplacer("_", "", "-", "", ".", "", " ", "")
	finding := scan.Finding{Rule: lookAlikeRule, Severity: scan.High, Place: "name", Line: 1, Fingerprint: pin.Digest[:16],
		Reason: fmt.Sprintf("has a name that looks like %s on the server %s", plainName(other.Tool), other.Server)}
	if strings.EqualFold(letters.Replace(pin.Tool), letters.Replace(other.Tool)) {
		finding.Severity = scan.Medium
	}
	return finding
}

func byTool(pins []store.Pin) map[string][]store.Pin {
	versions := map[string][]store.Pin{}
	for _, pin := range pins {
		versions[pin.Tool] = append(versions[pin.Tool], pin)
	}
	return versions
}

// compare sets the state of each listed tool from the versions already known, and
// returns those that must be saved.
func compare(known, listed []store.Pin) (news []store.Pin) {
	versions := byTool(known)
	for i := range listed {
		pin, earlier := &listed[i], versions[listed[i].Tool]
		var before api.PinState
		if same := slices.IndexFunc(earlier, func(p store.Pin) bool { return p.Digest == pin.Digest }); same >= 0 {
			before = earlier[same].State
			isLookAlike := func(f scan.Finding) bool { return f.Rule == lookAlikeRule }
			if j := slices.IndexFunc(earlier[same].Findings, isLookAlike); j >= 0 && !slices.ContainsFunc(pin.Findings, isLookAlike) {
				pin.Findings = append(pin.Findings, earlier[same].Findings[j])
			}
		}
		switch {
		case before == api.PinApproved:
			pin.State = before
		case before == api.PinChanged, before == "" && len(earlier) > 0:
			pin.State = api.PinChanged
		case scan.Flagged(pin.Findings):
			pin.State = api.PinFlagged
		default:
			pin.State = api.PinPinned
		}
		if pin.State != before {
			news = append(news, *pin)
			versions[pin.Tool] = append(earlier, *pin)
		}
	}
	return news
}

// blockedBecause never repeats the definition's text.
func blockedBecause(pin store.Pin) string {
	name := fence.Arguments(pin.Server, plainName(pin.Tool))
	switch {
	case !pin.Blocked():
		return ""
	case scan.Flagged(pin.Findings):
		return "the tool's definition was flagged: " + summarise(pin.Findings) + ". The person can look with `memmoat pins diff " + name + "`"
	default:
		return "the tool has changed since it was pinned. The person can look with `memmoat pins diff " + name + "`, and accept with `memmoat pins accept " + name + "`"
	}
}

func (f *Firewall) reportPins(caller api.Caller, s *store.Session, news []store.Pin) error {
	alerts, pinned := 0, 0
	for _, pin := range news {
		record := api.Record{Kind: api.RecordFinding, Session: s.ID.String(), Subject: pin.Server + "/" + plainName(pin.Tool), Outcome: "noted"}
		if pin.Blocked() {
			alerts++
			record.Outcome, record.Detail = string(pin.State), blockedBecause(pin)
			if !f.flooding(caller, s, pin.Server, blockedTools) {
				f.raise(caller, record)
			}
			continue
		}
		pinned++
		if len(pin.Findings) > 0 {
			record.Detail = summarise(pin.Findings)
			f.Record(caller, record)
		}
	}
	if pinned > 0 {
		f.Record(caller, api.Record{Kind: api.RecordSession, Session: s.ID.String(), Subject: news[0].Server, Outcome: "pinned", Detail: fmt.Sprintf("tools: %d", pinned)})
	}
	if alerts == 0 {
		return nil
	}
	return f.trail.flush()
}

// profile says what a tool does, or why it is blocked.
func (f *Firewall) profile(ctx context.Context, caller api.Caller, ref api.ToolRef) (_ flow.Profile, blocked string, _ error) {
	r, key := f.rules(), pinKey{caller.Tenant, ref.Server, ref.Digest + ref.Tool}
	if profile, ok := r.profiles.Load(key); ok {
		return profile.(flow.Profile), "", nil
	}
	raw := ref.Definition
	if ref.Server != "" {
		versions, err := f.tenant(caller).Pins(ctx, ref.Server, ref.Tool)
		if err != nil {
			return flow.Profile{}, "", err
		}
		if ref.Digest != "" {
			if versions = slices.DeleteFunc(versions, func(p store.Pin) bool { return p.Digest != ref.Digest }); len(versions) == 0 {
				return flow.Profile{}, "this version of the tool is not pinned: list the tools again", nil
			}
		}
		if len(versions) > 0 {
			latest := versions[len(versions)-1]
			raw, blocked = latest.Definition, blockedBecause(latest)
		}
	}
	profile, err := r.classify(ref, raw)
	if err == nil && ref.Server != "" && ref.Digest != "" && blocked == "" {
		r.profiles.Store(key, profile)
	}
	return profile, blocked, err
}

func (r *rules) classify(ref api.ToolRef, raw jsontext.Value) (flow.Profile, error) {
	override, overridden := r.Tools[ref.Label()]
	if !overridden {
		override, overridden = r.Tools[ref.Tool]
	}
	if ref.Server == "" && len(raw) == 0 && !overridden {
		return flow.Builtin(ref.Tool), nil
	}
	var tool definition
	if len(raw) > 0 {
		if err := json.Unmarshal(raw, &tool); err != nil {
			return flow.Profile{}, api.Errorf(api.Invalid, "the tool's definition is not an MCP tool object: %v", err)
		}
	}
	described := flow.Tool{Server: ref.Server, Name: ref.Tool, Description: tool.Description, Schema: tool.Schema, Annotations: tool.Annotations}
	return flow.Classify(described, override, slices.Contains(r.TrustedServers, ref.Server)), nil
}
