package run

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/host/folders"
	"github.com/reins/reins/internal/host/rules"
	"github.com/reins/reins/internal/workspace"
)

// Location is where a run's agent works, and where it keeps its own files.
type Location struct {
	Cwd       string           `json:"cwd"`
	Workspace string           `json:"workspace,omitempty"`
	Home      *rules.AgentHome `json:"home,omitempty"`
	Where     struct {
		Repo   string `json:"repo,omitempty"`   // as found before the first call, since an agent can change what its worktree says of that
		Origin string `json:"origin,omitempty"` // the folder that it started in, once it has left it
		Branch string `json:"branch,omitempty"` // as the hub was last told
	} `json:"where,omitzero"`
}

// Place follows an agent from one checkout to another, and tells the gate where its calls are made.
type Place struct {
	run     *Run
	cp      *Checkpoint
	step    *Step
	program agent.Program
	folders *folders.Folders
	rules   *rules.Rules
}

// Machine returns what the gate knows of this machine, as the run's agent sees it.
func (p *Place) Machine() gate.Gate { return p.cp.Home.In(p.folders.Machine) }

// gate returns the one that is in force for the run.
func (p *Place) gate() gate.Gate {
	g := p.cp.Home.In(p.rules.Gate())
	g.Masked = p.run.runs.env.Launcher.Sandboxes.Of(p.run.Dir).Masks
	return g
}

// Surroundings returns where the agent finds its skills and instructions.
func (p *Place) Surroundings() agent.Surroundings {
	return agent.Surroundings{Machine: p.Machine(), Cwd: p.cp.Cwd, Others: []string{p.repo(), cmp.Or(p.cp.Where.Origin, p.cp.Cwd)}}
}

// Situate adds what only the host knows of a call.
func (p *Place) Situate(call gate.Call) gate.Call {
	call.Workspace, call.Repo, call.Agent, call.Session = p.cp.Workspace, p.repo(), p.cp.Agent, p.cp.Session
	call.Confinement = p.cp.Confinement
	if p.program.OwnWorktree != nil { // a subagent may be given one
		if repo, top, ok := p.program.OwnWorktree(call.Cwd); ok && repo == call.Repo && p.folders.Machine.RepoOf(top) == repo {
			call.Workspace = top
		}
	}
	return call
}

func (p *Place) repo() string {
	if w := &p.cp.Where; w.Repo == "" && p.cp.Workspace != "" {
		w.Repo = p.folders.Machine.RepoOf(p.cp.Workspace)
	}
	return p.cp.Where.Repo
}

// moved makes the folder where the agent has settled the session's own, and returns the session's folder.
func (p *Place) moved(here string) string {
	if p.relocate(here) {
		p.step.Report(p.report())
	}
	return p.cp.Cwd
}

// relocate reports whether here is another place than the session's. A folder inside its workspace is not, unless it is a worktree.
func (p *Place) relocate(here string) bool {
	if p.cp.Confinement.Sandboxed { // or the agent's word would decide what its next sandbox may write
		return false
	}
	g, at := p.folders.Machine, &p.cp.Location
	top := rules.WorkspaceOf(g, here)
	if !filepath.IsAbs(here) || top == at.Workspace || g.RepoOf(top) != p.repo() && workspace.Within(at.Workspace, top) {
		return false
	}
	at.Where.Origin = cmp.Or(at.Where.Origin, at.Cwd)
	at.Workspace, at.Cwd = top, g.Resolve(here)
	p.run.Occupy(at.Cwd)
	return true
}

func (p *Place) report() agent.Report {
	moved := &agent.Moved{Where: workspace.Locate(p.cp.Cwd)}
	if spot, ok := p.folders.Worktrees().Find(p.cp.Cwd); ok && spot.Top() == moved.Where.Worktree {
		moved.Key, moved.Of = spot.Key, filepath.Join(spot.Repository, spot.Below)
	}
	p.cp.Where.Branch = moved.Where.Branch
	return agent.Report{Moved: moved}
}

// annotate adds to the step's reports where each change of state and each judged call happened.
func (p *Place) annotate() {
	p.noticeMoves()
	for _, report := range p.step.Reports {
		if ev := report.Event; ev != nil && ev.Transition != nil && ev.Transition.From != ev.Transition.To {
			ev.Transition.Where = new(workspace.Locate(p.cp.Cwd))
			p.cp.Where.Branch = ev.Transition.Where.Branch
		} else if report.Judged != nil {
			report.Judged.Call = p.Situate(report.Judged.Call)
		}
	}
}

// noticeMoves adds what no agent reports: that a call has changed the branch, or that the agent has removed its worktree on its way out.
func (p *Place) noticeMoves() {
	at := &p.cp.Location
	for i, report := range slices.Backward(p.step.Reports) {
		ended := report.End != nil
		if !ended && (report.Event == nil || report.Event.Kind != api.EventToolResult) {
			continue
		}
		var moved bool
		if _, err := os.Lstat(at.Cwd); err != nil {
			moved = ended && at.Where.Origin != "" && p.relocate(at.Where.Origin)
		} else {
			moved = at.Workspace != "" && workspace.Locate(at.Cwd).Branch != at.Where.Branch
		}
		if moved {
			p.step.Reports = slices.Insert(p.step.Reports, i, p.report())
		}
		return
	}
}
