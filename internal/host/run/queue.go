package run

import (
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/link"
)

// queueState is what waits for the agent. The host holds the queue and hands over
// one prompt for each turn, because Claude Code merges prompts that wait together.
type queueState struct {
	Queue    []queued     `json:"queue,omitempty"`
	Settings api.Settings `json:"settings,omitzero"` // changes that wait for the agent to be ready
	Rounds   bool         `json:"rounds,omitempty"`  // a prompt has named its round, so the hub counts holds
	Holds    int          `json:"holds,omitempty"`   // how often the queue was given back
}

// queued is a prompt whose command is kept in the database.
type queued struct {
	Seq      int64  `json:"seq"`
	ID       string `json:"id"`
	Round    int    `json:"round,omitempty"` // as its command has it
	Steer    bool   `json:"steer,omitempty"`
	Jumps    bool   `json:"jumps,omitempty"`    // it interrupted a turn or carries one on, and goes before the others
	Fetching bool   `json:"fetching,omitempty"` // its attachments may not be here yet
}

func (q *queueState) add(entry queued) {
	at := len(q.Queue)
	if i := slices.IndexFunc(q.Queue, func(other queued) bool { return !other.Jumps }); entry.Jumps && i >= 0 {
		at = i
	}
	q.Queue = slices.Insert(q.Queue, at, entry)
}

// queuedPrompts returns the ids of those that the agent was never handed.
func (q *queueState) queuedPrompts() (prompts []string) {
	for _, entry := range q.Queue {
		prompts = append(prompts, entry.ID)
	}
	return prompts
}

// heldByHub reports whether a prompt was sent before the hub heard of the last hold, and so is part of that.
func (q *queueState) heldByHub(p *link.Prompt) bool { return p.Round != 0 && p.Round <= q.Holds }

// queueHold gives the queue back to the hub when a turn fails, and the hub holds it for a person. The prompts
// behind that turn must not run: they build on its work, and after a rate limit each would only fail in turn.
//
// Prompts that are on their way at that moment belong to the same queue. To tell them from later ones, both
// ends count the holds, and each prompt says which round it is for: see [link.Prompt].
type queueHold struct {
	cp   *Checkpoint
	step *Step
}

// TurnEnded implements [TurnWatcher].
func (h queueHold) TurnEnded(failure *api.Failure) {
	// A hub that names no rounds would not count this hold, and after its upgrade no prompt would get through.
	if failure == nil || !h.cp.Rounds {
		return
	}
	held := agent.Held{Taken: h.cp.Taken}
	h.cp.Holds++
	h.cp.Queue = slices.DeleteFunc(h.cp.Queue, func(q queued) bool {
		if q.Round == 0 {
			return false
		}
		held.Prompts = append(held.Prompts, q.ID)
		h.step.Drop(q.Seq)
		return true
	})
	at := slices.IndexFunc(h.step.Reports, func(report agent.Report) bool { return report.Failure == failure })
	h.step.Reports = slices.Insert(h.step.Reports, at+1, agent.Report{Held: &held})
}
