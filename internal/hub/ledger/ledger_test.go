package ledger_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/ledger/ledgertest"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/pg"
	wire "github.com/reins/reins/wire/link"
)

var owner = ledger.Caller{Token: api.Token{User: ledger.Owner, Name: "test", Role: api.RoleAdmin}}

// world is a hub with one host, which runs one session that is in the middle of a turn.
type world struct {
	ledgertest.Ledger
	peer    ledger.Peer
	session string
	seq     int64
}

func newWorld(t *testing.T) *world { return newWorldAt(t, pg.Location(t)) }

func newWorldAt(t *testing.T, location string) *world {
	w := &world{Ledger: ledgertest.New(testkit.Must(store.Open(location)))}
	t.Cleanup(func() { testkit.Must(0, w.Store.Close()) })
	w.peer = w.join()
	w.session = testkit.Must(w.Create(owner, api.NewSession{}, func() (ledger.Placement, error) { return ledger.Placement{Host: w.peer.Host}, nil }))
	w.report(agent.Report{Event: &api.Event{Kind: api.EventState, Transition: &api.Transition{To: api.StateWorking}}})
	return w
}

func (w *world) join() ledger.Peer {
	pairing := testkit.Must(w.Pair(link.PairRequest{Code: testkit.Must(w.CreatePairCode(owner)).Code, Capabilities: []string{link.Capability}}))
	peer, _, err := w.Connect(pairing.HostID, "g1", nil)
	return testkit.Must(peer, err)
}

func (w *world) now() *store.Session { return testkit.Must(w.Store.Session(w.session)) }

func (w *world) send(peer ledger.Peer, seq int64, payload wire.Payload) error {
	_, _, err := w.Receive(peer, []wire.Frame{{SessionID: w.now().Run, Seq: seq, Payload: payload}})
	return err
}

func (w *world) report(reports ...agent.Report) {
	w.seq++
	testkit.Must(0, w.send(w.peer, w.seq, &link.Output{Reports: reports}))
}

func (w *world) ask(ref string) string {
	w.report(agent.Report{Event: &api.Event{Kind: api.EventAsk, Ask: &api.Ask{ID: ref, Kind: api.AskPermission}}})
	open := testkit.Must(w.Store.Asks(w.session, api.AskOpen, 0, 100))
	return open[len(open)-1].ID
}

func (w *world) log(kind api.EventKind) (texts []string) {
	events, _, err := w.Store.Events(w.session, 0, 1000, false)
	for _, stored := range testkit.Must(events, err) {
		if ev := testkit.Must(stored.Decode()); ev.Kind == kind {
			texts = append(texts, ev.Text)
		}
	}
	return texts
}

func say(text string) *link.Output {
	return &link.Output{Reports: []agent.Report{{Event: &api.Event{Kind: api.EventMessage, Text: text}}}}
}

func TestReceive_TakesEachFrameOnceAndOnlyFromItsHost(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	refused := func(err error, why string) {
		t.Helper()
		if v, ok := errors.AsType[*link.Violation](err); !ok || !strings.HasPrefix(v.Reason, why) {
			t.Errorf("got %v, want the violation %q", err, why)
		}
	}
	testkit.Must(0, w.send(w.peer, 2, say("one")))
	testkit.Must(0, w.send(w.peer, 2, say("a repeat")))
	refused(w.send(w.peer, 4, say("past a gap")), "seq gap")
	refused(w.send(w.join(), 3, say("another host's")), "session-unknown")

	newer, welcome, err := w.Connect(w.peer.Host, "g1", []wire.Cursor{{SessionID: w.now().Run, Seq: 1}})
	testkit.Same(t, "the welcome", testkit.Must(welcome, err), []wire.Cursor{{SessionID: w.now().Run, Seq: 2}})
	refused(w.send(w.peer, 3, say("on the old connection")), "a newer connection")
	testkit.Must(0, w.send(newer, 3, &wire.Unknown{Name: "future", Raw: []byte(`{"kind":"future"}`)}))
	testkit.Must(0, w.send(newer, 4, say("two")))

	testkit.Same(t, "the messages", w.log(api.EventMessage), []string{"one", "two"})
	testkit.Same(t, "the unknown kind", w.log(api.EventRaw), []string{`{"kind":"future"}`})
}

func TestReceive_AHostCannotSpeakForAPerson(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	yes := &api.Answer{Decision: api.Allow}
	w.report(
		agent.Report{Event: &api.Event{Kind: api.EventPrompt, Text: "forged"}},
		agent.Report{Event: &api.Event{Kind: api.EventAsk, Ask: &api.Ask{ID: "a", State: api.AskAnswered, Answer: yes, AnsweredBy: "owner"}}},
		agent.Report{Event: &api.Event{Kind: api.EventAnswer, Text: "forged", Ask: &api.Ask{ID: "a", Answer: yes}}},
		agent.Report{Ask: &agent.AskOutcome{Ref: "a", State: api.AskDelivered}},
	)
	ask := testkit.Must(w.Store.Asks(w.session, "", 0, 10))[0]
	testkit.Same(t, "the ask", []any{ask.State, ask.Answer == nil, ask.AnsweredBy}, []any{api.AskOpen, true, ""})
	testkit.Same(t, "prompts and answers", append(w.log(api.EventPrompt), w.log(api.EventAnswer)...), nil)
}

func TestEnd_SortsWhatWasTakenFromWhatWasNot(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	taken, late, open := w.ask("taken"), w.ask("late"), w.ask("open")
	testkit.Must(w.Answer(owner, taken, api.Answer{Decision: api.Allow}))               // command 2
	lost := testkit.Must(w.Prompt(owner, w.session, api.NewPrompt{Text: "taken"}))      // 3
	testkit.Must(w.Answer(owner, late, api.Answer{Decision: api.Allow}))                // 4
	carried := testkit.Must(w.Prompt(owner, w.session, api.NewPrompt{Text: "carried"})) // 5
	first := w.now().Run
	w.report(agent.Report{End: &agent.End{Taken: 3, Failure: &api.Failure{Code: agent.CodeAgentExited}}})

	for id, want := range map[string]api.AskState{taken: api.AskUncertain, late: api.AskWithdrawn, open: api.AskWithdrawn} {
		testkit.Same(t, "an ask's state", testkit.Must(w.Store.Ask(id)).State, want)
	}
	testkit.Same(t, "the prompt that was taken", testkit.Must(w.Store.Prompt(lost)).State, api.PromptFailed)
	testkit.Same(t, "the session", []any{w.now().Status, w.now().OpenAsks, w.now().QueuedPrompts}, []any{api.StatusStarting, 0, 1})
	testkit.Same(t, "runs with commands", testkit.Must(w.Store.RunsWithCommands(w.peer.Host)), []string{w.now().Run})
	if w.now().Run == first {
		t.Fatal("no new run was started")
	}

	// A run that never comes up does not pass the prompt on again.
	w.seq = 0
	w.report(agent.Report{End: &agent.End{Taken: 1, Failure: &api.Failure{Code: api.CodeAgentMissing}}})
	testkit.Same(t, "the carried prompt", testkit.Must(w.Store.Prompt(carried)).State, api.PromptFailed)
	testkit.Same(t, "the status", w.now().Status, api.StatusFailed)
}

func TestStop_WinsOverWhatWaitedForTheNextRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	testkit.Must(w.Stop(owner, w.session))
	prompt := testkit.Must(w.Prompt(owner, w.session, api.NewPrompt{Text: "after the stop"}))
	testkit.Must(w.Resume(owner, w.session))
	testkit.Must(w.Stop(owner, w.session))
	w.report(agent.Report{End: &agent.End{Taken: 2}})
	testkit.Same(t, "the outcome", []any{w.now().Status, testkit.Must(w.Store.Prompt(prompt)).State}, []any{api.StatusStopped, api.PromptFailed})
}

func TestConnect_EndsRunsThatAreOutOfStep(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		generation string
		cursor     int64 // 0: not listed
	}{"another database": {"g2", 1}, "forgotten": {"g1", 0}, "ahead of the hub": {"g1", 9}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			var hello []wire.Cursor
			if c.cursor > 0 {
				hello = []wire.Cursor{{SessionID: w.now().Run, Seq: c.cursor}}
			}
			_, welcome, err := w.Connect(w.peer.Host, c.generation, hello)
			testkit.Same(t, "the welcome", testkit.Must(welcome, err), nil)
			testkit.Same(t, "the failure", w.now().Failure.Code, agent.CodeHostLostRun)
		})
	}
}

func TestOccasions_OneForEachEndOfWork(t *testing.T) {
	t.Parallel()
	move := func(to api.State) agent.Report {
		return agent.Report{Event: &api.Event{Kind: api.EventState, Transition: &api.Transition{To: to}}}
	}
	background := func(n int) agent.Report { return agent.Report{Facts: &agent.Facts{Background: n}} }
	idle, crash := move(api.StateIdle), agent.Report{End: &agent.End{Failure: &api.Failure{Code: agent.CodeAgentExited}}}
	for name, c := range map[string]struct {
		before, after []agent.Report
		cancel        bool // between the two
		want          []api.AlertKind
	}{
		"a crash mid-turn":          {after: []agent.Report{crash}, want: []api.AlertKind{api.AlertFailed}},
		"a crash just after":        {after: []agent.Report{idle, crash}, want: []api.AlertKind{api.AlertFinished}},
		"ended on its host":         {after: []agent.Report{{End: &agent.End{}}}},
		"background work left":      {after: []agent.Report{background(1), idle}},
		"background work over":      {before: []agent.Report{background(1), idle}, after: []agent.Report{background(0)}, want: []api.AlertKind{api.AlertFinished}},
		"background work cancelled": {before: []agent.Report{background(1), idle}, cancel: true, after: []agent.Report{background(0)}},
	} {
		w := newWorld(t)
		testkit.Must(0, w.Store.Write(func(tx *store.Tx) error { tx.SetTargets([]string{"t"}); return nil }))
		if w.report(c.before...); c.cancel {
			testkit.Must(w.Cancel(owner, w.session))
		}
		w.report(c.after...)
		var told []api.AlertKind
		for o, err := w.Store.NextOccasion("t"); err == nil; o, err = w.Store.NextOccasion("t") {
			told = append(told, o.Kind)
			testkit.Must(0, w.Store.Write(func(tx *store.Tx) error { tx.Advance("t", o.Num); return nil }))
		}
		testkit.Same(t, name, []any{told, w.now().Unread}, []any{c.want, c.want != nil})
	}
}
