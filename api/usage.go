package api

// Tokens returns all of them, cached or not. This is what a budget counts.
func (u Usage) Tokens() int64 {
	return u.InputTokens + u.OutputTokens + u.CacheReadTokens + u.CacheWriteTokens
}

// Plus returns the sum. Its cost is unknown only if both costs are.
func (u Usage) Plus(other Usage) Usage {
	u.InputTokens += other.InputTokens
	u.OutputTokens += other.OutputTokens
	u.CacheReadTokens += other.CacheReadTokens
	u.CacheWriteTokens += other.CacheWriteTokens
	u.UnpricedTokens += other.UnpricedTokens
	if other.CostUSD != nil {
		sum := *other.CostUSD
		if u.CostUSD != nil {
			sum += *u.CostUSD
		}
		u.CostUSD = &sum
	}
	return u
}

// DollarsOnly reports whether the budget has a limit in dollars and none in tokens. It cannot hold a session whose cost is unknown.
func (b Budget) DollarsOnly() bool {
	return (b.SessionUSD > 0 || b.DayUSD > 0) && b.SessionTokens == 0 && b.DayTokens == 0
}

// Spending is usage over some days, by the hub's calendar. It counts sessions that have been removed too.
type Spending struct {
	Total    Usage             `json:"total"`
	Days     []DaySpending     `json:"days" doc:"Every day, oldest first. The last is today."`
	Sessions []SessionSpending `json:"sessions" doc:"The 50 that used most."`
	Budget   Budget            `json:"budget"`
}

// DaySpending is one day's usage.
type DaySpending struct {
	Day   string `json:"day" doc:"As 2026-01-31."`
	Usage Usage  `json:"usage"`
}

// SessionSpending is a session's usage within the days.
type SessionSpending struct {
	Session string `json:"session"`
	Title   string `json:"title,omitempty"`
	Removed bool   `json:"removed,omitempty"`
	Usage   Usage  `json:"usage"`
}
