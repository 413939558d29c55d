// Package machine finds things on the machine that a command runs on: installed agents, their settings, and reins itself.
package machine

import (
	"fmt"
	"maps"
	"os/exec"
	"slices"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/builtin"
	"github.com/reins/reins/internal/home"
)

// KnownAgents returns the built-in agents and those of config.toml, for looking at a machine whose host may not run.
func KnownAgents(config home.Config) []agent.Program {
	all := builtin.Programs()
	for _, name := range slices.Sorted(maps.Keys(config.Agents)) {
		all = slices.DeleteFunc(all, func(p agent.Program) bool { return p.Name == name })
		all = append(all, agent.Program{Name: name, Command: config.Agents[name].Command})
	}
	return all
}

// InstalledAgents returns the agents that a host started from this shell would find.
func InstalledAgents(config home.Config) []agent.Program {
	return slices.DeleteFunc(KnownAgents(config), func(p agent.Program) bool {
		_, err := exec.LookPath(p.Command[0])
		return err != nil
	})
}

// InstallHints returns a line for each built-in agent, with the command that installs it.
func InstallHints() []string {
	var lines []string
	for _, p := range KnownAgents(home.Config{}) {
		lines = append(lines, fmt.Sprintf("  %-13s%s", p.Capabilities.Title, p.Install))
	}
	return lines
}
