package host

import (
	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/mesh"
	"github.com/reins/reins/internal/terminal/hooked"
	"github.com/reins/reins/internal/workspace"
)

// WorkspaceOf returns the repository that cwd is in, or else cwd. A home that
// is a repository, for its dotfiles, does not make all of it a workspace.
func WorkspaceOf(g gate.Gate, cwd string) string {
	cwd = g.Resolve(cwd)
	top := workspace.Locate(cwd).Worktree
	if top == "" || workspace.Within(top, g.Resolve(g.UserHome)) {
		return cwd
	}
	return top
}

// place adds what only the host knows of a call.
func (r *run) place(call gate.Call) gate.Call {
	call.Workspace, call.Repo, call.Agent, call.Session = r.cp.Workspace, r.repo(), r.cp.Agent, r.cp.Session
	// Claude gives a subagent a worktree of its own.
	if repo, top, ok := claudeWorktree(call.Cwd); ok && r.cp.Agent == claude.Name && repo == call.Repo && r.host.machine.RepoOf(top) == repo {
		call.Workspace = top
	}
	return call
}

func (r *run) judge(call gate.Call) gate.Verdict {
	if r.plain {
		return r.judgePlain(call)
	}
	ours := r.cp.Member != nil && mesh.IsTool(call.Tool)
	if ours {
		call.Input = nil // words for a peer, which may well name a path
	}
	v := r.gate().Judge(r.place(call))
	if ours && v.Action == gate.Agent {
		v = gate.Verdict{Action: gate.Allow, Rule: "mesh", Reason: "The session was started as a member of the mesh."}
	}
	if r.cp.Protocol == hooked.Protocol && v.Action != gate.Deny { // a terminal cannot be paused, so its person is asked
		if ask := r.overBudget(); ask != nil {
			if ask.Rule == api.RuleUncountedBudget {
				r.cp.Price = priceAsked
			}
			return gate.Verdict{Action: gate.Ask, Rule: ask.Rule, Reason: ask.How}
		}
	}
	return v
}

func (r *run) hooks() agent.Hooks {
	hooks := agent.Hooks{Judge: r.judge, Reach: r.reach, Offer: r.offer, Paused: r.paused, Priced: r.priced, Restrictions: r.restrictions, Lax: r.host.permitLax}
	hooks.Inline, hooks.Moved, hooks.Transcript = r.inline, r.moved, r.eachLine
	hooks.Closed = func() []string { return r.gate().ClosedToReading(r.place(gate.Call{Cwd: r.cp.Cwd})) }
	if r.plain {
		hooks.ThinkingTokens = func() int64 { return r.cp.Plain.ThinkingTokens }
	}
	if r.cp.Member != nil || r.cp.Terminal != nil { // a terminal may come to be a member's
		hooks.Mail = r.mailFor
	}
	return hooks
}

func (r *run) reach(call gate.Call) gate.Reach {
	return r.gate().Reach(r.place(call), workspace.Locate(r.cp.Workspace).Worktree == r.cp.Workspace)
}

// offer is nil if the call is allowed already, since the agent then asks for reasons of its own.
func (r *run) offer(call gate.Call) *api.Offer {
	if r.judge(call).Action != gate.Agent {
		return nil
	}
	return r.gate().Offer(r.place(call))
}
