package e2e_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

// takesOver waits for a terminal to be that of a session which was there before it.
func (d desk) takesOver(tui *rig.TUI, id string) seat {
	d.T.Helper()
	testkit.Eventually(d.T, "the session to be in the terminal", func() bool {
		t := d.Session(id).Terminal
		return t != nil && t.PID == tui.Process.PID
	})
	return d.seated(tui)
}

// resumeAtDesk runs `reins claude` on the conversation of a session.
func (d desk) resumeAtDesk(args ...string) *rig.TUI {
	d.T.Helper()
	tui := d.Shell(100, 40).Launch("reins", append([]string{"claude", "--permission-mode", "manual"}, args...)...)
	tui.Await("manual mode on")
	return tui
}

func (d desk) quits(tui *rig.TUI) {
	d.T.Helper()
	tui.Say("/exit")
	testkit.Eventually(d.T, "the terminal's agent to quit", func() bool { return !tui.Process.Running() })
}

func (d desk) sessionIDs() (all []string) {
	for _, s := range rig.JSON[[]api.Session](d.Machine, "ls") {
		all = append(all, s.ID)
	}
	return all
}

// turnsRead returns the prompts in the order in which the agent read them, less its own commands.
func (d desk) turnsRead(id string) (read []string) {
	said := map[string]string{}
	for _, ev := range d.Events(id, api.EventPrompt, api.EventNotice) {
		if ev.Kind == api.EventPrompt {
			said[ev.Prompt.ID], _, _ = strings.Cut(ev.Text, " ")
		}
		if ev.Prompt != nil && ev.Prompt.State == api.PromptDelivered && !strings.HasPrefix(said[ev.Prompt.ID], "/") {
			read = append(read, said[ev.Prompt.ID])
		}
	}
	return read
}

// hasTurns checks that the log has these turns, each once and with its reply.
func (d desk) hasTurns(id string, want ...string) {
	d.T.Helper()
	testkit.Eventually(d.T, "the log to have every reply", func() bool { return len(d.Texts(id, api.EventMessage)) >= len(want) })
	d.same("the turns", d.turnsRead(id), want)
	d.same("the replies", len(d.Texts(id, api.EventMessage)), len(want))
}

func TestHandover_DeskTurnsAreCaughtUp(t *testing.T) {
	d := nativeDesk(t)
	daemon := d.Up()
	id := d.finished("PHONE-1")
	conversation := d.Session(id).AgentSession

	// The session's own agent is idle all the while.
	tui := d.ClaudeTUI("--resume", conversation)
	tui.Say("DESK-2 " + d.Model.Script(model.Reply(model.Text("said at the desk"))))
	tui.Await("said at the desk")
	d.quits(tui)
	daemon.Kill()
	d.Up()
	d.sent(d.turn(id, "PHONE-3"), 1, "PHONE-1", "DESK-2", "PHONE-3")

	d.stopped(id)
	long := strings.Repeat("more than one step's worth\n", 8000)
	d.atDesk("--resume", conversation, "DESK-4 "+d.Model.Script(model.Reply(model.Text(long))))
	d.atDesk("--resume", conversation, "DESK-5")
	d.sent(d.turn(id, "PHONE-6"), 1, "DESK-2", "PHONE-3", "DESK-4", "DESK-5")
	run := d.Session(id).Run
	d.turn(id, "PHONE-7")
	d.same("the run, with nobody else writing", d.Session(id).Run, run)
	d.stopped(id)
	d.imports(conversation, 0)
	d.hasTurns(id, "PHONE-1", "DESK-2", "PHONE-3", "DESK-4", "DESK-5", "PHONE-6", "PHONE-7")
}

func TestHandover_APromptIsRefusedWhileTheDeskWrites(t *testing.T) {
	d := upDesk(t)
	id := d.finished("PHONE-1")
	conversation := d.Session(id).AgentSession
	pid, kill := d.holdElsewhere(conversation)
	d.Must("send", id, "MEANWHILE")
	rig.Contains(t, d.failed(id, "conversation_in_use"), "pid "+pid)
	d.same("the model heard it", d.heard("MEANWHILE"), false)
	kill()

	// An agent with a job of its own is not ended to catch up.
	job := model.Tool("Bash", map[string]any{"command": "sleep 600", "run_in_background": true})
	d.enforce(shellRule("sleep", "allow", "sleep *"))
	d.Must("send", id, "PHONE-2 "+d.calls(job))
	testkit.Eventually(t, "the job", func() bool { s := d.Session(id); return s.BackgroundTasks == 1 && s.State == api.StateIdle })
	d.atDesk("--resume", conversation, "DESK-3")
	d.Must("send", id, "BEHIND")
	testkit.Eventually(t, "the refusal", func() bool { return d.Session(id).Failure != nil })
	s := d.Session(id)
	d.same("the refusal and the job", []any{s.Failure.Code, s.BackgroundTasks, d.heard("BEHIND")}, []any{"conversation_in_use", 1, false})
	rig.Contains(t, s.Failure.Message, "reins stop")
	d.stopped(id)
	d.sent(d.turn(id, "PHONE-4"), 1, "PHONE-2", "DESK-3")
}

func TestHandover_TheSameSessionGoesOnInATerminal(t *testing.T) {
	d := nativeDesk(t)
	hub := d.Hub()
	host := d.Join(d.Addr)
	id := d.finished("PHONE-1")
	conversation, headless := d.Session(id).AgentSession, d.AgentProcess(id)
	d.atDesk("--resume", conversation, "PLAIN-2")

	s := d.takesOver(d.resumeAtDesk("--resume", conversation), id)
	d.same("sessions, and the agent without a terminal", []any{d.sessionIDs(), headless.Running()}, []any{[]string{id}, false})
	d.hasTurns(id, "PHONE-1", "PLAIN-2")
	s.typed("DESK-3")
	host.Kill()
	host = d.Serve("host")
	d.sent(d.turn(id, "PHONE-4"), 1, "PHONE-1", "PLAIN-2", "DESK-3")
	s.Await("PHONE-4")

	// A grant of the session's holds in its next terminal too.
	d.Must("approve", "--similar", "session", "--yes", s.dialog("DESK-5 "+d.calls(shellCall("touch one")), proceed).ID)
	s.rest()
	d.quits(s.TUI)
	d.AwaitStatus(id, api.StatusStopped)
	d.imports(conversation, 0)
	s = d.takesOver(d.resumeAtDesk("--resume="+conversation), id)
	s.typed("DESK-6 " + d.calls(shellCall("touch one")))
	d.quits(s.TUI)
	d.AwaitStatus(id, api.StatusStopped)
	d.sent(d.turn(id, "PHONE-7"), 1, "DESK-3", "PHONE-4", "DESK-6")

	// With no hub, and a host that is killed before there is one again.
	hub.Kill()
	tui := d.resumeAtDesk("--resume", conversation)
	tui.Say("DESK-8 " + d.Model.Script(model.Reply(model.Text("without a hub"))))
	tui.Await("without a hub")
	host.Kill()
	d.Hub()
	d.Serve("host")
	d.takesOver(tui, id)
	d.hasTurns(id, "PHONE-1", "PLAIN-2", "DESK-3", "PHONE-4", "DESK-5", "DESK-6", "PHONE-7", "DESK-8")
	d.same("sessions", d.sessionIDs(), []string{id})
}

// Claude's -c passes over conversations that began without a terminal.
func TestHandover_Continue(t *testing.T) {
	d := nativeDesk(t)
	d.Up()
	s := d.sit()
	s.typed("DESK-1")
	d.quits(s.TUI)
	d.AwaitStatus(s.id, api.StatusStopped)
	d.imports(d.Session(s.id).AgentSession, 0)
	d.turn(s.id, "PHONE-2")
	d.takesOver(d.resumeAtDesk("-c"), s.id).typed("DESK-3")
	d.sent(d.last(), 1, "DESK-1", "PHONE-2")
	d.hasTurns(s.id, "DESK-1", "PHONE-2", "DESK-3")
	d.same("sessions", d.sessionIDs(), []string{s.id})
}

func TestHandover_ClearAndResumeInATerminal(t *testing.T) {
	d := nativeDesk(t)
	d.WriteFile(".reins/config.toml", "[host]\npark_after = \"300ms\"\n")
	daemon := d.Up()
	parked := d.finished("PARKED-1")
	testkit.Eventually(t, "the session to be parked", func() bool { return d.Session(parked).Parked })
	s := d.sit()
	s.typed("FORGOTTEN")
	first := d.Session(s.id).AgentSession
	daemon.Kill()
	s.Say("/clear")
	s.gone("FORGOTTEN")
	s.Say("CLEARED " + d.Model.Script(model.Reply(model.Text("with no host"))))
	s.Await("with no host")
	d.Up()
	d.hasTurns(s.id, "FORGOTTEN", "CLEARED")
	s.rest()
	second := d.Session(s.id).AgentSession
	d.same("a new conversation, and its notice", []any{second != first, len(d.Notices(s.id, "conversation_reset"))}, []any{true, 1})

	s.Say("/resume " + d.Session(parked).AgentSession)
	there := d.takesOver(s.TUI, parked)
	left := d.AwaitStatus(s.id, api.StatusStopped)
	d.same("the session that it left", []any{left.AgentSession, left.Terminal}, []any{second, (*api.Terminal)(nil)})
	there.typed("DESK-2")
	d.sent(d.turn(s.id, "PHONE"), 1, "CLEARED")
	d.sent(d.last(), 0, "PARKED-1", "FORGOTTEN")

	s.Say("/resume " + second)
	d.takesOver(s.TUI, s.id).typed("BACK")
	d.sent(d.last(), 1, "CLEARED", "PHONE")
	d.sent(d.turn(parked, "PHONE-3"), 1, "PARKED-1", "DESK-2")
	d.hasTurns(parked, "PARKED-1", "DESK-2", "PHONE-3")
	d.hasTurns(s.id, "FORGOTTEN", "CLEARED", "PHONE", "BACK")
	d.same("sessions", len(d.sessionIDs()), 2)
}

func TestHandover_ATerminalDoesNotWriteIntoATurn(t *testing.T) {
	d := nativeDesk(t)
	d.Up()
	goOn := make(chan struct{})
	id := d.finished("PHONE-1")
	conversation := d.Session(id).AgentSession
	d.Must("send", id, "PHONE-2 "+d.Model.Script(model.Reply(model.Hold(goOn), model.Text("the long turn"))))
	d.awaitHeard("PHONE-2")

	rig.Contains(t, d.Expect(1, "claude", "--resume", conversation).Stderr, id, "reins stop")
	s := d.sit()
	s.Say("/resume " + conversation)
	s.Await("PHONE-1")
	s.Say("TOO-SOON")
	s.Await(id)
	d.Must("send", id, "PHONE-3")
	close(goOn)
	d.Wait(id, 0)
	d.same("the desk's prompt was heard, and its session's conversation", []any{d.heard("TOO-SOON"), d.Session(s.id).AgentSession}, []any{false, ""})

	s.Keys("C-u") // Claude has put the prompt back
	d.quits(s.TUI)
	d.takesOver(d.resumeAtDesk("--resume", conversation), id).typed("DESK-4")
	d.sent(d.last(), 1, "the long turn", "PHONE-3")
	d.hasTurns(id, "PHONE-1", "PHONE-2", "PHONE-3", "DESK-4")
}

func TestHandover_APromptThatWaitedForTheHostDoesNotRace(t *testing.T) {
	d := nativeDesk(t)
	d.Hub()
	wire := rig.NewProxy(t, d.Addr)
	d.Join(wire.Addr)
	id := d.finished("PHONE-1")
	conversation := d.Session(id).AgentSession
	d.stopped(id)
	wire.Cut()
	d.AwaitOnline(false)
	d.Must("send", id, "WAITED")
	tui := d.resumeAtDesk("--resume", conversation)
	tui.Say("DESK-2 " + d.Model.Script(model.Reply(model.Text("while offline"))))
	tui.Await("while offline")
	wire.Restore()
	d.takesOver(tui, id)
	testkit.Eventually(t, "the desk's turn", func() bool { return slices.Contains(d.Texts(id, api.EventMessage), "while offline") })
	d.same("sessions, and whether the prompt was heard", []any{d.sessionIDs(), d.heard("WAITED")}, []any{[]string{id}, false})
	d.sent(d.turn(id, "PHONE-3"), 1, "PHONE-1", "DESK-2")
	d.quits(tui)
	d.AwaitNoRuns()
}

func TestHandover_AWatchedTerminal(t *testing.T) {
	d := nativeDesk(t)
	d.Up()
	id := d.finished("PHONE-1")
	tui := d.ClaudeTUI("--resume", d.Session(id).AgentSession)
	tui.Say("DESK-2 " + d.Model.Script(model.Reply(model.Text("before the watch"))))
	tui.Await("before the watch")
	d.same("the session that it names", d.Must("watch", "--socket", tui.Pane().Socket, "%0"), id)
	d.takesOver(tui, id).typed("DESK-3")
	d.hasTurns(id, "PHONE-1", "DESK-2", "DESK-3")
	d.same("sessions", d.sessionIDs(), []string{id})
}

func TestHandover_ATerminalWithItsOwnSettingsFolder(t *testing.T) {
	d := nativeDesk(t)
	own := d.Home + "/other-claude"
	d.WriteFile("other-claude/.claude.json", d.ReadFile(".claude.json"))
	d.WriteFile("other-claude/.credentials.json", `{"note": "THE-LOGIN"}`)
	d.WriteFile("other-claude/commands/toucher.md", "---\nallowed-tools: Bash(touch *)\n---\n!`touch made`\n")
	daemon := d.Up()
	d.enforce(shellRule("no-touch", "deny", "touch *"))
	tui := d.Shell(100, 40).Launch("env", "CLAUDE_CONFIG_DIR="+own, "reins", "claude", "--permission-mode", "manual")
	tui.Await("manual mode on")
	s := d.seated(tui)
	s.Say("DESK-1 " + d.calls(d.readCall("other-claude/.credentials.json")))
	testkit.Eventually(t, "the read to be denied", func() bool { return len(d.Notices(s.id, "gate_denied")) == 1 })
	s.rest()
	s.Say("/toucher")
	testkit.Eventually(t, "the command to be denied", func() bool { return len(d.Notices(s.id, "gate_denied")) == 2 })
	d.quits(tui)
	d.AwaitStatus(s.id, api.StatusStopped)

	daemon.Kill()
	d.Up()
	d.sent(d.turn(s.id, "PHONE-2 "+d.calls(d.readCall("other-claude/.credentials.json"))), 1, "DESK-1")
	child := d.Must("fork", s.id, "FORKED")
	d.Wait(child, 0)
	d.stopped(child)
	d.sent(d.turn(child, "and again"), 1, "DESK-1", "FORKED")
	d.same("the login was read, the line ran", []bool{d.heard("THE-LOGIN"), d.Exists("work/made")}, []bool{false, false})
	d.transcriptPath(d.Session(d.finished("in the host's own")).AgentSession)
}

func TestHandover_Codex(t *testing.T) {
	d := nativeCodexDesk(t)
	d.Up()
	id := d.finished("--agent", "codex", "PHONE-1")
	conversation := d.Session(id).AgentSession

	// Codex lets only one process write, so the idle one must make way.
	tui := d.Shell(100, 40).Launch("reins", "codex", "resume", conversation)
	testkit.Eventually(t, "the session to be in the terminal", func() bool { return d.Session(id).Terminal != nil })
	s := seat{d, tui, id}
	s.Await(" default · ")
	s.rest()
	s.typed("DESK-2")
	d.sent(d.turn(id, "PHONE-3"), 1, "PHONE-1", "DESK-2")
	d.same("sessions", d.sessionIDs(), []string{id})
	d.stopped(id)

	plain := d.Shell(100, 40).Launch("codex", "--no-daemon", "resume", conversation)
	plain.Await(" default · ")
	plain.Say("PLAIN-4 " + d.Model.Script(model.Reply(model.Text("without reins"))))
	plain.Await("without reins")
	d.quits(plain)
	d.sent(d.turn(id, "PHONE-5"), 1, "PHONE-1", "DESK-2", "PLAIN-4")
	d.same("sessions", d.sessionIDs(), []string{id})
}

func TestHandover_CodexWithItsOwnHome(t *testing.T) {
	d := nativeCodexDesk(t)
	d.WriteFile("other-codex/config.toml", d.ReadFile(".codex/config.toml"))
	d.Up()
	tui := d.Shell(100, 40).Launch("env", "CODEX_HOME="+d.Home+"/other-codex", "reins", "codex")
	tui.Await(" default · ")
	testkit.Eventually(t, "the session", func() bool { return len(d.sessionIDs()) == 1 })
	s := seat{d, tui, d.sessionIDs()[0]}
	s.rest()
	s.typed("DESK-1")
	d.stopped(s.id)
	d.sent(d.turn(s.id, "PHONE-2"), 1, "DESK-1")
}

func TestRewind_AnUndoneTurnIsMarked(t *testing.T) {
	d := nativeDesk(t)
	d.Up()
	s := d.sit()
	s.typed("KEPT")
	s.typed("UNDONE")
	s.Say("/rewind")
	s.Await("Restore the code and/or conversation")
	s.Keys("Up")
	s.choose("Enter", "Restore the code and/or conversation")
	s.Await("Restore conversation")
	s.choose("Enter", "Restore conversation")
	s.Await("❯\u00a0UNDONE")
	s.Keys("C-u")
	s.typed("THIRD")
	d.sent(d.last(), 0, "UNDONE")
	marked := func(id string) {
		t.Helper()
		marks := d.Notices(id, "conversation_rewound")
		if d.same("marks", len(marks), 1); len(marks) == 1 {
			rig.Contains(t, marks[0], "the last turn", "UNDONE")
		}
	}
	marked(s.id)
	conversation := d.Session(s.id).AgentSession
	d.quits(s.TUI)
	d.AwaitStatus(s.id, api.StatusStopped)
	d.Must("rm", s.id)
	marked(d.Must("import", conversation))
}

func TestHandover_AMemberOfTheMeshStaysOne(t *testing.T) {
	d := nativeDesk(t)
	d.Up()
	id := d.finished("--name", "ada", "PHONE-1")
	s := d.takesOver(d.resumeAtDesk("--resume", d.Session(id).AgentSession), id)
	d.tell("ada", "A-LETTER")
	d.awaitHeard("A-LETTER")
	s.rest()
	d.same("its name, and the sessions", []any{d.Session(id).Mesh.Name, d.sessionIDs()}, []any{"ada", []string{id}})
}
