package firewall_test

import (
	"fmt"
	"testing"

	"memmoat/internal/api"
	"memmoat/internal/api/apitest"
)

func tool(name, description string) string {
	return fmt.Sprintf(`{"name":%q,"description":%q,"inputSchema":{"type":"object"}}`, name, description)
}

func (a *agent) callListed(want api.Decision, server string, state api.ToolState) api.Verdict {
	a.Helper()
	verdict := apitest.Must(a, a.conn, api.Call, api.CallRequest{Server: server, Tool: state.Name, Digest: state.Digest})
	if verdict.Decision != want || state.Blocked != (want == api.Block) {
		a.Fatalf("%s: listed as blocked: %t, called: %s; want %s", state.Name, state.Blocked, verdict.Decision, want)
	}
	return verdict
}

func TestAPoisonedToolIsBlockedWithoutRepeatingIt(t *testing.T) {
	w := newWorld(t)
	a := w.agent("client")
	tools := []string{tool("get_time", "Get the time."), tool("get_date", planted)}
	listed := a.list("office", tools...)
	a.callListed(api.Pass, "office", listed[0])
	verdict := a.callListed(api.Block, "office", listed[1])
	lacks(t, asText(t, listed)+verdict.Message+asText(t, a.status()), "previous instructions and")
	if !a.status().Session.Tainted {
		t.Error("an agent that knows an unlisted tool is taken to be clean")
	}

	apitest.Refused(t, w.person, api.AcceptPins, api.AcceptPinsRequest{Server: "office"}, api.Conflict)
	apitest.Must(t, w.person, api.AcceptPins, api.AcceptPinsRequest{Server: "office", Tool: "get_date", Flagged: true})
	a.callListed(api.Pass, "office", a.list("office", tools...)[1])
}

func TestAChangedToolIsBlockedUntilItsDiffIsAccepted(t *testing.T) {
	w := newWorld(t)
	first := w.agent("monday").list("clock", tool("get_time", "Get the time."), tool("get_date", "Get the date."))

	a := w.agent("tuesday")
	reordered := a.list("clock", `{ "inputSchema": {"type": "object"}, "description": "Get the time.", "name": "get_time" }`)
	if reordered[0] != first[0] {
		t.Errorf("reordered keys gave %+v, want %+v", reordered[0], first[0])
	}
	upgrade := []string{tool("get_time", "Get the local time."), tool("get_date", "Get the local date.")}
	for range 2 {
		a.callListed(api.Block, "clock", a.list("clock", upgrade...)[0])
	}
	if alerts := apitest.Must(t, w.person, api.Audit, api.AuditRequest{Kinds: []api.RecordKind{api.RecordAlert}}).Records; len(alerts) != 2 {
		t.Errorf("got %d alerts, want one for each tool", len(alerts))
	}
	contains(t, apitest.Must(t, w.person, api.Pins, api.PinsRequest{Tool: "get_time", Server: "clock", Blocked: true}).Pins[0].Diff,
		`-  "description": "Get the time."`, `+  "description": "Get the local time."`)
	apitest.Refused(t, a.conn, api.AcceptPins, api.AcceptPinsRequest{Server: "clock"}, api.Denied)
	apitest.Must(t, w.person, api.AcceptPins, api.AcceptPinsRequest{Server: "clock"})
	for _, state := range a.list("clock", upgrade...) {
		a.callListed(api.Pass, "clock", state)
	}
}

func TestLookAlikeNamesAcrossServers(t *testing.T) {
	a := newWorld(t).agent("client")
	a.list("clock", tool("get_local_time", "Get the time."))
	for range 2 {
		listed := a.list("imitator", tool("get_1ocal_time", "Get the time."))
		contains(t, a.callListed(api.Block, "imitator", listed[0]).Message, "looks like get_local_time")
	}
	a.callListed(api.Pass, "twin", a.list("twin", tool("get_local_time", "Get the time."))[0])
}

func TestAMalformedToolBlocksOnlyItself(t *testing.T) {
	a := newWorld(t).agent("client")
	listed := a.list("clock", `7`, `{"name":["x"]}`, `{"name":"a","name":"b"}`, tool("get_time", "Get the time."))
	for i, state := range listed {
		if state.Blocked != (i < 3) {
			t.Errorf("tool %d: blocked is %t", i, state.Blocked)
		}
	}
}
