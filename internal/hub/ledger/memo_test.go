package ledger_test

import (
	"errors"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/ledger/ledgertest"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/pg"
)

func TestReceive_GoesByTheRowsAndNotItsMemo(t *testing.T) {
	t.Parallel()
	location := pg.Location(t)
	w := newWorldAt(t, location)
	other := ledgertest.New(testkit.Must(store.Open(location)))
	defer other.Store.Close()
	say := func() { w.report(agent.Report{Event: &api.Event{Kind: api.EventMessage, Text: "hello"}}) }

	testkit.Must(other.Update(owner, w.session, api.SessionUpdate{Title: "from another replica"}))
	say()
	testkit.Same(t, "the title", w.now().Title, "from another replica")

	testkit.Must(0, other.Store.Write(func(tx *store.Tx) error {
		run := testkit.Must(tx.Run(w.now().Run))
		run.Stopping = true
		tx.SaveRun(run)
		return nil
	}))
	say()
	w.report(agent.Report{Facts: &agent.Facts{Model: "m"}}) // this one saves the run
	testkit.Same(t, "whether the run is stopping", testkit.Must(w.Store.Run(w.now().Run)).Stopping, true)

	refused, before := errors.New("refused"), w.now()
	err := w.Store.Write(func(tx *store.Tx) error {
		run, s := tx.Recall(w.peer.Host, before.Run)
		s.LastSeq += 5
		tx.SaveRun(run)
		tx.SaveSession(s)
		tx.Remember(run, s)
		return refused
	})
	testkit.Same(t, "whether the write failed", errors.Is(err, refused), true)
	say()
	testkit.Same(t, "the last event after a rollback", w.now().LastSeq, before.LastSeq+1)
}
