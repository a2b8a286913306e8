package firewall

import (
	"context"
	"encoding/json/jsontext"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"memmoat/internal/api"
	"memmoat/internal/scan"
	"memmoat/internal/store"
)

func (f *Firewall) pins(ctx context.Context, caller api.Caller, req api.PinsRequest) (result api.PinsResult, err error) {
	pins, err := f.tenant(caller).Pins(ctx, req.Server, req.Tool)
	var accepted store.Pin
	for i, pin := range pins {
		if accepted.Server != pin.Server || accepted.Tool != pin.Tool {
			accepted = store.Pin{}
		}
		isLatest := i == len(pins)-1 || pins[i+1].Server != pin.Server || pins[i+1].Tool != pin.Tool
		switch {
		case !pin.Blocked():
			accepted = pin
			if req.Blocked || !isLatest {
				continue
			}
		case isLatest || pin.State == api.PinFlagged:
			pin.Diff = udiff.Unified("pinned", "offered", readable(accepted.Definition), readable(pin.Definition))
		default:
			continue
		}
		result.Pins = append(result.Pins, pin.Pin)
	}
	return result, err
}

// readable lays a definition out so that a diff shows the line that changed.
func readable(definition jsontext.Value) string {
	if len(definition) == 0 {
		return ""
	}
	definition = definition.Clone()
	_ = definition.Indent(jsontext.WithIndent("  ")) // it was valid when it was pinned
	return string(definition) + "\n"
}

func (f *Firewall) acceptPins(ctx context.Context, caller api.Caller, req api.AcceptPinsRequest) (result api.PinsResult, err error) {
	if req.Server == "" {
		return result, api.Errorf(api.Invalid, "name the server whose tools to accept: `memmoat pins` lists them")
	}
	err = f.tenant(caller).UpdatePins(ctx, req.Server, true, func(known []store.Pin) (accepted []store.Pin, err error) {
		accepted, err = acceptable(known, req)
		for _, pin := range accepted {
			result.Pins = append(result.Pins, pin.Pin)
		}
		return accepted, err
	})
	if err != nil {
		return api.PinsResult{}, err
	}
	for _, pin := range result.Pins {
		f.Record(caller, api.Record{Kind: api.RecordDecision, Subject: pin.Server + "/" + plainName(pin.Tool), Outcome: "accepted", Detail: "sha256 " + pin.Digest})
	}
	return result, f.trail.flush()
}

// acceptable returns the latest blocked version of each tool that req names, as accepted.
func acceptable(known []store.Pin, req api.AcceptPinsRequest) (accepted []store.Pin, err error) {
	latest := map[string]store.Pin{}
	for _, pin := range known {
		if pin.Blocked() && (req.Tool == "" || pin.Tool == req.Tool) && strings.HasPrefix(pin.Digest, req.Digest) {
			latest[pin.Tool] = pin
		}
	}
	for _, tool := range slices.Sorted(maps.Keys(latest)) {
		pin := latest[tool]
		pin.State, pin.Seen = api.PinPinned, time.Now()
		if scan.Flagged(pin.Findings) {
			if req.Tool == "" || !req.Flagged {
				err = api.Errorf(api.Conflict, "%s is flagged: %s. If you have read it and trust it, accept it by name with --flagged", plainName(tool), summarise(pin.Findings))
				continue
			}
			pin.State = api.PinApproved
		}
		accepted = append(accepted, pin)
	}
	switch {
	case len(accepted) > 0:
		return accepted, nil
	case err != nil:
		return nil, err
	default:
		return nil, api.Errorf(api.NotFound, "no such tool of %.64q is waiting to be accepted: `memmoat pins` lists them", req.Server)
	}
}
