package codex

import (
	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
)

// plans turns what Codex proposes in plan mode into an ask, once the turn is over.
type plans struct {
	Proposed string `json:"plan,omitempty"` // in this turn

	plansDeps
}

type plansDeps struct {
	core   *rpc.Core
	atDesk bool
}

func (ps *plans) ask(out *agent.Output) {
	if ps.Proposed != "" {
		ps.core.Open(out, &rpc.Held{Kind: api.AskPlan}, api.Ask{Plan: ps.Proposed})
	}
}

// unanswered returns the refs of the plans that wait for a person.
func (ps *plans) unanswered() []string {
	return ps.core.Refs(func(h *rpc.Held) bool { return h.Kind == api.AskPlan && !h.Answered })
}

func (ps *plans) withdraw(why string, out *agent.Output) {
	for _, ref := range ps.unanswered() {
		ps.core.Close(out, ref, api.AskWithdrawn, why)
	}
}

// closeAtDesk closes the desk's own dialog about a plan, which is about to be out of date.
func (ps *plans) closeAtDesk(out *agent.Output) {
	if ps.atDesk && len(ps.unanswered()) > 0 {
		ps.core.Notify(out, ClosePlan, rpc.Object{})
	}
}
