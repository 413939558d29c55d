package launch

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/home/trust"
	"github.com/reins/reins/internal/host/folders"
	"github.com/reins/reins/internal/host/rules"
	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/workspace"
)

// folderTrust decides how much of a folder's own configuration one agent may load.
type folderTrust struct {
	folders *folders.Folders
	rules   *rules.Rules
	program agent.Program
	machine gate.Gate // as that agent sees it
}

// levelIn returns the level for a folder, and warns of what that leaves out.
func (t folderTrust) levelIn(cwd string, out *agent.Output) (agent.Trust, *api.Failure) {
	if t.trusted(cwd, out) {
		return agent.TrustAll, nil
	}
	if failure := t.refuseForcedPart(cwd); failure != nil {
		return agent.TrustNothing, failure
	}
	level, top := agent.TrustInstructions, cmp.Or(workspace.Locate(cwd).Worktree, cwd)
	if t.program.PartialTrust != nil {
		level = t.program.PartialTrust(cwd, func(path string) bool {
			return !workspace.Within(top, t.machine.Resolve(path)) || t.deniedReading(cwd, path)
		})
	}
	if left := t.leftOut(cwd, top, level); len(left) > 0 {
		out.Notice(api.LevelWarning, agent.NoticeFolderUntrusted, fmt.Sprintf(
			"%s is not trusted, so these were left out: %s. To load them, run `reins trust` in that folder on %s, then stop and resume the session.",
			t.folders.Original(top), strings.Join(left, ", "), t.folders.HostName))
	}
	return level, nil
}

func (t folderTrust) trusted(cwd string, out *agent.Output) bool {
	var agentsOwn string // a yes to an agent's own dialog is about that agent's files alone
	if t.program.TrustFile != nil {
		agentsOwn = t.program.TrustFile(t.machine)
	}
	trusted, err := trust.Holds(t.folders.Home, agentsOwn, cwd)
	if original := t.folders.Original(cwd); !trusted && original != cwd {
		trusted, err = trust.Holds(t.folders.Home, agentsOwn, original)
	}
	if err != nil {
		out.Notice(api.LevelWarning, "trust_unreadable", "No folder counts as trusted: "+err.Error())
	}
	return trusted
}

// deniedReading reports whether the gate would keep the agent's tools, in cwd, from reading path.
func (t folderTrust) deniedReading(cwd, path string) bool {
	return t.rules.Gate().Judge(gate.Call{
		Tool: "Read", Kind: string(api.ToolRead), Paths: []string{path},
		Cwd: cwd, Workspace: rules.WorkspaceOf(t.machine, cwd), Agent: t.program.Name,
	}).Action == gate.Deny
}

func (t folderTrust) leftOut(cwd, top string, level agent.Trust) (left []string) {
	for dir := range workspace.Upward(cwd, top) {
		for _, part := range t.program.FolderParts {
			path := filepath.Join(dir, part.Path)
			usersOwn := workspace.Within(t.machine.Resolve(t.machine.ClaudeFolder()), path)
			loaded := part.Partial && dir == cwd && level == agent.TrustInstructions
			if _, err := os.Lstat(path); err == nil && !usersOwn && !loaded && !sandbox.IsPlaceholder(path) {
				shown, _ := filepath.Rel(top, path)
				left = append(left, shown+" ("+part.What+")")
			}
		}
	}
	return left
}

// refuseForcedPart refuses an untrusted folder where the agent would run something of the folder's all the same.
func (t folderTrust) refuseForcedPart(cwd string) *api.Failure {
	for dir := range workspace.Upward(cwd, "/") {
		for _, part := range t.program.FolderParts {
			if !part.Forced || dir == t.machine.Resolve(t.machine.UserHome) { // what is in the home is the user's own
				continue
			}
			path := filepath.Join(dir, part.Path)
			if _, err := os.Lstat(path); err == nil && !sandbox.IsPlaceholder(path) {
				return &api.Failure{Code: agent.CodeFolderUntrusted, Message: fmt.Sprintf(
					"%s is not trusted, and %s cannot be kept from loading %s (%s). "+
						"If you trust that, run `reins trust` in the folder on %s, then send the prompt again.",
					cwd, t.program.Capabilities.Title, path, part.What, t.folders.HostName)}
			}
		}
	}
	return nil
}
