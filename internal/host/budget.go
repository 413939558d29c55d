package host

import (
	"strconv"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

// budgetReviewTime is how often an open budget ask is checked against its reason. That can go with no word
// to the run: by an edit of the host's policy file, at midnight, or when another session renews the day's budget.
const budgetReviewTime = time.Second

// budgetAsk is the one ask that all of a paused run's work waits behind.
type budgetAsk struct {
	Ref   string `json:"ref"`
	Rule  string `json:"rule"`
	Limit string `json:"limit,omitempty"`
	How   string `json:"how"`
}

func (r *run) priced() bool {
	budget := r.host.rules.budget()
	return budget.SessionUSD > 0 || budget.DayUSD > 0
}

// overBudget returns the ask that a budget calls for, without its Ref, or nil.
func (r *run) overBudget() *budgetAsk {
	budget := r.host.rules.budget()
	if budget == (api.Budget{}) {
		return nil
	}
	r.count()
	if limit, used := (tally{r.cp.Spent, r.cp.Renewed}).reached(budget.SessionTokens, budget.SessionUSD); limit != "" {
		return &budgetAsk{Rule: api.RuleSessionBudget, Limit: limit, How: "This session has used " + used + "."}
	}
	today, err := r.spentToday()
	if err != nil {
		return &budgetAsk{Rule: api.RuleDayBudget, How: "Today's usage cannot be read: " + err.Error() + "."}
	}
	if limit, used := today.reached(budget.DayTokens, budget.DayUSD); limit != "" {
		return &budgetAsk{Rule: api.RuleDayBudget, Limit: limit, How: "Today agents have used " + used + "."}
	}
	if r.cp.Price.escapes(budget) {
		return &budgetAsk{Rule: api.RuleUncountedBudget, How: agent.UnknownCost}
	}
	return nil
}

// paused reports whether tool calls and prompts must wait, and opens the ask if they have only begun to.
func (r *run) paused() bool {
	if r.cp.BudgetAsk != nil {
		return true
	}
	ask := r.overBudget()
	if ask == nil {
		return false
	}
	r.cp.BudgetAsks++
	ask.Ref, r.cp.BudgetAsk = "budget-"+strconv.Itoa(r.cp.BudgetAsks), ask
	summary, choice := "Go on past the budget", "Allow as much again"
	if ask.Rule == api.RuleUncountedBudget {
		summary, choice = "Go on outside the budget", "Allow it to run uncounted"
	}
	r.step.Event(api.Event{Kind: api.EventAsk, Ask: &api.Ask{
		ID: ask.Ref, Kind: api.AskPermission, State: api.AskOpen, Rule: ask.Rule,
		Tool:   &api.Tool{Name: "budget", Kind: api.ToolOther, Summary: summary},
		Reason: ask.How + " " + choice + ", or deny to end the turn.",
	}})
	return true
}

// answer passes an answer to the ask's owner, and reports whether it was still wanted.
func (r *run) answer(ref string, answer api.Answer) bool {
	ask, out := r.cp.BudgetAsk, &r.step.Output
	if ask == nil || ask.Ref != ref {
		return r.driver.Answer(ref, answer, out)
	}
	r.cp.BudgetAsk = nil
	if answer.Decision != api.Allow {
		why := ask.How + " Going on was not allowed."
		out.Fail(agent.CodeBudgetReached, why+" Resume the session to be asked again.")
		r.driver.Halt(why, out)
		for r.holdQueue(); len(r.cp.Queue) > 0; { // those that no hub will hold would only ask again
			r.failFirst(why)
		}
		r.refuseMail(why)
		return true
	}
	r.renew(ask.Rule)
	r.proceed()
	return true
}

// renew grants what a person has allowed.
func (r *run) renew(rule string) {
	r.count()
	switch rule {
	case api.RuleUncountedBudget:
		r.waivePrice()
	case api.RuleSessionBudget:
		r.cp.Renewed, r.cp.Spent = r.cp.Renewed.plus(r.cp.Spent), amount{}
		r.reportSpent(agent.Spent{Renewed: true})
	case api.RuleDayBudget:
		if today, err := r.spentToday(); err == nil { // else the ask comes again, and says why
			step := &r.step.today
			step.counted, step.renewed = step.counted.minus(today.counted), step.renewed.plus(today.counted)
		}
	}
}

// proceed lets the calls that waited go on, unless another budget holds them.
func (r *run) proceed() {
	if r.driver.Deferred() && !r.paused() {
		r.driver.Proceed(&r.step.Output)
	}
}

// reviewBudgetAsk closes the ask if what it says is no longer so.
func (r *run) reviewBudgetAsk() {
	ask := r.cp.BudgetAsk
	if ask == nil {
		return
	}
	outcome := "The budget is no longer reached."
	if now := r.overBudget(); now != nil {
		if now.Rule == ask.Rule && (now.Limit == ask.Limit || ask.Limit == "") {
			return
		}
		outcome = "The budget has changed."
	}
	r.cp.BudgetAsk = nil
	r.step.CloseAsk(ask.Ref, api.AskWithdrawn, outcome)
	r.proceed()
}

// withdrawBudgetAsk closes the ask once nothing waits behind it.
func (r *run) withdrawBudgetAsk() {
	if ask := r.cp.BudgetAsk; ask != nil && !r.driver.Deferred() && len(r.cp.Queue) == 0 && !r.mailWakes() {
		r.cp.BudgetAsk = nil
		r.step.CloseAsk(ask.Ref, api.AskWithdrawn, "Nothing waits for it any more.")
	}
}
