package host

import (
	"cmp"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/link"
)

// judgeAll answers a check or a replay. Nothing runs, and nothing is recorded.
func (h *Host) judgeAll(request link.Judge) (inForce, drafted []api.Verdict, failure *api.Failure) {
	for i := range request.Calls {
		request.Calls[i].Cwd = cmp.Or(request.Calls[i].Cwd, h.Roots[0])
	}
	if request.Draft != nil {
		g, err := h.rules.drafted(*request.Draft)
		if err != nil {
			return nil, nil, &api.Failure{Code: api.CodeInvalidPolicy, Message: "The host " + h.Name + " cannot read it: " + err.Error()}
		}
		drafted = Verdicts(g, request.Calls)
	}
	return Verdicts(h.rules.current(), request.Calls), drafted, nil
}

// Verdicts judges calls that no run is making, in the way that a run would.
func Verdicts(g gate.Gate, calls []gate.Call) (verdicts []api.Verdict) {
	g = g.Remembering()
	for _, call := range calls {
		if call.Workspace == "" {
			call.Workspace = WorkspaceOf(g, call.Cwd)
		}
		judge := func(c gate.Call) gate.Verdict {
			c.Workspace, c.Repo, c.Agent, c.Session = call.Workspace, call.Repo, call.Agent, call.Session
			return g.Judge(c)
		}
		if call.Agent != claude.Name {
			verdicts = append(verdicts, api.Verdict(judge(call)))
			continue
		}
		verdict, _ := claude.Judge(agent.Hooks{Judge: judge, Inline: claudePlaces(g, call.Cwd, g.RepoOf(call.Workspace)).Of}, call, new(agent.Output))
		verdicts = append(verdicts, api.Verdict(verdict))
	}
	return verdicts
}
