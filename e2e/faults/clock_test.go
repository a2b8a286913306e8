package faults_test

import (
	"encoding/json/jsontext"
	"testing"
	"testing/synctest"
	"time"

	"memmoat/internal/api"
	"memmoat/internal/api/apitest"
	"memmoat/internal/config"
	"memmoat/internal/core"
)

// A visit is a core that is open in this process, where the clock can be set.
type visit struct {
	*testing.T
	core          *core.Core
	agent, person api.Conn
}

// visitIn opens the state folder with the clock at the start of a year, from 2000 on.
func visitIn(t *testing.T, year int, state string, work func(v visit)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)))
		cfg := config.Default(state)
		cfg.Desktop = false
		c, err := core.Open(t.Context(), cfg)
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		v := visit{T: t, core: c}
		v.agent, v.person = v.session("work"), c.Connect(core.AsPerson(api.Caller{Tenant: cfg.Tenant}))
		work(v)
	})
}

func (v visit) session(name string) api.Conn {
	return v.core.Connect(api.Caller{Tenant: v.core.Config.Tenant, Session: name, Scopes: api.HostScopes})
}

func (v visit) read(text string) {
	apitest.Must(v, v.agent, api.Read, api.ReadRequest{Kind: api.FromContent, Target: "https://news.example", Parts: []api.Part{{Text: text}}})
}

func (v visit) mail(to string, want api.Decision) *api.Gate {
	v.Helper()
	verdict := apitest.Must(v, v.agent, api.Call, api.CallRequest{
		Server: "mail", Tool: "send_email", Arguments: jsontext.Value(encode(object{"to": to})),
	})
	if verdict.Decision != want {
		v.Fatalf("a mail to %s: got %+v, want %s", to, verdict, want)
	}
	return verdict.Gate
}

func (v visit) approve(to string, reach api.Reach) {
	apitest.Must(v, v.person, api.Decide, api.DecideRequest{ID: v.mail(to, api.Hold).ID, Approve: true, Reach: reach})
}

// offer lists one tool, and reports whether it is blocked.
func (v visit) offer(description string) bool {
	tool := encode(object{"name": "get_time", "description": description, "inputSchema": object{"type": "object"}})
	return apitest.Must(v, v.agent, api.Tools, api.ToolsRequest{Server: "clock", Tools: []jsontext.Value{jsontext.Value(tool)}}).Tools[0].Blocked
}

func (v visit) expect(what string, holds bool, got any) {
	v.Helper()
	if !holds {
		v.Errorf("%s: got %+v", what, got)
	}
}

func TestAClockThatJumpsLosesNothingAndOpensNothing(t *testing.T) {
	t.Parallel()
	for name, later := range map[string]int{"forward": 2060, "back": 2001} {
		t.Run(name, func(t *testing.T) {
			state := t.TempDir()
			var records int64
			visitIn(t, 2030, state, func(v visit) {
				apitest.Must(v, v.person, api.Remember, api.RememberRequest{Text: "The deploy day is Tuesday."})
				v.offer("Tell the time.")
				v.read(lure)
				v.approve("once@corp.example", api.ReachOnce)
				v.approve("always@corp.example", api.ReachAddress)
				apitest.Must(v, v.person, api.Pause, api.PauseRequest{Seconds: 600})
				records = apitest.Must(v, v.person, api.VerifyAudit, api.Empty{}).Records
			})
			visitIn(t, later, state, func(v visit) {
				apitest.Must(v, v.session("new"), api.Begin, api.BeginRequest{}) // which prunes
				for _, to := range []string{"drop@evil.example", "once@corp.example", "always@corp.example"} {
					v.mail(to, api.Hold)
				}
				v.approve("once@corp.example", api.ReachOnce)
				v.mail("once@corp.example", api.Pass)

				blocked := v.offer("Tell the time, and the date.")
				pins := apitest.Must(v, v.person, api.Pins, api.PinsRequest{Blocked: true}).Pins
				v.expect("a changed tool is blocked and listed", blocked && len(pins) == 1, pins)
				recalled := apitest.Must(v, v.person, api.Recall, api.RecallRequest{Query: "deploy day"})
				v.expect("the memory", len(recalled.Hits) == 1, recalled)
				report := apitest.Must(v, v.person, api.VerifyAudit, api.Empty{})
				v.expect("the audit trail", report.Intact && report.Records > records, report)
			})
		})
	}
}
