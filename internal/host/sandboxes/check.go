package sandboxes

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/workspace"
)

// Check says whether there can be a sandbox in which some folders are writable. They have no symlinks.
// guest is as in [agent.Launch].
func (s *Sandboxes) Check(folders []string, guest bool) *api.Failure {
	if err := s.Available(); err != nil {
		return s.unavailable(err)
	}
	machine := s.Rules.Gate()
	for _, folder := range folders {
		why := s.unfit(machine, folder)
		if why == "" && guest {
			why = unfitForGuest(machine, folder)
		}
		if why != "" {
			return &api.Failure{
				Code:    api.CodeSandboxUnavailable,
				Message: fmt.Sprintf("A sandbox cannot make %s writable, as that %s. Work in a project's own folder.", folder, why),
			}
		}
	}
	return nil
}

func (s *Sandboxes) unfit(machine gate.Gate, folder string) (why string) {
	if workspace.Within(folder, machine.Resolve(machine.UserHome)) {
		return "is or contains the home"
	}
	for _, shared := range append(slices.Clone(sandbox.SharedFolders), machine.TempDir, "/dev", "/proc", "/sys", "/etc", "/usr") {
		if workspace.Within(folder, machine.Resolve(shared)) {
			return "is or contains " + shared
		}
	}
	// A sweep would take the worktrees of other sessions for the agent's doing.
	if workspace.Within(folder, machine.Resolve(string(s.Home))) {
		return "is or contains reins' home"
	}
	if slices.ContainsFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return machine.Resolve(dir) == folder }) {
		return "is on the PATH, by which the host finds git"
	}
	// The database's journal comes and goes, so no mount could keep it from being made.
	if db := s.Config.Hub.DB; filepath.IsAbs(db) && workspace.Within(folder, machine.Resolve(db)) {
		return "holds the hub's database"
	}
	if _, inWorktree := workspace.Home(machine.Resolve(string(s.Home))).Find(folder); inWorktree {
		return ""
	}
	for _, closed := range slices.Concat(s.secrets(machine), machine.Hidden(gate.Call{Cwd: folder}).Paths) {
		if closed = machine.Resolve(closed); workspace.Within(closed, folder) {
			return "is in " + closed + ", which a sandbox hides"
		}
	}
	// Claude Code's own worktrees are the one thing in such a folder that is no setting.
	if path := strings.Replace(folder, "/.claude/worktrees/", "/", 1); sandbox.IsSettings(path) || slices.Contains(strings.Split(path, "/"), ".git") {
		return "holds an agent's settings, or git's"
	} else if sandbox.IsGitFolder(folder) {
		return "is a bare repository, with git's settings and hooks"
	}
	return ""
}

// unfitForGuest knows the folders whose files run outside, with the rights of the host's user.
func unfitForGuest(machine gate.Gate, folder string) (why string) {
	_, inWorktree := workspace.Home(machine.Resolve(machine.ReinsHome)).Find(folder)
	if !inWorktree && strings.HasPrefix(folder, machine.Resolve(machine.UserHome)+"/.") {
		return "holds settings of the host's user, and only an admin may change those"
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.IsAbs(dir) && workspace.Within(folder, machine.Resolve(dir)) {
			return "holds programs on the host's PATH, and only an admin may change those"
		}
	}
	return ""
}

// CheckLinks refuses a folder that is reached by a symlink which leads out of a work tree, or into another within it.
// An agent can put one in the place of its own folder, and would be resumed wherever that leads.
func CheckLinks(machine gate.Gate, given string) *api.Failure {
	for path := range workspace.Upward(filepath.Clean(given), "/") {
		if _, err := os.Readlink(path); err != nil {
			continue
		}
		top := workspace.Locate(machine.Resolve(filepath.Dir(path))).Worktree
		leaves := !workspace.Within(top, machine.Resolve(path)) || workspace.Locate(machine.Resolve(given)).Worktree != top
		if top != "" && !workspace.Within(top, machine.Resolve(machine.UserHome)) && leaves {
			return &api.Failure{Code: api.CodePathEscape, Message: fmt.Sprintf(
				"%s is a symlink that leads out of %s, so a sandbox does not follow it. If you mean %s, start a session there.",
				path, top, machine.Resolve(path))}
		}
	}
	return nil
}
