package e2e_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

// eachAgent runs a test with Claude Code, and in make full with the other agents too.
func eachAgent(t *testing.T, test func(desk, subject)) {
	t.Parallel()
	for _, s := range append(slices.Clip(subjects), geminiSubject) {
		t.Run(s.name, func(t *testing.T) {
			if s.name != "claude" {
				testkit.FullOnly(t)
			}
			d := newDesk(t)
			s.install(d.Machine)
			test(d, s)
		})
	}
}

// queue sends prompts behind a running turn, and waits until the host has them.
func (d desk) queue(id string, prompts ...string) {
	d.T.Helper()
	for _, prompt := range prompts {
		d.Must("send", id, prompt)
	}
	d.AwaitRead(id)
}

func TestClaude_ARateLimitHoldsTheQueue(t *testing.T) {
	d := newDesk(t)
	d.Env = append(d.Env, "CLAUDE_CODE_MAX_RETRIES=0")
	up := d.Up()
	fail := make(chan struct{})
	id := d.Run(d.Model.Script(model.Reply(model.Hold(fail), model.Status(http.StatusTooManyRequests))))
	d.queue(id, "SECOND", "THIRD", "FOURTH")
	close(fail)
	rig.Contains(t, d.failed(id, "rate_limited"), "3 queued prompts are held", "reins resume")
	d.same("requests to the model", len(d.Model.Requests()), 1)

	up.Kill()
	d.Up()
	rig.Contains(t, d.Must("show", id), "3, held")
	d.failed(id, "rate_limited")

	// A prompt lets them go, and keeps its place behind them.
	d.Model.Forget()
	d.turn(id, "FIFTH")
	d.same("what the model read", heard(d.Machine, "SECOND", "THIRD", "FOURTH", "FIFTH"), []string{"SECOND", "THIRD", "FOURTH", "FIFTH"})
	d.same("the prompts", d.promptStates(id), slices.Repeat([]api.PromptState{api.PromptDelivered}, 5))
}

func TestStatus_ResumeCarriesOnAFailedTurn(t *testing.T) {
	eachAgent(t, func(d desk, s subject) {
		d.Up()
		id := d.finished("--agent", s.name, "OPENING")
		fail := make(chan struct{})
		d.Must("send", id, "FIRST "+d.Model.Script(model.Reply(model.Hold(fail), model.Status(http.StatusBadRequest))))
		d.awaitHeard("FIRST")
		d.queue(id, "SECOND")
		close(fail)
		d.failed(id, "turn_failed")
		d.same("the held prompt was read", d.heard("SECOND"), false)

		d.Model.Forget()
		d.Must("resume", id)
		d.Must("resume", id)
		d.Wait(id, 0)
		d.same("what the model read", heard(d.Machine, "Carry", "SECOND"), []string{"Carry", "SECOND"})
		d.sent(d.last(), 1, "did not finish", "SECOND")
	})
}

func TestStatus_ResumeCarriesOnATurnThatWasCutOff(t *testing.T) {
	eachAgent(t, func(d desk, s subject) {
		up := d.Up()
		id := d.finished("--agent", s.name, "OPENING")
		for _, cut := range []struct {
			name, code string
			end        func()
		}{
			{"DOWN", "stopped_mid_turn", func() { d.Must("down") }},
			{"REBOOT", "keeper_lost", d.Reboot},
		} {
			command := "echo ran >> " + cut.name + "; sleep 600"
			d.Must("send", id, d.calls(s.shell(command)))
			d.Must("approve", d.AwaitAsk(id).ID)
			testkit.Eventually(d.T, "the command to run", func() bool { return d.Exists("work/" + cut.name) })
			d.queue(id, "AFTER-"+cut.name)
			cut.end()
			up.Exit()
			d.Model.Forget()
			up = d.Up()
			rig.Contains(d.T, d.failed(id, cut.code), "1 queued prompt is held")

			d.Must("resume", id)
			d.Wait(id, 0)
			prompts := d.Texts(id, api.EventPrompt)
			carryOn := prompts[len(prompts)-1]
			rig.Contains(d.T, carryOn, "unknown", command)
			body := string(d.last().Body)
			if told, next := strings.LastIndex(body, "did not finish"), strings.Index(body, "AFTER-"+cut.name); told < 0 || next < told {
				d.T.Errorf("the model was told to carry on at %d, and got the held prompt at %d", told, next)
			}
			d.same("how often the command ran", d.ReadFile("work/"+cut.name), "ran\n")
		}
		d.same("the prompts", d.promptStates(id), slices.Repeat([]api.PromptState{api.PromptDelivered}, 7))
	})
}

// Claude Code prints a result when it is stopped while its model is thinking, and that is no finished turn.
func TestClaude_DownBeforeAReply(t *testing.T) {
	d := newDesk(t)
	up := d.Up()
	id := d.Run("TASK " + d.Model.Script(model.Reply(model.Hold(nil))))
	d.awaitHeard("TASK")
	d.Must("down")
	up.Exit()
	d.Model.Forget()

	// The hub has yet to hear that the run has ended.
	d.Hub()
	d.Must("resume", id)
	d.Serve("host")
	d.Wait(id, 0)
	d.sent(d.last(), 1, "TASK", "did not finish")
}

func TestStatus_APromptThatAHookBlocksHasFailed(t *testing.T) {
	d := newDesk(t)
	hook := `in=$(cat); case $in in *BLOCKED*) echo no ticket >&2; exit 2;; *HALTED*) echo '{"continue":false,"stopReason":"not today"}';; esac`
	d.writeJSON(".claude/settings.json", map[string]any{"hooks": commandHook("UserPromptSubmit", hook)})
	d.Up()
	id := d.Run("BLOCKED")
	rig.Contains(t, d.failed(id, "prompt_failed"), "no ticket")

	// There is no turn to carry on, and starting again does none of the work.
	d.stopped(id)
	d.Must("resume", id)
	d.failed(id, "prompt_failed")

	d.Must("send", id, "HALTED")
	rig.Contains(t, d.failed(id, "prompt_failed"), "not today")
	d.same("requests to the model", len(d.Model.Requests()), 0)
	d.turn(id, "fine")
	d.same("the prompts", d.promptStates(id), []api.PromptState{api.PromptFailed, api.PromptFailed, api.PromptDelivered})
}

func TestStatus_DeniedCallsAreCounted(t *testing.T) {
	d := newDesk(t)
	d.writeJSON(".claude/settings.json", map[string]any{"permissions": map[string]any{"deny": []string{"Bash(touch own)"}}})
	d.Up()
	push := subscribe(t, d.Client(), http.StatusCreated, api.AlertFinished)
	d.enforce("[[rule]]\naction = \"deny\"\ntool = \"shell\"\ncommand = \"touch banned\"")
	calls := d.calls(d.writeCall("work/a", "a"), d.writeCall("work/b", "b"), shellCall("touch banned"), shellCall("touch own"), model.Text("All done."))
	id := d.Run("--ask-timeout", "0", calls)
	rig.Contains(t, d.Wait(id, 0).Stderr, "4 tool calls were denied")
	d.same("the JSON", rig.JSON[map[string]any](d.Machine, "wait", id)["denied_calls"], 4.0)
	d.same("the alert", push.alert().Body, "Finished, with 4 tool calls denied: All done.")

	d.turn(id, "next "+d.calls())
	d.same("after new work", rig.JSON[map[string]any](d.Machine, "wait", id)["denied_calls"], 0.0)
}

const blockingHook = `grep -q BLOCKED && echo no ticket >&2 && exit 2; exit 0`

func TestNative_APromptThatAHookBlocksHasFailed(t *testing.T) {
	d := nativeDesk(t)
	d.writeJSON(".claude/settings.json", map[string]any{"hooks": commandHook("UserPromptSubmit", blockingHook)})
	d.Up()
	s := d.sit()
	s.typed("OPENING")
	d.Must("send", s.id, "BLOCKED")
	rig.Contains(t, d.failed(s.id, "prompt_failed"), "no ticket")
	s.Keys("C-u") // Claude Code has put the text back
	d.turn(s.id, "fine")
}

func TestCodex_APromptThatAHookBlocksHasFailed(t *testing.T) {
	d := newDesk(t)
	d.AddCodex()
	d.writeJSON(".codex/hooks.json", map[string]any{"hooks": commandHook("UserPromptSubmit", blockingHook)})
	d.trustCodexHooks()
	d.Up()
	id := d.Run("--agent", "codex", "BLOCKED")
	d.failed(id, "prompt_failed")
	d.same("requests to the model", len(d.Model.Requests()), 0)
	d.turn(id, "fine")
}

func TestStatus_ResumeWakesAParkedAgentWithItsTurnFirst(t *testing.T) {
	d := newDesk(t)
	d.WriteFile(".reins/config.toml", "[host]\npark_after = \"100ms\"\n")
	d.Up()
	fail := make(chan struct{})
	id := d.Run(d.Model.Script(model.Reply(model.Hold(fail), model.Status(http.StatusBadRequest))))
	d.queue(id, "SECOND")
	close(fail)
	testkit.Eventually(t, "the session to be parked", func() bool { return d.Session(id).Parked })
	d.failed(id, "turn_failed")

	d.Model.Forget()
	d.Must("resume", id)
	d.Wait(id, 0)
	d.same("what the model read", heard(d.Machine, "Carry", "SECOND"), []string{"Carry", "SECOND"})
}

func TestStatus_ResumeCarriesOnBackgroundWorkAfterDown(t *testing.T) {
	d := upDesk(t)
	never := make(chan struct{})
	defer close(never)
	id := d.Run(d.calls(subagentCall(d.Model.Script(model.Reply(model.Hold(never), model.Text("found it"))), true)))
	testkit.Eventually(t, "the subagent to be all that is left", func() bool {
		s := d.Session(id)
		return s.BackgroundTasks == 1 && s.State == api.StateIdle
	})
	d.Must("down")
	d.Up()
	d.failed(id, "stopped_mid_turn")

	d.Model.Forget()
	d.Must("resume", id)
	d.Wait(id, 0)
	d.same("the agent was asked to carry on", d.heard("did not finish"), true)
}
