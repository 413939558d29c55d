package run

import (
	"strconv"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/gate/policy"
	"github.com/reins/reins/internal/host/hostdb"
	"github.com/reins/reins/internal/host/rules"
)

// budgetReviewTime is how often an open budget ask is checked against its reason. That can go with no word
// to the run: by an edit of the host's policy file, at midnight, or when another session renews the day's budget.
const budgetReviewTime = time.Second

type budgetState struct {
	Spent      Amount     `json:"spent,omitzero"`   // by the session, since its budget was last renewed
	Renewed    Amount     `json:"renewed,omitzero"` // and before that
	BudgetAsk  *budgetAsk `json:"budget_ask,omitempty"`
	BudgetAsks int        `json:"budget_asks,omitempty"`
	Price      price      `json:"price,omitempty"`
	Own        api.Budget `json:"own_budget,omitzero"` // the session's, beside the policy's
}

// budgetAsk is the one ask that all of a paused run's work waits behind.
type budgetAsk struct {
	Ref   string `json:"ref"`
	Rule  string `json:"rule"`
	Limit string `json:"limit,omitempty"`
	How   string `json:"how"`
}

// Budget counts what a run uses, and pauses it to ask a person once a budget is reached.
type Budget struct {
	*budgetState
	step  *Step
	agent *Agent
	rules *rules.Rules
	db    *hostdb.DB
}

// MayStart implements [TurnGuard].
func (b *Budget) MayStart() bool { return !b.paused() }

// paused reports whether tool calls and prompts must wait, and opens the ask if they have only begun to.
func (b *Budget) paused() bool {
	if b.BudgetAsk != nil {
		return true
	}
	ask := b.reached()
	if ask == nil {
		return false
	}
	b.BudgetAsks++
	ask.Ref, b.BudgetAsk = "budget-"+strconv.Itoa(b.BudgetAsks), ask
	summary, choice := "Go on past the budget", "Allow as much again"
	if ask.Rule == api.RuleUncountedBudget {
		summary, choice = "Go on outside the budget", "Allow it to run uncounted"
	}
	b.step.Event(api.Event{Kind: api.EventAsk, Ask: &api.Ask{
		ID: ask.Ref, Kind: api.AskPermission, State: api.AskOpen, Rule: ask.Rule,
		Tool:   &api.Tool{Name: "budget", Kind: api.ToolOther, Summary: summary},
		Reason: ask.How + " " + choice + ", or deny to end the turn.",
	}})
	return true
}

// reached returns the ask that a budget calls for, without its Ref, or nil.
func (b *Budget) reached() *budgetAsk {
	ofPolicy := b.rules.Budget()
	budget := policy.Tighter(ofPolicy, b.Own)
	if budget == (api.Budget{}) {
		return nil
	}
	b.count()
	if limit, used := (tally{b.Spent, b.Renewed}).reached(budget.SessionTokens, budget.SessionUSD); limit != "" {
		return &budgetAsk{Rule: api.RuleSessionBudget, Limit: limit, How: "This session has used " + used + "."}
	}
	today, err := b.spentToday()
	if err != nil {
		return &budgetAsk{Rule: api.RuleDayBudget, How: "Today's usage cannot be read: " + err.Error() + "."}
	}
	if limit, used := today.reached(budget.DayTokens, budget.DayUSD); limit != "" {
		return &budgetAsk{Rule: api.RuleDayBudget, Limit: limit, How: "Today agents have used " + used + "."}
	}
	// Each by itself, or a large budget in tokens of the one would stand in for the dollars of the other.
	if b.Price.escapes(ofPolicy) || b.Price.escapes(b.Own) {
		return &budgetAsk{Rule: api.RuleUncountedBudget, How: agent.UnknownCost}
	}
	return nil
}

// inDollars reports whether cost matters before a turn ends.
func (b *Budget) inDollars() bool {
	budget := policy.Tighter(b.rules.Budget(), b.Own)
	return budget.SessionUSD > 0 || budget.DayUSD > 0
}

// renew grants what a person has allowed, and lets the run go on.
func (b *Budget) renew(rule string) {
	b.count()
	switch rule {
	case api.RuleUncountedBudget:
		b.waivePrice()
	case api.RuleSessionBudget:
		b.Renewed, b.Spent = b.Renewed.plus(b.Spent), Amount{}
		b.report(agent.Spent{Renewed: true})
	case api.RuleDayBudget:
		if today, err := b.spentToday(); err == nil { // else the ask comes again, and says why
			step := &b.step.today
			step.counted, step.renewed = step.counted.minus(today.counted), step.renewed.plus(today.counted)
		}
	}
	b.proceed()
}

// proceed lets the calls that waited go on, unless another budget holds them.
func (b *Budget) proceed() {
	if b.agent.deferred() && !b.paused() {
		b.agent.Piped.Proceed(&b.step.Output)
	}
}

// review closes the ask if what it says is no longer so.
func (b *Budget) review() {
	ask := b.BudgetAsk
	if ask == nil {
		return
	}
	outcome := "The budget is no longer reached."
	if now := b.reached(); now != nil {
		if now.Rule == ask.Rule && (now.Limit == ask.Limit || ask.Limit == "") {
			return
		}
		outcome = "The budget has changed."
	}
	b.closeAsk(outcome)
	b.proceed()
}

// closeAsk withdraws the ask, if one is open.
func (b *Budget) closeAsk(outcome string) {
	if ask := b.BudgetAsk; ask != nil {
		b.BudgetAsk = nil
		b.step.CloseAsk(ask.Ref, api.AskWithdrawn, outcome)
	}
}

func (b *Budget) due() time.Time {
	if b.BudgetAsk == nil {
		return time.Time{}
	}
	return b.step.Now.Add(budgetReviewTime)
}

// AskAtEachCall stands in for the pause where an agent cannot be paused, as in a terminal.
// Once a budget is reached, it turns any verdict but a denial into one that asks.
func (b *Budget) AskAtEachCall(v gate.Verdict) gate.Verdict {
	if v.Action == gate.Deny {
		return v
	}
	ask := b.reached()
	if ask == nil {
		return v
	}
	if ask.Rule == api.RuleUncountedBudget {
		b.Price = priceAsked
	}
	return gate.Verdict{Action: gate.Ask, Rule: ask.Rule, Reason: ask.How}
}

// CallRan takes a call that has run after such a verdict as its person's yes.
func (b *Budget) CallRan() {
	if b.Price == priceAsked {
		b.waivePrice()
	}
}

// waivePrice lets the session run uncounted, in its later runs too.
func (b *Budget) waivePrice() {
	b.Price = priceWaived
	b.report(agent.Spent{PriceWaived: true})
}
