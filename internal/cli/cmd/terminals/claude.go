package terminals

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/host/launch"
	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/terminal/control"
)

// become replaces this process with the agent.
func (n native) become(session string, args []string) error {
	return launch.Become(slices.Concat(n.command, args), terminalEnv(session))
}

func claudeCommand(stdio *cmdutil.IO) *cobra.Command {
	start := func(ctx context.Context, n native, args []string) error {
		if n.from.Sandboxed {
			return runWalledClaude(context.WithoutCancel(ctx), stdio, n, args)
		}
		return becomeClaude(n, args)
	}
	return nativeCommand(stdio, nativeAgent{name: claude.Name, title: "Claude Code", folders: claudeFolders, start: start})
}

// claudeFolders reads --add-dir as Claude does: it takes every word up to the next flag.
func claudeFolders(args []string) (cwd string, added []string, err error) {
	if _, _, err := withHookSettings(args, ""); err != nil {
		return "", nil, err
	}
	if cwd, err = os.Getwd(); err != nil {
		return "", nil, err
	}
	var adding bool
	for _, arg := range args {
		dir, joined := strings.CutPrefix(arg, "--add-dir=")
		if arg == "--" {
			break
		} else if strings.HasPrefix(arg, "-") {
			if adding = arg == "--add-dir"; !joined {
				continue
			}
		} else if !adding {
			continue
		}
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(cwd, dir)
		}
		added = append(added, dir)
	}
	return cwd, added, nil
}

func becomeClaude(n native, args []string) error {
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
	var server []string
	if n.from.Member != nil {
		if server, err = n.meshCommand(); err != nil {
			return err
		}
	}
	session, err := control.Do(n.dir, control.OpOpen, n.self, n.from)
	if err != nil {
		return err
	}
	return n.become(session, append(claudeFlags(path, server), args...))
}

// claudeFlags give Claude its settings and, unless it is nil, reins' MCP server.
func claudeFlags(settings string, server []string) []string {
	flags := []string{"--settings", settings}
	if server == nil {
		return flags
	}
	servers, _ := json.Marshal(map[string]any{"mcpServers": claude.MeshServers(server)}) // strings
	return append([]string{"--mcp-config=" + string(servers)}, flags...)
}

func runWalledClaude(ctx context.Context, stdio *cmdutil.IO, n native, args []string) error {
	const (
		name     = "settings.json"
		innerPID = 2 // of the agent, in every sandbox
	)
	settings, args, err := withHookSettings(args, control.Command(sandbox.InnerReins, sandbox.InnerHome, innerPID))
	if err == nil {
		settings, err = control.WithoutOwnSandbox(settings)
	}
	if err != nil {
		return err
	}
	n.from.Run = ids.New()
	w, err := n.wall(stdio, map[string][]byte{name: settings})
	if err != nil {
		return err
	}
	command := slices.Concat(w.Warden, n.command, claudeFlags(sandbox.InnerFiles+"/"+name, w.Tools), args)
	return w.run(ctx, command, n.dir.RunDir(n.from.Run), func() bool { return true })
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
