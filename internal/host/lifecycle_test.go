package host

import (
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/mesh"
	"github.com/reins/reins/internal/testkit"
)

func TestRun_TakesOnePromptForEachTurnAndIsForgottenAfterItsStop(t *testing.T) {
	withHost(t, func(r *rig) {
		x := r.start()
		x.prompt("one", "two", "three")
		x.read()
		x.print("ready")
		x.read("one")
		x.print("say hello", "done")
		x.read("two")
		x.send(&link.Stop{})
		r.pass(time.Second)
		x.logged("one delivered", "hello", "idle", "two delivered", "notice stop_began", "end asked, unread [three]")
		x.forgotten()
	})
}

func TestRun_APromptThatInterruptsGoesFirst(t *testing.T) {
	withHost(t, func(r *rig) {
		x := r.ready()
		x.prompt("one", "two")
		x.send(&link.Prompt{ID: "now", Round: 1, NewPrompt: api.NewPrompt{Text: "now", Delivery: api.DeliveryInterrupt}})
		x.send(&link.Prompt{ID: "also", Round: 1, NewPrompt: api.NewPrompt{Text: "also", Delivery: api.DeliverySteer}})
		x.read("one", "cancel", "also")
		x.print("done")
		x.print("done")
		x.read("now", "two")
	})
}

func TestRun_IsAdoptedInMidTurnWithNothingLostOrDoubled(t *testing.T) {
	withHost(t, func(r *rig) {
		x := r.ready()
		x.prompt("one", "two")
		x.print("say before", "ask q")
		r.down()
		x.print("say meanwhile")
		x.send(&link.Answer{Ref: "q", Answer: api.Answer{Decision: api.Allow}})
		r.up()
		x.print("done")
		x.logged("one delivered", "before", "ask q", "meanwhile", "idle", "two delivered")
		x.read("one", "allow", "two")
		testkit.Same(t, "agents started", x.starts(), 1)
	})
}

func TestRun_GivesItsQueueBackWhenATurnFails(t *testing.T) {
	withHost(t, func(r *rig) {
		x := r.ready()
		x.prompt("one", "two")
		x.print("fail")
		x.prompt("on its way")
		x.send(&link.Prompt{ID: "later", Round: 2, NewPrompt: api.NewPrompt{Text: "later"}})
		x.logged("one delivered", "failure turn_failed", "held [two]", "errored", "later delivered")
		x.read("one", "later")
	})
}

func TestRun_GivesBackARolesMessageWhenATurnFailsAndWakesForItsOwn(t *testing.T) {
	withHost(t, func(r *rig) {
		x := r.ready(func(s *link.Start) { s.Member = &api.Join{Name: "ada", Role: "builder"} })
		x.prompt("one")
		x.send(&link.Mail{Letters: []mesh.Letter{{Ref: 1, To: "@builder", Wakes: true}, {Ref: 2, To: "ada", Wakes: true}}})
		x.print("fail")
		x.logged("one delivered", "failure turn_failed", "held []", "errored", "mailed [1] Its holder's turn has failed.", "mailed [2]")
	})
}

func TestRun_DeniesAnAskInTimeThoughTheHubIsAwayAndTheHostRestarts(t *testing.T) {
	withHost(t, func(r *rig) {
		x := r.ready(func(s *link.Start) { s.AskTimeoutMS = new(time.Minute.Milliseconds()) })
		x.print("ask q")
		r.hub.cut(true)
		r.pass(30 * time.Second)
		r.down()
		r.up()
		r.pass(29 * time.Second)
		x.read()
		r.pass(time.Second)
		x.read("deny")
		r.reconnect()
		x.logged("ask q", "q expired")
	})
}

func TestRun_WaitsAtItsBudgetForAPerson(t *testing.T) {
	withHost(t, func(r *rig) {
		r.tell(&link.Policy{Revision: 1, Text: "[budget]\nsession_tokens = 100"})
		x := r.ready()
		x.prompt("one", "two", "three")
		x.print("spend 100", "done")
		x.logged("one delivered", "idle", "ask budget-1")
		x.send(&link.Answer{Ref: "budget-1", Answer: api.Answer{Decision: api.Allow}})
		x.print("spend 100", "done")
		x.logged("budget-1 delivered", "two delivered", "idle", "ask budget-2")
		x.send(&link.Answer{Ref: "budget-2", Answer: api.Answer{Decision: api.Deny}})
		x.logged("failure budget_reached", "held [three]", "budget-2 delivered")

		x.send(&link.Prompt{ID: "four", Round: 2, NewPrompt: api.NewPrompt{Text: "four"}})
		r.tell(&link.Policy{Revision: 2})
		r.pass(time.Second)
		x.logged("ask budget-3", "budget-3 withdrawn", "four delivered")
		x.read("one", "two", "four")
	})
}

func TestRun_IsParkedWhenIdleUntilACommandNeedsAnAgent(t *testing.T) {
	withHost(t, func(r *rig) {
		x := r.ready()
		x.prompt("one")
		r.pass(2 * home.DefaultParkAfter)
		x.change(func(k *fakeKeeper) { k.strays = true })
		x.print("done")
		r.pass(home.DefaultParkAfter + time.Second)
		x.logged("one delivered", "idle")

		x.change(func(k *fakeKeeper) { k.strays = false })
		r.pass(home.DefaultParkAfter)
		x.logged("parked")
		testkit.Same(t, "its agent lives", x.keeper.Alive(), false)
		r.down()
		r.up()
		x.send(&link.Mail{Letters: []mesh.Letter{{Ref: 1}}})
		x.logged()
		x.prompt("two")
		x.logged("end asked, wanted after command 2")
		x.read("one")
		x.forgotten()
	})
}

func TestRun_IsReplacedOnceSomeoneElseHasWrittenToItsConversation(t *testing.T) {
	var transcripts fakeTranscripts
	withHost(t, func(r *rig) {
		idle, working := r.ready(), r.ready()
		working.change(func(k *fakeKeeper) { k.strays = true })
		transcripts.otherTurns.Store(true)
		idle.prompt("one")
		working.prompt("one", "two")
		r.pass(time.Second)
		idle.logged("parked", "end asked, wanted after command 2, unread [one]")
		working.logged("failure conversation_in_use", "held []", "one failed")
		idle.read()
		working.read()
	}, func(r *rig) { r.program.Transcripts = &transcripts })
}

func TestRun_StartsAnAgentThatHangsOnceMore(t *testing.T) {
	withHost(t, func(r *rig) {
		cured, hopeless := r.start(), r.start()
		cured.prompt("one")
		r.pass(time.Minute)
		cured.print("ready")
		r.pass(2*time.Minute + time.Second)
		cured.logged("notice started_again", "one delivered")
		hopeless.logged("notice started_again", "end start_timed_out")
		testkit.Same(t, "agents started", []int{cured.starts(), hopeless.starts()}, []int{2, 2})
	}, func(r *rig) { r.program.MayHang = true })
}

func TestRun_GivesUpOnAnAgentThatNeverAnswers(t *testing.T) {
	withHost(t, func(r *rig) {
		silent, chatty := r.start(), r.start()
		silent.prompt("one")
		chatty.print("Usage: agent [options]")
		r.pass(21 * time.Second)
		chatty.logged("end agent_protocol")
		r.pass(38 * time.Second)
		silent.logged()
		r.pass(2 * time.Second)
		silent.logged("end start_timed_out, unread [one]")
		silent.forgotten()
	})
}

func TestRun_TellsItsAgentNothingThatItCannotStore(t *testing.T) {
	var gone atomic.Bool
	withHost(t, func(r *rig) {
		x := r.ready()
		gone.Store(true)
		x.prompt("one")
		x.print("say meanwhile")
		r.pass(time.Minute)
		x.read()
		x.logged()
		gone.Store(false)
		r.pass(5 * time.Second)
		x.read("one")
		x.logged("meanwhile", "one delivered")
	}, func(r *rig) { r.opts.HomeGone = gone.Load })
}

func TestRun_TellsItsAgentNothingInTheStepThatEndsIt(t *testing.T) {
	withHost(t, func(r *rig) {
		x := r.ready()
		x.change(func(k *fakeKeeper) { k.slow = true })
		x.print("ungated")
		r.down()
		r.up()
		x.change(func(k *fakeKeeper) { k.exit(keeper.Status{Stopped: true}) })
		x.logged("end agent_protocol")
		x.read()
	})
}

func TestRun_StopsOnlyOnceAForkIsStored(t *testing.T) {
	withHost(t, func(r *rig) {
		x := r.start(func(s *link.Start) { s.Launch = agent.Launch{Resume: "parent", Fork: true} })
		x.prompt("one")
		x.send(&link.Stop{})
		r.down()
		r.up()
		r.pass(time.Second)
		x.logged()
		x.print("forked", "ready")
		r.pass(time.Second)
		x.logged("end asked, unread [one]")
	})
}

func TestRun_EndsNoTurnOnceItsStopHasBegun(t *testing.T) {
	withHost(t, func(r *rig) {
		x := r.ready()
		x.prompt("one")
		x.change(func(k *fakeKeeper) { k.slow = true })
		x.send(&link.Stop{})
		x.print("say cut off", "done")
		x.prompt("too late")
		x.change(func(k *fakeKeeper) { k.exit(keeper.Status{Stopped: true}) })
		x.logged("one delivered", "notice stop_began", "cut off", "end asked")
		x.read("one")
	})
}

func TestRun_EndsByNameAndHarmsNoOther(t *testing.T) {
	cases := map[string]struct {
		happens func(*testRun)
		code    string
	}{
		"its agent exits":       {func(x *testRun) { x.change(func(k *fakeKeeper) { k.exit(keeper.Status{Code: 3}) }) }, agent.CodeAgentExited},
		"its keeper is killed":  {func(x *testRun) { x.change(func(k *fakeKeeper) { k.alive = false }) }, agent.CodeKeeperLost},
		"its agent prints junk": {func(x *testRun) { x.print(slices.Repeat([]string{"junk"}, 100)...) }, agent.CodeAgentProtocol},
		"a line makes it panic": {func(x *testRun) { x.print("panic") }, api.CodeInternal},
		"a prompt does":         {func(x *testRun) { x.prompt("panic") }, api.CodeInternal},
		"a reply is too large":  {func(x *testRun) { x.print("flood") }, agent.CodeAgentProtocol},
	}
	if full {
		c := cases["a reply is too large"]
		c.happens, c.code = func(x *testRun) { x.print("swell") }, agent.CodeHostLostRun
		cases["its checkpoint is too large"] = c
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			withHost(t, func(r *rig) {
				x, other := r.ready(), r.ready()
				c.happens(x)
				r.pass(time.Second)
				x.logged("end " + c.code)
				x.read()
				x.forgotten()
				other.prompt("one")
				other.logged("one delivered")
			})
		})
	}
}

func TestRun_IsRefusedByNameBeforeAnyAgentStarts(t *testing.T) {
	withHost(t, func(r *rig) {
		for code, change := range map[string]func(*link.Start){
			api.CodeAgentUnknown:  func(s *link.Start) { s.Agent = "nobody" },
			api.CodeOutsideRoots:  func(s *link.Start) { s.Cwd = filepath.Dir(r.work) },
			api.CodeFolderMissing: func(s *link.Start) { s.Cwd = filepath.Join(r.work, "gone") },
			api.CodeHostRefuses:   func(s *link.Start) { s.Launch.Mode = api.ModeBypass },
		} {
			x := r.start(change)
			x.logged("end " + code)
			testkit.Same(t, "agents started", x.starts(), 0)
		}
	}, func(r *rig) { r.program.Capabilities.Modes = []string{api.ModeBypass} })
}

func TestRun_WaitsForASeatThatAnAdoptedRunHolds(t *testing.T) {
	withHost(t, func(r *rig) {
		first := r.ready()
		r.down()
		r.up()
		refused := r.start()
		r.pass(11 * time.Second)
		refused.logged("end host_full")

		next := r.start()
		first.send(&link.Stop{})
		r.pass(time.Second)
		testkit.Same(t, "agents started", []int{refused.starts(), next.starts()}, []int{0, 1})
	}, func(r *rig) { r.opts.MaxSessions = 1 })
}
