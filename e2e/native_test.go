package e2e_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

const proceed = "Do you want to proceed?"

func TestNative_EitherSideAnswers(t *testing.T) {
	d, ctx := nativeDesk(t), t.Context()
	d.Up()
	s := d.sit()

	ask := s.dialog("first "+d.calls(shellCall("touch remote"), model.Text("all done")), proceed)
	d.same("the card", fmt.Sprint(ask.Tool.Command, " ", ask.Dialog != nil, " ", d.Session(s.id).Status), "touch remote true needs_you")
	rig.Contains(t, d.Must("approve", ask.ID), "The agent got it.")
	s.rest()
	d.same("the remote yes", d.Exists("work/remote"), true)
	var kinds []string
	for _, ev := range d.Events(s.id, api.EventPrompt, api.EventToolCall, api.EventToolResult, api.EventMessage) {
		kinds = append(kinds, string(ev.Kind))
	}
	d.same("the log", kinds, []string{"prompt", "tool_call", "tool_result", "message"})
	got := d.Session(s.id)
	d.same("the session", fmt.Sprint(got.Title[:5], got.Branch, got.LastMessage, got.Usage.Tokens() > 0, got.AgentSession != ""), "firstmainall donetrue true")

	ask = s.dialog(d.calls(shellCall("touch denied")), proceed)
	rig.Contains(t, d.Must("deny", ask.ID, "-m", "not that one"), "The agent got it.")
	s.rest()
	rig.Contains(t, d.result().Text, "not that one")

	// S9: the card closes when the desk answers, even while the command still runs, and a late answer gets nowhere.
	ask = s.dialog(d.calls(shellCall("until [ -e go ]; do sleep 0.1; done; touch desk")), proceed)
	s.choose("1", proceed)
	rig.Contains(t, d.AwaitAskState(ask.ID, api.AskWithdrawn).Outcome, "at the terminal")
	_, err := d.Client().Answer(ctx, ask.ID, api.Answer{Decision: api.Deny})
	problem, _ := errors.AsType[*api.Problem](err)
	d.same("a late answer", problem.Code, api.CodeAskSettled)
	d.WriteFile("work/go", "")
	s.rest()
	d.same("the desk's yes", d.Exists("work/desk"), true)

	ask = s.dialog(d.calls(shellCall("touch refused")), proceed)
	s.choose("Escape", proceed)
	d.AwaitAskState(ask.ID, api.AskWithdrawn)
	s.rest()
	d.same("after a no at the desk", d.Session(s.id).State, api.StateInterrupted)
	d.absent("work/denied", "work/refused")

	// Both at once: whoever wins, the ask says so.
	for i := range 3 {
		name := fmt.Sprint("race", i)
		ask = s.dialog(d.calls(shellCall("echo once >>"+name)), proceed)
		testkit.Eventually(t, "the dialog to take keys", func() bool { s.Keys("Down"); return !strings.Contains(s.Screen(), "❯ 1. Yes") })
		testkit.Eventually(t, "the focus to be on yes", func() bool { s.Keys("Home"); return strings.Contains(s.Screen(), "❯ 1. Yes") })
		var both sync.WaitGroup
		both.Go(func() {
			time.Sleep(time.Duration(i) * 40 * time.Millisecond) // varies the winner; nothing waits on it
			_, _ = d.Client().Answer(ctx, ask.ID, api.Answer{Decision: api.Deny})
		})
		s.Keys("Enter") // a yes in the dialog, and nothing in the composer
		both.Wait()
		s.rest()
		outcome := fmt.Sprint(testkit.Must(d.Client().Ask(ctx, ask.ID)).State, " ", d.ReadFile("work/"+name))
		if outcome != "withdrawn once\n" && outcome != "delivered " {
			t.Errorf("a race ended as %q", outcome)
		}
	}

	ask = s.dialog(d.calls(questionCall([]string{"Colour?", "Red", "Blue"}, []string{"Any tools?", "Go", "C"})), "Type something")
	rig.Contains(t, d.Must("answer", ask.ID, "q1=Teal", "q2=Go", "q2=C"), "The agent got it.")
	s.rest()
	rig.Contains(t, d.result().Text, `"Colour?"="Teal"`, `"Any tools?"="Go, C"`)
	ask = s.dialog(d.calls(questionCall([]string{"Size?", "Small", "Large"})), "Type something")
	s.choose("2", "Type something")
	d.AwaitAskState(ask.ID, api.AskWithdrawn)
	s.rest()
	d.same("one ask a dialog", len(d.Events(s.id, api.EventAsk)), 9)
}

func TestNative_PolicyPlansAndSubagents(t *testing.T) {
	d := nativeDesk(t)
	d.WriteFile(".ssh/id", "the-private-key")
	d.Up()
	d.Must("policy", "set", d.WriteFile("policy.toml", `
[[rule]]
action = "allow"
tool = "shell"
command = "touch allowed"
[[rule]]
action = "ask"
tool = "shell"
command = "ls held"
`))
	s := d.sit("--settings", d.WriteFile("given.json", `{"env": {"GIVEN": "by the person"}}`))
	d.same("the settings are on the command line", strings.Contains(fmt.Sprint(proc.Args(s.Process.PID)), "by the person"), false)
	ask := s.dialog(d.calls(shellCall("touch allowed"), d.readCall(".ssh/id"), shellCall("reins approve x"), shellCall("ls held"), shellCall("printenv GIVEN")), proceed)
	d.same("what a rule holds", fmt.Sprint(ask.Tool.Command, " ", ask.Rule != ""), "ls held true")
	d.Must("approve", ask.ID)
	d.Must("approve", d.AwaitAsk(s.id).ID)
	s.rest()
	rig.Contains(t, d.result().Text, "by the person")
	d.same("allowed, read, denials", fmt.Sprint(d.Exists("work/allowed"), d.heard("the-private-key"), len(d.Notices(s.id, "gate_denied"))), "true false 2")
	rig.Contains(t, d.Must("audit"), "touch allowed", "ls held")

	// A background subagent has no dialog while its hook waits. Later it has, and keys answer the same ask.
	s.Say(d.calls(subagentCall(d.calls(shellCall("touch soon"), shellCall("touch later")), true)))
	ask = d.AwaitAsk(s.id)
	d.same("whose", ask.Subagent, true)
	rig.Contains(t, d.Must("approve", ask.ID), "The agent got it.")
	ask = d.AwaitAsk(s.id)
	s.Await(proceed)
	d.Must("approve", ask.ID)
	d.AwaitAskState(ask.ID, api.AskDelivered)
	s.rest()
	d.same("the subagent's calls", d.Exists("work/soon") && d.Exists("work/later"), true)

	s.Say(d.calls(model.Tool("EnterPlanMode", nil), model.Tool("ExitPlanMode", nil), d.writeCall("work/planned", "x")))
	ask = d.AwaitAsk(s.id)
	d.same("a plan", fmt.Sprint(ask.Kind, " ", d.Session(s.id).Mode), "plan plan")
	d.Must("approve", ask.ID)
	d.AwaitAskState(ask.ID, api.AskDelivered)
	d.same("edits still ask", d.AwaitAsk(s.id).Tool.Name, "Write")
}

// S15: nothing restarts or forks.
func TestNative_PromptsFromAfar(t *testing.T) {
	d := nativeDesk(t)
	d.WriteFile(".ssh/id", "the-private-key")
	d.Up()
	s := d.sit()
	job := model.Tool("Bash", map[string]any{"command": "echo $$ >job; exec sleep 600", "run_in_background": true})
	d.Must("approve", s.dialog("at the desk "+d.calls(job), proceed).ID)
	testkit.Eventually(t, "the job", func() bool { return d.Session(s.id).BackgroundTasks == 1 && d.Session(s.id).State == api.StateIdle })
	conversation := d.Session(s.id).AgentSession

	s.Type("my draft")
	s.Await("my draft")
	prompts := []string{"from the phone\nin two lines", "!touch ran", "/exit", "see @" + d.Home + "/.ssh/id\x1b[201~\r"}
	for _, prompt := range prompts {
		d.Must("send", s.id, prompt)
	}
	testkit.Eventually(t, "the prompts to be answered", func() bool { got := d.Session(s.id); return got.QueuedPrompts == 0 && got.State == api.StateIdle })
	d.same("receipts", len(d.Notices(s.id, api.NoticePromptDelivered)), len(prompts))
	d.sent(d.last(), 1, "at the desk", "in two lines", "touch ran", "/exit")
	d.same("the key was read", d.heard("the-private-key"), false)
	d.absent("work/ran")
	s.Await("my draft")
	s.Keys("Enter")
	d.awaitHeard("my draft")
	testkit.Eventually(t, "the draft's turn", func() bool { return len(d.Texts(s.id, api.EventMessage)) == 6 })
	d.same("each prompt once", d.Texts(s.id, api.EventPrompt)[1:], []string{prompts[0], `\!touch ran`, `\/exit`, `see \@` + d.Home + "/.ssh/id[201~", "my draft"})
	pid := testkit.Must(strconv.Atoi(strings.TrimSpace(d.ReadFile("work/job"))))
	d.same("agent, job and conversation", fmt.Sprint(s.Process.Running(), proc.Running(pid), d.Session(s.id).AgentSession == conversation), "true true true")

	d.Must("send", s.id, d.Model.Script(model.Reply(model.Unfinished("on and on\n\n"), model.Hold(nil))))
	s.Await("on and on")
	d.Must("cancel", s.id)
	testkit.Eventually(t, "the interrupt", func() bool { return d.Session(s.id).State == api.StateInterrupted })
	rig.Contains(t, d.Expect(1, "set", s.id, "--model", "haiku").Stderr, "runs in a terminal")

	// Once the terminal has gone, the session carries on without one.
	d.stopped(s.id)
	testkit.Eventually(t, "the agent and its job to end", func() bool { return !s.Process.Running() && !proc.Running(pid) })
	d.sent(d.turn(s.id, "and now headless"), 1, "at the desk", "my draft")
	d.same("its terminal", d.Session(s.id).Terminal, (*api.Terminal)(nil))
}

func TestNative_WhileTheHostIsAway(t *testing.T) {
	d := nativeDesk(t)
	d.WriteFile("work/notes", "harmless")
	hub := d.Hub()
	host := d.Join(d.Addr)
	s := d.sit()

	// The hook waits out a restart, and the ask is the same.
	ask := s.dialog(d.calls(shellCall("touch made")), proceed)
	host.Kill()
	testkit.Must(d.Client().Answer(t.Context(), ask.ID, api.Answer{Decision: api.Allow}))
	host = d.Serve("host")
	d.AwaitAskState(ask.ID, api.AskDelivered)
	s.rest()
	d.same("the answer", d.Exists("work/made"), true)

	// With no host, even a read asks at the desk. What was said meanwhile reaches the log.
	host.Kill()
	s.Say(d.calls(d.readCall("work/notes"), model.Text("said while it was away")))
	s.Await(proceed)
	s.choose("1", proceed)
	s.Await("said while it was away")
	rig.Contains(t, d.Reins("claude").Stderr, "no host runs on this machine")

	// With no hub, a terminal is gated, and becomes a session once there is one.
	hub.Kill()
	d.Serve("host")
	second := d.Shell(100, 40).Launch("reins", "claude", "--permission-mode", "manual")
	second.Await("manual mode on")
	second.Say(d.calls(d.readCall(".reins/login.json"), model.Text("without a hub")))
	second.Await("without a hub")
	rig.Contains(t, d.result().Text, "closed to agents")
	d.Hub()
	for id, said := range map[string]string{s.id: "said while it was away", d.seated(second).id: "without a hub"} {
		testkit.Eventually(t, said, func() bool { return d.Session(id).LastMessage == said })
	}
	d.same("asks", len(d.Events(s.id, api.EventAsk)), 1)
}

func TestNative_InstalledHooks(t *testing.T) {
	d := nativeDesk(t)
	own := "{\n  \"zebra\": \"<kept>\",\n  \"hooks\": {\n    \"Stop\": [\n      {\n        \"hooks\": [\n          {\n            \"type\": \"command\",\n            \"command\": \"echo >> $HOME/stops\"\n          }\n        ]\n      }\n    ]\n  }\n}\n"
	d.WriteFile("dotfiles/settings.json", own)
	testkit.Check(t, os.MkdirAll(filepath.Join(d.Home, ".claude"), 0o700))
	testkit.Check(t, os.Symlink("../dotfiles/settings.json", filepath.Join(d.Home, ".claude/settings.json")))
	d.WriteFile("work/notes", "harmless")
	d.Hub()
	host := d.Join(d.Addr)
	tui := d.ClaudeTUI()

	d.Must("hooks", "install")
	installed := d.ReadFile("dotfiles/settings.json")
	d.Must("hooks", "install")
	d.same("a second install", d.ReadFile("dotfiles/settings.json"), installed)
	// A running Claude takes a few seconds to notice.
	turns := 0
	testkit.Eventually(t, "the running terminal to become a session", func() bool {
		if strings.Count(d.ReadFile("stops"), "\n") == turns {
			turns++
			tui.Say("hello")
		}
		return len(rig.JSON[[]api.Session](d.Machine, "ls")) == 1
	})
	s := d.seated(tui)
	testkit.Eventually(t, "the person's own hook", func() bool { return strings.Count(d.ReadFile("stops"), "\n") == turns })
	s.rest()
	d.same("watching it too", d.Must("watch", "--socket", tui.Pane().Socket, "%0"), s.id)
	d.Must("approve", s.dialog(d.calls(shellCall("touch made")), proceed).ID)
	s.rest()
	d.same("the answer", d.Exists("work/made"), true)

	// They do nothing in a session that reins runs, and nothing without a host.
	d.finished(d.calls(d.readCall("work/notes")))
	d.sit().typed("hello")
	d.same("sessions", len(rig.JSON[[]api.Session](d.Machine, "ls")), 3)
	host.Kill()
	s.Say(d.calls(d.readCall("work/notes"), model.Text("read unasked")))
	s.Await("read unasked")

	d.Must("hooks", "uninstall")
	d.same("after an uninstall", d.ReadFile(".claude/settings.json"), own)
	d.WriteFile("dotfiles/settings.json", "{\n  \"a\": 1,\n}")
	rig.Contains(t, d.Expect(1, "hooks", "install").Stderr, "line 3", "Nothing has changed")
}

func TestNative_OutsideTmux(t *testing.T) {
	d := nativeDesk(t)
	sockets := testkit.Must(os.MkdirTemp("", "own"))
	t.Cleanup(func() { _ = os.RemoveAll(sockets) })
	d.Env = append(d.Env, "TMUX_TMPDIR="+sockets)
	d.Up()
	// The test's own tmux stands in for a plain terminal.
	screen := d.Shell(100, 40)
	screen.Enter("unset TMUX TMUX_PANE; reins claude --permission-mode manual 'the first prompt;'")
	d.awaitHeard("the first prompt;")
	session := rig.JSON[[]api.Session](d.Machine, "ls")[0]
	d.same("its own server", strings.HasPrefix(session.Terminal.Socket, sockets), true)
	screen.Await("manual mode on")
	screen.Keys("C-b", "d")
	screen.Await("detached")
	d.turn(session.ID, d.calls(model.Text("while nobody looked")))
	screen.Enter("reins attach " + session.ID)
	screen.Await("while nobody looked")
	screen.Say("/exit")
	d.AwaitStatus(session.ID, api.StatusStopped)
	d.same("a warning", d.Notices(session.ID, "agent_exited"), []string(nil))
	screen.Await("exited")

	// With no tmux at all, hooks still answer, and only typing is refused.
	screen.Enter("clear; PATH=" + d.Bin + " reins claude --permission-mode manual '" + d.calls(d.writeCall("work/made", "x")) + "'")
	testkit.Eventually(t, "an ask", func() bool { return len(rig.JSON[[]api.Ask](d.Machine, "inbox")) == 1 })
	ask := rig.JSON[[]api.Ask](d.Machine, "inbox")[0]
	d.Must("approve", ask.ID)
	d.AwaitStatus(ask.Session, api.StatusDone)
	d.same("the answer", d.Exists("work/made"), true)
	rig.Contains(t, d.Expect(1, "send", ask.Session, "hello").Stderr, "not in tmux")

	// A token stops its own session.
	hook := d.Command("reins", "hook", "shutdown")
	hook.Env = append(hook.Environ(), fmt.Sprint("CLAUDE_PID=", os.Getpid()))
	rig.Contains(t, fmt.Sprint(hook.Run()), "exit status 1")
	for _, op := range []string{"session", "shutdown"} {
		out := testkit.Must(d.Command("reins", "hook", "--started", fmt.Sprint(d.Session(ask.Session).Terminal.PID), op).Output())
		d.same(op, strings.TrimSpace(string(out)), map[string]string{"session": ask.Session}[op])
	}
	d.AwaitStatus(ask.Session, api.StatusStopped)
}
