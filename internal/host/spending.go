package host

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/link"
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

func (a amount) plus(b amount) amount  { return amount{a.Tokens + b.Tokens, a.USD + b.USD} }
func (a amount) minus(b amount) amount { return amount{a.Tokens - b.Tokens, a.USD - b.USD} }

// tally is usage in two parts, whose sum is the true total.
type tally struct {
	counted amount // toward the budget
	renewed amount // before its last renewal; below zero for a child, whose count starts at its parent's
}

// reached words the limit that t has reached, if any, and the usage against it.
func (t tally) reached(tokens int64, usd float64) (limit, used string) {
	const rounding = 1e-9
	var counted, total string
	switch all := t.counted.plus(t.renewed); {
	case usd > 0 && t.counted.USD+rounding >= usd:
		limit, counted, total = fmt.Sprintf("$%g", usd), fmt.Sprintf("$%.4g", t.counted.USD), fmt.Sprintf("$%.4g", all.USD)
	case tokens > 0 && t.counted.Tokens >= tokens:
		limit, counted, total = fmt.Sprintf("%d tokens", tokens), fmt.Sprintf("%d tokens", t.counted.Tokens), fmt.Sprintf("%d tokens", all.Tokens)
	default:
		return "", ""
	}
	switch {
	case counted == total:
		return limit, fmt.Sprintf("%s, and the budget is %s", total, limit)
	case t.renewed.Tokens < 0:
		return limit, fmt.Sprintf("%s. With what its parent had used that is %s, and the budget is %s", total, counted, limit)
	}
	return limit, fmt.Sprintf("%s, %s of that since the budget of %s was last renewed", total, counted, limit)
}

// inherit starts a run's count where its session's last run left it.
func (cp *checkpoint) inherit(account link.Account) {
	cp.Spent = amountOf(account.Spent)
	if account.Used != nil {
		cp.Renewed = amountOf(*account.Used).minus(cp.Spent)
	}
	if account.PriceWaived {
		cp.Price = priceWaived
	}
}

// count moves what the driver has seen spent into the step's reports and the totals.
func (r *run) count() {
	s := &r.step
	r.cp.Price.observe(&s.Output)
	if s.Spent == (api.Usage{}) {
		return
	}
	spent := amountOf(s.Spent)
	r.cp.Spent, s.today.counted = r.cp.Spent.plus(spent), s.today.counted.plus(spent)
	r.reportSpent(agent.Spent{Usage: s.Spent})
	s.Spent = api.Usage{}
}

// reportSpent goes before the step's other reports, so that whoever sees the turn end sees its cost too.
func (r *run) reportSpent(spent agent.Spent) {
	s, at := &r.step, 0
	for at < len(s.Reports) && s.Reports[at].Spent != nil {
		at++
	}
	spent.At = s.Now
	s.Reports = slices.Insert(s.Reports, at, agent.Report{Spent: &spent})
}

// spentToday counts every host, and this step.
func (r *run) spentToday() (tally, error) {
	day, elsewhere := r.host.rules.day(r.step.Now)
	var t tally
	err := r.host.db.Get([]any{&t.counted.Tokens, &t.counted.USD, &t.renewed.Tokens, &t.renewed.USD},
		`SELECT tokens, usd, renewed_tokens, renewed_usd FROM spent WHERE day = $1`, day)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return tally{t.counted.plus(r.step.today.counted).plus(amountOf(elsewhere)), t.renewed.plus(r.step.today.renewed)}, err
}
