package home

import (
	"cmp"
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

// BuiltinAgents are those whose table needs no command.
var BuiltinAgents = []string{"claude", "codex", "gemini", "opencode"}

// checkAgents also expands a ~ in each program and path.
func (d Dir) checkAgents(agents map[string]Agent) error {
	for _, name := range slices.Sorted(maps.Keys(agents)) {
		at, a := place{"agents", name}, agents[name]
		if !agentName.MatchString(name) || len(name) > 64 {
			return at.errorf("the agent's name %q must be up to 64 small letters, digits, - and _", name)
		}
		if a.Command != nil || !slices.Contains(BuiltinAgents, name) {
			if err := checkCommand(at.key("command"), name, a.Command); err != nil {
				return err
			}
		}
		if err := cmp.Or(
			checkPaths(at.key("sandbox_write"), a.SandboxWrite, d.refuseWriting),
			checkDomains(at.key("sandbox_domains"), a.SandboxDomains),
		); err != nil {
			return err
		}
	}
	return nil
}

func checkCommand(at place, name string, command []string) (err error) {
	if len(command) == 0 || strings.TrimSpace(command[0]) == "" {
		return at.errorf("agents.%s.command must be %s", name, commandExample)
	}
	if command[0], err = expandTilde(command[0]); err != nil {
		return at.errorf("agents.%s.command: %w", name, err)
	}
	switch program := command[0]; {
	case filepath.IsAbs(program):
	case strings.ContainsAny(program, " \t\u00a0"):
		return at.errorf("agents.%s.command: %q has a space in it; it must be %s", name, program, commandExample)
	case strings.Contains(program, "/"): // it would run whatever a session's folder has under that name
		return at.errorf("agents.%s.command: %q must be a program on the PATH, an absolute path or start with ~/", name, program)
	}
	return nil
}
