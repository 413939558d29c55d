package hooked

import (
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/gate"
)

// maxCalls bounds those that are remembered, of an agent that reports no results.
const maxCalls = 200

// calls are the tool calls that have no result yet. Hooks and the transcript each tell a part of one.
type calls struct {
	Open []call `json:"calls,omitempty"`
}

type call struct {
	Use      string      `json:"use"`
	Name     string      `json:"name"`
	Seal     string      `json:"seal"` // of its input, by which a permission request is matched to it
	Subagent bool        `json:"subagent,omitempty"`
	Verdict  api.Verdict `json:"verdict,omitzero"`
	Done     bool        `json:"done,omitempty"` // a hook has said so
	Logged   bool        `json:"logged,omitempty"`
}

// index returns the place of a call, or -1.
func (cs *calls) index(use string) int {
	return slices.IndexFunc(cs.Open, func(c call) bool { return c.Use == use })
}

// note takes a call, of which the transcript and a hook tell in either order. A denial follows its call in the log.
func (cs *calls) note(c call, out *agent.Output) {
	switch i := cs.index(c.Use); {
	case i < 0:
		cs.Open = append(cs.Open[max(0, len(cs.Open)-maxCalls):], c)
	case c.Logged:
		cs.Open[i].Logged = true
		c = cs.Open[i]
	default:
		c.Logged = cs.Open[i].Logged
		cs.Open[i] = c
	}
	if c.Verdict.Action == gate.Deny && (c.Logged || c.Subagent) {
		out.Denied(&api.Tool{ID: c.Use, Name: c.Name, Kind: claude.KindOf(c.Name)}, gate.Verdict(c.Verdict))
	}
}

// markRan takes a hook's word that a call has run.
func (cs *calls) markRan(use string) {
	switch i := cs.index(use); {
	case i < 0:
	case cs.Open[i].Subagent: // the transcript has nothing of it
		cs.Open = slices.Delete(cs.Open, i, i+1)
	default:
		cs.Open[i].Done = true
	}
}
