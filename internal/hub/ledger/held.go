package ledger

import (
	"fmt"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/store"
)

// A held prompt is queued, but is with no run: the turn before it did not finish. It waits
// until a person sends another prompt or resumes the session, and starts nothing by itself.

const cancelledUnread = "It was cancelled before the agent read it."

// takeBack holds the prompts that a run has given back, with those that were still on their way to it.
func (q promptQueue) takeBack(given agent.Held) {
	q.run.Holds++
	if q.run.Stopping { // the end of the run fails them
		return
	}
	var back []*store.Prompt
	for _, p := range q.Queued() {
		switch {
		case p.Round == 0 || p.Held || p.Command <= given.Taken && !slices.Contains(given.Prompts, p.ID):
		case p.Cancelled:
			q.Settle(p, api.PromptFailed, cancelledUnread)
		default:
			back = append(back, p)
		}
	}
	q.Hold(back)
}

func (q promptQueue) Hold(prompts []*store.Prompt) {
	if len(prompts) == 0 {
		return
	}
	for _, p := range prompts {
		p.Held, p.WasHeld, p.Command = true, true, 0
		q.tx.SavePrompt(p)
	}
	q.s.HeldPrompts += len(prompts)
	count := fmt.Sprintf("%d queued prompts are", q.s.HeldPrompts)
	if q.s.HeldPrompts == 1 {
		count = "1 queued prompt is"
	}
	q.log(notice(api.LevelWarning, api.NoticeQueueHeld, count+" held until you resume the session or send another."))
}

// held returns the held prompts in the order in which the agent should get them.
func (q promptQueue) held() []*store.Prompt {
	if q.s.HeldPrompts == 0 {
		return nil
	}
	var first, rest []*store.Prompt
	for _, p := range q.Queued() {
		if p.Held && p.CarriesOn {
			first = append(first, p)
		} else if p.Held {
			rest = append(rest, p)
		}
	}
	return append(first, rest...)
}

// releaseHeld sends the held prompts to the run.
func (q promptQueue) releaseHeld() {
	if !q.live() {
		return
	}
	for _, p := range q.held() {
		p.Held, p.Delivery = false, api.DeliveryQueue // the turn that it was to join or to end is over
		q.send(p, q.TextOf(p))
	}
	q.s.HeldPrompts = 0
}

// sendWithHeld sends a prompt behind the held ones, or ahead of them if it steers, interrupts or carries a turn on.
func (q promptQueue) sendWithHeld(p *store.Prompt, body string) {
	if p.Delivery == api.DeliveryQueue && !p.CarriesOn {
		q.releaseHeld()
	}
	q.send(p, body)
	q.releaseHeld()
}
