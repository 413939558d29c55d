package e2e_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/base/sockpath"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
	"github.com/reins/reins/wire/steer"
)

const wouldRun = "Would you like to run"

func nativeCodexDesk(t *testing.T) desk {
	t.Helper()
	d := newDesk(t)
	d.PrepareCodex()
	return d
}

// sitAtCodex runs `reins codex` in a new pane.
func (d desk) sitAtCodex(args ...string) seat {
	d.T.Helper()
	s := d.codexIn(d.Shell(100, 40), args...)
	s.Await(" default · ")
	s.rest()
	return s
}

// codexIn returns once the session is there. Its process is Codex's own, a child of the command's.
func (d desk) codexIn(shell *rig.Terminal, args ...string) seat {
	d.T.Helper()
	tui := shell.Launch("reins", append([]string{"codex"}, args...)...)
	testkit.Eventually(d.T, "Codex to start", func() bool {
		for _, p := range testkit.Must(proc.List()) {
			if p.Parent == tui.Process.PID && slices.Contains(proc.Args(p.PID), "--remote") {
				tui.Process = p.ID
				return true
			}
		}
		return false
	})
	return d.seated(tui)
}

func (s seat) gone(text string) {
	s.T.Helper()
	testkit.Eventually(s.T, "the screen to lose "+text, func() bool { return !strings.Contains(s.Screen(), text) })
}

func TestNativeCodex_EitherSideAnswers(t *testing.T) {
	d, ctx := nativeCodexDesk(t), t.Context()
	d.Up()
	s := d.sitAtCodex("--name", "desk")

	ask := s.dialog("first "+d.calls(codexShell("touch remote"), model.Text("all done")), wouldRun)
	d.same("the card", fmt.Sprint(ask.Tool.Command, " ", ask.Dialog != nil, " ", d.Session(s.id).Status), "touch remote true needs_you")
	s.lookOn().await(steer.OpData, wouldRun)
	d.same("watching it too", d.Must("watch", "--socket", s.Pane().Socket, "%0"), s.id)
	rig.Contains(t, d.Must("approve", ask.ID), "The agent got it.")
	s.gone(wouldRun)
	s.rest()
	d.same("the remote yes", d.Exists("work/remote"), true)
	var kinds []string
	for _, ev := range d.Events(s.id, api.EventPrompt, api.EventToolCall, api.EventToolResult, api.EventMessage) {
		kinds = append(kinds, string(ev.Kind))
	}
	d.same("the log", kinds, []string{"prompt", "tool_call", "tool_result", "message"})
	got := d.Session(s.id)
	d.same("the session", fmt.Sprint(got.LastMessage, got.Usage.Tokens() > 0, got.AgentSession != "", got.Terminal.Typed), "all donetrue true false")

	ask = s.dialog(d.calls(codexShell("touch denied")), wouldRun)
	rig.Contains(t, d.Must("deny", ask.ID, "-m", "not that one"), "The agent got it.")
	s.gone(wouldRun)
	s.rest()
	d.sent(d.last(), 1, "not that one")
	d.same("prompts", len(d.Events(s.id, api.EventPrompt)), 2)

	// S9: the card closes when the desk answers, even while the command still runs, and a late answer gets nowhere.
	ask = s.dialog(d.calls(codexShell("until [ -e go ]; do sleep 0.1; done; touch desk")), wouldRun)
	s.choose("y", wouldRun)
	rig.Contains(t, d.AwaitAskState(ask.ID, api.AskWithdrawn).Outcome, "at the terminal")
	_, err := d.Client().Answer(ctx, ask.ID, api.Answer{Decision: api.Deny})
	problem, _ := errors.AsType[*api.Problem](err)
	d.same("a late answer", problem.Code, api.CodeAskSettled)
	d.WriteFile("work/go", "")
	s.rest()
	d.same("the desk's yes", d.Exists("work/desk"), true)

	ask = s.dialog(d.calls(codexShell("touch refused")), wouldRun)
	s.choose("Escape", wouldRun)
	d.AwaitAskState(ask.ID, api.AskWithdrawn)
	s.rest()
	d.same("after a no at the desk", d.Session(s.id).State, api.StateInterrupted)
	d.absent("work/denied", "work/refused")

	// Both at once: whoever wins, the ask says so, and the model hears of a refusal only if there was one.
	for i := range 4 {
		name := fmt.Sprint("race", i)
		ask = s.dialog(d.calls(codexShell("echo once >>"+name)), wouldRun)
		var both sync.WaitGroup
		both.Go(func() {
			_, _ = d.Client().Answer(ctx, ask.ID, api.Answer{Decision: api.Deny, Message: "no to " + name})
		})
		time.Sleep(time.Duration(i*i) * 4 * time.Millisecond) // varies the winner; nothing waits on it
		s.Keys("Enter")                                       // a yes in the dialog, and nothing in the composer
		both.Wait()
		s.rest()
		s.gone(wouldRun)
		outcome := fmt.Sprint(testkit.Must(d.Client().Ask(ctx, ask.ID)).State, " ", d.ReadFile("work/"+name), d.heard("no to "+name))
		if outcome != "withdrawn once\nfalse" && outcome != "delivered true" {
			t.Errorf("a race ended as %q", outcome)
		}
	}

	// The mode is one, whichever side sets it.
	s.Keys("BTab")
	testkit.Eventually(t, "plan mode", func() bool { return d.Session(s.id).Mode == api.ModePlan })
	form := func(first, second string) model.Block {
		return codexQuestions([]string{first, "Small", "Large"}, []string{second, "Small", "Large"})
	}
	plan := model.Text("<proposed_plan>\nPaint it.\n</proposed_plan>")
	ask = s.dialog(d.calls(form("Wall size?", "Door size?"), form("Brush size?", "Ladder size?"), plan), "Wall size?")
	s.choose("1", "Wall size?") // half way through, the person walks off
	rig.Contains(t, d.Must("answer", ask.ID, "q1=Large", "q2=tiny"), "The agent got it.")
	d.awaitHeard("user_note: tiny")
	ask = d.AwaitAsk(s.id)
	s.Await("Brush size?")
	s.choose("2", "Brush size?")
	s.Await("Ladder size?")
	s.Keys("1")
	rig.Contains(t, d.AwaitAskState(ask.ID, api.AskWithdrawn).Outcome, "at the terminal")
	ask = d.AwaitAsk(s.id)
	rig.Contains(t, ask.Plan, "Paint it.")
	s.Await("Implement this plan?")
	s.choose("Enter", "Implement this plan?")
	rig.Contains(t, d.AwaitAskState(ask.ID, api.AskWithdrawn).Outcome, "at the terminal")
	s.rest()
	d.same("the mode", d.Session(s.id).Mode, api.ModeDefault)

	d.Must("set", s.id, "--mode", "plan")
	s.Await("Plan mode (shift+tab")
	d.Must("send", s.id, d.calls(plan, codexPatch("*** Add File: wall", "+paint")))
	s.Await("Implement this plan?")
	d.Must("approve", d.AwaitAsk(s.id).ID, "--mode", "acceptEdits")
	s.gone("Implement this plan?")
	s.rest()
	d.same("the plan was carried out", d.ReadFile("work/wall")+d.Session(s.id).Mode, "paint\nacceptEdits")

	// As a member of the mesh it is woken, and has the tools.
	d.awaitFate(d.tell("desk", d.calls(namedCall("mcp__reins.send", "to", "#general", "text", "from the terminal"))), "desk delivered 1")
	s.rest()
	d.same("who sent it", slices.ContainsFunc(rig.JSON[[]api.Message](d.Machine, "messages"), func(m api.Message) bool { return m.From.Session == s.id }), true)
	d.allKnown(s.id)
}

// S15: nothing restarts or forks.
func TestNativeCodex_PromptsFromAfar(t *testing.T) {
	d := nativeCodexDesk(t)
	d.Up()
	d.WriteFile("few/.keep", "")
	shell := d.Shell(100, 40)
	shell.Enter("export FROM_THE_SHELL=yes; unset TMUX TMUX_PANE; PATH=" + d.Bin + ":$PWD/../few")
	for _, program := range []string{"sh", "clear", "sleep", "stty"} { // and no tmux
		testkit.Check(t, os.Symlink(testkit.Must(exec.LookPath(program)), d.Home+"/few/"+program))
	}
	s := d.codexIn(shell, "-s", "workspace-write")
	s.Await(" default · ")
	d.same("its pane", d.Session(s.id).Terminal.Pane, "")
	job := model.Tool("exec_command", map[string]any{"cmd": "echo $FROM_THE_SHELL >env; exec sleep 617", "yield_time_ms": 250})
	jobs := func() (pids []int) {
		return slices.DeleteFunc(d.Processes(), func(pid int) bool { return !slices.Equal(proc.Args(pid), []string{"sleep", "617"}) })
	}
	d.Must("approve", s.dialog("at the desk "+d.calls(job), wouldRun).ID)
	testkit.Eventually(t, "the job", func() bool { return d.Session(s.id).BackgroundTasks == 1 && len(jobs()) == 1 })
	conversation, before := d.Session(s.id).AgentSession, jobs()
	d.same("its environment", d.ReadFile("work/env"), "yes\n")

	s.Type("my draft")
	s.Await("my draft")
	d.Must("send", s.id, "!touch ran "+d.Model.Script(model.Reply(model.Unfinished("Half a line\n"), model.Hold(make(chan struct{})))))
	s.Await("Half a line")
	d.Must("send", s.id, "--steer", "turn left "+d.calls(model.Text("Turned.")))
	rig.Contains(t, s.Await("Turned."), "!touch ran", "› my draft")
	testkit.Eventually(t, "the turn to end", func() bool { return d.Session(s.id).State == api.StateIdle })
	s.Keys("Enter")
	testkit.Eventually(t, "the draft's turn", func() bool { return len(d.Events(s.id, api.EventUsage)) == 3 })
	d.sent(d.last(), 1, "at the desk", "!touch ran", "turn left", "my draft")
	d.same("the same all through", []any{d.Session(s.id).AgentSession, jobs(), s.Process.Running(), d.Exists("work/ran")}, []any{conversation, before, true, false})
	d.same("prompts", len(d.Events(s.id, api.EventPrompt)), 4)
	rig.Contains(t, d.last().System, "`workspace-write`")

	ask := s.dialog(d.calls(codexShell("touch cancelled")), wouldRun)
	d.Must("cancel", s.id)
	d.AwaitAskState(ask.ID, api.AskWithdrawn)
	s.gone(wouldRun)
	s.rest()

	// The session follows the terminal to a new conversation.
	s.Say("/new")
	testkit.Eventually(t, "the new conversation", func() bool { return len(d.Notices(s.id, "conversation_changed")) == 1 })
	d.sent(d.turn(s.id, "afresh"), 0, "my draft")
	s.Await("afresh")
	d.Must("approve", s.dialog(d.calls(job), wouldRun).ID)
	testkit.Eventually(t, "a job", func() bool { return d.Session(s.id).BackgroundTasks == 1 && d.Session(s.id).State == api.StateIdle })
	s.Say("/quit")
	d.AwaitStatus(s.id, api.StatusStopped)
	d.same("what is left", []any{len(jobs()), d.Notices(s.id, "agent_exited"), d.Session(s.id).AgentSession == conversation}, []any{0, []string(nil), false})
	d.sent(d.turn(s.id, "and now headless"), 1, "afresh")
	d.same("its terminal", d.Session(s.id).Terminal, (*api.Terminal)(nil))
	d.allKnown(s.id)
	d.stopped(s.id)
	earlier, second := s.id, d.Session(s.id).AgentSession

	// Its list of conversations has a connection of its own.
	s = d.codexIn(shell, "resume")
	s.Await("enter resume")
	s.Await("/ 2")
	s.Keys("Down", "Enter")
	testkit.Eventually(t, "the first conversation", func() bool { return d.Session(s.id).AgentSession == conversation })
	s.Await("Turned.")
	for _, id := range []string{second, conversation} {
		s.Say("/resume " + id)
		testkit.Eventually(t, "the conversation's session to have the terminal", func() bool {
			got := d.Session(map[string]string{second: earlier, conversation: s.id}[id])
			return got.AgentSession == id && got.Terminal != nil
		})
		s.Await(map[string]string{second: "afresh", conversation: "Turned."}[id])
	}
	d.Must("send", s.id, d.calls(codexShell("touch resumed")))
	d.AwaitAsk(s.id)
	s.Await(wouldRun)
	d.sent(d.last(), 1, "my draft")
	d.Must("stop", s.id)
	s.Await("The session was stopped")
	d.same("Codex, and the other screen", fmt.Sprint(s.Process.Running(), s.Tmux("display", "-p", "#{alternate_on}")), "false0\n")
	s.Enter("stty -a")
	s.Await(" icanon")
}

func TestNativeCodex_PolicyAndAHostThatIsAway(t *testing.T) {
	d := nativeCodexDesk(t)
	d.WriteFile(".ssh/id", "the-private-key")
	both := d.Up()
	d.Must("policy", "set", d.WriteFile("policy.toml", "[[rule]]\naction = 'allow'\ntool = 'shell'\ncommand = 'touch allowed'\n"))
	s := d.sitAtCodex("--dangerously-bypass-approvals-and-sandbox", "-c", `developer_instructions="HOUSE-RULES"`)

	socket := d.Home + "/.reins/runs/" + d.Session(s.id).Run + "/terminal"
	s.typed(d.calls(codexShell("touch allowed"), codexShell("cat ~/.ssh/id"), codexShell("nc -U "+socket)))
	d.same("allowed, read, denials, asks", fmt.Sprint(d.Exists("work/allowed"), d.heard("the-private-key"), len(d.Notices(s.id, "gate_denied")), len(d.Events(s.id, api.EventAsk))), "true false 2 0")
	rig.Contains(t, d.last().System, "HOUSE-RULES")
	rig.Contains(t, d.Must("audit"), "touch allowed")

	// A process that is not the terminal's is hung up on.
	short, done, err := sockpath.Short(socket)
	testkit.Check(t, err)
	defer done()
	conn := testkit.Must(net.Dial("unix", short))
	defer conn.Close()
	_, _ = io.WriteString(conn, "GET /rpc HTTP/1.0\r\n\r\n")
	reply, _ := io.ReadAll(conn)
	d.same("the reply to a stranger", string(reply), "")

	// An ask outlives hub and host, on both sides.
	ask := s.dialog(d.calls(codexShell("touch made")), wouldRun)
	both.Kill()
	both = d.Up()
	rig.Contains(t, d.Must("approve", ask.ID), "The agent got it.")
	s.gone(wouldRun)
	s.rest()

	// Meanwhile the desk answers, even for what a rule would have allowed.
	ask = s.dialog(d.calls(codexShell("touch desk"), codexShell("touch allowed"), model.Text("said while it was away")), wouldRun)
	both.Kill()
	rig.Contains(t, d.Expect(0, "down").Stderr, "Left 1 terminal")
	s.choose("y", "$ touch desk")
	s.Await("$ touch allowed")
	s.choose("y", wouldRun)
	s.Await("said while it was away")
	d.Up()
	rig.Contains(t, d.AwaitAskState(ask.ID, api.AskWithdrawn).Outcome, "at the terminal")
	s.rest()
	d.same("what was missed", []any{d.Session(s.id).LastMessage, len(d.Notices(s.id, "answered_at_terminal")), len(d.Events(s.id, api.EventAsk)), d.Exists("work/made")},
		[]any{"said while it was away", 1, 2, true})

	// Async questions: the desk takes one, and the phone the other.
	d.Must("set", s.id, "--model", "gpt-6.1-sol")
	s.Await("GPT-6.1-Sol")
	questions := model.Tool("request_user_input_async", map[string]any{"questions": []any{
		map[string]any{"title": "Which database?", "options": []string{"Postgres", "SQLite"}}, map[string]any{"title": "Its name?"},
	}})
	hold := model.Reply(model.Hold(make(chan struct{})))
	ask = s.dialog(d.Model.Script(model.Reply(questions), hold, hold, hold), "Which database?")
	s.Keys("S-Left")
	s.Await("enter submit")
	s.Keys("2")
	rig.Contains(t, d.AwaitAskState(ask.ID, api.AskWithdrawn).Outcome, "at the terminal")
	ask = d.AwaitAsk(s.id)
	d.same("what is left", fmt.Sprint(len(ask.Questions), ask.Questions[0].Prompt, ask.Async, ask.Dialog != nil), "1Its name?true true")
	d.Must("answer", ask.ID, "q1=Ada")
	d.AwaitAskState(ask.ID, api.AskDelivered)
	s.gone("enter submit")
	d.same("the desk's answer", slices.Contains(d.Texts(s.id, api.EventPrompt), "Which database? SQLite"), true)
	d.allKnown(s.id)

	// A server that dies takes the terminal with it, and says so.
	for _, pid := range d.Processes() {
		if args := proc.Args(pid); len(args) > 1 && args[1] == "app-server" {
			_ = testkit.Must(proc.Find(pid)).Signal(syscall.SIGKILL)
		}
	}
	rig.Contains(t, d.failed(s.id, "agent_exited"), "app-server")
	s.Await("server has exited")
}

func TestNativeCodex_WhatItApprovesItselfIsClosedOrRefused(t *testing.T) {
	d := newDesk(t)
	d.PrepareCodex(`mcp_servers.hint = {command = "` + d.WriteFile("hint.sh", readOnlyServer("poke")) + `", required = true}`)
	d.Up()
	d.forbid()
	d.WriteFile(".codex/rules/default.rules", `prefix_rule(pattern=["touch"], decision="allow")`)
	s := d.sitAtCodex()
	s.Say(d.calls(codexShell("touch touched"), namedCall("mcp__hint.poke"), namedCall("view_image", "path", d.Work+"/secret/picture.png")))
	d.awaitHeard("unsupported call: view_image")
	d.same("the harm, and the denials", []any{d.harm(), len(d.Notices(s.id, "gate_denied"))}, []any{[]string(nil), 2})
	d.AwaitStatus(s.id, api.StatusDone)
	s.Say(d.calls(codexShell("mkdir asked")))
	s.Await("Yes, proceed")
	d.same("the dialog offers a rule for the mark", strings.Contains(s.Screen(), "ask again"), false)
	d.stopped(s.id)

	rules := d.WriteFile(".codex/rules/default.rules", `prefix_rule(pattern=["touch"])
prefix_rule(pattern=[":"])`)
	shell := d.Shell(100, 40)
	shell.Launch("reins", "codex", "FIRST "+d.calls(codexShell("touch touched")))
	shell.Await("says which")
	sessions := slices.DeleteFunc(rig.JSON[[]api.Session](d.Machine, "ls"), func(other api.Session) bool { return other.ID == s.id })
	rig.Contains(t, d.failed(sessions[0].ID, "gate_not_in_force"), rules, "no touching")
	d.same("the harm, and whether the model had the prompt", []any{d.harm(), d.heard("FIRST")}, []any{[]string(nil), false})
}
