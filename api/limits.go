package api

import "time"

// Limits are one session's own. They hold beside the policy's [Budget], so they can only tighten it. Zero is no limit.
type Limits struct {
	BudgetUSD    float64 `json:"budget_usd,omitempty" minimum:"0" maximum:"1000000" doc:"What it may cost before a person is asked."`
	BudgetTokens int64   `json:"budget_tokens,omitempty" minimum:"0" maximum:"1000000000000" doc:"The same in tokens, cached ones included."`
	TimeLimitMS  int64   `json:"time_limit_ms,omitempty" minimum:"0" maximum:"31536000000" doc:"How long it may be at work. Its agent is then ended, and a resume gives it as long again."`
}

// Budget returns the first two in a policy's terms.
func (l Limits) Budget() Budget {
	return Budget{SessionUSD: l.BudgetUSD, SessionTokens: l.BudgetTokens}
}

// TimeLimit returns TimeLimitMS as a duration.
func (l Limits) TimeLimit() time.Duration { return time.Duration(l.TimeLimitMS) * time.Millisecond }

// CodeTimeLimitReached is the code of a [Failure].
const CodeTimeLimitReached = "time_limit_reached"

// MaxRetries is how often in a row reins carries on the turn of a session that keeps going.
const MaxRetries = 10

// Retry is what a session that keeps going waits for. Its status is working meanwhile, and its failure says what happened.
type Retry struct {
	Reason string    `json:"reason" doc:"What it waits for, in words that follow 'waits for'."`
	At     time.Time `json:"at" doc:"When the turn is carried on."`
	Try    int       `json:"try" doc:"Which try that will be, from 1 to 10."`
}
