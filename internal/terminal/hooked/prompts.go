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

// prompts types a prompt once the composer is idle, and waits for the agent's receipt.
type prompts struct {
	Typing *typing  `json:"typing,omitempty"`
	Echoes []string `json:"echoes,omitempty"` // prompts of ours that the transcript has yet to repeat

	holding bool // no prompt is typed for now
	promptsDeps
}

type promptsDeps struct {
	effects  *effects
	terminal *terminal
	view     *view
	asks     *asks
	turns    *turns
}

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
	d.prompts.Typing = &typing{ID: p.ID, Text: typist.NoMentions(d.terminal.Agent, p.Text), Mark: markOf(p.Text)}
	switch {
	case d.Barred():
		d.prompts.fail(out, d.conversation.Barred)
	case d.terminal.NoKeys != "":
		d.prompts.fail(out, "reins cannot type into this terminal.")
	case len(p.Files) > 0 || len(p.Text) > api.MaxTypedBytes:
		d.prompts.fail(out, "A terminal takes only a short text.")
	default:
		if d.prompts.Typing.Text != p.Text { // it was logged before the session had a terminal
			out.Notice(api.LevelInfo, "prompt_escaped", "So that it reads no file in, the prompt is typed as: "+d.prompts.Typing.Text)
		}
		d.prompts.tick(out)
	}
}

func (ps *prompts) fail(out *agent.Output, why string) {
	if ps.Typing.ID != hintID {
		out.Fail(api.NoticePromptFailed, why)
	}
	out.FailPrompt(ps.Typing.ID, why)
	ps.Typing = nil
}

func (ps *prompts) tick(out *agent.Output) {
	switch t := ps.Typing; {
	case t == nil || t.Reserved:
	case !t.waiting() && ps.terminal.Agent != "claude" && ps.view.sight.Working: // the screen is all that there is
		ps.deliver(out)
	case out.Now.Before(t.Due):
	case !t.waiting():
		ps.fail(out, "It may have been typed, and will not be again: "+t.Doubt+". Look at the terminal.")
	case !ps.holding && ps.turns.Current == nil && len(ps.asks.Held) == 0 && ps.view.status.State != "waiting":
		t.Reserved = true
		ps.effects.add(Effect{Ref: t.ID, Prompt: t.Text})
	}
}

func (ps *prompts) onTyped(id string, err error, out *agent.Output) {
	t := ps.Typing
	if t == nil || t.ID != id { // its receipt has come first
		return
	}
	t.Reserved = false
	switch {
	case errors.Is(err, typist.ErrBusy) && t.Needless:
		ps.Typing = nil
	case errors.Is(err, typist.ErrBusy):
		t.Due = out.Now.Add(retryTime)
		if errors.Is(err, typist.ErrInUse) && !t.Told {
			t.Told = true
			out.Notice(api.LevelWarning, "prompt_waits", "The prompt waits, and "+err.Error()+".")
		}
	case errors.Is(err, typist.ErrNotTyped):
		ps.fail(out, "At the terminal, "+err.Error()+".")
	case err != nil:
		t.Text, t.Due, t.Doubt = "", out.Now.Add(receiptTime), err.Error()
	case ps.terminal.Agent != "claude": // it was seen to leave the composer
		ps.deliver(out)
	default:
		t.Text, t.Due, t.Doubt = "", out.Now.Add(receiptTime), "the agent has not confirmed it"
	}
}

func (ps *prompts) deliver(out *agent.Output) {
	ps.turns.begin(out, "UserPromptSubmit")
	out.DeliverPrompt(ps.Typing.ID)
	ps.Typing = nil
}

// onReceipt takes the agent's word that it has a prompt.
func (ps *prompts) onReceipt(prompt string, out *agent.Output) {
	if t := ps.Typing; t != nil && !t.waiting() && markOf(prompt) == t.Mark {
		ps.Echoes = append(ps.Echoes[max(0, len(ps.Echoes)-maxEchoes):], t.Mark)
		ps.deliver(out)
	}
}

// isEcho reports whether a prompt in the transcript is one of ours, which the log has already.
func (ps *prompts) isEcho(prompt string, out *agent.Output) bool {
	ps.onReceipt(prompt, out)
	i := slices.Index(ps.Echoes, markOf(prompt))
	ps.Echoes = ps.Echoes[max(0, i+1):] // those before it will never come
	return i >= 0
}
