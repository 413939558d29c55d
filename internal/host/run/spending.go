package run

import (
	"fmt"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/host/hostdb"
	"github.com/reins/reins/internal/link"
)

// Amount is usage as a budget counts it.
type Amount struct {
	Tokens int64   `json:"tokens,omitempty"`
	USD    float64 `json:"usd,omitempty"`
}

func amountOf(u api.Usage) Amount {
	a := Amount{Tokens: u.Tokens()}
	if u.CostUSD != nil {
		a.USD = *u.CostUSD
	}
	return a
}

func (a Amount) plus(b Amount) Amount  { return Amount{a.Tokens + b.Tokens, a.USD + b.USD} }
func (a Amount) minus(b Amount) Amount { return Amount{a.Tokens - b.Tokens, a.USD - b.USD} }

// tally is usage in two parts, whose sum is the true total.
type tally struct {
	counted Amount // toward the budget
	renewed Amount // before its last renewal; below zero for a child, whose count starts at its parent's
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
func (s *budgetState) inherit(account link.Account) {
	s.Spent, s.Own = amountOf(account.Spent), account.Limits.Budget()
	if account.Used != nil {
		s.Renewed = amountOf(*account.Used).minus(s.Spent)
	}
	if account.PriceWaived {
		s.Price = priceWaived
	}
}

func (s *budgetState) counted() Amount { return s.Spent.plus(s.Renewed) }

// Used returns all that the session has used, this step included.
func (b *Budget) Used() Amount { return b.counted().plus(amountOf(b.step.Spent)) }

// ChangeAccount goes on with another session's count. What has been used since [Budget.Used]
// returned mark is not in that count yet, and is carried over. It returns the mark for that point in the new count.
func (b *Budget) ChangeAccount(account link.Account, mark Amount) Amount {
	since := b.counted().minus(mark)
	if b.Price != priceKnown { // a waiver was the other session's
		b.Price = priceUnknown
	}
	b.inherit(account)
	mark = b.counted()
	b.Spent = b.Spent.plus(since)
	return mark
}

// count moves what the driver has seen spent into the step's reports and the totals.
func (b *Budget) count() {
	s := b.step
	b.Price.observe(&s.Output)
	if s.Spent == (api.Usage{}) {
		return
	}
	spent := amountOf(s.Spent)
	b.Spent, s.today.counted = b.Spent.plus(spent), s.today.counted.plus(spent)
	b.report(agent.Spent{Usage: s.Spent})
	s.Spent = api.Usage{}
}

// report goes before the step's other reports, so that whoever sees the turn end sees its cost too.
func (b *Budget) report(spent agent.Spent) {
	s, at := b.step, 0
	for at < len(s.Reports) && s.Reports[at].Spent != nil {
		at++
	}
	spent.At = s.Now
	s.Reports = slices.Insert(s.Reports, at, agent.Report{Spent: &spent})
}

// spentToday counts every host, and this step.
func (b *Budget) spentToday() (tally, error) {
	day, elsewhere := b.rules.Day(b.step.Now)
	stored, err := b.db.UsageOn(day)
	return tally{
		counted: Amount{stored.Tokens, stored.USD}.plus(b.step.today.counted).plus(amountOf(elsewhere)),
		renewed: Amount{stored.RenewedTokens, stored.RenewedUSD}.plus(b.step.today.renewed),
	}, err
}

// usageOfStep returns what the step adds to a day, or no day if that is nothing.
func (b *Budget) usageOfStep() (day string, usage hostdb.DayUsage) {
	t := b.step.today
	if t == (tally{}) {
		return "", usage
	}
	day, _ = b.rules.Day(b.step.Now)
	return day, hostdb.DayUsage{Tokens: t.counted.Tokens, USD: t.counted.USD, RenewedTokens: t.renewed.Tokens, RenewedUSD: t.renewed.USD}
}
