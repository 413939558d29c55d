package claude

import (
	"cmp"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

// tokens is usage as the model's API states it.
type tokens struct {
	Input      int64 `json:"input_tokens,omitempty"`
	Output     int64 `json:"output_tokens,omitempty"`
	CacheRead  int64 `json:"cache_read_input_tokens,omitempty"`
	CacheWrite int64 `json:"cache_creation_input_tokens,omitempty"`
}

func (t tokens) usage() api.Usage {
	return api.Usage{InputTokens: t.Input, OutputTokens: t.Output, CacheReadTokens: t.CacheRead, CacheWriteTokens: t.CacheWrite}
}

// meter counts the model's replies since the last result, so that spending is known before a turn ends.
type meter struct {
	Total    tokens           `json:"total,omitzero"`
	Latest   map[string]tally `json:"latest,omitempty"` // by parent
	Reported api.Usage        `json:"reported,omitzero"`
	Priced   int64            `json:"priced,omitempty"` // the tokens that its cost covers
}

// tally is what has been counted of one reply.
type tally struct {
	Message string `json:"message"`
	Seen    tokens `json:"seen"`
}

// count takes a reply's usage so far, which several frames repeat.
func (m *meter) count(parent, message string, now tokens) {
	if now == (tokens{}) {
		return
	}
	var seen tokens
	if last := m.Latest[parent]; last.Message == message {
		seen = last.Seen
	}
	raise := func(total, seen *int64, now int64) {
		*total += max(0, now-*seen)
		*seen = max(*seen, now)
	}
	raise(&m.Total.Input, &seen.Input, now.Input)
	raise(&m.Total.Output, &seen.Output, now.Output)
	raise(&m.Total.CacheRead, &seen.CacheRead, now.CacheRead)
	raise(&m.Total.CacheWrite, &seen.CacheWrite, now.CacheWrite)
	if m.Latest == nil {
		m.Latest = map[string]tally{}
	}
	m.Latest[parent] = tally{message, seen}
}

// report passes on the tokens that have been counted since the last time.
func (m *meter) report(out *agent.Output) { m.reportUpTo(m.Total.usage(), out) }

// reportUpTo passes on whatever total has beyond what was reported of this turn.
func (m *meter) reportUpTo(total api.Usage, out *agent.Output) {
	more := api.Usage{
		InputTokens:      max(0, total.InputTokens-m.Reported.InputTokens),
		OutputTokens:     max(0, total.OutputTokens-m.Reported.OutputTokens),
		CacheReadTokens:  max(0, total.CacheReadTokens-m.Reported.CacheReadTokens),
		CacheWriteTokens: max(0, total.CacheWriteTokens-m.Reported.CacheWriteTokens),
		UnpricedTokens:   max(0, total.UnpricedTokens-m.Reported.UnpricedTokens),
	}
	if total.CostUSD != nil {
		more.CostUSD = new(max(0, *total.CostUSD-*cmp.Or(m.Reported.CostUSD, new(0.0))))
	}
	m.Reported, out.Spent = m.Reported.Plus(more), out.Spent.Plus(more)
}

// bill is Claude's account, by model.
type bill map[string]struct {
	Input      int64   `json:"inputTokens"`
	Output     int64   `json:"outputTokens"`
	CacheRead  int64   `json:"cacheReadInputTokens"`
	CacheWrite int64   `json:"cacheCreationInputTokens"`
	CostUSD    float64 `json:"costUSD"`
	Basis      string  `json:"costBasis"`
}

func (b bill) usage() (sum api.Usage) {
	for _, m := range b {
		usage := tokens{m.Input, m.Output, m.CacheRead, m.CacheWrite}.usage()
		if m.Basis == "unknown" { // the cost is then another model's
			usage.UnpricedTokens = usage.Tokens()
		} else {
			usage.CostUSD = &m.CostUSD
		}
		sum = sum.Plus(usage)
	}
	return sum
}

func (b bill) cost() float64 { return *cmp.Or(b.usage().CostUSD, new(0.0)) }
