package host

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/home/trust"
	"github.com/reins/reins/internal/workspace"
)

// trustIn decides how much of the folder's configuration an agent may load, and says what that leaves out.
func (h *Host) trustIn(p agent.Program, machine gate.Gate, cwd string, out *agent.Output) (agent.Trust, *api.Failure) {
	isClaude, claudeState := p.Protocol == claude.Name, ""
	if isClaude { // a yes to Claude's own dialog is about Claude's files alone
		claudeState = filepath.Join(cmp.Or(machine.ClaudeHome, machine.UserHome), ".claude.json")
	}
	trusted, err := trust.Holds(h.Home, claudeState, cwd)
	if original := h.original(cwd); !trusted && original != cwd {
		trusted, err = trust.Holds(h.Home, claudeState, original)
	}
	if err != nil {
		out.Notice(api.LevelWarning, "trust_unreadable", "No folder counts as trusted: "+err.Error())
	}
	if trusted {
		return agent.TrustAll, nil
	}
	if failure := h.forcedPart(p, cwd); failure != nil {
		return agent.TrustNothing, failure
	}

	level, top := agent.TrustInstructions, cmp.Or(workspace.Locate(cwd).Worktree, cwd)
	if isClaude {
		level = h.claudeTrust(cwd, top)
	}
	var left []string
	for dir := range workspace.Upward(cwd, top) {
		for _, part := range p.FolderParts {
			path := filepath.Join(dir, part.Path)
			usersOwn := workspace.Within(machine.Resolve(machine.ClaudeFolder()), path)
			loaded := isClaude && slices.Contains(instructions, part.Path) && dir == cwd && level == agent.TrustInstructions
			if _, err := os.Lstat(path); err == nil && !usersOwn && !loaded {
				shown, _ := filepath.Rel(top, path)
				left = append(left, shown+" ("+part.What+")")
			}
		}
	}
	if len(left) > 0 {
		out.Notice(api.LevelWarning, agent.NoticeFolderUntrusted, fmt.Sprintf(
			"%s is not trusted, so these were left out: %s. To load them, run `reins trust` in that folder on %s, then stop and resume the session.",
			h.original(top), strings.Join(left, ", "), h.Name))
	}
	return level, nil
}

// forcedPart refuses an untrusted folder where the agent would run something of the folder's all the same.
func (h *Host) forcedPart(p agent.Program, cwd string) *api.Failure {
	for dir := range workspace.Upward(cwd, "/") {
		for _, part := range p.FolderParts {
			if !part.Forced || dir == h.machine.Resolve(h.machine.UserHome) { // what is in the home is the user's own
				continue
			}
			path := filepath.Join(dir, part.Path)
			if _, err := os.Lstat(path); err == nil {
				return &api.Failure{Code: agent.CodeFolderUntrusted, Message: fmt.Sprintf(
					"%s is not trusted, and %s cannot be kept from loading %s (%s). If you trust that, run `reins trust` in the folder on %s, then send the prompt again.",
					cwd, p.Capabilities.Title, path, part.What, h.Name)}
			}
		}
	}
	return nil
}

// approveFirstFilters comes before any agent starts, so that nothing which one sets is taken for the user's own.
func (h *Host) approveFirstFilters(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, gitTime)
	defer cancel()
	if err := trust.ApproveFirstFilters(ctx, h.Home); err != nil {
		h.Log.Warn("could not record git's filters", "error", err)
	}
}

// approvedFilters returns what git may run in a repository and its worktrees. What cannot be read approves nothing.
func (h *Host) approvedFilters(ctx context.Context, repository string) workspace.Approvals {
	h.approveFirstFilters(ctx)
	repository = h.machine.Resolve(repository)
	approved, err := trust.Filters(h.Home, repository, h.machine.RepoOf(repository))
	if err != nil {
		h.Log.Warn("could not read which of git's filters are approved", "error", err)
	}
	return approved
}
