package host

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/acp"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/agent/codex"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/text"
	"github.com/reins/reins/internal/trust"
	"github.com/reins/reins/internal/workspace"
)

// BuiltIn returns the agents that every host knows, whether it has them or not.
func BuiltIn() []agent.Program {
	return []agent.Program{claude.Program(), codex.Program(), acp.OpenCode(nil)}
}

// configured returns those, and the agents of config.toml. A table with a built-in name changes only the command.
func configured(agents map[string]home.Agent) []agent.Program {
	all := BuiltIn()
	for _, name := range slices.Sorted(maps.Keys(agents)) {
		command := agents[name].Command
		switch i := slices.IndexFunc(all, func(p agent.Program) bool { return p.Name == name }); {
		case i < 0:
			all = append(all, acp.Program(name, command))
		case name == acp.OpenCodeName:
			all[i] = acp.OpenCode(command)
		default:
			all[i].Command = command
		}
	}
	slices.SortFunc(all, func(a, b agent.Program) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// restore returns the driver of a process that is already running.
func restore(protocol string, checkpoint []byte, hooks agent.Hooks) (agent.Driver, error) {
	switch protocol {
	case acp.Protocol:
		return acp.Restore(checkpoint, hooks)
	case claude.Name:
		return claude.Restore(checkpoint, hooks)
	case codex.Name:
		return codex.Restore(checkpoint, hooks)
	default:
		return nil, fmt.Errorf("the driver %q is from a newer reins", protocol)
	}
}

func (h *Host) program(name string) (agent.Program, *api.Failure) {
	var known []string
	for _, p := range h.programs {
		if p.Name == name {
			return p, nil
		}
		known = append(known, p.Name)
	}
	return agent.Program{}, &api.Failure{Code: api.CodeAgentUnknown, Message: fmt.Sprintf(
		"The host %s knows no agent called %q. It can run: %s. Add any ACP agent under [agents.NAME] in its config.toml.",
		h.Name, text.Line(name, 100), strings.Join(known, ", "))}
}

func (h *Host) find(p agent.Program) (string, *api.Failure) {
	path, err := exec.LookPath(p.Command[0])
	if err == nil {
		return path, nil
	}
	install := "Install " + p.Capabilities.Title + " there"
	if p.Install != "" {
		install += " (`" + p.Install + "`)"
	}
	return "", &api.Failure{Code: api.CodeAgentMissing, Message: fmt.Sprintf(
		"`%s` is not on the PATH of the host %s. %s, or restart reins from a shell where `%[1]s` works.", p.Command[0], h.Name, install)}
}

// trustIn decides how much of the folder's configuration an agent may load, and says what that leaves out.
func (h *Host) trustIn(p agent.Program, cwd string, out *agent.Output) (agent.Trust, *api.Failure) {
	isClaude, claudeState := p.Protocol == claude.Name, ""
	if isClaude { // a yes to Claude's own dialog is about Claude's files alone
		claudeState = filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), h.machine.UserHome), ".claude.json")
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
			usersOwn := workspace.Within(h.machine.Resolve(h.claudeFolder()), path)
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
