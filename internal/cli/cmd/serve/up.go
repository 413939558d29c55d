package serve

import (
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/machine"
	"github.com/reins/reins/internal/cli/ui"
	"github.com/reins/reins/internal/daemon"
)

func hostCommand(stdio *cmdutil.IO) *cobra.Command {
	s := &serving{
		host: true,
		greet: func(s daemon.Started, agents []string) []string {
			return append(hostGreeting(s, agents), "Its hub is "+s.URL)
		},
	}
	cmd := servingCommand(stdio, "host", "Run a host alone, pairing it with a hub on the first start", s)
	s.addPairingFlags(cmd)
	return cmd
}

func hubCommand(stdio *cmdutil.IO) *cobra.Command {
	return servingCommand(stdio, "hub", "Run a hub alone", &serving{
		hub: true,
		greet: func(s daemon.Started, _ []string) []string {
			return []string{"The hub is up at " + s.URL, "Add a machine with: reins pair"}
		},
	})
}

func upCommand(stdio *cmdutil.IO) *cobra.Command {
	return servingCommand(stdio, "up", "Run a hub and a host on this machine", &serving{
		hub: true, host: true, level: slog.LevelWarn,
		greet: func(s daemon.Started, agents []string) []string {
			run := "reins run"
			if (api.Host{Agents: agents}).DefaultAgent() == "" {
				run += " --agent " + agents[0]
			}
			lines := append([]string{"reins is up at " + s.URL}, hostGreeting(s, agents)...)
			return append(lines, "", "Start a session with: "+run+` "fix the failing test"`)
		},
	})
}

func hostGreeting(s daemon.Started, agents []string) []string {
	lines := []string{"The host " + s.Name + " runs agents under " + strings.Join(s.Roots, ", ")}
	if len(agents) > 0 {
		return append(lines, "It found: "+ui.List(agents))
	}
	lines = append(lines, "No agent is on this PATH yet. `reins demo` needs none; for real work, install one and start reins again:")
	return append(lines, machine.InstallHints()...)
}
