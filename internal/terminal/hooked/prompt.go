package hooked

import (
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/terminal/screen"
	"github.com/reins/reins/internal/terminal/typist"
)

const (
	receiptTime = 15 * time.Second
	retryTime   = 500 * time.Millisecond
	maxEchoes   = 8
)

// typing is a prompt on its way into the composer.
type typing struct {
	ID       string    `json:"id"`
	Text     string    `json:"text,omitempty"` // until keys have been pressed
	Mark     string    `json:"mark"`           // by which the agent's receipt is known
	Reserved bool      `json:"reserved,omitempty"`
	Due      time.Time `json:"due,omitzero"` // to try again or, without a text, to give up on the receipt
	Doubt    string    `json:"doubt,omitempty"`
	Told     bool      `json:"told,omitempty"`     // the log says why it waits
	Needless bool      `json:"needless,omitempty"` // if the try that is under way types nothing, there is no other
}

// waiting reports whether no key has been pressed for it.
func (t *typing) waiting() bool { return !t.Reserved && t.Doubt == "" }

var pasteTags = lazy.MustCompile(`</?pasted_content[^>]*>`)

// markOf is what is left of a text whatever the typist and a composer do to it. A receipt
// must have the same: one that only contains a short prompt may be of the person's own.
func markOf(s string) string {
	return text.Head(strings.Map(func(r rune) rune {
		if r != '\\' && (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsPunct(r) || unicode.IsSymbol(r)) && !screen.Invisible(r) {
			return r
		}
		return -1
	}, pasteTags.ReplaceAllString(s, "")), 2000)
}

// Prompt types p once the composer is idle.
func (d *Driver) Prompt(p agent.Prompt, out *agent.Output) {
	d.s.Typing = &typing{ID: p.ID, Text: typist.NoMentions(d.s.Agent, p.Text), Mark: markOf(p.Text)}
	switch {
	case d.Barred():
		d.failPrompt(out, d.s.Barred)
	case d.s.NoKeys != "":
		d.failPrompt(out, "reins cannot type into this terminal.")
	case len(p.Files) > 0 || len(p.Text) > api.MaxTypedBytes:
		d.failPrompt(out, "A terminal takes only a short text.")
	default:
		if d.s.Typing.Text != p.Text { // it was logged before the session had a terminal
			out.Notice(api.LevelInfo, "prompt_escaped", "So that it reads no file in, the prompt is typed as: "+d.s.Typing.Text)
		}
		d.tickTyping(out)
	}
}

func (d *Driver) failPrompt(out *agent.Output, why string) {
	if d.s.Typing.ID != hintID {
		out.Fail(api.NoticePromptFailed, why)
	}
	out.FailPrompt(d.s.Typing.ID, why)
	d.s.Typing = nil
}

func (d *Driver) tickTyping(out *agent.Output) {
	switch t := d.s.Typing; {
	case t == nil || t.Reserved:
	case !t.waiting() && d.s.Agent != "claude" && d.sight.Working: // the screen is all that there is
		d.deliver(out)
	case out.Now.Before(t.Due):
	case !t.waiting():
		d.failPrompt(out, "It may have been typed, and will not be again: "+t.Doubt+". Look at the terminal.")
	case !d.holding && d.s.Turn == nil && len(d.s.Asks) == 0 && d.status.State != "waiting":
		t.Reserved = true
		d.effects = append(d.effects, Effect{Ref: t.ID, Prompt: t.Text})
	}
}

func (d *Driver) typedPrompt(id string, err error, out *agent.Output) {
	t := d.s.Typing
	if t == nil || t.ID != id { // its receipt has come first
		return
	}
	switch t.Reserved = false; {
	case errors.Is(err, typist.ErrBusy) && t.Needless:
		d.s.Typing = nil
	case errors.Is(err, typist.ErrBusy):
		if t.Due = out.Now.Add(retryTime); errors.Is(err, typist.ErrInUse) && !t.Told {
			t.Told = true
			out.Notice(api.LevelWarning, "prompt_waits", "The prompt waits, and "+err.Error()+".")
		}
	case errors.Is(err, typist.ErrNotTyped):
		d.failPrompt(out, "At the terminal, "+err.Error()+".")
	case err != nil:
		t.Text, t.Due, t.Doubt = "", out.Now.Add(receiptTime), err.Error()
	case d.s.Agent != "claude": // it was seen to leave the composer
		d.deliver(out)
	default:
		t.Text, t.Due, t.Doubt = "", out.Now.Add(receiptTime), "the agent has not confirmed it"
	}
}

func (d *Driver) deliver(out *agent.Output) {
	d.begin(out, "UserPromptSubmit")
	out.DeliverPrompt(d.s.Typing.ID)
	d.s.Typing = nil
}

// received takes the agent's word that it has a prompt.
func (d *Driver) received(prompt string, out *agent.Output) {
	if t := d.s.Typing; t != nil && !t.waiting() && markOf(prompt) == t.Mark {
		d.s.Echoes = append(d.s.Echoes[max(0, len(d.s.Echoes)-maxEchoes):], t.Mark)
		d.deliver(out)
	}
}

// echoed reports whether a prompt in the transcript is one of ours, which the log has already.
func (d *Driver) echoed(prompt string, out *agent.Output) bool {
	d.received(prompt, out)
	i := slices.Index(d.s.Echoes, markOf(prompt))
	d.s.Echoes = d.s.Echoes[max(0, i+1):] // those before it will never come
	return i >= 0
}
