package ui

import (
	"strconv"
	"strings"

	"github.com/reins/reins/api"
)

// Action paints a verdict or an answer.
func (s Style) Action(action string) string {
	inks := map[api.Action]Ink{api.ActionAllow: Green, api.ActionAsk: Yellow, api.ActionDeny: Red}
	return s.Paint(inks[api.Action(action)], Line(action))
}

// Cover spells what a grant covers on one line, with nothing dropped.
func Cover(m api.Match) string {
	if m.Command+m.Path+m.Domain == "" {
		m.Command = "(any input)"
	}
	return strings.ReplaceAll(Reveal(m.Text()), "\n", "<U+000A>")
}

// Covers lays out what a grant would cover. That comes from the agent's call, so it has a gutter.
func (s Style) Covers(covers []api.Match) (rows []string) {
	gutter := "  " + s.Paint(Yellow, s.mark("│ ", "| "))
	for _, m := range covers {
		rows = append(rows, s.wrap(gutter, gutter, Cover(m))...)
	}
	return rows
}

// SimilarOffer lays out what allowing similar calls would cover, if an ask offers that.
func (s Style) SimilarOffer(ask api.Ask) []string {
	if ask.Similar == nil {
		return nil
	}
	return append([]string{"  " + s.Paint(Dim, "Allowing similar calls would cover:")}, s.Covers(ask.Similar.Covers)...)
}

// PolicySummary sums up a policy file.
func PolicySummary(rules []api.Rule, budget api.Budget) string {
	if limits := Budget(budget); limits != "" {
		return Count(len(rules), "rule") + " and a budget of " + limits
	}
	return Count(len(rules), "rule")
}

// Budget lists the limits that are set.
func Budget(b api.Budget) string {
	var limits []string
	add := func(usd float64, tokens int64, per string) {
		if usd > 0 {
			limits = append(limits, dollars(usd)+per)
		}
		if tokens > 0 {
			limits = append(limits, Tokens(tokens)+" tokens"+per)
		}
	}
	add(b.SessionUSD, b.SessionTokens, " a session")
	add(b.DayUSD, b.DayTokens, " a day")
	return strings.Join(limits, ", ")
}

// Count puts a regular noun after a number.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
