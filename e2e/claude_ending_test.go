package e2e_test

import (
	"syscall"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

func TestClaude_TurnCutShortReportsItsTokens(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"stopped", "killed"} {
		t.Run(how, func(t *testing.T) {
			d := upDesk(t)
			id := d.finished("first")
			d.Must("send", id, d.calls(d.readCall("work/.git/HEAD"), subagentCall(d.calls(shellCall("touch ran")), false)))
			d.AwaitAsk(id)
			if how == "stopped" {
				d.Must("stop", id)
			} else {
				testkit.Check(t, d.Agent(id).Signal(syscall.SIGKILL))
			}
			testkit.Eventually(t, "the run to end", func() bool { return d.Session(id).State == api.StateEnded })
			d.same("input tokens", d.Session(id).Usage.InputTokens, int64(4*model.InputTokens))
			if got := d.Session(id).Usage.OutputTokens; got < 3*model.OutputTokens {
				t.Errorf("%d output tokens for three replies and a subagent's", got)
			}
			d.turn(id, d.Model.Script())
			d.same("input tokens after a resume", d.Session(id).Usage.InputTokens, int64(5*model.InputTokens))
		})
	}
}

func TestClaude_ForkStoppedBeforeItsFirstPrompt(t *testing.T) {
	d := upDesk(t)
	parent := d.finished("PROMPT-1")
	for _, later := range []string{"LATER-1", "LATER-2"} { // the second is a fork of a fork
		child := d.Must("fork", parent)
		d.stopped(child)
		d.turn(parent, later)
		d.sent(d.turn(child, "in the child"), 0, later)
		d.sent(d.last(), 1, "PROMPT-1")
		d.allKnown(child)
		parent = child
	}
}

func TestClaude_ForkWithAHookThatBlocksPrompts(t *testing.T) {
	d := upDesk(t)
	parent := d.finished("PROMPT-1")
	d.writeJSON(".claude/settings.json", map[string]any{"hooks": commandHook("UserPromptSubmit", "grep -q TICKET || exit 2")})
	child := d.Must("fork", parent)
	d.stopped(child)
	d.sent(d.turn(child, "TICKET-1"), 1, "PROMPT-1")
}

// The host finds both waiting, and writes them back to back.
func TestClaude_CancelRightBehindItsPrompt(t *testing.T) {
	m := startSplit(rig.New(t))
	d := desk{m.Machine}
	id := d.finished("first")
	for range 5 {
		restart := m.kill("host")
		d.Must("send", id, d.Model.Script(model.Reply(model.Hold(nil))))
		d.Must("cancel", id)
		restart()
		testkit.Eventually(t, "the cancel to land", func() bool { return d.Session(id).Status == api.StatusDone })
	}
}

func TestClaude_ForkWhileTheParentAsks(t *testing.T) {
	d := upDesk(t)
	parent := d.finished("PROMPT-1")
	d.Must("send", parent, d.calls(shellCall("touch ran")))
	d.AwaitAsk(parent)
	child := d.Must("fork", parent)
	d.Wait(child, 0)
	d.sent(d.turn(child, d.Model.Script()), 1, "PROMPT-1")
	d.same("the parent", d.Session(parent).Status, api.StatusNeedsYou)
	d.same("the command ran", d.Exists("work/ran"), false)
}
