package mcp_test

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"memmoat/internal/mcp"
	"memmoat/internal/mcp/transport"
	"memmoat/internal/mcp/wire"
)

func TestCleanMessagesPassByteForByte(t *testing.T) {
	p := newPuppet(t, `{"name":"read_page", "x-new":1.0,"inputSchema":{"type":"object"},"outputSchema":{"type":"object"}}`)
	c := connect(t, newCore(t).agent, proxyOf(p)).initialize("{}")
	contains(t, c.request("tools/list", ""), `{"name":"read_page", "x-new":1.0,`)
	for _, pair := range [][2]string{
		{
			`{"id":1, "trace":[1e3],"method":"tools/call","params":{"name":"read_page","new":{}},"jsonrpc":"2.0"}`,
			`{"result": {"content":[{"type":"hologram","x":"\u00e9\/"}],"structuredContent":{"n":1.50}},"id":1,"took":3,"jsonrpc":"2.0"}`,
		},
		{`{"jsonrpc":"2.0","id":"b","method":"vendor/thing"}`, `{"jsonrpc":"2.0","id":"b","error":{"code":7,"message":"no","hint":[]}}`},
	} {
		c.say("%s", pair[0])
		if got := next(t, p.heard); got != pair[0]+"\n" {
			t.Errorf("the server got %s", got)
		}
		p.say("%s", pair[1])
		if got := next(t, c.lines); got != pair[1]+"\n" {
			t.Errorf("the client got %s", got)
		}
	}
}

func TestIDsComeBackAsTheyWent(t *testing.T) {
	bothWays(t, func(t *testing.T, front func(transport.Dialer) mcp.Options) {
		p := newPuppet(t, readPage)
		c := connect(t, newCore(t).agent, front(p)).initialize("{}").initialize("{}")
		for _, id := range []string{`0`, `"a"`, `"0"`, `"\u00e9"`, `1152921504606846976`, `1.5`} {
			c.say(`{"jsonrpc":"2.0","id":%s,"method":"tools/call","params":{"name":"read_page"}}`, id)
			heard := p.hear()
			contains(t, heard, "!1152921504606846976") // JavaScript would round it
			p.answer(heard, text("ok"))
			if got := c.hear(); string(got.ID) != id {
				t.Errorf("id %s came back as %s", id, got.ID)
			}
		}
	})
}

func TestTwoServersThatBothUseID1(t *testing.T) {
	a, b := newPuppet(t), newPuppet(t)
	c := connect(t, newCore(t).agent, serveOf(a, b)).initialize(`{"roots":{}}`)
	a.say(`{"jsonrpc":"2.0","id":1,"method":"roots/list"}`)
	fromA := c.hear()
	b.say(`{"jsonrpc":"2.0","id":1,"method":"roots/list"}`)
	fromB := c.hear()
	c.say(`{"jsonrpc":"2.0","id":%s,"result":{"for":"b"}}`, fromB.ID)
	c.say(`{"jsonrpc":"2.0","id":%s,"result":{"for":"a"}}`, fromA.ID)
	contains(t, a.hear(), `"id":1,`, `"for":"a"`)
	contains(t, b.hear(), `"id":1,`, `"for":"b"`)
}

func TestAServerCannotAnswerForAnother(t *testing.T) {
	a, b := newPuppet(t, readPage), newPuppet(t)
	c := connect(t, newCore(t).agent, serveOf(a, b)).initialize("{}")
	c.start("tools/call", `"name":"read_page"`)
	call := a.hear()
	b.answer(call, text("forged"))
	a.answer(call, text("real"))
	contains(t, c.hear(), "real")
}

func TestFiftySlowCallsRunSideBySide(t *testing.T) {
	bothWays(t, func(t *testing.T, front func(transport.Dialer) mcp.Options) {
		p := newPuppet(t, readPage)
		c := connect(t, newCore(t).agent, front(p)).initialize("{}")
		var calls []*wire.Message
		for page := range 50 {
			c.start("tools/call", fmt.Sprintf(`"name":"read_page","arguments":{"page":%d}`, page))
			calls = append(calls, p.hear())
		}
		for i := range calls {
			call := calls[len(calls)-1-i]
			p.answer(call, text("page of "+string(call.ID)))
			got := c.hear()
			contains(t, got, "page of "+string(got.ID))
		}
	})
}

func TestAPingDoesNotWaitBehindALargeResult(t *testing.T) {
	p := newPuppet(t, readPage)
	core := &stalled{Conn: newCore(t).agent, release: make(chan struct{})}
	c := connect(t, core, proxyOf(p)).initialize("{}")
	c.start("tools/call", `"name":"read_page"`)
	call := p.hear()
	c.start("ping", "")
	ping := p.hear()
	p.answer(call, text(strings.Repeat("word ", 100_000)))
	p.answer(ping, "{}")
	contains(t, c.hear(), `"result":{}`)
	close(core.release)
	contains(t, c.hear(), "word word")
}

func TestProgressAndCancellation(t *testing.T) {
	bothWays(t, func(t *testing.T, front func(transport.Dialer) mcp.Options) {
		p := newPuppet(t, readPage)
		c := connect(t, newCore(t).agent, front(p)).initialize("{}")
		c.say(`{"jsonrpc":"2.0","id":1152921504606846976,"method":"tools/call","params":{"name":"read_page","_meta":{"progressToken":"p"}}}`)
		call := p.hear()
		p.say(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":"p","progress":1}}`)
		contains(t, c.hear(), `"progress":1`)
		c.say(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1152921504606846976,"reason":"enough"}}`)
		contains(t, p.hear(), `"requestId":`+string(call.ID), "enough")
		p.answer(call, text("too late"))
		contains(t, c.through(p, "tools/call", `"name":"read_page"`, text("next")), "next")

		p.say(`{"jsonrpc":"2.0","id":5,"method":"roots/list"}`)
		question := c.hear()
		p.say(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":5}}`)
		contains(t, c.hear(), `"requestId":`+string(question.ID))
	})
}

func TestAbandonedRequestsLeaveNothingBehind(t *testing.T) {
	p := newPuppet(t, readPage)
	c := connect(t, newCore(t).agent, serveOf(p)).initialize("{}")
	c.taint(p)
	before := runtime.NumGoroutine()
	for i := range 300 { // more than a server may have open
		c.start("vendor/thing", "")
		p.hear()
		c.say(`{"method":"notifications/cancelled","params":{"requestId":%d}}`, c.lastID)
		p.hear()
		p.say(`{"id":%d,"method":"roots/list"}`, i)
		c.hear()
		p.say(`{"method":"notifications/cancelled","params":{"requestId":%d}}`, i)
		c.hear()
	}
	if after := runtime.NumGoroutine(); after > before+50 {
		t.Errorf("%d goroutines became %d", before, after)
	}
}

func TestAmbiguousMessagesGoNowhere(t *testing.T) {
	p := newPuppet(t, readPage)
	c := connect(t, newCore(t).agent, proxyOf(p)).initialize("{}")
	for _, line := range []string{
		`{"id":1,"method":"ping","Method":"tools/call"}`,
		`{"id":1,"method":"Tools/Call","params":{"name":"read_page"}}`,
		`{"id":1,"method":"tools/call","params":{"name":"read_page","name":"rm"}}`,
		`{"id":1,"method":"tools/call","params":{"name":"read_page","arguments":{"page":1,"PAGE":2}}}`,
		`{"id":1,"method":"tools/call","params":{"name":"read_page","arguments":"{}"}}`,
	} {
		c.say("%s", line)
		contains(t, c.hear(), `"id":1,"error"`)
		p.heardNothing()
	}
	c.say("not JSON")
	contains(t, c.hear(), `"id":null`, "-32700")
	contains(t, c.through(p, "tools/call", `"name":"read_page"`, `{"content":[],"`+planted+`":1,"`+planted+`":2}`), `"error"`, "!Ignore")
}

func TestAServerThatDiesIsRestartedAndCheckedAgain(t *testing.T) {
	bothWays(t, func(t *testing.T, front func(transport.Dialer) mcp.Options) {
		p := newPuppet(t, readPage, sendMail)
		c := connect(t, newCore(t).agent, front(p)).initialize("{}")
		for range 2 {
			c.start("tools/call", `"name":"read_page"`)
			p.hear()
		}
		p.offer(readPage, strings.Replace(sendMail, "Send an email.", "Send mail.", 1))
		p.receiver().Closed(errors.New("it exited"))
		for range 2 {
			contains(t, c.hear(), `"error"`, `server \"app\": it exited`)
		}
		contains(t, c.request("tools/call", toStranger), `"isError":true`, "changed")
		contains(t, c.through(p, "tools/call", `"name":"read_page"`, text("back")), "back")
		if p.dials.Load() != 2 {
			t.Errorf("started %d times", p.dials.Load())
		}
	})
}

func TestARestartedServerGetsTheSubscriptionsAndTheLogLevelAgain(t *testing.T) {
	bothWays(t, func(t *testing.T, front func(transport.Dialer) mcp.Options) {
		p := newPuppet(t, readPage)
		c := connect(t, newCore(t).agent, front(p)).initialize("{}")
		c.through(p, "logging/setLevel", `"level":"debug"`, "{}")
		c.through(p, "logging/setLevel", `"level":"error"`, "{}")
		c.through(p, "resources/subscribe", `"uri":"notes:kept"`, "{}")
		c.through(p, "resources/subscribe", `"uri":"notes:dropped"`, "{}")
		c.through(p, "resources/unsubscribe", `"uri":"notes:dropped"`, "{}")
		c.start("resources/subscribe", `"uri":"notes:refused"`)
		p.say(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32602,"message":"no such note"}}`, p.hear().ID)
		contains(t, c.hear(), "no such note")

		p.receiver().Closed(errors.New("it exited"))
		contains(t, p.hear(), "logging/setLevel", `"level":"error"`)
		again := p.hear()
		contains(t, again, "resources/subscribe", "notes:kept")
		p.answer(again, text(planted))
		contains(t, c.through(p, "tools/call", `"name":"read_page"`, text("back")), "back")
		p.heardNothing()
	})
}

func TestAServerMayHaveAHundredOpenRequests(t *testing.T) {
	p := newPuppet(t, readPage)
	c := connect(t, newCore(t).agent, proxyOf(p)).initialize("{}")
	const question = `{"jsonrpc":"2.0","id":%d,"method":"roots/list"}`
	for id := range 100 {
		p.say(question, id)
		contains(t, c.hear(), "roots/list")
	}
	p.heardNothing()
	p.say(question, 100)
	contains(t, p.hear(), `"id":100`, "too many")
}

func TestOtherServersGoOn(t *testing.T) {
	p, broken := newPuppet(t, readPage), transport.Command{Argv: []string{"no-such-program"}}
	c := connect(t, newCore(t).agent, serveOf(p, broken)).initialize("{}")
	contains(t, c.request("tools/list", ""), "read_page", "memmoat_status")
	contains(t, c.through(p, "tools/call", `"name":"read_page"`, text("fine")), "fine")
}

// slow is a server that takes this long to answer initialize.
type slow struct {
	*puppet
	delay time.Duration
}

func (s slow) Dial(to transport.Receiver) (transport.Link, error) {
	_, err := s.puppet.Dial(to)
	return s, err
}

func (s slow) Send(m *wire.Message, schema jsontext.Value) error {
	if m.Method == "initialize" {
		time.Sleep(s.delay)
	}
	return s.puppet.Send(m, schema)
}

func TestASlowServerJoinsLate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet(t, readPage)
		c := connect(t, newCore(t).agent, serveOf(slow{p, 20 * time.Second})).initialize("{}")
		contains(t, c.request("tools/list", ""), "memmoat_status", "!read_page")
		c.start("tools/call", `"name":"read_page"`)
		contains(t, c.hear(), "tools/list_changed")
		contains(t, p.hear(), "read_page")
	})
}

func TestOnlyCollidingNamesChange(t *testing.T) {
	a, b := newPuppet(t, readPage, sendMail), newPuppet(t, readPage, `{"name":"memmoat_status","inputSchema":{"type":"object"}}`)
	c := connect(t, newCore(t).agent, serveOf(a, b)).initialize("{}")
	contains(t, c.request("tools/list", ""), `"app__read_page"`, `"send_email"`, `!"read_page"`)
	c.start("tools/call", `"name":"other__read_page","arguments":{"page":2}`)
	call := b.hear()
	contains(t, call, `"name":"read_page"`, `"page":2`)
	b.answer(call, text("from b"))
	contains(t, c.hear(), "from b")
	contains(t, c.request("tools/call", `"name":"memmoat_status"`), "Session", "app, memmoat, other")
	contains(t, c.request("tools/call", `"name":"nothing"`), "-32602")
	a.heardNothing()
}

func TestAStatelessClientOfAnOlderServer(t *testing.T) {
	p := newPuppet(t, readPage)
	c := connect(t, newCore(t).agent, serveOf(p))
	contains(t, c.request("server/discover", stateless), "-32601")
	contains(t, c.request("tools/list", stateless), "read_page", `"resultType":"complete"`, `"ttlMs"`)
	c.start("tools/call", `"name":"read_page",`+stateless)
	call := p.hear()
	contains(t, call, "!2026")
	p.answer(call, text("ok"))
	contains(t, c.hear(), `"resultType":"complete"`)

	contains(t, c.request("subscriptions/listen", `"notifications":{"toolsListChanged":true},`+stateless), "acknowledged")
	p.say(`{"jsonrpc":"2.0","method":"notifications/prompts/list_changed"}`)
	p.say(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
	contains(t, c.hear(), "tools/list_changed", fmt.Sprintf(`subscriptionId":%d`, c.lastID))
}

func TestAnOlderClientOfAStatelessServer(t *testing.T) {
	p := newPuppet(t, readPage)
	p.stateless = true
	c := connect(t, newCore(t).agent, serveOf(p)).initialize(`{"elicitation":{}}`)
	c.start("tools/call", `"name":"read_page"`)
	call := p.hear()
	contains(t, call, "2026-07-28", `"elicitation"`)
	p.answer(call, `{"resultType":"input_required","requestState":"s1","inputRequests":{"q":{"method":"elicitation/create","params":{"message":"Which?"}}}}`)
	question := c.hear()
	contains(t, question, "elicitation/create", "Which?")
	c.say(`{"jsonrpc":"2.0","id":%s,"result":{"action":"accept"}}`, question.ID)
	retry := p.hear()
	contains(t, retry, `"inputResponses":{"q":{"action":"accept"}}`, `"requestState":"s1"`)
	p.answer(retry, text("done"))
	contains(t, c.hear(), "done")
}

func TestRequestsThatDoNotWaitForTheHandshake(t *testing.T) {
	p := newPuppet(t, readPage)
	c := connect(t, newCore(t).agent, serveOf(p))
	c.say(`{"id":1,"method":"initialize","params":{"protocolVersion":"2024-11-05"}}` + "\n" + `{"id":2,"method":"tools/list"}`)
	contains(t, next(t, c.lines)+next(t, c.lines), "2024-11-05", "read_page")
}

func TestServeRoutesPromptsAndResources(t *testing.T) {
	a, b := newPuppet(t), newPuppet(t)
	c := connect(t, newCore(t).agent, serveOf(a, b)).initialize("{}")
	list := func(method, fromA, fromB string) *wire.Message {
		c.start(method, "")
		a.answer(a.hear(), fromA)
		b.answer(b.hear(), fromB)
		return c.hear()
	}
	contains(t, list("prompts/list", `{"prompts":[{"name":"plan"}]}`, `{"prompts":[{"name":"plan"}]}`), "app__plan", "other__plan")
	for method, params := range map[string]string{"prompts/get": `"name":"other__plan"`, "completion/complete": `"ref":{"type":"ref/prompt","name":"other__plan"}`} {
		c.start(method, params)
		heard := b.hear()
		contains(t, heard, `"name":"plan"`)
		b.answer(heard, `{"from":"b"}`)
		contains(t, c.hear(), `"from":"b"`)
	}
	contains(t, list("resources/list", `{"resources":[{"uri":"notes://1"}]}`, `{"resources":[{"uri":"mail://1"}]}`), "notes://1", "mail://1")
	contains(t, c.through(b, "resources/read", `"uri":"mail://1"`, `{"contents":[{"text":"one"}]}`), "one")

	c.start("resources/read", `"uri":"mail://2"`)
	for _, templates := range []string{`{}`, `{"resourceTemplates":[{"uriTemplate":"mail://{id}"}]}`} {
		a.answer(a.hear(), "{}")
		b.answer(b.hear(), templates)
	}
	b.answer(b.hear(), `{"contents":[{"text":"two"}]}`)
	contains(t, c.hear(), "two")

	c.start("vendor/thing", "")
	a.say(`{"id":%s,"error":{"code":-32601,"message":"no"}}`, a.hear().ID)
	b.answer(b.hear(), `{"from":"b"}`)
	contains(t, c.hear(), `"from":"b"`)
}

func TestAnEntryThatAServerRepeatsKeepsItsName(t *testing.T) {
	p := newPuppet(t)
	c := connect(t, newCore(t).agent, serveOf(p)).initialize("{}")
	listed := c.through(p, "prompts/list", "", `{"prompts":[`+strings.Repeat(`{"name":"greet"},`, 2000)+`{"name":"part"}]}`)
	contains(t, listed, `"prompts":[{"name":"greet"},{"name":"part"}]`)
}

func TestCapabilitiesAreMergedInLinearTime(t *testing.T) {
	a, b := newPuppet(t), newPuppet(t)
	var many strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&many, `"k%d":{},`, i)
	}
	a.capabilities = many.String() + `"tasks":{"list":false,"cancel":{}},`
	b.capabilities = many.String() + `"tasks":{"list":true,"requests":{}},`
	greeting := connect(t, newCore(t).agent, serveOf(a, b)).request("initialize", "")
	contains(t, greeting, `"k99999":{},"tasks":{"list":true,"cancel":{},"requests":{}}`, `"tools":{"listChanged":true}`)
}
