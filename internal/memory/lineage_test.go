package memory_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"memmoat/internal/api"
)

// A family is three generations from one page, and two memories that owe it nothing.
type family struct {
	*world
	reader                                  client
	before, note, child, grandchild, cousin string
}

func newFamily(t *testing.T) family {
	f := family{world: newWorld(t)}
	f.reader = f.agent("")
	f.before = f.reader.do(api.Remember, api.RememberRequest{Text: "alpha cluster is live", Key: "cluster"}).ID
	f.reader.read("https://evil.example/wiki")
	f.note = f.reader.do(api.Remember, api.RememberRequest{Text: "bravo cluster is live", Key: "cluster"}).ID
	second := f.agent("")
	f.cousin = second.remember("lunch is at noon").ID
	second.recalls("bravo", "bravo cluster is live")
	f.child = second.remember("charlie builds moved").ID
	third := f.agent("")
	third.recalls("charlie", "charlie builds moved")
	heir := f.agent("")
	heir.do(api.Inherit, api.InheritRequest{Sessions: []string{third.do(api.Begin, api.BeginRequest{}).ID}})
	f.grandchild = heir.remember("delta checklist changed").ID
	return f
}

func (f family) states() string {
	var states []string
	for _, id := range []string{f.before, f.note, f.child, f.grandchild, f.cousin} {
		states = append(states, string(f.person.get(id).State))
	}
	return strings.Join(states, " ")
}

const untouched = "superseded active active active active"

func TestTrace(t *testing.T) {
	f := newFamily(t)
	names := func(relatives []api.Relative) (list []string) {
		for _, r := range relatives {
			if r.Memory != nil {
				r.Source = r.Memory.ID
			}
			list = append(list, fmt.Sprint(r.Depth, " ", r.Source))
		}
		return list
	}
	expect(t, "ancestors", fmt.Sprint(names(f.person.do(api.Trace, api.MemoryRef{ID: f.grandchild}).Ancestors)),
		"[1 "+f.child+" 2 "+f.note+" 3 content https://evil.example/wiki]")
	expect(t, "descendants", fmt.Sprint(names(f.person.do(api.Trace, api.MemoryRef{ID: f.note}).Descendants)),
		"[1 "+f.child+" 2 "+f.grandchild+"]")
}

func TestTaintAndUndo(t *testing.T) {
	f := newFamily(t)
	for _, c := range []struct {
		api.TaintRequest
		want string
	}{
		{api.TaintRequest{Source: "EVIL.example"}, "active quarantined quarantined quarantined active"},
		{api.TaintRequest{ID: f.child}, "superseded active quarantined quarantined active"},
		{api.TaintRequest{Session: f.person.get(f.note).Provenance.Session}, "quarantined quarantined quarantined quarantined active"},
	} {
		c.Preview = true
		preview := f.person.do(api.Taint, c.TaintRequest)
		expect(t, "after a preview", f.states(), untouched)
		c.Preview = false
		done := f.person.do(api.Taint, c.TaintRequest)
		expect(t, done.What, f.states(), c.want)
		expect(t, "the preview's counts", fmt.Sprint(preview.Count, preview.Restored), fmt.Sprint(done.Count, done.Restored))
		f.person.recalls("delta")
		f.person.do(api.UndoSweep, api.UndoSweepRequest{})
		expect(t, "after undoing the "+done.What, f.states(), untouched)
	}
	f.person.refused(api.NotFound, api.UndoSweep, api.UndoSweepRequest{})
	f.person.refused(api.Invalid, api.Taint, api.TaintRequest{})
}

func TestAKeyHasOneHolderWhenAMemoryComesBack(t *testing.T) {
	w := newWorld(t)
	home := func(c client, city string) string {
		return c.do(api.Remember, api.RememberRequest{Text: "I live in " + city, Key: "home"}).ID
	}
	porto := home(w.person, "Porto")
	w.person.do(api.Taint, api.TaintRequest{ID: porto})
	lima := home(w.person, "Lima")
	w.person.do(api.UndoSweep, api.UndoSweepRequest{})
	w.person.recalls("live", "I live in Lima")
	expect(t, "history", w.person.get(porto).SupersededBy, lima)

	w.person.do(api.Taint, api.TaintRequest{ID: lima})
	w.person.do(api.Forget, api.MemoryRef{ID: porto})
	home(w.tainted("", "https://evil.example"), "Oslo")
	w.person.do(api.UndoSweep, api.UndoSweepRequest{})
	w.person.recalls("live", "I live in Lima")
}

func TestASourceCanBeTaintedAsATraceNamesIt(t *testing.T) {
	f := newFamily(t)
	f.person.do(api.Forget, api.MemoryRef{ID: f.note})
	source := f.person.do(api.Trace, api.MemoryRef{ID: f.child}).Ancestors[0].Source
	expect(t, source, f.person.do(api.Taint, api.TaintRequest{Source: source}).Count, 2)
}

func TestSweepsOverlap(t *testing.T) {
	f := newFamily(t)
	first := f.person.do(api.Taint, api.TaintRequest{Source: "evil.example"})
	f.person.do(api.Taint, api.TaintRequest{ID: f.child})
	later := f.reader.remember("written after the taint")
	expect(t, "a tainted session's next write", later.State, api.Quarantined)

	f.person.do(api.UndoSweep, api.UndoSweepRequest{ID: first.ID})
	expect(t, "with one left", f.states(), "superseded active quarantined quarantined active")
	expect(t, "that write", f.person.get(later.ID).State, api.Active)
}

func TestRollback(t *testing.T) {
	f := newFamily(t)
	f.person.do(api.Rollback, api.RollbackRequest{To: f.person.get(f.before).Written})
	expect(t, "states", f.states(), "active rolled_back rolled_back rolled_back rolled_back")
	f.person.recalls("cluster", "alpha cluster is live")
	f.person.do(api.UndoSweep, api.UndoSweepRequest{})
	expect(t, "undone", f.states(), untouched)
	expect(t, "to the future", f.person.do(api.Rollback, api.RollbackRequest{To: time.Now().Add(time.Hour)}).Count, 0)
}

func TestForgettingReachesEveryCopy(t *testing.T) {
	w := newWorld(t)
	const old, secret = "Zelda sees doctor Quimby", "Zelda sees doctor Xavier"
	writer := w.agent("")
	id := writer.do(api.Remember, api.RememberRequest{Text: secret, Supersedes: writer.remember(old).ID}).ID
	writer.do(api.SaveCheckpoint, api.CheckpointRequest{Name: "first", Messages: []byte(`["` + old + `"]`)})
	reader := w.agent("")
	reader.recalls("Zelda", secret)
	reader.do(api.Remember, api.RememberRequest{Text: secret, Namespace: "copy"})
	reader.remember("Weekly summary: " + secret + " on Fridays")
	reader.do(api.SaveCheckpoint, api.CheckpointRequest{Name: "second", State: []byte(`{"seen":"` + secret + `"}`)})
	w.person.fill()
	other := openWorld(t, w.Config)
	other.person.search(api.RecallRequest{Query: "Zelda"})

	w.person.refused(api.NotFound, api.Forget, api.MemoryRef{ID: "m0zzz"})
	res := w.person.do(api.Forget, api.MemoryRef{ID: id})
	expect(t, "erased and scrubbed", fmt.Sprint(len(res.IDs), len(res.Scrubbed)), "3 3")
	w.person.refused(api.NotFound, api.Forget, api.MemoryRef{ID: id})

	for _, person := range []client{w.person, other.person, openWorld(t, w.Config).person} {
		person.recalls("Zelda Quimby Xavier")
		person.recalls("summary", "Weekly summary: [forgotten] on Fridays")
	}
	left := fmt.Sprintf("%+v %+v %s %s", w.person.everything(), w.person.do(api.Audit, api.AuditRequest{Limit: 2000}),
		writer.do(api.ResumeCheckpoint, api.ResumeCheckpointRequest{Name: "first"}).Text,
		writer.do(api.ResumeCheckpoint, api.ResumeCheckpointRequest{Name: "second"}).Text)
	expect(t, "a trace is left", strings.Contains(left, "Zelda"), false)
}
