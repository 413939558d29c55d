package host

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

// amount is usage as a budget counts it.
type amount struct {
	Tokens int64   `json:"tokens,omitempty"`
	USD    float64 `json:"usd,omitempty"`
}

func amountOf(u api.Usage) amount {
	a := amount{Tokens: u.Tokens()}
	if u.CostUSD != nil {
		a.USD = *u.CostUSD
	}
	return a
}

func (a amount) plus(b amount) amount { return amount{a.Tokens + b.Tokens, a.USD + b.USD} }

// reached words the limit that a has reached, if any.
func (a amount) reached(tokens int64, usd float64) string {
	const rounding = 1e-9
	switch {
	case usd > 0 && a.USD+rounding >= usd:
		return fmt.Sprintf("$%.4g of a budget of $%g", a.USD, usd)
	case tokens > 0 && a.Tokens >= tokens:
		return fmt.Sprintf("%d of a budget of %d tokens", a.Tokens, tokens)
	}
	return ""
}

// count moves what the driver has seen spent into the step's reports and the totals.
func (r *run) count(renewed bool) {
	s := &r.step
	if s.Spent == (api.Usage{}) && !renewed {
		return
	}
	spent := amountOf(s.Spent)
	r.cp.Spent, s.today = r.cp.Spent.plus(spent), s.today.plus(spent)
	// First, so that whoever sees the turn end sees its cost too.
	at := 0
	for at < len(s.Reports) && s.Reports[at].Spent != nil {
		at++
	}
	s.Reports = slices.Insert(s.Reports, at, agent.Report{Spent: &agent.Spent{At: s.Now, Usage: s.Spent, Renewed: renewed}})
	if s.Spent.UnpricedTokens > 0 && r.priced() && !r.cp.ToldUnpriced {
		r.cp.ToldUnpriced = true
		s.Notice(api.LevelWarning, "cost_unknown", "The price of this model is unknown, so a budget in dollars cannot count it. Set one in tokens.")
	}
	s.Spent = api.Usage{}
}

func (r *run) priced() bool {
	budget := r.host.rules.budget()
	return budget.SessionUSD > 0 || budget.DayUSD > 0
}

// spentToday counts every host, and this step.
func (r *run) spentToday() (amount, error) {
	day, elsewhere := r.host.rules.day(r.step.Now)
	var here amount
	err := r.host.db.Get([]any{&here.Tokens, &here.USD}, `SELECT tokens, usd FROM spent WHERE day = $1`, day)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return here.plus(r.step.today).plus(amountOf(elsewhere)), err
}

// overBudget returns the rule of a budget that has been reached, and how.
func (r *run) overBudget() (rule, how string) {
	budget := r.host.rules.budget()
	if budget == (api.Budget{}) {
		return "", ""
	}
	r.count(false)
	if used := r.cp.Spent.reached(budget.SessionTokens, budget.SessionUSD); used != "" {
		return api.RuleSessionBudget, "This session has used " + used + "."
	}
	today, err := r.spentToday()
	if err != nil {
		return api.RuleDayBudget, "Today's usage cannot be read: " + err.Error() + "."
	}
	if used := today.reached(budget.DayTokens, budget.DayUSD); used != "" {
		return api.RuleDayBudget, "Agents have used " + used + " today."
	}
	return "", ""
}

// paused reports whether tool calls and prompts must wait. Once a person has
// been asked, only their answer ends that: not a new day, nor a higher budget.
func (r *run) paused() bool {
	if r.cp.BudgetAsk == nil {
		rule, how := r.overBudget()
		if rule == "" {
			return false
		}
		r.cp.BudgetAsks++
		r.cp.BudgetAsk = &budgetAsk{Ref: "budget-" + strconv.Itoa(r.cp.BudgetAsks), Rule: rule, How: how}
		r.step.Event(api.Event{Kind: api.EventAsk, Ask: &api.Ask{
			ID: r.cp.BudgetAsk.Ref, Kind: api.AskPermission, State: api.AskOpen, Rule: rule,
			Tool:   &api.Tool{Name: "budget", Kind: api.ToolOther, Summary: "Go on past the budget"},
			Reason: how + " Allow as much again, or deny to end the turn.",
		}})
	}
	return true
}

// budgetAsk is the one ask that all of a paused run's work waits behind.
type budgetAsk struct {
	Ref  string `json:"ref"`
	Rule string `json:"rule"`
	How  string `json:"how"`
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
		out.Fail(agent.CodeBudgetReached, why+" Send a prompt to be asked again.")
		r.driver.Halt(why, out)
		for len(r.cp.Queue) > 0 {
			r.failFirst(why)
		}
		r.refuseMail(why)
		return true
	}
	if r.count(ask.Rule == api.RuleSessionBudget); ask.Rule == api.RuleSessionBudget {
		r.cp.Spent = amount{}
	} else if today, err := r.spentToday(); err == nil {
		r.step.today = r.step.today.plus(amount{-today.Tokens, -today.USD})
	}
	// The other budget may have been reached too.
	if r.driver.Deferred() && !r.paused() {
		r.driver.Proceed(out)
	}
	return true
}

// withdrawBudgetAsk closes the ask once nothing waits behind it.
func (r *run) withdrawBudgetAsk() {
	if ask := r.cp.BudgetAsk; ask != nil && !r.driver.Deferred() && len(r.cp.Queue) == 0 && !r.mailWakes() {
		r.cp.BudgetAsk = nil
		r.step.CloseAsk(ask.Ref, api.AskWithdrawn, "Nothing waits for it any more.")
	}
}
