package commands

import (
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/dialect"
	"github.com/reins/reins/internal/hub/store"
	wire "github.com/reins/reins/wire/link"
)

// AdmitPrompt also cancels the turn for a prompt that interrupts, as no prompt of this protocol does that by itself.
func (Dialect) AdmitPrompt(r dialect.Run, prompt api.NewPrompt) error {
	if prompt.Delivery == api.DeliveryInterrupt && follower(r).Turn {
		r.Send(&wire.SessionCancel{})
	}
	switch {
	case len(prompt.Attachments) > 0:
		return Unsupported("carries no attachments. Put the file in the session's folder and name it in the prompt")
	case prompt.Literal:
		return Unsupported("cannot keep @path and /command in a prompt from acting")
	}
	return checkSize(&wire.SessionPrompt{Text: prompt.Text})
}

// SendPrompt leaves the prompt for [Dialect.SendWaiting].
func (Dialect) SendPrompt(dialect.Run, *store.Prompt, string) {}

// SendWaiting sends the next prompt once no turn runs.
func (Dialect) SendWaiting(r dialect.Run) {
	if r.Ended || r.Owner.QueuedPrompts == 0 {
		return
	}
	f := follower(r)
	if f.Turn || f.Prompt != "" {
		return
	}
	waiting := slices.DeleteFunc(r.Prompts.Queued(), func(p *store.Prompt) bool { return p.Held })
	if len(waiting) == 0 {
		return
	}
	goesFirst := func(p *store.Prompt) bool { return p.CarriesOn || p.Delivery == api.DeliveryInterrupt }
	p := waiting[max(0, slices.IndexFunc(waiting, goesFirst))]
	p.Command = r.Send(&wire.SessionPrompt{Text: r.Prompts.TextOf(p)})
	r.Tx.SavePrompt(p)

	host, err := r.Tx.Host(r.Host)
	if err != nil {
		r.Tx.Fail(err)
		return
	}
	f.Prompt, f.Epoch = p.ID, host.Epoch
	if !host.Online {
		f.Epoch++
	}
	SetFollower(r.Tx, r.Run, f)
}

// PromptSettled stands in for the acknowledgement that the host never sends.
func (Dialect) PromptSettled(r dialect.Run, p *store.Prompt) { r.Tx.AckCommands(r.Run, p.Command) }

// CancelPrompt settles the prompt of a turn that has not begun, since the host would withdraw it in silence.
func (Dialect) CancelPrompt(r dialect.Run) {
	if r.Ended {
		r.Prompts.CancelNext()
		return
	}
	f := follower(r)
	for _, p := range r.Prompts.Queued() {
		if p.ID == f.Prompt {
			f.Prompt = ""
			SetFollower(r.Tx, r.Run, f)
			r.Prompts.Settle(p, api.PromptFailed, "It was cancelled before the host confirmed it.")
		}
	}
}

// TurnFailed holds the prompts that wait, as a reins host would have given them back.
func (Dialect) TurnFailed(r dialect.Run) {
	r.Prompts.Hold(slices.DeleteFunc(r.Prompts.Queued(), func(p *store.Prompt) bool { return p.Held || p.Command != 0 }))
}
