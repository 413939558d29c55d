package host

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
)

// hasLogged reports whether the hub has stored something of the run with these words.
func (x *testRun) hasLogged(words string) (found bool) {
	x.hub.with(func() {
		found = slices.ContainsFunc(x.lane.log, func(entry string) bool { return strings.Contains(entry, words) })
	})
	return found
}

func limitedTo(limits api.Limits) func(*link.Start) {
	return func(start *link.Start) { start.Limits = limits }
}

func TestTimeLimit_CountsOnlyWorkThroughRunsAndRestarts(t *testing.T) {
	withHost(t, func(r *rig) {
		x := r.ready(limitedTo(api.Limits{TimeLimitMS: (10 * time.Minute).Milliseconds()}),
			func(start *link.Start) { start.WorkedMS = time.Minute.Milliseconds() })
		x.prompt("one")
		r.pass(4 * time.Minute)
		x.print("done")
		r.pass(20 * time.Minute)
		x.prompt("two")
		r.down()
		r.pass(2 * time.Minute)
		r.up()
		x.print("tasks 1", "done") // work in the background counts
		r.pass(3*time.Minute - time.Second)
		testkit.Same(t, "ended a second early", x.hasLogged(api.CodeTimeLimitReached), false)
		r.pass(time.Second)
		testkit.Same(t, "ended, and alive", []bool{x.hasLogged(api.CodeTimeLimitReached), x.keeper.Alive()}, []bool{true, false})
	})
}

func TestOwnBudget_EndsTheTurnWithNobodyToAskAndLoosensNothing(t *testing.T) {
	withHost(t, func(r *rig) {
		nobody := func(start *link.Start) { start.AskTimeoutMS = new(int64(0)) }
		r.tell(&link.Policy{Revision: 1, Text: "[budget]\nsession_tokens = 500"})
		for own, spent := range map[int64]string{100: "100", 9000: "500"} {
			x := r.ready(limitedTo(api.Limits{BudgetTokens: own}), nobody)
			x.prompt("one")
			x.print("spend "+spent, "done")
			x.prompt("two")
			x.read("one")
			testkit.Same(t, "the failure at "+spent, x.hasLogged(agent.CodeBudgetReached), true)
		}
	})
}

func TestPark_OnRequestGivesTheSeatAwayOrSaysWhyNot(t *testing.T) {
	withHost(t, func(r *rig) {
		x := r.ready()
		x.change(func(k *fakeKeeper) { k.strays = true })
		x.send(&link.Park{})
		testkit.Same(t, "it stays, and says why", []bool{x.keeper.Alive(), x.hasLogged("left a process")}, []bool{true, true})
		x.change(func(k *fakeKeeper) { k.strays = false })
		r.pass(5 * time.Second)
		x.send(&link.Park{}) // a second one wakes nothing
		testkit.Same(t, "alive, and ended", []bool{x.keeper.Alive(), x.hasLogged("end")}, []bool{false, false})

		next := r.ready()
		testkit.Same(t, "starts of the next agent", next.starts(), 1)
		next.prompt("one")
		next.send(&link.Park{}) // it was sent before the hub knew of the turn
		next.print("done")
		r.pass(time.Minute)
		testkit.Same(t, "a request from before a turn has lapsed", next.keeper.Alive(), true)
	}, func(r *rig) { r.opts.MaxSessions = 1 })
}
