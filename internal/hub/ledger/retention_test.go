package ledger_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/search"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
	wire "github.com/reins/reins/wire/link"
)

const day = 24 * time.Hour

func (w *world) end() {
	w.report(agent.Report{End: &agent.End{Taken: 99}})
	w.seq = 0
}

// history gives the session more than one transaction deletes, and a blob, and ends it.
func (w *world) history() api.Blob {
	w.report(slices.Repeat(say("needle").Reports, 450)...)
	blob := testkit.Must(w.Store.AddBlob(strings.NewReader(strings.Repeat("x", 5<<20)), "text/plain", func(tx *store.Tx, b api.Blob) error {
		tx.UseBlob(w.session, b.ID)
		return nil
	}))
	w.end()
	return blob
}

func (w *world) expiries() int {
	rows, _, err := w.Store.AuditPage(store.AuditFilter{Kind: api.AuditRemoval, Action: "expire"}, 10)
	return len(testkit.Must(rows, err))
}

func TestTidy_AgesOutOnlyWhatHasEndedAndOnlyIfAsked(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	blob := w.history()
	member := testkit.Must(w.Create(owner, api.NewSession{Mesh: &api.Join{Name: "ann"}}, func() (ledger.Placement, error) { return ledger.Placement{Host: w.peer.Host}, nil }))
	waiting := testkit.Must(w.Tell(owner, api.NewMessage{To: "ann", Text: "not delivered yet"}))
	spent := testkit.Must(w.Tell(owner, api.NewMessage{To: "#empty", Text: "for nobody"}))
	hits := func() int {
		return len(testkit.Must(search.New(w.Store).Search(t.Context(), "needle", "", 1<<62, 5)).Items)
	}
	testkit.Same(t, "hits", hits(), 5)

	for _, c := range []struct{ later, keep time.Duration }{{1000 * day, 0}, {89 * day, 90 * day}} {
		testkit.Same(t, "what went", testkit.Must(w.Tidy(t.Context(), time.Now().Add(c.later), c.keep)), ledger.Expired{})
		testkit.Same(t, "the log", len(w.log(api.EventMessage)), 450)
		testkit.Must(0, w.Store.CopyBlob(io.Discard, blob))
	}

	// As two replicas would.
	var (
		both sync.WaitGroup
		gone [2]ledger.Expired
	)
	for i := range gone {
		both.Go(func() { gone[i] = testkit.Must(w.Tidy(t.Context(), time.Now().Add(92*day), 90*day)) })
	}
	both.Wait()
	testkit.Same(t, "what went", [2]int64{gone[0].Sessions + gone[1].Sessions, gone[0].Messages + gone[1].Messages}, [2]int64{1, 1})
	_, sessionErr := w.Store.Session(w.session)
	_, blobErr := w.Store.Blob(blob.ID)
	_, messageErr := w.Store.Message(spent)
	for what, err := range map[string]error{"session": sessionErr, "blob": blobErr, "message": messageErr} {
		if !errors.Is(err, store.ErrNotFound) {
			t.Errorf("the old %s: %v", what, err)
		}
	}
	testkit.Must(w.Store.Session(member))
	testkit.Must(w.Store.Message(waiting))
	testkit.Same(t, "hits", hits(), 0)
	testkit.Same(t, "rows for the expiry", w.expiries(), 1)
	testkit.Same(t, "the audit's fault", testkit.Must(w.Store.VerifyAudit(t.Context(), store.Head{})).Problem, "")
}

func TestTidy_StopsAndDeletesAParkedSession(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	tidy := func(ctx context.Context) (ledger.Expired, error) { return w.Tidy(ctx, time.Now().Add(3*day), day) }
	w.report(slices.Repeat(say("old").Reports, 450)...)
	w.report(agent.Report{Event: &api.Event{Kind: api.EventState, Transition: &api.Transition{To: api.StateIdle}}})
	testkit.Same(t, "what went while its agent ran", testkit.Must(tidy(t.Context())), ledger.Expired{})
	w.report(agent.Report{Facts: &agent.Facts{Parked: true}})
	run := w.now().Run

	// Its host reports the end while the log is being deleted.
	if _, err := tidy(cutAfter{t.Context(), func() bool { return len(w.log(api.EventMessage)) < 450 }}); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	commands, _, err := w.Store.Commands(run, 1)
	if testkit.Check(t, err); len(commands) != 1 || !strings.Contains(string(commands[0].Frame), (&link.Stop{}).Kind()) {
		t.Fatalf("the host is sent %v, want a stop", commands)
	}
	last := w.now().LastSeq
	w.end()
	testkit.Same(t, "the log's last seq", w.now().LastSeq, last)
	testkit.Same(t, "the run has ended", testkit.Must(w.Store.Run(run)).Ended, true)
	testkit.Same(t, "what went", testkit.Must(tidy(t.Context())), ledger.Expired{Sessions: 1})
}

func TestTidy_KeepsAParkedSessionWhosePromptWaits(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.report(agent.Report{Event: &api.Event{Kind: api.EventState, Transition: &api.Transition{To: api.StateIdle}}})
	w.report(agent.Report{Facts: &agent.Facts{Parked: true}})
	testkit.Must(w.Prompt(owner, w.session, api.NewPrompt{Text: "for when the host is back"}))
	testkit.Same(t, "what went", testkit.Must(w.Tidy(t.Context(), time.Now().Add(3*day), day)), ledger.Expired{})
}

// cutAfter is cancelled once a condition holds.
type cutAfter struct {
	context.Context
	done func() bool
}

func (c cutAfter) Err() error {
	if c.done() {
		return context.Canceled
	}
	return nil
}

func TestTidy_FinishesWhatWasCutOff(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.history()
	if _, err := w.Tidy(cutAfter{t.Context(), func() bool { return len(w.log(api.EventMessage)) < 450 }}, time.Now().Add(3*day), day); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	if left := len(w.log(api.EventMessage)); left == 0 || left == 450 {
		t.Fatalf("%d messages are left, so it was not cut off half-way", left)
	}
	if _, err := w.Resume(owner, w.session); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("resuming half a session: %v", err)
	}
	testkit.Same(t, "the audit's fault", testkit.Must(w.Store.VerifyAudit(t.Context(), store.Head{})).Problem, "")
	testkit.Same(t, "what went once the setting had gone", testkit.Must(w.Tidy(t.Context(), time.Now(), 0)), ledger.Expired{Sessions: 1})
	testkit.Same(t, "rows for the expiry", w.expiries(), 1)
}

func TestTidy_ForgetsOldRunsButASessionsLast(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.end()
	testkit.Must(w.Resume(owner, w.session))
	w.end()
	left := func(later time.Duration) int {
		testkit.Must(w.Tidy(t.Context(), time.Now().Add(later), 0))
		return len(testkit.Must(w.Store.EndedRuns(w.peer.Host, "")))
	}
	testkit.Same(t, "runs while their host is away", left(8*day), 2)
	_, _, err := w.Receive(w.peer, []wire.Frame{{Payload: &link.Describe{}}})
	testkit.Must(0, err)
	testkit.Same(t, "young runs", left(6*day), 2)
	testkit.Same(t, "old runs", left(8*day), 1)
	testkit.Must(w.Resume(owner, w.session))
}
