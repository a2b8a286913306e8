package mcp

import "testing"

func TestWhoeverOpensManySessionsEndsOnlyTheirOwn(t *testing.T) {
	ss := &sessions{limit: 4}
	defer ss.close()
	create := func() *session { return &session{endpoint: newEndpoint(nil, Options{}, nil)} }
	quiet, busy := owner{1}, owner{2}
	ss.leave(ss.enter(quiet, "first", create))
	for range 10 {
		ss.leave(ss.enter(busy, newSessionID(), create))
	}
	if ss.enter(quiet, "first", nil) == nil || len(ss.open) != ss.limit {
		t.Errorf("%d sessions are open, and the quiet client's must be among them", len(ss.open))
	}
}
