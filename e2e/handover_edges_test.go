package e2e_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/terminal/screen"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

// says takes a turn at a terminal, and needs no hub to see its end.
func (d desk) says(tui *rig.TUI, prompt string) {
	d.T.Helper()
	reply := "heard " + strings.ToLower(prompt)
	tui.Say(prompt + " " + d.Model.Script(model.Reply(model.Text(reply))))
	tui.Await(reply)
}

// A reply has 120 tokens.
func TestHandover_TheBudgetCountsOn(t *testing.T) {
	d := nativeDesk(t)
	hub := d.Hub()
	d.Join(d.Addr)
	d.enforce("[budget]\nsession_tokens = 100")
	id := d.finished("PHONE-1")
	d.Must("send", id, "PHONE-2")
	d.Must("approve", d.heldBy(id, api.RuleSessionBudget).ID)
	d.Wait(id, 0)
	d.enforce("[budget]\nsession_tokens = 300")
	conversation := d.Session(id).AgentSession

	hub.Kill()
	tui := d.resumeAtDesk("--resume", conversation)
	d.says(tui, "DESK-3")
	d.says(tui, "DESK-4")
	d.Hub()
	d.takesOver(tui, id).rest()
	d.Must("send", id, "OVER")
	rig.Contains(t, d.heldBy(id, api.RuleSessionBudget).Reason, "480 tokens, 360 tokens of that")
}

func TestHandover_APromptStaysOutOfTheNextConversation(t *testing.T) {
	d := nativeDesk(t)
	d.Up()
	other := d.sit()
	other.typed("OTHER-1")
	d.quits(other.TUI)
	d.AwaitStatus(other.id, api.StatusStopped)
	s := d.sit()
	s.typed("DESK-1")
	s.Say("/resume")
	s.Await("OTHER-1")
	d.Must("send", s.id, "FOR-THE-FIRST")
	d.AwaitAsk(s.id) // about the picker, which is in the prompt's way
	s.Keys("Enter")
	d.takesOver(s.TUI, other.id)
	d.sent(d.turn(other.id, "PHONE-2"), 0, "FOR-THE-FIRST")
	d.same("the first session's prompt", d.promptStates(s.id), []api.PromptState{api.PromptFailed})
}

func TestHandover_ASplitIsTold(t *testing.T) {
	d := upDesk(t)
	d.enforce(shellRule("echo", "allow", "echo *"))
	id := d.finished("PHONE-1")
	conversation := d.Session(id).AgentSession
	split := func(prompt string) {
		goOn := make(chan struct{})
		d.Must("send", id, prompt+" "+d.Model.Script(model.Reply(shellCall("echo "+prompt+"-$((1+1))")), model.Reply(model.Hold(goOn), model.Text("the end"))))
		testkit.Eventually(t, "the call's result in the transcript", func() bool {
			return strings.Contains(d.ReadFile(strings.TrimPrefix(d.transcriptPath(conversation), d.Home)), prompt+"-2")
		})
		d.atDesk("--resume", conversation, "MEANWHILE")
		close(goOn)
		d.Wait(id, 0)
	}
	split("LIVE")
	d.turn(id, "next")
	d.turn(id, "and the next")
	d.same("notices", len(d.Notices(id, "conversation_split")), 1)
	split("STOPPED")
	d.stopped(id)
	d.turn(id, "next")
	d.turn(id, "and the next")
	d.same("notices, after a stop", len(d.Notices(id, "conversation_split")), 2)
}

func TestHandover_CommandsAndCompactions(t *testing.T) {
	d := upDesk(t)
	id := d.finished("PHONE-1")
	conversation, run := d.Session(id).AgentSession, d.Session(id).Run
	for _, prompt := range []string{"PHONE-2", "PHONE-3", "/compact", "PHONE-4"} {
		d.turn(id, prompt)
	}
	d.same("the run, and catch-ups", []any{d.Session(id).Run, d.Notices(id, "caught_up")}, []any{run, []string(nil)})
	d.atDesk("--resume", conversation, "DESK-5")
	d.atDesk("--resume", conversation, "/compact")
	d.atDesk("--resume", conversation, "DESK-6")
	d.turn(id, "PHONE-7")
	d.hasTurns(id, "PHONE-1", "PHONE-2", "PHONE-3", "PHONE-4", "DESK-5", "DESK-6", "PHONE-7")
	d.same("splits and rewinds", append(d.Notices(id, "conversation_split"), d.Notices(id, "conversation_rewound")...), []string(nil))
}

func TestHandover_AForkAtTheDeskLeavesItsParent(t *testing.T) {
	d := nativeDesk(t)
	d.Up()
	id := d.finished("PHONE-1")
	s := d.sit("--resume", d.Session(id).AgentSession, "--fork-session")
	s.typed("FORKED")
	d.sent(d.turn(id, "PHONE-2"), 0, "FORKED")
	d.hasTurns(id, "PHONE-1", "PHONE-2")
	d.hasTurns(s.id, "FORKED")
}

func TestHandover_ATerminalOfTheRelease(t *testing.T) {
	d := nativeDesk(t)
	d.UseReleased()
	released := d.Up()
	s := d.sit()
	s.typed("DESK-1")
	d.quits(s.TUI)
	conversation := d.AwaitStatus(s.id, api.StatusStopped).AgentSession
	living := d.sit()
	living.typed("LIVING")
	released.Signal(syscall.SIGTERM)
	d.Upgrade()
	d.Up()
	d.AwaitOnline(true)

	d.imports(conversation, 0)
	d.atDesk("--resume", conversation, "PLAIN-2")
	d.Must("import", conversation)
	d.hasTurns(s.id, "DESK-1", "PLAIN-2")

	d.Shell(100, 40).Enter("reins claude --resume " + d.Session(living.id).AgentSession + " 2>~/refusal")
	testkit.Eventually(t, "a second writer to be refused", func() bool { return strings.Contains(d.ReadFile("refusal"), living.id) })
}

func TestHandover_CodexTurnsAreCaughtUp(t *testing.T) {
	d := nativeCodexDesk(t)
	d.Up()
	id := d.finished("--agent", "codex", "PHONE-1")
	conversation := d.Session(id).AgentSession
	withoutReins := func(prompts ...string) {
		d.stopped(id)
		plain := d.Shell(100, 40).Launch("codex", "--no-daemon", "resume", conversation)
		plain.Await(" default · ")
		for _, prompt := range prompts {
			d.says(plain, prompt)
		}
		d.quits(plain)
	}
	withoutReins("PLAIN-2")
	d.turn(id, "PHONE-3")
	d.stopped(id)
	d.turn(id, "PHONE-4")
	withoutReins("PLAIN-5")
	s := seat{d, d.Shell(100, 40).Launch("reins", "codex", "resume", conversation), id}
	s.Await(" default · ")
	testkit.Eventually(t, "the terminal to catch up", func() bool { return slices.Contains(d.Texts(id, api.EventMessage), "heard plain-5") })
	s.typed("DESK-6")
	d.stopped(id)
	d.turn(id, "PHONE-7")
	d.hasTurns(id, "PHONE-1", "PLAIN-2", "PHONE-3", "PHONE-4", "PLAIN-5", "DESK-6", "PHONE-7")
}

func TestWatch_ADenialsMessageIsLoggedAsTyped(t *testing.T) {
	c := newConsole(t, screen.Codex)
	c.Up()
	w := c.watch()
	w.start(w.touch("no"))
	ask := w.asks("May I?")
	testkit.Must(w.Client().Answer(t.Context(), ask.ID, api.Answer{Decision: api.Deny, Message: "/tmp is the place"}))
	w.awaitPrompt(`\/tmp is the place`)
	w.AwaitAskState(ask.ID, api.AskDelivered)
	rig.Contains(t, strings.Join(w.Notices(w.id, "prompt_escaped"), ""), `\/tmp is the place`)
}

func TestHandover_ATerminalThatQuitsWhileTheHubIsAway(t *testing.T) {
	d := nativeDesk(t)
	hub := d.Hub()
	d.Join(d.Addr)
	id := d.finished("PHONE-1")
	conversation := d.Session(id).AgentSession
	visit := func(prompt string) []string {
		hub.Kill()
		tui := d.resumeAtDesk("--resume", conversation)
		d.says(tui, prompt)
		d.quits(tui)
		hub = d.Hub()
		testkit.Eventually(t, "the turn", func() bool { return slices.Contains(d.turnsRead(id), prompt) })
		d.AwaitStatus(id, api.StatusStopped)
		d.AwaitNoRuns()
		return d.Notices(id, "turns_missing")
	}
	visit("DESK-2")
	d.same("holes, with every turn in the log", visit("DESK-3"), []string(nil))
	d.atDesk("--resume", conversation, "PLAIN-4")
	d.same("holes", len(visit("DESK-5")), 1)
}
