package home

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/internal/base/lazy"
)

// Agent is one [agents.NAME] table.
type Agent struct {
	Command []string `toml:"command"` // a program on the PATH or an absolute path, and its arguments

	SandboxWrite   []string `toml:"sandbox_write"`   // where it keeps its conversations and its login; absolute
	SandboxDomains []string `toml:"sandbox_domains"` // of its model and its login, as in a rule
}

const commandExample = `a list of a program and its arguments, such as ["my-agent", "--acp"]`

var agentName = lazy.MustCompile(`^[a-z0-9][a-z0-9_-]*$`)

// checkAgents also expands a ~ in each program.
func checkAgents(agents map[string]Agent) (err error) {
	for _, name := range slices.Sorted(maps.Keys(agents)) {
		command := agents[name].Command
		if !agentName.MatchString(name) || len(name) > 64 {
			return fmt.Errorf("the agent's name %q must be up to 64 small letters, digits, - and _", name)
		}
		if len(command) == 0 || strings.TrimSpace(command[0]) == "" {
			return fmt.Errorf("agents.%s.command must be %s", name, commandExample)
		}
		if command[0], err = expandTilde(command[0]); err != nil {
			return fmt.Errorf("agents.%s.command: %w", name, err)
		}
		switch program := command[0]; {
		case filepath.IsAbs(program):
		case strings.ContainsAny(program, " \t\u00a0"):
			return fmt.Errorf("agents.%s.command: %q has a space in it; it must be %s", name, program, commandExample)
		case strings.Contains(program, "/"): // it would run whatever a session's folder has under that name
			return fmt.Errorf("agents.%s.command: %q must be a program on the PATH, an absolute path or start with ~/", name, program)
		}
	}
	return nil
}
