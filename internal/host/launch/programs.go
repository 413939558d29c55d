package launch

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/acp"
	"github.com/reins/reins/internal/agent/builtin"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/home"
)

// Programs are the agents that a host knows, by name.
type Programs struct {
	HostName string
	All      []agent.Program
}

// Configured returns the built-in agents and those of config.toml. A table with a built-in name changes only the command.
func Configured(agents map[string]home.Agent) []agent.Program {
	all := builtin.Programs()
	for name, configured := range agents {
		if i := slices.IndexFunc(all, func(p agent.Program) bool { return p.Name == name }); i >= 0 {
			if len(configured.Command) > 0 {
				all[i].Command = configured.Command
			}
		} else {
			all = append(all, acp.Program(name, configured.Command))
		}
	}
	slices.SortFunc(all, func(a, b agent.Program) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// Named returns one, whether or not it is installed.
func (ps Programs) Named(name string) (agent.Program, *api.Failure) {
	var known []string
	for _, p := range ps.All {
		if p.Name == name {
			return p, nil
		}
		known = append(known, p.Name)
	}
	return agent.Program{}, &api.Failure{Code: api.CodeAgentUnknown, Message: fmt.Sprintf(
		"The host %s knows no agent called %q. It can run: %s. Add any ACP agent under [agents.NAME] in its config.toml.",
		ps.HostName, text.Line(name, 100), strings.Join(known, ", "))}
}

// Find returns the path of a program's command.
func (ps Programs) Find(p agent.Program) (string, *api.Failure) {
	path, err := exec.LookPath(p.Command[0])
	if err == nil {
		return path, nil
	}
	install := "Install " + p.Capabilities.Title + " there"
	if p.Install != "" {
		install += " (`" + p.Install + "`)"
	}
	return "", &api.Failure{Code: api.CodeAgentMissing, Message: fmt.Sprintf(
		"`%s` is not on the PATH of the host %s. %s, or restart reins from a shell where `%[1]s` works.", p.Command[0], ps.HostName, install)}
}

// Restore returns the driver of a process that runs already. It goes by the protocol, as the settings may have lost the agent by now.
func (ps Programs) Restore(protocol string, checkpoint []byte, hooks agent.Hooks) (agent.Driver, error) {
	for _, p := range ps.All {
		if p.Protocol == protocol {
			return p.Restore(checkpoint, hooks)
		}
	}
	return nil, fmt.Errorf("the driver %q is from a newer reins", protocol)
}
