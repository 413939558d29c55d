package terminals

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/host/launch"
	"github.com/reins/reins/internal/terminal/control"
)

// become replaces this process with the agent.
func (n native) become(session string, args []string) error {
	return launch.Become(slices.Concat(n.command, args), terminalEnv(session))
}

func claudeCommand(stdio *cmdutil.IO) *cobra.Command {
	cmd := nativeCommand(stdio, "claude", "Claude Code", func(_ context.Context, n native, args []string) error {
		command, err := hookLine(n.dir, n.self.PID)
		if err != nil {
			return err
		}
		settings, args, err := withHookSettings(args, command)
		if err != nil {
			return err
		}
		path, err := control.SaveSettings(n.dir, n.self, settings)
		if err != nil {
			return err
		}
		args = append([]string{"--settings", path}, args...)
		if n.from.Member != nil {
			server, err := n.meshCommand()
			if err != nil {
				return err
			}
			servers, _ := json.Marshal(map[string]any{"mcpServers": claude.MeshServers(server)}) // strings
			args = append([]string{"--mcp-config=" + string(servers)}, args...)
		}
		session, err := control.Do(n.dir, control.OpOpen, n.self, n.from)
		if err != nil {
			return err
		}
		return n.become(session, args)
	})
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		_, _, err := withHookSettings(args, "")
		return err
	}
	return cmd
}

// withHookSettings takes any --settings out of args, and adds the hooks to it, as Claude takes only one.
func withHookSettings(args []string, command string) (settings []byte, rest []string, err error) {
	var given string
	for i := 0; i < len(args); i++ {
		switch value, joined := strings.CutPrefix(args[i], "--settings="); {
		case args[i] == "--":
			rest, i = append(rest, args[i:]...), len(args)
		case args[i] == "--bare" || args[i] == "--safe-mode":
			return nil, nil, errors.New(args[i] + " turns hooks off, and reins works through them")
		case joined:
			given = value
		case args[i] == "--settings" && i+1 < len(args):
			given, i = args[i+1], i+1
		default:
			rest = append(rest, args[i])
		}
	}
	settings = []byte(given)
	if given != "" && !strings.HasPrefix(strings.TrimSpace(given), "{") {
		settings, err = os.ReadFile(given)
	}
	if err == nil {
		settings, err = control.WithHooks(settings, command, true)
	}
	if err == nil && slices.ContainsFunc(rest, bringsSkills) {
		settings, err = control.WithoutSkillShell(settings)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("--settings: %w", err)
	}
	return settings, rest, nil
}

// bringsSkills knows the flags that give Claude skills from places where the host does not look for them.
func bringsSkills(arg string) bool {
	flag, _, _ := strings.Cut(arg, "=")
	return slices.Contains([]string{"--add-dir", "--plugin-dir", "--plugin-url", "--agents"}, flag)
}
