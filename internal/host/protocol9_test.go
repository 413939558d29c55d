package host

import (
	"testing"
	"time"

	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host/launch"
	"github.com/reins/reins/internal/host/sandboxes"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/testkit"
	wire "github.com/reins/reins/wire/link"
)

func TestProtocol9_ASessionOutlastsACutLinkAndARestart(t *testing.T) {
	withController(t, func(c *fakeController) {
		c.open()
		c.pass(2 * home.DefaultParkAfter) // no controller could resume a parked one
		c.send(&wire.SessionPrompt{Text: "one"})
		c.hub.with(func() { c.hub.deaf = true })
		c.print(`{"type":"system","subtype":"init","session_id":"talk"}`)
		c.reconnect()
		c.down()
		c.print(`{"type":"result","subtype":"success"}`)
		c.up()
		c.logged("spawning prompt_submitted", "ready system/init", "idle result")
		c.told("one")
		testkit.Same(t, "agents started, and alive", []any{c.starts(), c.keeper.Alive()}, []any{1, true})
	})
}

func TestProtocol9_NamesAGapOnceAndTakesNothingPastIt(t *testing.T) {
	withController(t, func(c *fakeController) {
		c.open()
		c.hub.with(func() { c.lane.commands = append(c.lane.commands, &wire.SessionPrompt{Text: "lost"}) })
		c.send(&wire.SessionPrompt{Text: "early"})
		c.send(&wire.SessionPrompt{Text: "earlier still"})
		c.logged("seq-gap at 2")
		c.told()
		c.reconnect()
		c.told("lost")
	})
}

func TestProtocol9_StartsNothingOnAKeyThatASessionHasHad(t *testing.T) {
	withController(t, func(c *fakeController) {
		c.open()
		c.change(func(k *fakeKeeper) { k.exit(keeper.Status{Code: 1}) })
		c.logged("ended process_failed")
		c.send(&wire.SessionNew{Cwd: &c.work})
		c.down()
		c.up()
		c.pass(time.Minute)
		c.logged()
		testkit.Same(t, "runs", launch.RunIDs(c.opts.Home), nil)
		c.hub.with(func() { testkit.Same(t, "connections", c.hub.dials, 2) })
	})
}

func TestProtocol9_ResumesNoConversationThatHasBeenInASandbox(t *testing.T) {
	withController(t, func(c *fakeController) {
		testkit.Check(t, (&sandboxes.Sandboxes{Home: c.opts.Home}).Mark("talk", c.work))
		c.send(&wire.SessionNew{Cwd: &c.work, Request: &wire.Request{Resume: new("talk")}})
		c.logged("ended session-spawn-failed")
		testkit.Same(t, "runs", launch.RunIDs(c.opts.Home), nil)
	})
}

func TestProtocol9_OnlyAnAllowInTimeRunsACall(t *testing.T) {
	withController(t, func(c *fakeController) {
		const started = "working PreToolUse" // which a hold and its end say too
		c.open()
		c.call("allowed", "make")
		c.told()
		c.decide(`{"behavior":"allow"}`)
		c.told("allow")
		c.call("denied", "make")
		c.decide(`{"behavior":"deny","message":"not today"}`)
		c.told("deny")
		c.logged(started, started, "working permission_denied")

		c.call("unanswered", "make")
		c.pass(49 * time.Second)
		c.told()
		c.pass(time.Second)
		c.told("deny")
		c.logged(started, started, "working hook_timed_out")

		c.call("cut off", "make")
		c.down()
		c.up()
		c.told("deny")
		c.logged(started, "working permission-decision-unavailable")

		c.call("never asked", "cat ~/.ssh/id_rsa")
		c.told("deny")
		c.logged(started, "working credential-path-denied")
		c.hub.with(func() { testkit.Same(t, "decisions asked for", c.asked, 4) })
	})
}
