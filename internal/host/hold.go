package host

import (
	"slices"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/link"
)

// When a turn fails, the prompts behind it must not run: they build on its work, and after a rate
// limit each would only fail in turn. So the run gives its queue back to the hub, which holds it for a person.
//
// Prompts that are on their way at that moment belong to the same queue. To tell them from later ones, both
// ends count the holds, and each prompt says which round it is for: see [link.Prompt].

// holdQueue gives the queue back if this step has a failure.
func (r *run) holdQueue() {
	s := &r.step
	failure := slices.IndexFunc(s.Reports, func(report agent.Report) bool { return report.Failure != nil })
	if failure < 0 || r.plain || slices.ContainsFunc(s.Reports, func(report agent.Report) bool { return report.Held != nil }) {
		return
	}
	r.refuseRoleWork("Its holder's turn has failed.")
	if !r.cp.Rounds { // the hub may be one that would not count this hold, and after its upgrade no prompt would get through
		return
	}
	held := agent.Held{Taken: r.cp.Taken}
	r.cp.Holds++
	r.cp.Queue = slices.DeleteFunc(r.cp.Queue, func(q queued) bool {
		if q.Round == 0 {
			return false
		}
		held.Prompts = append(held.Prompts, q.ID)
		s.drop = append(s.drop, q.Seq)
		return true
	})
	s.Reports = slices.Insert(s.Reports, failure+1, agent.Report{Held: &held})
}

// heldByHub reports whether a prompt was sent before the hub heard of the last hold, and so is part of that.
func (r *run) heldByHub(p *link.Prompt) bool { return p.Round != 0 && p.Round <= r.cp.Holds }

// unread returns the prompts that the agent was never handed.
func (r *run) unread() (prompts []string) {
	for _, q := range r.cp.Queue {
		prompts = append(prompts, q.ID)
	}
	return prompts
}
