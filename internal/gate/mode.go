package gate

import (
	"github.com/reins/reins/api"
)

// AllowedInMode reports whether a call with this verdict runs without an ask, for an agent whose modes reins keeps.
// harmless says that every mode allows the call. reach is asked only if it matters. A mode of the agent's own counts as default.
func (v Verdict) AllowedInMode(mode string, harmless bool, reach func() Reach) bool {
	switch {
	case v.Action != Allow && v.Action != Agent:
		return false
	case v.Action == Allow && mode != api.ModePlan: // in that mode no rule or grant counts
		return true
	case harmless, mode == api.ModeBypass:
		return true
	}
	r := reach()
	return r == ReadsInside || r == EditsInside && mode == api.ModeAcceptEdits
}
