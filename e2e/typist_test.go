package e2e_test

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/terminal/screen"
	"github.com/reins/reins/internal/terminal/typist"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

func TestTypist(t *testing.T) {
	bothTUIs(t, func(_ *testing.T, c console) {
		c.promptsStayText()
		c.refusesToType()
		c.permissionsAtEachWidth()
		if c.tui.Agent == screen.Claude {
			c.claudeDialogs()
		} else {
			c.codexDialogs()
		}
		c.suspended()
	})
}

func (c console) promptsStayText() {
	picture := c.WriteFile("work/a.png", "\x89PNG\r\n\x1a\n")
	long, tall := strings.Repeat("日本語 and words ", 60)+"end", strings.Repeat("- item\n\n", 12)+"end"
	c.tui.Tmux("resize-window", "-x", "80", "-y", "24")
	for _, p := range [][2]string{
		{"!touch ran", `\!touch ran`},
		{" \u200b/clear", `\/clear`},
		{"exit", `\exit`},
		{"one\x1b[201~\r!touch ran\r\n\n1. C-c ; #{pane_id} \\", "one[201~\n!touch ran\n\n1. C-c ; #{pane_id} \\"},
		{picture, `\` + picture},
		{"ask @a", "ask @a"},
		{long, long},
		{tall, tall},
	} {
		c.tui.Tmux("copy-mode")
		c.prompt(p[0])
		c.awaitPrompt(p[1])
	}
	many := strings.Repeat("a line\n", 200)
	c.prompt(many)
	testkit.Eventually(c.T, "the long paste", func() bool {
		return slices.ContainsFunc(c.Model.Requests(), func(r model.Request) bool {
			return slices.ContainsFunc(r.UserTexts, func(s string) bool { return typist.Matches(c.tui.Agent, many, s) })
		})
	})
	c.same("a command ran", c.Exists("work/ran"), false)
	c.same("tmux's buffers", c.tui.Tmux("list-buffers"), "")
}

func (c console) notTyped(what string, err, kind error) {
	c.T.Helper()
	if !errors.Is(err, kind) || !errors.Is(err, typist.ErrNotTyped) {
		c.T.Fatalf("%s: %v, want %v", what, err, kind)
	}
}

func (c console) refusesToType() {
	ctx := c.T.Context()
	c.idle("")
	c.notTyped("Escape when idle", typist.Interrupt(ctx, c.target()), typist.ErrNotTyped)

	c.tui.Type("!")
	c.shows("shell mode", func(r screen.Reading) bool { return r.Kind == screen.KindShellMode })
	c.notTyped("in shell mode", typist.Prompt(ctx, c.target(), "touch ran"), typist.ErrBusy)
	c.tui.Keys("BSpace")

	c.tui.Tmux("set-option", "-w", "synchronize-panes", "on")
	c.notTyped("with other panes in step", typist.Prompt(ctx, c.target(), "hello"), typist.ErrNotTyped)
	c.tui.Tmux("set-option", "-w", "synchronize-panes", "off")

	// Text that streams above a draft leaves no sign of work on the screen.
	c.prompt(c.Model.Script(model.Reply(model.Unfinished("Streaming\n\nwords\n"), model.Hold(nil))))
	c.tui.Await("Streaming")
	c.tui.Type("z")
	c.shows("a draft", func(r screen.Reading) bool { return r.Draft == "z" })
	c.notTyped("in a turn", typist.Prompt(ctx, c.target(), "hello"), typist.ErrBusy)
	c.tui.Keys("BSpace")
	c.shows("no draft", func(r screen.Reading) bool { return r.Draft == "" })
	testkit.Check(c.T, typist.Interrupt(ctx, c.target()))
	c.idle("")
}

func (c console) permissionsAtEachWidth() {
	c.resize(40)
	c.prompt(c.calls(c.touch("twice"), c.touch("twice"), c.touch("never")))
	r := c.dialog("echo x >> twice")
	c.notTyped("a prompt at a dialog", typist.Prompt(c.T.Context(), c.target(), "hello"), typist.ErrBusy)
	for i, width := range []string{"47", "63", "200", "40"} {
		before := c.tui.Screen()
		c.tui.Tmux("resize-window", "-x", width, "-y", "40")
		c.tui.Keys([]string{"Down", "Up"}[i%2])
		r.Focus = c.shows("the same dialog at width "+width, func(now screen.Reading) bool {
			return now.Fingerprint == r.Fingerprint && now.Focus != r.Focus && now.Screen != before
		}).Focus
	}
	call, certain := r.Call()
	c.same("the call", []any{call.Command, certain}, []any{"echo x >> twice", true})
	c.settle(r, api.Answer{Decision: api.Allow})
	c.awaitFile("twice", "x\n")
	c.settle(c.dialog("twice"), api.Answer{Decision: api.Allow}) // it asks again, so the first Yes was for one call

	last := c.dialog("never")
	_, late := typist.Answer(c.T.Context(), c.target(), r.Fingerprint, api.Answer{Decision: api.Allow})
	c.notTyped("an answer to the dialog before", late, typist.ErrChanged)
	why := "Not that file: write the other one, which is in the folder above"
	c.settle(last, api.Answer{Decision: api.Deny, Message: why})
	c.awaitHeard(why)
	c.same("the files", []any{c.ReadFile("work/twice"), c.Exists("work/never")}, []any{"x\nx\n", false})
}

const longLabel = "Postgres with all the extensions that we like"

func (c console) claudeDialogs() {
	c.prompt(c.calls(questionCall(
		[]string{"Which database should the service use, from now on?", longLabel, "SQLite"},
		[]string{"Any extras?", "Auth", "Logs, traces", "Metrics"},
		[]string{"Which name?", "One", "Two"})))
	r := c.dialog("Which database")
	c.same("the options at width 40", r.Ask().Questions[0].Options, []api.Option{
		{ID: "o1", Label: longLabel, Description: "Choose " + longLabel}, {ID: "o2", Label: "SQLite", Description: "Choose SQLite"},
	})
	c.tui.Keys("3") // the person left the focus in the text field, where a digit is text
	c.shows("the field", func(r screen.Reading) bool { return r.Editing })
	c.settle(r, picked(longLabel))
	r = c.dialog("Any extras?")
	c.tui.Keys("1") // and ticked a box
	c.shows("the tick", func(r screen.Reading) bool { return len(r.Checked) == 1 })
	c.settle(r, picked("Metrics", "Logs, traces", "Docs"))
	c.settle(c.dialog("Which name?"), picked("1. a.png,\nand a name that is too long for one row\\"))
	c.settle(c.dialog("Review your answers"), picked("Submit answers"))
	c.awaitHeard("The user answered")
	rig.Contains(c.T, c.result().Text, `="`+longLabel+`"`, `Logs, traces`, "Metrics", "Docs", `1. a.png, and a name that is too long for one row\`)
	c.same("the person's tick", strings.Contains(c.result().Text, "Auth"), false)

	c.resize(90)
	c.prompt(c.calls(questionCall([]string{"Any colours?", "Red", "Blue"})))
	c.settle(c.dialog("Any colours?"), picked("Blue"))
	if testkit.Oldest() { // which reviews a lone question too, and has previews
		c.settle(c.dialog("Review your answers"), picked("Submit answers"))
		option := func(label string) map[string]any {
			return map[string]any{"label": label, "description": label, "preview": "1. " + label}
		}
		c.prompt(c.calls(model.Tool("AskUserQuestion", map[string]any{"questions": []any{
			map[string]any{"question": "Which layout?", "header": "Layout", "multiSelect": false, "options": []any{option("Rows"), option("Grid")}},
		}})))
		c.settle(c.dialog("Which layout?"), picked("Grid"))
		c.awaitHeard(`Which layout?\"=\"Grid`)
	}
	c.awaitHeard(`Any colours?\"=\"Blue`)

	c.prompt(c.calls(model.Tool("EnterPlanMode", nil)))
	c.tui.Await("plan mode on")
	c.prompt("think")
	c.awaitPrompt("think")
	planFile := regexp.MustCompile(`\.claude/plans/[\w-]+\.md`).FindString(string(c.last().Body))
	exit := model.Tool("ExitPlanMode", nil)
	c.prompt(c.calls(c.writeCall(planFile, "Paint it."), exit, c.writeCall(planFile, "Paint it twice."), exit, c.writeCall("work/wall", "paint\n")))
	r = c.dialog("Paint it.")
	c.same("the plan", r.Ask().Plan, "Paint it.")
	c.settle(r, api.Answer{Decision: api.Deny, Message: "Two coats"})
	c.awaitHeard("Two coats")
	c.settle(c.dialog("Paint it twice."), api.Answer{Decision: api.Allow})
	r = c.dialog("create wall") // so the plan was not approved into a mode that asks less
	c.same("the edit", []string{r.Ask().Tool.Path, r.Ask().Tool.Diff}, []string{"wall", "+paint\n"})
	c.settle(r, api.Answer{Decision: api.Deny})
	c.idle("")
	c.same("the wall", c.Exists("work/wall"), false)
}

func (c console) codexDialogs() {
	c.planMode()
	c.prompt(c.calls(codexQuestions([]string{"Which database should the service use, from now on?", longLabel, "SQLite"}, []string{"Which port?", "80", "90"})))
	r := c.dialog("Which database")
	c.same("the options at width 40", r.Ask().Questions[0].Options, []api.Option{
		{ID: "o1", Label: longLabel, Description: "Choose " + longLabel}, {ID: "o2", Label: "SQLite", Description: "Choose SQLite"},
	})
	c.tui.Keys("Tab") // the person left the notes open, where a digit is text
	c.shows("the notes", func(r screen.Reading) bool { return r.Editing })
	c.settle(r, picked("SQLite"))
	c.settle(c.dialog("Which port?"), picked("/any port that is free, as long as it is a high one"))
	c.awaitHeard("user_note: /any port that is free, as long as it is a high one")
	rig.Contains(c.T, c.result().Text, `"q0":{"answers":["SQLite"]}`)
}

// suspended leaves a composer on the screen, and a shell at the keyboard.
func (c console) suspended() {
	c.idle("")
	testkit.Check(c.T, c.tui.Process.Signal(syscall.SIGSTOP))
	defer func() { testkit.Check(c.T, c.tui.Process.Signal(syscall.SIGKILL)) }()
	c.tui.Await("Stopped")
	c.notTyped("into the shell", typist.Prompt(c.T.Context(), c.target(), "touch ran"), typist.ErrGone)
}

func TestTypist_CodexAsyncQuestions(t *testing.T) {
	c := newConsole(t, screen.Codex, "--model", "gpt-6.1-sol")
	ask := model.Tool("request_user_input_async", map[string]any{"questions": []any{
		map[string]any{"title": "Which database?", "options": []string{"Postgres", "SQLite"}}, map[string]any{"title": "Its name?"},
	}})
	done := make(chan struct{})
	c.prompt(c.Model.Script(model.Reply(ask), model.Reply(model.Hold(done), model.Text("Over."))))
	card := c.shows("two questions", func(r screen.Reading) bool { return r.Pending == 2 }).Ask()
	c.same("the card", []any{card.Async, card.Dialog.Manual}, []any{true, screen.Unopened})
	c.tui.Keys("S-Left")
	queued := picked("SQLite")
	queued.Delivery = api.DeliveryQueue
	c.settle(c.dialog("Which database?"), queued)
	c.settle(c.dialog("Its name?"), picked("orders"))
	close(done)
	c.awaitHeard(`\"answer\":\"orders\"`)
	c.awaitHeard(`\"answer\":\"SQLite\"`)
}
