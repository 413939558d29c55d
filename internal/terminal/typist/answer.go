package typist

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/terminal/screen"
	"github.com/reins/reins/internal/terminal/tmux"
)

// ErrUnsaid means that a denial reached the agent, and its message may not have.
var ErrUnsaid = errors.New("it was denied, but the message could not be sent")

// maxText is in UTF-16 units. Claude folds a longer paste, which then cannot be checked.
const maxText = 799

// arming outlasts the moment, between 0.1 and 0.25 s, for which a new dialog of Claude's ignores its keys.
const arming = 300 * time.Millisecond

// Answer answers the dialog that has this fingerprint, and returns nil once the screen has moved on.
// It never picks a row that allows more than this one call. If a denial's message took backslashes, escaped is what the agent got.
func Answer(ctx context.Context, t Target, fingerprint string, a api.Answer) (escaped string, err error) {
	h, err := reach(ctx, t)
	if err != nil {
		return "", err
	}
	// Twice, as one look may catch a screen half drawn.
	if h.Fingerprint == fingerprint {
		if err := h.pause(ctx, arming); err != nil {
			return "", err
		}
	}
	if h.Fingerprint != fingerprint || h.Composer() {
		return "", ErrChanged
	}
	d := &dialog{h, h.Reading, ""}
	err = d.settle(ctx, a)
	return d.escaped, err
}

func (d *dialog) settle(ctx context.Context, a api.Answer) error {
	switch {
	case d.Manual != "":
		return d.fail(fmt.Errorf("it can be answered only at the terminal (%s)", d.Manual))
	case a.Decision == api.Deny:
		return d.deny(ctx, a.Message)
	case d.Asks():
		return d.answer(ctx, a)
	case a.Decision != api.Allow:
		return d.fail(errors.New("the answer has no decision"))
	case a.Mode == api.ModeAcceptEdits && d.row("Yes, auto-accept edits") > 0:
		return d.pick(ctx, d.row("Yes, auto-accept edits"))
	}
	return d.pick(ctx, d.row("Yes", "Yes, proceed", "Allow", "Yes, manually approve edits", "Yes, and switch to default (ask each time) for this session"))
}

// dialog is a hand at one dialog. Whatever it awaits, it awaits in that one.
type dialog struct {
	*hand
	first screen.Reading

	escaped string // as [Answer] returns it
}

// row returns the number of the only row with one of these labels, or 0.
func (d *dialog) row(labels ...string) (n int) {
	for i, o := range d.first.Choices() {
		if slices.ContainsFunc(labels, func(l string) bool { return screen.Squeeze(l) == screen.Squeeze(o.Label) }) {
			if n > 0 {
				return 0
			}
			n = i + 1
		}
	}
	return n
}

func digit(n int) tmux.Key { return tmux.Key(strconv.Itoa(n)) }

// see awaits a change within the dialog. Once another screen is seen, no key follows even if this one returns.
func (d *dialog) see(ctx context.Context, what string, shown func() bool) error {
	left := false
	err := d.await(ctx, what, func() bool {
		left = !d.Same(d.first) && d.Manual == ""
		return left || d.Same(d.first) && d.Manual != screen.AmbiguousSurface && shown()
	})
	if left {
		return errors.New("the dialog closed while the answer was being typed")
	}
	return err
}

func (d *dialog) step(ctx context.Context, key tmux.Key, what string, shown func() bool) error {
	if err := d.press(ctx, key); err != nil {
		return err
	}
	return d.see(ctx, what, shown)
}

// focus moves to a row, a key and a look at a time.
func (d *dialog) focus(ctx context.Context, n int) error {
	place := func(row int) int {
		if row == screen.FocusSubmit {
			return 2*d.Other + 1
		}
		return 2 * row
	}
	for moves := 0; d.Focus != n; moves++ {
		from, key := d.Focus, tmux.Down
		if moves > len(d.first.Options)+3 {
			return errors.New("the focus does not reach its row")
		}
		if place(n) < place(from) {
			key = tmux.Up
		}
		if err := d.step(ctx, key, "the focus move", func() bool { return d.Focus != from && d.Focus != 0 }); err != nil {
			return err
		}
	}
	return nil
}

// toRows gives the keys back to the list, where a digit is a choice.
func (d *dialog) toRows(ctx context.Context) error {
	switch {
	case d.Editing && d.Kind == screen.KindQuestionnaire:
		return d.step(ctx, tmux.Tab, "the notes close", func() bool { return !d.Editing })
	case d.Editing || d.Focus == screen.FocusSubmit || d.Focus > len(d.Choices()):
		return d.focus(ctx, len(d.Choices()))
	}
	return nil
}

func (d *dialog) pick(ctx context.Context, n int) error {
	if n == 0 {
		return d.fail(errors.New("no row of the dialog, or more than one, means this answer"))
	}
	if d.Kind == screen.KindAutoMode {
		return d.finish(ctx, tmux.Escape) // its rows have no digits, and this declines wherever the focus is
	}
	if err := d.toRows(ctx); err != nil {
		return err
	}
	if n <= 9 && !d.Preview {
		return d.finish(ctx, digit(n))
	}
	if err := d.focus(ctx, n); err != nil {
		return err
	}
	return d.finish(ctx, tmux.Enter)
}

// finish presses the last key.
func (d *dialog) finish(ctx context.Context, key tmux.Key) error {
	before, pressed := d.view, time.Now()
	if err := d.press(ctx, key); err != nil {
		return err
	}
	unclear := 0 // looks in a row that might be a screen half drawn
	err := d.await(ctx, "that the answer was taken", func() bool {
		if d.pane.Width != before.pane.Width && !d.Composer() {
			return false // a resize moves the wraps of a command
		}
		if d.Same(d.first) {
			// The same dialog twice running shows only in Claude's status, or in the conversation above it.
			unclear = 0
			again := d.since > pressed.UnixMilli() || d.Behind != before.Behind && d.pane.Height == before.pane.Height
			return again && time.Since(pressed) > time.Second && d.Focus == 1 && d.Text == ""
		}
		unclear++
		return d.Manual == "" || unclear > 10
	})
	if err == nil && d.Composer() && d.Draft == string(key) {
		return errors.New("the terminal answered at the same moment, and one of the two keys is left in the composer")
	}
	return err
}

// line returns text for a field of one line.
func (d *dialog) line(text string) (string, error) {
	text = strings.Join(strings.Fields(clean(text)), " ")
	if n := len(utf16.Encode([]rune(text))); n > maxText {
		return "", d.fail(fmt.Errorf("the text has %d characters, and a terminal's dialog takes %d", n, maxText))
	}
	if strings.HasSuffix(text, `\`) {
		text += " " // or Enter would be a newline
	}
	return text, nil
}

// write fills the text field of row n, or the only one if n is 0.
func (d *dialog) write(ctx context.Context, n int, text string) error {
	if text == "" {
		return d.fail(errors.New("the answer is empty"))
	}
	if d.Editing && d.Focus != n {
		if err := d.toRows(ctx); err != nil {
			return err
		}
	}
	if err := d.focus(ctx, n); err != nil {
		return err
	}
	if !d.Editing {
		if err := d.step(ctx, tmux.Tab, "a text field", func() bool { return d.Editing && d.Focus == n }); err != nil {
			return err
		}
	}
	end := 0
	for _, piece := range pieces(text) {
		end += len(piece)
		if err := d.paste(ctx, piece); err != nil {
			return err
		}
		if err := d.see(ctx, "the text", func() bool { return d.Editing && d.Focus == n && holds(d.Text, text[:end]) }); err != nil {
			return err
		}
	}
	return nil
}

// deny sends a message in the dialog where it has a field for one, and else as the next prompt.
func (d *dialog) deny(ctx context.Context, message string) error {
	field := d.Other
	if d.Kind != screen.KindPlan {
		field = 0
		if d.State == screen.Permission && d.Agent == screen.Claude {
			field = d.row("No")
		}
	}
	if text, err := d.line(message); err == nil && text != "" && field > 0 {
		if err := d.write(ctx, field, text); err != nil {
			return err
		}
		return d.finish(ctx, tmux.Enter)
	}

	// Escape refuses in every dialog, and approves nothing if it strays into the next.
	key := tmux.Escape
	if d.Kind == screen.KindAsync {
		key = "C-]"
	} else if d.Kind == screen.KindQuestionnaire && d.Form == api.QuestionConfirm {
		return d.pick(ctx, d.row("Go back"))
	} else if err := d.toRows(ctx); err != nil {
		return err
	}
	if err := d.finish(ctx, key); err != nil || clean(message) == "" {
		return err
	}
	err := d.await(ctx, "an idle composer", func() bool { return d.unready() == "" })
	if err == nil {
		err = Prompt(ctx, d.Target, NoMentions(d.Agent, message))
	}
	if err != nil {
		return fmt.Errorf("%w: %s", ErrUnsaid, err.Error()) // not wrapped: the denial was typed
	}
	if sent := AsSent(d.Agent, message); strings.Count(sent, `\`) > strings.Count(message, `\`) {
		d.escaped = sent
	}
	return nil
}

func (d *dialog) answer(ctx context.Context, a api.Answer) error {
	var rows []int
	var own []string
	for _, value := range a.Answers["q1"] {
		if n := d.row(value); n > 0 {
			rows = append(rows, n)
		} else {
			own = append(own, value)
		}
	}
	text, err := d.line(strings.Join(own, ", "))
	switch n := len(rows) + len(own); {
	case err != nil:
		return err
	case n == 0 || len(a.Answers) != 1 || n > 1 && d.Form != api.QuestionMulti:
		return d.fail(errors.New("the answer does not fit the question"))
	case len(own) > 0 && (text == "" || d.Other == 0 && d.Form != api.QuestionText):
		return d.fail(errors.New("the answer is none of the options, and cannot be written there"))
	case d.Form == api.QuestionMulti:
		return d.tick(ctx, rows, text)
	}
	submit := tmux.Enter
	if d.Kind == screen.KindAsync && a.Delivery == api.DeliveryQueue {
		submit = tmux.Tab
		if len(rows) > 0 { // only text can be queued
			rows, text = nil, d.Options[rows[0]-1].Label
		}
	}
	if len(rows) > 0 {
		return d.pick(ctx, rows[0])
	}
	if err := d.write(ctx, d.Other, text); err != nil {
		return err
	}
	return d.finish(ctx, submit)
}

// tick leaves exactly these rows ticked, whatever was ticked at the terminal.
func (d *dialog) tick(ctx context.Context, rows []int, text string) error {
	if err := d.toRows(ctx); err != nil {
		return err
	}
	for n := 1; n <= d.first.Other; n++ {
		ticked := func() bool { return slices.Contains(d.Checked, n) == slices.Contains(rows, n) }
		if !ticked() {
			if err := d.step(ctx, digit(n), "the tick", ticked); err != nil {
				return err
			}
		}
	}
	next := tmux.Right
	if text != "" {
		rows = append(rows, d.Other)
		if err := d.write(ctx, d.Other, text); err != nil {
			return err
		}
	}
	if text != "" || d.Steps == 1 { // Right would stay in the field, or find no tab to go to
		next = tmux.Enter
		if err := d.focus(ctx, screen.FocusSubmit); err != nil {
			return err
		}
	}
	slices.Sort(rows)
	if !slices.Equal(d.Checked, slices.Compact(rows)) {
		return errors.New("the ticks were changed at the terminal")
	}
	return d.finish(ctx, next)
}
