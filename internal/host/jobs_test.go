package host

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/host/sandboxes"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
)

func checkJob(id string) *link.Job {
	return &link.Job{ID: id, Of: api.JobCheck, By: "owner", Args: []byte(`{"command":"make test"}`)}
}

func checksEachTurn(tries int, allowed string) func(*link.Start) {
	return func(start *link.Start) {
		start.AutoCheck = &link.AutoCheck{AutoCheck: api.AutoCheck{NewCheck: api.NewCheck{Command: "make test"}, Tries: &tries}, Allowed: allowed}
	}
}

// command returns the keeper of the one command that the run has under way.
func (x *testRun) command() *fakeKeeper {
	x.t.Helper()
	dirs := sandboxes.CommandDirs(x.keeper.dir)
	if len(dirs) != 1 {
		x.t.Fatalf("the run has the commands %q", dirs)
	}
	return x.keeperIn(dirs[0])
}

func (k *fakeKeeper) prints(line string) {
	k.with(func() { k.journal = append(k.journal, keeper.Item{Kind: keeper.Line, Data: []byte(line)}) })
	time.Sleep(time.Second)
	synctest.Wait()
}

func (k *fakeKeeper) exits(code int) {
	k.with(func() { k.exit(keeper.Status{Code: code}) })
	synctest.Wait()
}

func TestJob_OutlastsItsHostAndHoldsPromptsMeanwhile(t *testing.T) {
	withHost(t, func(r *rig) {
		x := r.ready()
		x.prompt("one")
		x.send(checkJob("j"))
		x.prompt("two")
		x.print("done")
		command := x.command()
		command.prints("before " + secretValue)
		r.down()
		command.prints("meanwhile")
		r.up()
		x.read("one")
		command.exits(0)
		r.pass(time.Second)
		x.logged("one delivered", "idle", "check running", "before ‹masked SHOP_API_KEY›\n", "meanwhile\n", "check succeeded", "two delivered")
		testkit.Same(t, "commands started", command.starts, 1)
	})
}

func TestJob_RunsWithoutAnAgentAndEndsItsRun(t *testing.T) {
	withHost(t, func(r *rig) {
		x := r.start(func(start *link.Start) { start.OnlyJob = checkJob("j") })
		r.down()
		r.up()
		x.command().exits(2)
		r.pass(time.Second)
		x.logged("check running", "check check_failed", "end asked")
		testkit.Same(t, "agents started", x.starts(), 0)
		x.forgotten()
	})
}

func TestAutoCheck_HoldsTheQueueForItsRepairAndThenGivesUp(t *testing.T) {
	withHost(t, func(r *rig) {
		x := r.ready(checksEachTurn(1, "make test"))
		x.prompt("one", "two")
		x.print("done")
		x.command().exits(1)
		r.down()
		r.up()
		x.read("one")
		x.send(&link.Prompt{ID: "repair", Round: 1, CarriesOn: true, NewPrompt: api.NewPrompt{Text: "repair"}})
		x.print("done")
		x.command().exits(1)
		x.read("repair")
		x.logged("one delivered", "idle", "check running", "check check_failed", "wants a repair",
			"repair delivered", "idle", "check running", "check check_failed", "failure check_failed", "held [two]")
	})
}

func TestAutoCheck_FollowsNoFailedTurnAndLeavesNoneUncheckedInSilence(t *testing.T) {
	withHost(t, func(r *rig) {
		x := r.ready(checksEachTurn(3, "make test"))
		x.prompt("one")
		x.print("fail")
		x.logged("one delivered", "failure turn_failed", "held []", "errored")

		x.send(&link.Prompt{ID: "two", Round: 2, NewPrompt: api.NewPrompt{Text: "two"}})
		x.print("done")
		command := x.command()
		x.keeper.exits(1)
		r.pass(time.Second)
		x.logged("two delivered", "idle", "check running", "check job_cut_off", "failure job_cut_off", "held []", "end agent_exited")
		testkit.Same(t, "the check lives on", command.Alive(), false)
	})
}
