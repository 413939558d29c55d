package e2e_test

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/terminal/screen"
	"github.com/reins/reins/internal/terminal/typist"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

// console is a desk with one real TUI on it.
type console struct {
	desk
	tui *rig.TUI
}

func newConsole(t *testing.T, agent string, args ...string) console {
	t.Helper()
	c := console{desk: newDesk(t)}
	if agent == screen.Claude {
		c.PrepareClaude()
		c.tui = c.ClaudeTUI(args...)
	} else {
		c.PrepareCodex()
		c.tui = c.CodexTUI(args...)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the screen:\n%s", c.tui.Screen())
		}
	})
	return c
}

func (c console) target() typist.Target {
	return typist.Target{Pane: c.tui.Pane(), Agent: c.tui.Agent, Process: c.tui.Process}
}

// shows returns the reading once it fits.
func (c console) shows(what string, fits func(screen.Reading) bool) (r screen.Reading) {
	c.T.Helper()
	testkit.Eventually(c.T, "the screen to show "+what, func() bool {
		var err error
		r, err = typist.Look(c.T.Context(), c.target())
		testkit.Check(c.T, err)
		return fits(r)
	})
	return r
}

func (c console) idle(draft string) {
	c.T.Helper()
	c.shows("the draft "+strconv.Quote(draft), func(r screen.Reading) bool { return r.State == screen.Idle && r.Draft == draft })
}

// dialog returns the reading of an answerable dialog with these words.
func (c console) dialog(words string) screen.Reading {
	c.T.Helper()
	return c.shows("a dialog with "+words, func(r screen.Reading) bool {
		return !r.Composer() && r.Manual == "" && strings.Contains(screen.Squeeze(r.Question+r.Subject), screen.Squeeze(words))
	})
}

// resize returns once the agent has drawn its idle screen again.
func (c console) resize(width int) {
	c.T.Helper()
	c.idle("")
	c.tui.Tmux("resize-window", "-x", strconv.Itoa(width), "-y", "40")
	c.idle("")
}

// prompt types one, as soon as the agent takes it.
func (c console) prompt(text string) {
	c.T.Helper()
	var err error
	testkit.Eventually(c.T, "the composer to be free", func() bool {
		err = typist.Prompt(c.T.Context(), c.target(), text)
		return !errors.Is(err, typist.ErrBusy)
	})
	testkit.Check(c.T, err)
}

func (c console) settle(r screen.Reading, a api.Answer) {
	c.T.Helper()
	_, err := typist.Answer(c.T.Context(), c.target(), r.Fingerprint, a)
	testkit.Check(c.T, err)
}

func picked(values ...string) api.Answer {
	return api.Answer{Decision: api.Allow, Answers: map[string][]string{"q1": values}}
}

// touch is a call that the agent asks about, and that adds a line to a file.
func (c console) touch(file string) model.Block {
	if c.tui.Agent == screen.Claude {
		return shellCall("echo x >> " + file)
	}
	return model.Tool("exec_command", map[string]any{"cmd": "echo x >> " + file, "sandbox_permissions": "require_escalated", "justification": "May I?"})
}

func (c console) awaitFile(name, content string) {
	c.T.Helper()
	testkit.Eventually(c.T, name+" to be written", func() bool { return c.ReadFile("work/"+name) == content })
}

// awaitPrompt waits for the model to get text as a message of its own.
func (c console) awaitPrompt(text string) {
	c.T.Helper()
	testkit.Eventually(c.T, "the model to get "+strconv.Quote(text), func() bool {
		return slices.ContainsFunc(c.Model.Requests(), func(r model.Request) bool { return slices.Contains(r.UserTexts, text) })
	})
}

// planMode makes Codex able to ask questions.
func (c console) planMode() {
	c.T.Helper()
	c.idle("")
	c.tui.Keys("BTab")
	c.tui.Await("Plan mode")
}

func bothTUIs(t *testing.T, test func(*testing.T, console)) {
	t.Parallel()
	for _, agent := range []string{screen.Claude, screen.Codex} {
		t.Run(agent, func(t *testing.T) { test(t, newConsole(t, agent)) })
	}
}
