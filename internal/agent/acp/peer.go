package acp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/gate"
)

// peer is what is known of the agent at the other end, and of the conversation that it has open.
type peer struct {
	OpenCode bool             `json:"opencode,omitempty"` // one preset, whose habits are known
	Gemini   bool             `json:"gemini,omitempty"`   // the other
	Unasked  []agent.Unasked  `json:"unasked,omitempty"`
	Caps     api.Capabilities `json:"caps"`
	Login    string           `json:"login,omitempty"`   // the agent's advice on how to log in
	Session  string           `json:"session,omitempty"` // the conversation's id
	Resume   string           `json:"resume,omitempty"`  // the one that the run was launched to resume or fork
}

// preset reports whether the agent is one that reins has made ask.
func (p *peer) preset() bool { return p.OpenCode || p.Gemini }

// setFeature adds or removes a feature, and reports whether that changed anything.
func (p *peer) setFeature(f api.Feature, has bool) bool {
	if p.Caps.Can(f) == has {
		return false
	}
	p.Caps.Features = slices.DeleteFunc(slices.Clone(p.Caps.Features), func(other api.Feature) bool { return other == f })
	if has {
		p.Caps.Features = append(p.Caps.Features, f)
	}
	return true
}

func (p *peer) reportCaps(out *agent.Output) { out.Report(agent.Report{Capabilities: new(p.Caps)}) }

// checkCoverage reports whether the gate is in force. It ends the run if a rule could apply to a tool that the agent will not ask about.
func (p *peer) checkCoverage(restrictions func() gate.Restrictions, out *agent.Output) bool {
	for _, u := range p.Unasked {
		if rules := restrictions().OnTool(u.Tool, string(api.ToolMCP)); len(rules) > 0 {
			out.End(agent.CodeGateNotInForce, u.Why+" The gate would never see those calls, and the rule "+text.Line(rules[0].Name, 100)+
				" could apply to one. Take that out, allow what you want in reins' policy, and send the prompt again.")
			return false
		}
	}
	return true
}

// notLoggedIn ends the run, as only a new process is sure to see a new login.
func (p *peer) notLoggedIn(e *rpc.Error, out *agent.Output) {
	advice := "Log in to it on the host"
	if p.Login != "" {
		advice += " (it says: " + p.Login + ")"
	}
	out.End(agent.CodeNotLoggedIn, p.Caps.Title+" is not logged in: "+explain(e)+". "+advice+", then send the prompt again.")
}

// explain includes the data, where agents put the cause of an "Internal error".
func explain(e *rpc.Error) string {
	why := strings.TrimSuffix(cmp.Or(e.Message, fmt.Sprint("error ", e.Code)), ".")
	if len(e.Data) > len("null") {
		why += " " + string(e.Data)
	}
	return text.Line(why, 2000)
}
