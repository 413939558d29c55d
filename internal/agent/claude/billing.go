package claude

import (
	"encoding/json"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

// startingTotals stands for a turn in the request for the totals that a resumed run starts from.
const startingTotals = -1

// billing reports what each turn has used and cost, and knows of rate limits.
type billing struct {
	Meter       meter `json:"meter,omitzero"`
	TurnsBilled int   `json:"billed,omitempty"`

	// Claude's running totals, as last read. The turn under way adds to them.
	BaseCost     float64 `json:"priced,omitempty"`
	BaseUnpriced int64   `json:"unpriced,omitempty"` // tokens whose cost is unknown
	Resumed      bool    `json:"resumed,omitempty"`  // so they are not known yet

	Warned   bool       `json:"warned,omitempty"`    // that a rate limit is near
	ResetsAt *time.Time `json:"resets_at,omitempty"` // of a rate limit that has been hit

	billingDeps
}

type billingDeps struct {
	control     *control
	costMatters func() bool // as [agent.Hooks.Priced]
}

// afterReply takes the end of a model's reply. Claude prices replies only when
// asked, and with a subscription that costs it a request, so it is asked only for a budget.
func (b *billing) afterReply(out *agent.Output) {
	if b.costMatters != nil && b.costMatters() {
		b.askPrice(out, b.TurnsBilled)
	}
}

func (b *billing) askPrice(out *agent.Output, turn int) {
	b.control.send(out, request{Subtype: "get_usage", Turn: turn}, object{"skip_behaviors": true})
}

func (b *billing) onPrice(asked request, r *response, out *agent.Output) {
	var reply struct {
		Session struct {
			Totals bill `json:"model_usage"`
		} `json:"session"`
	}
	if r.Subtype != "success" || json.Unmarshal(r.Response, &reply) != nil {
		return // the turn's result has the price
	}
	totals, meter := reply.Session.Totals, &b.Meter
	switch {
	case asked.Turn == startingTotals && b.Resumed:
		b.rebase(totals)
	case asked.Turn == b.TurnsBilled && !b.Resumed:
		soFar := api.Usage{UnpricedTokens: min(totals.usage().UnpricedTokens-b.BaseUnpriced, meter.Reported.Tokens())}
		if totals.usage().CostUSD != nil {
			soFar.CostUSD = new(totals.cost() - b.BaseCost)
		}
		meter.reportUpTo(soFar, out)
		meter.Priced = meter.Reported.Tokens() - meter.Reported.UnpricedTokens
	}
}

// rebase takes the running totals that the next turn adds to.
func (b *billing) rebase(totals bill) {
	b.BaseCost, b.BaseUnpriced, b.Resumed = totals.cost(), totals.usage().UnpricedTokens, false
}

// onResult takes the account of a turn that has ended.
func (b *billing) onResult(r *result, out *agent.Output) {
	usage := r.Spent.usage()
	if len(r.Spent) == 0 {
		usage = r.Usage.usage()
		usage.UnpricedTokens = usage.Tokens()
	}
	b.rebase(r.Totals)
	b.closeTurn(usage, out)
}

// closeUnfinished logs what has been counted of a turn that will have no result.
func (b *billing) closeUnfinished(out *agent.Output) {
	usage := b.Meter.Reported
	usage.UnpricedTokens = usage.Tokens() - b.Meter.Priced
	b.closeTurn(usage, out)
}

func (b *billing) closeTurn(usage api.Usage, out *agent.Output) {
	b.Meter.reportUpTo(usage, out)
	b.Meter = meter{}
	b.TurnsBilled++
	if usage != (api.Usage{}) {
		out.Event(api.Event{Kind: api.EventUsage, Usage: &usage})
	}
}

func (b *billing) onRateLimit(f *frame, out *agent.Output) {
	b.ResetsAt = nil
	if f.RateLimit.Status == "rejected" && f.RateLimit.ResetsAt > 0 && f.RateLimit.ResetsAt < 1<<36 {
		b.ResetsAt = new(time.Unix(f.RateLimit.ResetsAt, 0).UTC())
	} else if f.RateLimit.Status == "allowed_warning" && !b.Warned {
		b.Warned = true
		out.Notice(api.LevelInfo, "rate_limit_near", "The account is near its usage limit.")
	}
}
