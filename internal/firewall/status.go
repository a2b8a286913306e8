package firewall

import (
	"context"
	"math"
	"slices"

	"memmoat/internal/api"
	"memmoat/internal/scan"
	"memmoat/internal/store"
)

const statusEvents = 20

func (f *Firewall) status(ctx context.Context, caller api.Caller, _ api.Empty) (result api.StatusResult, err error) {
	s, err := f.Session(ctx, caller, "")
	if err != nil {
		return result, err
	}
	result.Session, result.Policy = view(s), string(f.rules().Policy)
	if result.PausedUntil, err = f.pausedUntil(ctx, caller); err != nil {
		return result, err
	}
	if result.Held, err = f.heldIn(ctx, caller, s); err != nil {
		return result, err
	}
	if result.Blocked, err = f.blockedIn(ctx, caller, s); err != nil {
		return result, err
	}
	events, err := f.audit(ctx, caller, api.AuditRequest{Session: s.ID.String(), Notable: true, Limit: statusEvents})
	if err != nil {
		return result, err
	}
	result.Events = events.Records
	result.Canaries, err = f.tenant(caller).Canaries(ctx, s.ID, s.ID)
	return result, err
}

// blockedIn lists the blocked tools of a session's servers, without their text.
func (f *Firewall) blockedIn(ctx context.Context, caller api.Caller, s *store.Session) (blocked []api.Pin, err error) {
	for _, server := range s.Fronted() {
		listed, err := f.pins(ctx, caller, api.PinsRequest{Server: server, Blocked: true})
		if err != nil {
			return nil, err
		}
		for _, pin := range listed.Pins {
			pin.Tool, pin.Diff, pin.Findings = plainName(pin.Tool), "", scan.WithoutExcerpts(pin.Findings)
			blocked = append(blocked, pin)
		}
	}
	return blocked, nil
}

func (f *Firewall) sessions(ctx context.Context, caller api.Caller, req api.SessionsRequest) (result api.SessionsResult, err error) {
	sessions, err := f.tenant(caller).Sessions(ctx, pageSize(req.Limit))
	if err != nil {
		return result, err
	}
	for _, s := range slices.DeleteFunc(sessions, func(s *store.Session) bool { return caller.Person && s.Holder == caller.Session }) {
		result.Sessions = append(result.Sessions, view(s))
	}
	result.Canaries, err = f.tenant(caller).Canaries(ctx, 0, math.MaxInt32)
	return result, err
}
