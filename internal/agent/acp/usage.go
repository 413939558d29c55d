package acp

import (
	"encoding/json"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
)

// usage counts tokens and cost, from whichever source the agent has.
type usage struct {
	Metered bool     `json:"metered,omitempty"` // it comes from reins' plugin, reply by reply
	Cost    *float64 `json:"cost,omitempty"`    // the conversation's so far, if known

	usageDeps
}

type usageDeps struct {
	peer   *peer
	ofTurn *api.Usage // the checkpoint has it with the turn
}

// add takes usage that the agent reports itself.
func (u *usage) add(more api.Usage, out *agent.Output) {
	if u.Metered {
		return
	}
	if u.ofTurn.CostUSD == nil { // an agent that knows the price says so before it responds
		more.UnpricedTokens = more.Tokens()
	}
	*u.ofTurn, out.Spent = u.ofTurn.Plus(more), out.Spent.Plus(more)
	// OpenCode counts only the last reply of a turn, which no budget can rest on.
	if more.Tokens() > 0 && !u.peer.OpenCode && u.peer.setFeature(api.FeatureTokens, true) {
		u.peer.reportCaps(out)
	}
}

// onTotalCost takes the cost of the whole conversation. After a resume, the first is only the base for the next.
func (u *usage) onTotalCost(total float64, ready bool, out *agent.Output) {
	if u.Cost != nil && total > *u.Cost && ready {
		u.add(api.Usage{CostUSD: new(total - *u.Cost)}, out)
		if u.peer.setFeature(api.FeatureCost, true) {
			u.peer.reportCaps(out)
		}
	}
	u.Cost = &total
}

// onMetered takes the account of one reply from reins' plugin for OpenCode.
func (u *usage) onMetered(params json.RawMessage, out *agent.Output) {
	var p struct {
		Tokens struct {
			Input, Output, Reasoning uint32
			Cache                    struct{ Read, Write uint32 }
		}
		Cost float64
	}
	rpc.Decode(params, &p)
	more := api.Usage{
		InputTokens: int64(p.Tokens.Input), OutputTokens: int64(p.Tokens.Output) + int64(p.Tokens.Reasoning),
		CacheReadTokens: int64(p.Tokens.Cache.Read), CacheWriteTokens: int64(p.Tokens.Cache.Write),
	}
	if p.Cost > 0 && p.Cost < 1e9 {
		more.CostUSD = &p.Cost
	} else {
		more.UnpricedTokens = more.Tokens()
	}
	*u.ofTurn, out.Spent = u.ofTurn.Plus(more), out.Spent.Plus(more)
}

// logTurn logs what the turn has used.
func (u *usage) logTurn(out *agent.Output) {
	if used := *u.ofTurn; used != (api.Usage{}) {
		*u.ofTurn = api.Usage{}
		out.Event(api.Event{Kind: api.EventUsage, Usage: &used})
	}
}
