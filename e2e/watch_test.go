package e2e_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/terminal/screen"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

// watched is a console whose agent is a session, by reins watch.
type watched struct {
	console
	id string
}

func (c console) watch(flags ...string) watched {
	c.T.Helper()
	pane := c.tui.Pane()
	w := watched{c, c.Must(append([]string{"watch", pane.ID, "--socket", pane.Socket}, flags...)...)}
	testkit.Eventually(c.T, "the hub to know the session", func() bool { return c.Reins("show", w.id).Code == 0 })
	return w
}

// slowTmux gives reins a tmux that holds keys back while the file "hold" is in the home, and then writes "held".
func (d desk) slowTmux() {
	path, err := exec.LookPath("tmux")
	testkit.Check(d.T, err)
	d.WriteFile("bin/tmux", `#!/bin/sh
case "$*" in *send-keys*)
	while [ -e "$HOME/hold" ]; do : > "$HOME/held"; sleep 0.02; kill -0 $PPID || exit 1; done
esac
exec `+path+` "$@"
`)
}

// asks returns the one open ask, once that has these words.
func (w watched) asks(words string) (ask api.Ask) {
	w.T.Helper()
	testkit.Eventually(w.T, "an ask with "+words, func() bool {
		ask = w.AwaitAsk(w.id)
		card, _ := json.Marshal(ask)
		return strings.Contains(string(card), words)
	})
	return ask
}

func (w watched) start(blocks ...model.Block) {
	w.T.Helper()
	w.rest()
	w.tui.Say(w.calls(blocks...))
}

func (w watched) rest() {
	w.T.Helper()
	w.idle("")
	w.AwaitStatus(w.id, api.StatusDone)
}

func (w watched) reply(words string, values ...string) api.Ask {
	w.T.Helper()
	ask := w.asks(words)
	_, err := w.Client().Answer(w.T.Context(), ask.ID, picked(values...))
	testkit.Check(w.T, err)
	return w.AwaitAskState(ask.ID, api.AskDelivered)
}

// approveSlowly returns when the host has taken its last look, and its key is on the way.
func (w watched) approveSlowly(ask api.Ask) (release func()) {
	w.T.Helper()
	_ = os.Remove(filepath.Join(w.Home, "held"))
	hold := w.WriteFile("hold", "")
	_, err := w.Client().Answer(w.T.Context(), ask.ID, api.Answer{Decision: api.Allow})
	testkit.Check(w.T, err)
	testkit.Eventually(w.T, "the key to be on its way", func() bool { return w.Exists("held") })
	return func() { testkit.Check(w.T, os.Remove(hold)) }
}

func (w watched) onlyAtTheDesk(ask api.Ask, why string) {
	w.T.Helper()
	w.same("the reason", ask.Dialog.Manual, why)
	rig.Contains(w.T, w.Expect(1, "deny", ask.ID).Stderr, "only at the session's terminal")
	inbox := w.Must("inbox")
	rig.Contains(w.T, inbox, "Answer this at the terminal.")
	w.same("the inbox offers commands", strings.Contains(inbox, "reins deny"), false)
}

func TestWatch(t *testing.T) {
	bothTUIs(t, func(_ *testing.T, c console) {
		c.slowTmux()
		up := c.Up()
		panes := rig.JSON[[]map[string]any](c.Machine, "panes", "--socket", c.tui.Pane().Socket)
		c.same("the panes", panes, []map[string]any{{
			"pane": "%0", "place": "0:0.0", "socket": c.tui.Pane().Socket, "agent": c.tui.Agent, "pid": float64(c.tui.Process.PID), "cwd": c.Work, "state": "idle",
		}})
		w := c.watch()
		w.eitherSideApproves()
		w.hostIsKilled(up)
		w.promptOverDraft()
		w.questions()
		w = w.notifyOnly()
		w.agentDies()
	})
}

func (w watched) eitherSideApproves() {
	w.start(w.touch("afar"), w.touch("desk"), w.touch("both"), w.touch("next"), w.touch("../.reins/policy.toml"))
	ask := w.asks("afar")
	w.same("the card", []any{ask.Kind, ask.Tool.Command, w.Session(w.id).Status}, []any{api.AskPermission, "echo x >> afar", api.StatusNeedsYou})
	var read struct{ Subject string }
	testkit.Check(w.T, json.Unmarshal([]byte(w.Start(w.tui.Tmux("capture-pane", "-p", "-e"), "screen", "--agent", w.tui.Agent)().Stdout), &read))
	w.same("reins screen", read.Subject, ask.Tool.Command)
	w.Must("approve", ask.ID)
	w.AwaitAskState(ask.ID, api.AskDelivered)

	ask = w.asks("desk")
	w.tui.Keys("1")
	w.AwaitAskState(ask.ID, api.AskWithdrawn)
	w.Expect(1, "approve", ask.ID)

	// Both answer, and the next dialog is up by the time that the key from afar arrives.
	ask = w.asks("both")
	release := w.approveSlowly(ask)
	w.tui.Keys("1")
	w.dialog("next")
	release()
	rig.Contains(w.T, w.AwaitAskState(ask.ID, api.AskWithdrawn).Outcome, "not typed")
	ask = w.asks("next")
	w.same("the files", []string{w.ReadFile("work/afar"), w.ReadFile("work/desk"), w.ReadFile("work/both"), w.ReadFile("work/next")}, []string{"x\n", "x\n", "x\n", ""})

	// The gate denies the last call, so that is no ask.
	w.Must("approve", ask.ID)
	testkit.Eventually(w.T, "the gate to refuse", func() bool { return len(w.Notices(w.id, "call_refused")) == 1 })
	w.rest()
	w.same("the policy was written", strings.Contains(w.ReadFile(".reins/policy.toml"), "x\n"), false)
}

func (w watched) hostIsKilled(up *rig.Daemon) {
	w.start(w.touch("doubt"))
	ask := w.asks("doubt")
	release := w.approveSlowly(ask)
	up.Kill()
	w.Up()
	w.AwaitAskState(ask.ID, api.AskUncertain)
	release()
	w.onlyAtTheDesk(w.asks("doubt"), "response_uncertain")
	w.dialog("doubt")
	w.Must("cancel", w.id)
	w.rest()
	w.same("it ran", w.Exists("work/doubt"), false)
}

func (w watched) promptOverDraft() {
	w.tui.Type("half a")
	w.idle("half a")
	w.tui.Keys("C-j")
	w.tui.Type("thought")
	w.idle("half a\nthought")
	w.Must("send", w.id, "/clear is what I would type")
	w.awaitPrompt(`\/clear is what I would type`)
	w.idle("half a\nthought")
	w.AwaitStatus(w.id, api.StatusDone)
	w.same("the prompts", w.promptStates(w.id), []api.PromptState{api.PromptDelivered})
	w.same("the model heard the draft", w.heard("half a"), false)
	w.tui.Keys("C-c")
}

func (w watched) questions() {
	colour, name := []string{"Which colour?", "Red", "Blue"}, []string{"Which name?", "One", "Two"}
	secret := []string{"Which API key?", "Old", "New"}
	if w.tui.Agent == screen.Claude {
		w.start(questionCall(colour, name, []string{"Any extras?", "Auth", "Logs", "Docs"}), questionCall(secret))
	} else {
		w.planMode()
		w.start(codexQuestions(colour, name), codexQuestions(secret))
	}
	first := w.reply("Which colour?", "Blue")
	second := w.reply("Which name?", "my own words")
	w.same("the steps", []int{first.Dialog.Step, second.Dialog.Step, len(first.Questions[0].Options)}, []int{1, 2, 2})
	if w.tui.Agent == screen.Claude {
		w.same("the kind", w.reply("Any extras?", "Docs", "Auth").Questions[0].Kind, api.QuestionMulti)
		rig.Contains(w.T, w.reply("Review your answers", "Submit answers").Questions[0].Prompt, "Auth, Docs")
	}
	ask := w.asks("Which API key?")
	rig.Contains(w.T, w.result().Text, "Blue", "my own words")
	w.onlyAtTheDesk(ask, screen.SecretInput)
	w.same("a secret's screen", ask.Dialog.Screen, "")
	w.tui.Keys("1")
	w.AwaitAskState(ask.ID, api.AskWithdrawn)
	w.rest()
	if w.tui.Agent == screen.Codex {
		w.tui.Keys("BTab")
		w.tui.Await("Default mode")
	}
}

func (w watched) notifyOnly() watched {
	w.stopped(w.id)
	w = w.watch("--notify-only")
	w.start(w.touch("told"))
	ask := w.asks("told")
	w.same("the command", ask.Tool.Command, "echo x >> told")
	w.onlyAtTheDesk(ask, "notify_only")
	w.Expect(1, "send", w.id, "hello")
	w.Reins("cancel", w.id)
	w.stopped(w.id)
	return w.watch() // with its dialog still up
}

func (w watched) agentDies() {
	ask := w.asks("told")
	w.same("the reason", ask.Dialog.Manual, "")
	testkit.Check(w.T, w.tui.Process.Signal(syscall.SIGKILL))
	w.tui.Await("Killed")
	left := w.tui.Screen()
	rig.Contains(w.T, left, "echo x >> told")
	w.Reins("approve", ask.ID) // the host may know already
	w.AwaitStatus(w.id, api.StatusFailed)
	w.tui.Enter("echo the-$((1+1))nd")
	w.tui.Await("the-2nd") // so no digit was waiting at the prompt
	w.same("it ran", w.Exists("work/told"), false)
	w.same("the panes", w.Must("panes", "--json", "--socket", w.tui.Pane().Socket), "[]")
}

func TestWatch_ClaudesOfferOfAutoMode(t *testing.T) {
	if testkit.Oldest() {
		t.Skip("this release makes no such offer")
	}
	c := console{desk: upDesk(t)}
	c.PrepareClaude()
	c.WriteFile(".claude/settings.json", `{"permissions": {"defaultMode": "default"}}`)
	c.tui = c.Shell(100, 40).Launch("claude")
	c.dialog("Make auto mode your default")
	w := c.watch()
	c.Must("send", w.id, "from afar")
	ask := c.AwaitAsk(w.id)
	c.same("the options", ask.Questions[0].Options, []api.Option{{ID: "o1", Label: "No, keep manual mode"}})
	c.Must("answer", ask.ID, "q1=No, keep manual mode")
	c.AwaitAskState(ask.ID, api.AskDelivered)
	c.awaitPrompt("from afar")
	c.tui.Await("manual mode on")
	c.same("auto mode is saved", strings.Contains(c.ReadFile(".claude/settings.json"), `"auto"`), false)
}

// S16. The real agents draw no such menu, so this one is a script that keeps what is typed.
func TestWatch_UnknownScreen(t *testing.T) {
	c := console{desk: upDesk(t)}
	c.tui = c.Shell(100, 40).Launch(c.WriteFile("menu", `#!/bin/bash
printf '\033[?1049h' # a screen of its own, as one that a shell has written on is not shown
printf '%s\n' '╔══════════════════════╗' '║ Pick a theme         ║' '║ ❯ 1. Dark            ║' '║   2. Light           ║' '╚══════════════════════╝'
stty -icanon -echo
exec -a claude cat > typed
`))
	testkit.Eventually(t, "the menu to be listed", func() bool {
		return strings.Contains(c.Must("panes", "--socket", c.tui.Pane().Socket), "unknown")
	})
	w := c.watch()
	c.Must("send", w.id, "1")
	w.onlyAtTheDesk(w.asks("Pick a theme"), screen.ChangedShape)
	rig.Contains(t, c.Must("inbox"), "The terminal needs you", "║ ❯ 1. Dark")
	c.same("the session", []any{c.Session(w.id).Status, c.promptStates(w.id)}, []any{api.StatusNeedsYou, []api.PromptState{api.PromptQueued}})
	c.tui.Type("only this")
	c.awaitFile("typed", "only this")
}
