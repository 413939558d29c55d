package ledger

import (
	"cmp"
	"math"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/hub/store"
)

// promptQueue is a session's prompts, from when they are accepted until they are delivered or have failed.
type promptQueue struct{ *rows }

// accept logs a new prompt. The caller sends or saves it.
func (q promptQueue) accept(by string, req api.NewPrompt) *store.Prompt {
	p := &store.Prompt{Prompt: api.Prompt{
		ID: ids.New(), Session: q.s.ID, Seq: q.s.LastSeq + 1, State: api.PromptQueued,
		Delivery: cmp.Or(req.Delivery, api.DeliveryQueue), By: by, Attachments: req.Attachments, Literal: req.Literal,
	}}
	q.log(api.Event{Kind: api.EventPrompt, Text: req.Text, Prompt: &p.Prompt})
	q.s.QueuedPrompts++
	return p
}

func (q promptQueue) send(p *store.Prompt, body string) {
	p.Command = 0
	if q.s.Waiting == nil {
		q.dialect().SendPrompt(q.commanded(), p, body)
	}
	q.tx.SavePrompt(p)
}

func (q promptQueue) Queued() []*store.Prompt {
	if q.s.QueuedPrompts == 0 {
		return nil
	}
	prompts, err := q.tx.Prompts(q.s.ID, api.PromptQueued, 0, everything)
	q.tx.Fail(err)
	return prompts
}

// inLine returns the queued prompts in the order in which they were sent to the run, and then the rest.
// That is not the order of the log once a later prompt has gone ahead of held ones.
func (q promptQueue) inLine() []*store.Prompt {
	place := func(p *store.Prompt) int64 { return cmp.Or(p.Command, math.MaxInt64) }
	prompts := q.Queued()
	slices.SortStableFunc(prompts, func(a, b *store.Prompt) int { return cmp.Compare(place(a), place(b)) })
	return prompts
}

func (q promptQueue) Settle(p *store.Prompt, state api.PromptState, reason string) {
	if p.Held {
		q.s.HeldPrompts--
	}
	p.State, p.Reason, p.Held = state, reason, false
	q.tx.SavePrompt(p)
	q.s.QueuedPrompts--
	ev := notice(api.LevelDetail, api.NoticePromptDelivered, "The agent has read the prompt.")
	if state == api.PromptFailed {
		ev = notice(api.LevelError, api.NoticePromptFailed, "A prompt was not delivered. "+reason)
	}
	ev.Prompt = &p.Prompt
	q.log(ev)
}

// CancelNext keeps the prompt that a cancel is meant for out of the next run, which the cancel does not reach.
func (q promptQueue) CancelNext() {
	for _, p := range q.inLine() {
		switch {
		case p.Held:
		case p.Command == 0:
			q.Settle(p, api.PromptFailed, cancelledUnread)
			return
		case q.live() && q.s.State != api.StateWorking && !p.Cancelled:
			p.Cancelled = true
			q.tx.SavePrompt(p)
			return
		}
	}
}

// TextOf returns what a prompt says, which only the log holds.
func (q promptQueue) TextOf(p *store.Prompt) (body string) {
	events, _, err := q.tx.Events(q.s.ID, p.Seq-1, 1, false)
	q.tx.Fail(err)
	for _, stored := range events {
		ev, err := stored.Decode()
		q.tx.Fail(err)
		body = ev.Text
	}
	return body
}

func (q promptQueue) everHad() bool {
	for _, state := range []api.PromptState{api.PromptQueued, api.PromptDelivered, api.PromptFailed} {
		prompts, err := q.tx.Prompts(q.s.ID, state, 0, 1)
		q.tx.Fail(err)
		if len(prompts) > 0 {
			return true
		}
	}
	return false
}

// failInDoubt settles the prompts that waited at the time of a backup. They must not be sent again.
func (q promptQueue) failInDoubt() {
	for _, p := range q.Queued() {
		q.Settle(p, api.PromptFailed, "The hub was restored from a backup, and cannot tell whether the agent read it.")
	}
}
