package host

import (
	"fmt"
	"testing"
	"time"

	"github.com/reins/reins/internal/host/hostdb"
	"github.com/reins/reins/internal/host/launch"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/testkit"
)

// inherit restarts the host with a run that an earlier one has stored, whose checkpoint has some more members.
// Its agent lives, and meanwhile is called before the host is back.
func (r *rig) inherit(members string, meanwhile func(*testRun)) *testRun {
	r.down()
	x := r.newRun()
	db := testkit.Must(hostdb.Open(r.opts.Home))
	testkit.Check(r.t, db.AddRun(hostdb.NewRun{ID: x.id, Checkpoint: fmt.Appendf(nil,
		`{"session":"s","agent":"fake","protocol":"fake","cwd":%q,"driver":{"IsReady":true},%s}`, r.work, members)}))
	testkit.Check(r.t, db.Close())
	testkit.Check(r.t, x.keeper.Start("", keeper.Spec{}))
	meanwhile(x)
	r.up()
	r.pass(time.Second)
	return x
}

func TestAdopt_GoesOnFromEachPhase(t *testing.T) {
	parked := func(x *testRun) { testkit.Check(x.t, launch.MarkParked(x.keeper.dir)) }
	nothing := func(*testRun) {}
	for members, c := range map[string]struct {
		meanwhile func(*testRun)
		want      []string
	}{
		`"ending":false`:  {nothing, nil},
		`"stopping":true`: {nothing, []string{"end asked"}},
		`"ending":true,"failure":{"code":"reason"}`:  {nothing, []string{"end reason"}},
		`"ending":true,"dying":true`:                 {func(x *testRun) { x.print("done") }, []string{"end asked"}},
		`"ending":true,"parking":true`:               {parked, []string{"parked"}},
		`"ending":true,"parking":true,"roused":true`: {parked, []string{"parked", "end asked, wanted after command 0"}},
		`"ending":true,"parking":true,"parked":true`: {nothing, []string{"end asked"}}, // its mark has gone, as by `reins down`
	} {
		t.Run(members, func(t *testing.T) {
			withHost(t, func(r *rig) { r.inherit(members, c.meanwhile).logged(c.want...) })
		})
	}
}

func TestAdopt_MakesTheWritesThatTheHostBeforeHadOnlyStored(t *testing.T) {
	withHost(t, func(r *rig) {
		x := r.ready()
		x.prompt("one")
		x.change(func(k *fakeKeeper) { k.deaf = true })
		x.prompt("two")
		x.print("done")
		r.down()
		x.read("one")
		x.change(func(k *fakeKeeper) { k.deaf = false })
		r.up()
		x.read("two")
	})
}

func TestAdopt_EndsTheAgentOfACheckpointThatCannotBeRead(t *testing.T) {
	withHost(t, func(r *rig) {
		other := r.ready()
		x := r.inherit(`"received":"many"`, func(x *testRun) { x.hub.with(func() { x.lane.ended = true }) })
		x.forgotten()
		other.prompt("one")
		other.logged("one delivered")
	})
}

func TestAdopt_MovesABridgedTerminalToEachThreadThatItHasOpened(t *testing.T) {
	for name, c := range map[string]struct {
		then func(*fakeKeeper)
		end  []string
	}{
		"it is still open":     {func(*fakeKeeper) {}, nil},
		"it has quit":          {func(k *fakeKeeper) { k.exit(keeper.Status{}) }, []string{"end asked"}},
		"its keeper is killed": {func(k *fakeKeeper) { k.alive = false }, []string{"end keeper_lost"}},
	} {
		t.Run(name, func(t *testing.T) {
			withHost(t, func(r *rig) {
				idle := r.ready()
				idle.change(func(k *fakeKeeper) { k.slow = true })
				x := r.inherit(`"conversation":"first","terminal":{}`, func(x *testRun) {
					x.print("say in the first", "ready talk", "say in the second")
					x.change(c.then)
				})
				x.logged() // until the run that had the thread has ended, as it would not know of the terminal's turns
				idle.change(func(k *fakeKeeper) { k.exit(keeper.Status{Stopped: true}) })
				r.pass(time.Second)
				idle.logged("end asked")
				x.logged(append([]string{"in the first", "entered talk", "in the second"}, c.end...)...)
			})
		})
	}
}
