package e2e_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

func TestClaude_QueueSteerInterrupt(t *testing.T) {
	d := upDesk(t)
	id := d.Run(d.calls(shellCall("touch made")))
	ask := d.AwaitAsk(id)
	d.Must("send", id, "QUEUED-1")
	d.Must("send", id, "QUEUED-2")
	d.Must("send", id, "--steer", "STEERED")
	d.AwaitRead(id)
	d.Must("approve", ask.ID)
	d.Wait(id, 0)
	requests := d.Model.Requests()
	if len(requests) != 4 {
		t.Fatalf("the model got %d requests, want 4", len(requests))
	}
	for i, text := range []string{"STEERED", "QUEUED-1", "QUEUED-2"} {
		d.sent(requests[i], 0, text)
		d.sent(requests[i+1], 1, text)
	}
	d.same("turns", len(d.Events(id, api.EventUsage)), 3)

	endless := d.Model.Script(model.Reply(model.Text("working"), model.Hold(nil)))
	d.Must("send", id, endless)
	d.awaitHeard(endless)
	d.Must("send", id, "AFTERWARDS")
	d.Must("send", id, "--interrupt", "URGENT"+d.Model.Script())
	d.Wait(id, 0)
	requests = d.Model.Requests()
	d.sent(requests[len(requests)-2], 1, "URGENT")
	d.sent(requests[len(requests)-2], 0, "AFTERWARDS")
	d.sent(d.last(), 1, "AFTERWARDS")

	// With no turn to join or to end, both are plain prompts.
	d.sent(d.turn(id, "--steer", "IDLE-STEER"), 1, "IDLE-STEER")
	d.sent(d.turn(id, "--interrupt", "IDLE-INTERRUPT"), 1, "IDLE-INTERRUPT")
	d.same("prompts", d.promptStates(id), slices.Repeat([]api.PromptState{api.PromptDelivered}, 9))

	// Claude would run a steered prompt again if it were sent to the next run.
	d.stopped(id)
	d.sent(d.turn(id, "resumed"), 1, "STEERED", "QUEUED-1", "URGENT")
	d.allKnown(id)
}

func TestClaude_Cancel(t *testing.T) {
	d := newDesk(t)
	d.WriteFile("bin/claude", fmt.Sprintf("#!/bin/sh\nuntil [ -e \"$HOME/go\" ]; do sleep 0.05; done\nexec %q \"$@\"\n", testkit.Claude(t)))
	d.Up()
	id := d.Run("CANCELLED-EARLY")
	d.Must("cancel", id)
	testkit.Eventually(t, "the prompt to fail", func() bool { return d.promptStates(id)[0] == api.PromptFailed })
	d.WriteFile("go", "")
	d.Wait(id, 0)

	// The cancel meets the prompt at any stage. The model never ends these turns.
	c := d.Client()
	for range 10 {
		_, err := c.Send(t.Context(), id, api.NewPrompt{Text: d.Model.Script(model.Reply(model.Hold(nil)))})
		testkit.Check(t, err)
		_, err = c.Cancel(t.Context(), id)
		testkit.Check(t, err)
		d.Wait(id, 0)
	}
	d.sent(d.turn(id, "still there?"+d.Model.Script()), 1, "still there?")
	d.same("the first prompt was sent", d.heard("CANCELLED-EARLY"), false)

	// A background subagent that waits for a person is cancelled too.
	d.Must("send", id, d.calls(subagentCall(d.calls(shellCall("touch never")), true), model.Text("started")))
	ask := d.AwaitAsk(id)
	testkit.Eventually(t, "the turn to end", func() bool { return d.Session(id).State == api.StateIdle })
	d.Must("cancel", id)
	d.AwaitAskState(ask.ID, api.AskWithdrawn)
	d.Wait(id, 0)
	d.allKnown(id)
}

func TestClaude_Settings(t *testing.T) {
	d := newDesk(t)
	d.Allow("bypass")
	d.Up()
	check := func(r model.Request, want string) {
		t.Helper()
		var body struct {
			Thinking struct{ Type string }
			Output   struct{ Effort string } `json:"output_config"`
		}
		testkit.Check(t, json.Unmarshal(r.Body, &body))
		d.same("model, effort and thinking", fmt.Sprintf("%s/%s/%s", r.Model, body.Output.Effort, body.Thinking.Type), want)
	}
	id := d.finished("--model", "sonnet", "--effort", "low", "--append-system-prompt", "ADDED-RULE", "hello")
	check(d.last(), modelID("sonnet")+"/low/adaptive")
	rig.Contains(t, d.last().System, "ADDED-RULE", "# Harness")

	d.Must("set", id, "--model", "opus", "--effort", "max", "--mode", "acceptEdits")
	check(d.turn(id, d.calls(d.writeCall("work/made", "unasked"))), modelID("opus")+"/max/adaptive")
	d.same("the file", d.ReadFile("work/made"), "unasked")
	d.same("active model", d.Session(id).ActiveModel, modelID("opus"))

	rig.Contains(t, d.Expect(1, "set", id, "--mode", "bypassPermissions").Stderr, "only at start")
	rig.Contains(t, d.Expect(1, "set", id, "--effort", "huge").Stderr, "xhigh")
	d.same("settings", d.Session(id).Settings, api.Settings{Model: "opus", Mode: "acceptEdits", Effort: "max"})

	d.Must("set", id, "--thinking", "off", "--effort", "high")
	check(d.turn(id, "next"), modelID("opus")+"/high/adaptive")
	d.same("warnings that thinking stays on", len(d.Notices(id, "thinking_stays_on")), 1)
	d.Must("set", id, "--model", "claude-sonnet-4-5")
	check(d.turn(id, "next"), "claude-sonnet-4-5//disabled")
	d.stopped(id)
	check(d.turn(id, "resumed"), "claude-sonnet-4-5//disabled")
	rig.Contains(t, d.last().System, "ADDED-RULE")
	d.Must("set", id, "--thinking", "on")
	check(d.turn(id, "next"), "claude-sonnet-4-5//enabled")

	fresh := d.finished("--system-prompt", "ONLY-RULE", "hello")
	plain := d.last()
	rig.Contains(t, plain.System, "ONLY-RULE")
	if len(plain.System) > 500 {
		t.Errorf("the system prompt was not replaced:\n%s", plain.System)
	}
	d.stopped(fresh)

	// "default" means the same live and at the next start.
	usual := plain.Model + "/medium/adaptive"
	check(plain, usual)
	d.Must("set", id, "--model", "default", "--effort", "default", "--thinking", "default")
	check(d.turn(id, "next"), usual)
	d.Must("set", id, "--model", "sonnet")
	d.turn(id, "next")
	d.stopped(id)
	d.Must("set", id, "--model", "default")
	check(d.turn(id, "resumed"), usual)

	// Claude falls back in silence from a mode that its settings rule out.
	d.writeJSON(".claude/settings.json", map[string]any{"permissions": map[string]any{"disableAutoMode": "disable"}})
	ruledOut := d.finished("--mode", "auto", "hello")
	d.same("mode and notices", []any{d.Session(ruledOut).Mode, len(d.Notices(ruledOut, "mode_unavailable"))}, []any{api.ModeDefault, 1})
	d.allKnown(id)
}
