package codex

import (
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

// usage counts tokens, and knows when a rate limit resets.
type usage struct {
	Unlogged api.Usage  `json:"used,omitzero"`       // since the last usage event
	ResetsAt *time.Time `json:"resets_at,omitempty"` // of a limit that has been reached
}

// tokens are Codex's counts. The cached ones are part of the input.
type tokens struct {
	Input      int64 `json:"inputTokens"`
	CacheRead  int64 `json:"cachedInputTokens"`
	CacheWrite int64 `json:"cacheWriteInputTokens"`
	Output     int64 `json:"outputTokens"`
}

// count adds the growth of a thread's total, since Codex repeats a count and replays one on resume.
func (u *usage) count(t *thread, n *notification, out *agent.Output) {
	now := n.TokenUsage.Total
	var more tokens
	if was := t.Total; was != nil {
		more = tokens{now.Input - was.Input, now.CacheRead - was.CacheRead, now.CacheWrite - was.CacheWrite, now.Output - was.Output}
	} else if n.TurnID == t.Turn && !t.Compacting { // a fork that starts by compacting repeats its parent's last
		more = n.TokenUsage.Last
	}
	t.Total = &now
	spent := api.Usage{
		InputTokens: max(0, more.Input-more.CacheRead-more.CacheWrite), OutputTokens: max(0, more.Output),
		CacheReadTokens: max(0, more.CacheRead), CacheWriteTokens: max(0, more.CacheWrite),
	}
	spent.UnpricedTokens = spent.Tokens()
	u.Unlogged, out.Spent = u.Unlogged.Plus(spent), out.Spent.Plus(spent)
}

func (u *usage) report(out *agent.Output) {
	if u.Unlogged.Tokens() > 0 {
		out.Event(api.Event{Kind: api.EventUsage, Usage: new(u.Unlogged)})
		u.Unlogged = api.Usage{}
	}
}

// window is one of a subscription's limits.
type window struct {
	UsedPercent float64
	ResetsAt    int64
}

// noteLimits notes when the last of the limits that have been reached resets.
func (u *usage) noteLimits(windows ...window) {
	u.ResetsAt = nil
	for _, w := range windows {
		at := time.Unix(w.ResetsAt, 0).UTC()
		if w.UsedPercent >= 100 && w.ResetsAt > 0 && (u.ResetsAt == nil || at.After(*u.ResetsAt)) {
			u.ResetsAt = &at
		}
	}
}
