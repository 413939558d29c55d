package host

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/workspace"
)

// whereabouts is what a run remembers in order to follow its agent from one checkout to another.
type whereabouts struct {
	Repo   string `json:"repo,omitempty"`   // as found before the first call, since an agent can change what its worktree says of that
	Origin string `json:"origin,omitempty"` // the folder that it started in, once it has left it
	Branch string `json:"branch,omitempty"` // as the hub was last told
}

func (r *run) repo() string {
	if w := &r.cp.Where; w.Repo == "" && r.cp.Workspace != "" {
		w.Repo = r.host.machine.RepoOf(r.cp.Workspace)
	}
	return r.cp.Where.Repo
}

// moved makes the place where the agent has settled the session's own, and returns the session's folder.
func (r *run) moved(here string) string {
	if r.relocate(here) {
		r.step.Report(r.whereReport())
	}
	return r.cp.Cwd
}

// relocate reports whether here is another place than the session's. A folder inside its workspace is not, unless it is a worktree.
func (r *run) relocate(here string) bool {
	g, w := r.host.machine, &r.cp.Where
	top := WorkspaceOf(g, here)
	if !filepath.IsAbs(here) || top == r.cp.Workspace || g.RepoOf(top) != r.repo() && workspace.Within(r.cp.Workspace, top) {
		return false
	}
	w.Origin = cmp.Or(w.Origin, r.cp.Cwd)
	r.cp.Workspace, r.cp.Cwd = top, g.Resolve(here)
	r.folder.Store(new(r.cp.Cwd))
	return true
}

func (r *run) whereReport() agent.Report {
	moved := &agent.Moved{Where: workspace.Locate(r.cp.Cwd)}
	if spot, ok := r.host.worktrees().Find(r.cp.Cwd); ok && spot.Top() == moved.Where.Worktree {
		moved.Key, moved.Of = spot.Key, filepath.Join(spot.Repository, spot.Below)
	}
	r.cp.Where.Branch = moved.Where.Branch
	return agent.Report{Moved: moved}
}

// noticeMoves adds to a step what no agent reports: that a call has changed the
// branch, or that the agent has removed its worktree on its way out.
func (r *run) noticeMoves() {
	for i, report := range slices.Backward(r.step.Reports) {
		ended := report.End != nil
		if !ended && (report.Event == nil || report.Event.Kind != api.EventToolResult) {
			continue
		}
		_, err := os.Lstat(r.cp.Cwd)
		if ended && err != nil && r.cp.Where.Origin != "" && r.relocate(r.cp.Where.Origin) ||
			err == nil && r.cp.Workspace != "" && workspace.Locate(r.cp.Cwd).Branch != r.cp.Where.Branch {
			r.step.Reports = slices.Insert(r.step.Reports, i, r.whereReport())
		}
		return
	}
}

// claudeWorktrees is where Claude Code keeps the worktrees that it makes itself, below a repository.
const claudeWorktrees = "/.claude/worktrees/"

// claudeWorktree splits a folder that is in one of those.
func claudeWorktree(dir string) (repo, top string, ok bool) {
	repo, rest, ok := strings.Cut(dir, claudeWorktrees)
	name, _, _ := strings.Cut(rest, "/")
	return repo, repo + claudeWorktrees + name, ok
}

// locating bounds the calls of [branchesOf]. On a disk that hangs none returns, and they would take the place of every other request.
var locating = make(slots, 32)

// branchesOf returns the branch of each folder that exists, or of none if too many are asking.
func branchesOf(folders []string) map[string]string {
	if !locating.tryTake() {
		return nil
	}
	defer locating.free()
	branches := map[string]string{}
	for _, folder := range folders {
		if _, err := os.Lstat(folder); err == nil && filepath.IsAbs(folder) {
			branches[folder] = workspace.Locate(folder).Branch
		}
	}
	return branches
}
