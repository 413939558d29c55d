package run

import (
	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

// price says whether a budget in dollars can count a run. Where it cannot, and no budget
// in tokens stands in for it, nothing would ever stop the run. So a person is asked, once a session.
type price string

const (
	priceKnown   price = ""
	priceUnknown price = "unknown"
	priceAsked   price = "asked"  // in a terminal, where each call asks until one has been allowed
	priceWaived  price = "waived" // a person lets the session run uncounted
)

func (p *price) observe(out *agent.Output) {
	for _, report := range out.Reports {
		switch can := report.Capabilities; {
		case can == nil:
		case *p == priceKnown && !can.Can(api.FeatureCost):
			*p = priceUnknown
		case *p == priceUnknown && can.Can(api.FeatureCost):
			*p = priceKnown
		}
	}
	if *p == priceKnown && out.Spent.UnpricedTokens > 0 {
		*p = priceUnknown
	}
}

// escapes reports whether the budget cannot hold the run, and nobody has accepted that.
func (p price) escapes(budget api.Budget) bool {
	return (p == priceUnknown || p == priceAsked) && budget.DollarsOnly()
}
