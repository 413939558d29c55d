package ledger_test

import (
	"errors"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
	wire "github.com/reins/reins/wire/link"
)

func (w *world) offered(rule string) string {
	ref := ids.New()
	offer := &api.Offer{Repo: "/r", Covers: []api.Match{{Tool: "shell", Command: "make *"}}}
	w.report(agent.Report{Event: &api.Event{Kind: api.EventAsk, Ask: &api.Ask{ID: ref, Kind: api.AskPermission, Rule: rule, Similar: offer}}})
	return ids.From(w.now().Run, ref)
}

func TestGrants_AreRefusedUnderARuleAndAtTheLimit(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	refused := func(ask string, answer api.Answer) {
		t.Helper()
		_, err := w.Answer(owner, ask, answer)
		if p, ok := errors.AsType[*api.Problem](err); !ok || p.Code != api.CodeInvalidAnswer {
			t.Errorf("%+v gave %v", answer, err)
		}
		testkit.Same(t, "the ask", testkit.Must(w.Store.Ask(ask)).State, api.AskOpen)
	}
	today, ruled, plain := api.Answer{Decision: api.Allow, Similar: api.ScopeToday}, w.offered("careful"), w.offered("")
	testkit.Same(t, "the offer under a rule", testkit.Must(w.Store.Ask(ruled)).Similar, nil)
	refused(ruled, today)
	refused(plain, api.Answer{Decision: api.Deny, Similar: api.ScopeToday})

	testkit.Must(0, w.Store.Write(func(tx *store.Tx) error {
		for range api.MaxGrants - 1 {
			tx.AddGrant(&store.Grant{Grant: api.Grant{ID: ids.New(), Host: w.peer.Host}})
		}
		return nil
	}))
	testkit.Must(w.Answer(owner, plain, today))
	refused(w.offered(""), today)
	answers, _, err := w.Store.AuditPage(store.AuditFilter{Kind: api.AuditAnswer}, 10)
	testkit.Same(t, "answers in the audit", len(testkit.Must(answers, err)), 1)

	tomorrow := ledger.Midnight(time.Now())
	testkit.Same(t, "grants tomorrow", testkit.Must(w.Store.CountGrants(tomorrow)), api.MaxGrants-1)
	testkit.Must(0, w.Store.Sweep(tomorrow))
	testkit.Same(t, "grants after the sweep", testkit.Must(w.Store.CountGrants(time.Time{})), api.MaxGrants-1)
}

func TestSpending_OutlivesItsSession(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	spent := func(at time.Time, u api.Usage, renewed bool) agent.Report {
		return agent.Report{Spent: &agent.Spent{At: at, Usage: u, Renewed: renewed}}
	}
	now, priced, unpriced := time.Now(), api.Usage{InputTokens: 10, CostUSD: new(0.5)}, api.Usage{OutputTokens: 3, UnpricedTokens: 3}
	w.report(spent(now.AddDate(0, 0, -1), unpriced, true), spent(now, unpriced, false), spent(now, priced, false),
		agent.Report{Event: &api.Event{Kind: api.EventUsage, Usage: &priced}})
	testkit.Same(t, "the session's usage", w.now().Usage, priced.Plus(unpriced).Plus(unpriced))
	testkit.Same(t, "since the renewal", w.now().Counted, priced.Plus(unpriced))
	testkit.Same(t, "as another host sees it", testkit.Must(w.Store.SpentElsewhere(ledger.Day(now), "other")), priced.Plus(unpriced))
	testkit.Same(t, "as its own does", testkit.Must(w.Store.SpentElsewhere(ledger.Day(now), w.peer.Host)), api.Usage{})

	// What is still on its way when the session goes counts too, but keeps no input.
	run := w.now().Run
	testkit.Must(0, w.Remove(owner, w.session, true))
	late := []agent.Report{spent(now, priced, false), {Judged: &agent.Judged{Call: gate.Call{Tool: "Bash\n", Command: "late"}}}}
	_, _, err := w.Receive(w.peer, []wire.Frame{{SessionID: run, Seq: w.seq + 1, Payload: &link.Output{Reports: late}}})
	testkit.Must(0, err)
	got, today := testkit.Must(ledger.Spending(w.Store.Reader, 3)), priced.Plus(priced).Plus(unpriced)
	testkit.Same(t, "the days", []api.Usage{got.Days[0].Usage, got.Days[1].Usage, got.Days[2].Usage}, []api.Usage{{}, unpriced, today})
	testkit.Same(t, "the sessions", got.Sessions, []api.SessionSpending{{Session: w.session, Removed: true, Usage: today.Plus(unpriced)}})
	rows, _, err := w.Store.AuditPage(store.AuditFilter{}, 1)
	testkit.Same(t, "the late verdict", []string{testkit.Must(rows, err)[0].Tool, string(rows[0].Input)}, []string{"Bash", ""})
	testkit.Same(t, "the chain", testkit.Must(w.Store.VerifyAudit(t.Context(), store.Head{})).Problem, "")
}

func TestMidnight_WhereTheClocksSkipIt(t *testing.T) {
	t.Parallel()
	for at, want := range map[string]string{
		"2024-09-06 23:59:59": "2024-09-07T00:00:00-04:00",
		"2024-09-07 12:00:00": "2024-09-08T01:00:00-03:00",
	} {
		in := testkit.Must(time.ParseInLocation(time.DateTime, at, testkit.Must(time.LoadLocation("America/Santiago"))))
		testkit.Same(t, at, ledger.Midnight(in).Format(time.RFC3339), want)
	}
}
