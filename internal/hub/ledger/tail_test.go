package ledger_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/ledger/ledgertest"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/pg"
	wire "github.com/reins/reins/wire/link"
)

func (w *world) run() *store.Run { return testkit.Must(w.Store.Run(w.now().Run)) }

// forget empties the memo, so that the next frame saves the session and the run whole.
func (w *world) forget() {
	testkit.Must(0, w.Store.Write(func(tx *store.Tx) error {
		tx.Recall(w.peer.Host, testkit.Must(tx.Session(w.session)).Run)
		return nil
	}))
}

func randomReport(r *rand.Rand, n int) agent.Report {
	word := fmt.Sprint("w", n)
	switch r.IntN(8) {
	case 0:
		return agent.Report{Facts: &agent.Facts{Background: r.IntN(2), Model: word}}
	case 1:
		return agent.Report{Ask: &agent.AskOutcome{Ref: fmt.Sprint("w", r.IntN(n+1)), State: api.AskWithdrawn}}
	case 2, 3:
		move := &api.Transition{To: []api.State{api.StateWorking, api.StateWorking, api.StateIdle}[r.IntN(3)], Where: &api.Where{Cwd: "/" + word}}
		if r.IntN(2) == 0 {
			move.Activity = &api.Activity{Kind: "tool", Name: word}
		}
		return agent.Report{Event: &api.Event{Kind: api.EventState, Transition: move}}
	case 4:
		if r.IntN(10) == 0 {
			return agent.Report{Event: &api.Event{Kind: api.EventAsk, Ask: &api.Ask{ID: word, Kind: api.AskPermission}}}
		}
	}
	kinds := []api.EventKind{api.EventMessage, api.EventMessage, api.EventThinking, api.EventToolCall, api.EventUsage, api.EventNotice, api.EventPrompt, api.EventPeer}
	return agent.Report{Event: &api.Event{Kind: kinds[r.IntN(len(kinds))], Text: []string{word, word, ""}[r.IntN(3)]}}
}

func TestReceive_ATailStoresWhatAWholeSaveWould(t *testing.T) {
	t.Parallel()
	short, whole := newWorld(t), newWorld(t)
	for n := range 300 {
		for _, w := range []*world{short, whole} {
			r := rand.New(rand.NewPCG(1, uint64(n)))
			reports := []agent.Report{randomReport(r, n), randomReport(r, n+1000)}
			w.report(reports[:1+r.IntN(2)]...)
		}
		whole.forget()
		aside := cmpopts.IgnoreTypes(time.Time{})
		testkit.Same(t, fmt.Sprint("the session after frame ", n), *short.now(), *whole.now(), aside, cmpopts.IgnoreUnexported(store.Session{}),
			cmpopts.IgnoreFields(store.Session{}, "ID", "Host", "HostName", "Run"))
		testkit.Same(t, fmt.Sprint("the run after frame ", n), *short.run(), *whole.run(), aside, cmpopts.IgnoreUnexported(store.Run{}),
			cmpopts.IgnoreFields(store.Run{}, "ID", "Host", "Session"))
		if t.Failed() {
			return
		}
	}
}

func TestReceive_ATailThatWasRolledBackIsTakenAgain(t *testing.T) {
	t.Parallel()
	for _, first := range []string{"the frame", "an ack"} {
		w := newWorld(t)
		id, refused := w.now().Run, errors.New("refused")
		err := w.Store.Write(func(tx *store.Tx) error {
			run, s := tx.Recall(w.peer.Host, id)
			run.Received++
			s.LastSeq++
			tx.SaveTail(run, s)
			tx.Remember(run, s)
			return refused
		})
		testkit.Same(t, "whether the write failed", errors.Is(err, refused), true)
		if first == "an ack" {
			_, _, err := w.Receive(w.peer, []wire.Frame{{Payload: &wire.Ack{Cursors: []wire.Cursor{{SessionID: id, Seq: 1}}}}})
			testkit.Check(t, err)
		}
		testkit.Check(t, w.send(w.peer, w.seq+1, say("again")))
		testkit.Same(t, "the messages, with "+first+" first", w.log(api.EventMessage), []string{"again"})
	}
}

func TestReceive_ACursorInATailIsKept(t *testing.T) {
	t.Parallel()
	location := pg.Location(t)
	w := newWorldAt(t, location)
	id := w.now().Run
	w.report(say("one").Reports...)
	want := []wire.Cursor{{SessionID: id, Seq: w.seq}}
	testkit.Check(t, w.Store.Close())
	w.Ledger = ledgertest.New(testkit.Must(store.Open(location)))
	testkit.Check(t, w.Remove(owner, w.session, true))
	_, welcome, err := w.Connect(w.peer.Host, "g1", want)
	testkit.Same(t, "the welcome after a restart and a removal", testkit.Must(welcome, err), want)
}

func TestRemove_FollowsATailInTheFeed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.report(say("one").Reports...)
	seen := testkit.Must(w.Store.Rev())
	w.report(say("two").Reports...)
	changes, _, err := w.Store.Changes(seen, 10, 1<<20)
	testkit.Check(t, err)
	testkit.Same(t, "the change", []any{len(changes), changes[0].Session.LastMessage}, []any{1, "two"})

	testkit.Check(t, w.Store.Write(func(tx *store.Tx) error { tx.RemoveSession(w.session); return nil }))
	changes, _, err = w.Store.Changes(changes[0].Rev, 10, 1<<20)
	testkit.Check(t, err)
	testkit.Same(t, "the changes after it", len(changes), 1)
	testkit.Same(t, "the end of the feed", testkit.Must(w.Store.Rev()), changes[0].Rev)
}
