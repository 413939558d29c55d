package host

import (
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/acp"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/agent/codex"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/home"
)

// BuiltIn returns the agents that every host knows, whether it has them or not.
func BuiltIn() []agent.Program {
	return []agent.Program{claude.Program(), codex.Program(), acp.OpenCode(), acp.Gemini()}
}

// configured returns those, and the agents of config.toml. A table with a built-in name changes only the command.
func configured(agents map[string]home.Agent) []agent.Program {
	all := BuiltIn()
	for _, name := range slices.Sorted(maps.Keys(agents)) {
		command := agents[name].Command
		switch i := slices.IndexFunc(all, func(p agent.Program) bool { return p.Name == name }); {
		case i < 0:
			all = append(all, acp.Program(name, command))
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
