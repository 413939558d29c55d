package run

import (
	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/mesh"
	"github.com/reins/reins/internal/workspace"
)

// hooksOf returns the host's answers to what a driver asks.
func hooksOf(w *Worker) agent.Hooks {
	place, cp := w.Place, w.State
	inCwd := func() gate.Call { return place.Situate(gate.Call{Cwd: cp.Cwd}) }
	hooks := agent.Hooks{
		Judge: func(call gate.Call) gate.Verdict {
			return judge(place, cp.Member != nil || cp.Confinement.Sandboxed, call)
		},
		Offer: func(call gate.Call) *api.Offer {
			// If the call is allowed already, the agent asks for reasons of its own. The run's kind may have replaced the judge above.
			if w.Hooks.Judge(call).Action != gate.Agent {
				return nil
			}
			return place.gate().Offer(place.Situate(call))
		},
		Reach: func(call gate.Call) gate.Reach {
			return place.gate().Reach(place.Situate(call), workspace.Locate(cp.Workspace).Worktree == cp.Workspace)
		},
		Restrictions: func() gate.Restrictions { return w.Env.Rules.Gate().Restrictions(inCwd()) },
		Closed:       func() []string { return place.gate().ClosedToReading(inCwd()) },
		Sandboxed:    func() bool { return cp.Confinement.Sandboxed },
		Moved:        place.moved,
		Paused:       w.Budget.paused,
		Priced:       w.Budget.inDollars,
		Lax:          w.Env.Launcher.Powers.PermitLax,
	}
	if inline := place.program.Inline; inline != nil {
		hooks.Inline = func(call gate.Call) agent.Inline { return inline(place.Surroundings(), call) }
	}
	if transcripts := place.program.Transcripts; transcripts != nil {
		hooks.Transcript = func(path string, visit func([]byte)) { transcripts.Lines(place.Machine(), path, visit) }
	}
	hooks.Mail = func(carrier string) string { return w.Mail.Load(carrier, cp.firstQueued()) }
	return hooks
}

// judge is the gate's verdict, but that an agent which has been given reins' own tools may use them.
func judge(place *Place, hasTools bool, call gate.Call) gate.Verdict {
	ours := hasTools && mesh.IsTool(call.Tool)
	if ours {
		call.Input = nil // words for a peer, which may well name a path, or a command that is judged by itself
	}
	v := place.gate().Judge(place.Situate(call))
	if ours && v.Action == gate.Agent {
		return gate.Verdict{Action: gate.Allow, Rule: "mesh", Reason: "The session was started as a member of the mesh."}
	}
	return v
}
