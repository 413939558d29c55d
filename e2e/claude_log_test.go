package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
)

func TestClaudeLog_ACommandsOutputIsThereOnce(t *testing.T) {
	d := upDesk(t)
	id := d.finished("hello")
	d.turn(id, "two")
	d.turn(id, "with enough turns, a compaction keeps the last")
	d.turn(id, "/context")
	d.turn(id, "/compact")
	d.turn(id, "next")
	outputs := slices.DeleteFunc(d.Events(id), func(ev api.Event) bool { return !strings.Contains(ev.Text, "Context Usage") })
	d.same("outputs of /context", len(outputs), 1)
}

// streamed follows a session until it has been sent this text as it is written.
func (d desk) streamed(id, want string) {
	d.T.Helper()
	ctx, cancel := context.WithTimeout(d.T.Context(), testkit.Patience)
	defer cancel()
	var got string
	for update, err := range d.Client().Follow(ctx, id, api.FollowOptions{}) {
		if err != nil {
			break
		} else if delta := update.Delta; delta != nil && delta.Offset == len(got) {
			if got += delta.Text; got == want {
				return
			}
		}
	}
	d.T.Errorf("the text so far is %q, not %q", got, want)
}

func TestClaudeLog_AReplyThatIsCutOffIsKept(t *testing.T) {
	d := upDesk(t)
	id := d.finished("hello")
	never := make(chan struct{})
	defer close(never)
	// No secret begins with a comma, so the host holds back no part of a start that ends in one.
	cutOff := func(start string, cut func()) api.Usage {
		t.Helper()
		d.Must("send", id, d.Model.Script(model.Reply(model.Paused(never, start, " and the rest"))))
		d.streamed(id, start)
		d.streamed(id, start) // as after a reload
		cut()
		replies := d.Texts(id, api.EventMessage)
		d.same("the last reply, and its copies", []any{replies[len(replies)-1], slices.Index(replies, start)}, []any{start, len(replies) - 1})
		usage := d.Events(id, api.EventUsage)
		return *usage[len(usage)-1].Usage
	}
	cancelled := cutOff("before a cancel,", func() { d.Must("cancel", id); d.AwaitStatus(id, api.StatusDone) })
	stopped := cutOff("before a stop,", func() { d.stopped(id) })
	d.same("tokens with no price", stopped.UnpricedTokens, cancelled.UnpricedTokens)
	d.same("why it is not done", d.Session(id).Failure.Code, "stopped_mid_turn")
	d.sent(d.turn(id, "next"), 1, "before a cancel", "before a stop")

	cutOff("before a crash,", func() {
		testkit.Check(t, d.AgentProcess(id).Signal(syscall.SIGKILL))
		d.AwaitStatus(id, api.StatusFailed)
	})
}

func TestClaudeLog_AWorkflowsCallsAreThere(t *testing.T) {
	d := upDesk(t)
	d.enforce(shellRule("echo", "allow", "echo *"), shellRule("false", "allow", "false"), shellRule("touch", "deny", "touch *"))
	task := testkit.Must(json.Marshal(d.calls(shellCall("echo from-a-workflow"), shellCall("false"), shellCall("touch it"))))
	workflow := namedCall("Workflow", "script", "export const meta = {name: 'w', description: 'w'}\nawait agent("+string(task)+", {})")
	id := d.Run(d.calls(workflow))
	d.Must("approve", d.AwaitAsk(id).ID)
	d.Wait(id, 0)
	var inner []string
	calls := d.Events(id, api.EventToolCall, api.EventToolResult)
	for _, ev := range calls {
		if ev.Parent == calls[0].Tool.ID {
			inner = append(inner, fmt.Sprint(ev.Kind, " ", ev.Tool.Command, " ", ev.Tool.Failed, " ", strings.Contains(ev.Text, "from-a-workflow")))
		}
	}
	d.same("the workflow's steps", inner, []string{
		"tool_call echo from-a-workflow false false", "tool_call false false false", "tool_call touch it false false",
		"tool_result  false true", "tool_result  true false", "tool_result  true false",
	})
}

func TestClaudeLog_APlanWithNoFileIsItsReply(t *testing.T) {
	d := nativeDesk(t)
	d.Up()
	const plan = "1. Read it.\n2. Mend it."
	script := func() string {
		return d.Model.Script(model.Reply(model.Text(plan), model.Tool("ExitPlanMode", map[string]any{})))
	}
	d.same("the card", d.AwaitAsk(d.Run("--mode", "plan", script())).Plan, plan)

	tui := d.Shell(100, 40).Launch("reins", "claude", "--permission-mode", "plan")
	tui.Await("plan mode on")
	s := d.seated(tui)
	s.Say(script())
	d.same("the card of a terminal", d.AwaitAsk(s.id).Plan, plan)
}

func TestClaudeLog_ATypedPromptIsAsTheAgentGotIt(t *testing.T) {
	d := nativeDesk(t)
	d.Up()
	s := d.sit()
	for prompt, typed := range map[string]string{"use @property here": `use \@property here`, "/tmp is full": `\/tmp is full`} {
		d.turn(s.id, prompt)
		prompts := d.Texts(s.id, api.EventPrompt)
		d.same("the log, and whether the model has that", []any{prompts[len(prompts)-1], d.heard(strings.ReplaceAll(typed, `\`, `\\`))}, []any{typed, true})
	}
	d.same("prompts", len(d.Texts(s.id, api.EventPrompt)), 2)
}

func TestHooks_DoNoHarmWhereReinsIsNot(t *testing.T) {
	d := nativeDesk(t)
	d.Must("hooks", "install")
	settings := d.ReadFile(".claude/settings.json")
	d.same("the file names this home", strings.Contains(settings, d.Home), false)

	// As on another machine that shares the person's dotfiles.
	d.WriteFile(".claude/settings.json", strings.ReplaceAll(settings, "/bin/reins", "/bin/no-reins"))
	testkit.Check(t, os.RemoveAll(filepath.Join(d.Home, ".reins")))
	d.WriteFile("work/notes", "harmless")
	tui := d.ClaudeTUI()
	tui.Say(d.calls(d.readCall("work/notes"), model.Text("all as ever")))
	screen := tui.Await("all as ever")
	d.same("an error on the screen, and a reins home", []bool{strings.Contains(screen, "hook error"), d.Exists(".reins")}, []bool{false, false})
}

func TestClaudeLog_AResultNeedsNoHost(t *testing.T) {
	d := newDesk(t)
	daemon := d.Up()
	d.WriteFile("work/slow.sh", "touch started; until [ -e go-on ]; do sleep 0.1; done; echo THE-RESULT; exit 1")
	id := d.Run(d.calls(shellCall("sh slow.sh")))
	d.Must("approve", d.AwaitAsk(id).ID)
	testkit.Eventually(t, "the command to start", func() bool { return d.Exists("work/started") })
	daemon.Kill()
	d.WriteFile("work/go-on", "")
	d.awaitHeard("THE-RESULT")
	d.Up()
	d.Wait(id, 0)
	d.same("replies and notices", []any{d.Texts(id, api.EventMessage), d.Notices(id, "agent_notice")}, []any{[]string{"ok"}, []string(nil)})
	d.allKnown(id)
}
