package host

import (
	"errors"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/host/pairing"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
)

func TestUplink_SendsAgainWhatTheHubHasNotStored(t *testing.T) {
	withHost(t, func(r *rig) {
		x := r.ready()
		x.print("say one")
		r.pass(time.Second) // and that frame is pruned
		r.hub.with(func() { r.hub.deaf = true })
		x.print("say two")
		r.hub.cut(true)
		x.print("say three")
		r.reconnect()
		x.logged("one", "two", "three")
	})
}

func TestUplink_TakesARepeatedCommandOnce(t *testing.T) {
	withHost(t, func(r *rig) {
		x := r.ready()
		x.prompt("one")
		x.print("done")
		r.hub.with(func() { x.lane.acked = 0 })
		r.reconnect()
		x.prompt("two")
		x.read("one", "two")
	})
}

func TestUplink_HangsUpOnAGapAndLosesNothing(t *testing.T) {
	withHost(t, func(r *rig) {
		x := r.ready()
		r.hub.with(func() {
			x.lane.commands = append(x.lane.commands, &link.Prompt{ID: "one", NewPrompt: api.NewPrompt{Text: "one"}})
		})
		x.prompt("two")
		x.read()
		r.pass(10 * time.Second)
		x.print("done")
		x.read("one", "two")
	})
}

func TestUplink_KeepsAnEndedRunUntilTheHubHasItsEnd(t *testing.T) {
	withHost(t, func(r *rig) {
		x := r.ready()
		r.hub.cut(true)
		x.print("say last words")
		x.change(func(k *fakeKeeper) { k.exit(keeper.Status{Code: 1}) })
		r.down()
		r.up()
		r.pass(time.Minute)
		r.reconnect()
		x.logged("last words", "end agent_exited")
		x.forgotten()
	})
}

func TestUplink_EndsTheRunsThatTheHubCannotFollow(t *testing.T) {
	for name, lose := range map[string]func(*testRun){
		"it says so":             func(x *testRun) { x.tell(&link.Disown{Run: x.id}) },
		"it lists them no more":  func(x *testRun) { x.hub.with(func() { x.lane.ended = true }); x.reconnect() },
		"it has lost its writes": func(x *testRun) { x.hub.with(func() { x.lane.stored = 0 }); x.reconnect() },
	} {
		t.Run(name, func(t *testing.T) {
			withHost(t, func(r *rig) {
				x, other := r.ready(), r.ready()
				r.pass(time.Second)
				lose(x)
				r.pass(time.Second)
				x.forgotten()
				other.prompt("one")
				other.logged("one delivered")
			})
		})
	}
}

func TestUplink_KeepsTheHubsPolicyInForceWithoutIt(t *testing.T) {
	withHost(t, func(r *rig) {
		x := r.ready()
		x.print("call make")
		r.tell(&link.Policy{Revision: 1, Text: "[[rule]]\ntool = 'shell'\naction = 'deny'"})
		r.hub.cut(true)
		r.down()
		r.up()
		x.print("call make")
		r.reconnect()
		x.logged("agent", "deny")
	})
}

func TestUplink_AnswersRequestsAndNamesOneThatItDoesNotKnow(t *testing.T) {
	withHost(t, func(r *rig) {
		request := link.Branches{BranchesArgs: link.BranchesArgs{Folders: []string{r.work, r.work + "/gone"}}}
		known := testkit.Must(link.NewCall(request))
		known.ID = "known"
		r.tell(known)
		r.tell(&link.Call{ID: "unknown", Method: "from a newer hub"})
		r.hub.with(func() {
			first, second := r.hub.replies[0], r.hub.replies[1]
			testkit.Same(t, "the replies", []any{first.ID, testkit.Must(request.LinkMethod().Answer(first)), second.ID, second.Failure.Code},
				[]any{"known", map[string]string{r.work: ""}, "unknown", api.CodeUnavailable})
		})
	})
}

func TestUplink_DialsLessOftenWhileTheHubIsAwayAndStopsWhenRevoked(t *testing.T) {
	withHost(t, func(r *rig) {
		r.hub.cut(true)
		r.pass(10 * time.Minute)
		r.hub.with(func() {
			if r.hub.dials < 60 || r.hub.dials > 260 {
				t.Errorf("%d dials in ten minutes, with pauses of about 5 s", r.hub.dials)
			}
			r.hub.refusal = api.CodeHostRevoked
		})
		r.reconnect()
		if err := <-r.stopped; !errors.Is(err, pairing.ErrRevoked) {
			t.Errorf("the host ended with %v", err)
		}
	})
}
