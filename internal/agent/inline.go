package agent

import "github.com/reins/reins/internal/gate"

// MaxInlineCalls is the most that are judged for one call. More than that asks.
const MaxInlineCalls = 200

// Inline is what an agent goes on to do by itself once a call is let through, such as running the shell lines of a skill.
type Inline struct {
	Calls []gate.Call
	Read  bool   // the skill's file was found, so its shell lines are all among the calls
	Doubt string // why the calls could be others
}
