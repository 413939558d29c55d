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

func upCommand(stdio *cmdutil.IO) *cobra.Command {
	o := &options{stdio: stdio, flags: serverFlags{hub: true, host: true}, level: slog.LevelWarn, greet: upGreeting}
	return o.command(&cobra.Command{
		Use:   "up",
		Short: "Start reins on this machine",
		Long: `Start reins on this machine: a hub, which stores sessions and serves the web
app, and a host, which runs agents.

Ctrl-C leaves agents alive: they wait at their next tool call until reins is
back. reins down ends them too.`,
	})
}

func hubCommand(stdio *cmdutil.IO) *cobra.Command {
	o := &options{stdio: stdio, flags: serverFlags{hub: true}, greet: hubGreeting}
	return o.command(&cobra.Command{
		Use:   "hub",
		Short: "Run only a hub, which stores sessions and serves the web app",
		Long: `Run only a hub, which stores sessions and serves the web app. Add machines to
run its agents with reins pair.`,
	})
}

func hostCommand(stdio *cmdutil.IO) *cobra.Command {
	o := &options{stdio: stdio, flags: serverFlags{host: true}, greet: hostGreeting}
	cmd := o.command(&cobra.Command{
		Use:   "host",
		Short: "Run only a host, which runs agents for a hub",
		Long: `Run only a host, which runs agents for a hub. The first time, give it the --hub
and --code that reins pair prints.

Ctrl-C leaves agents alive: they wait at their next tool call until the host is
back. reins down ends them too.`,
	})
	o.flags.addPairing(cmd)
	return cmd
}

func upGreeting(s daemon.Started, agents []string) []string {
	run := "reins run"
	if (api.Host{Agents: agents}).DefaultAgent() == "" {
		run += " --agent " + agents[0]
	}
	lines := append([]string{"reins is up at " + s.URL}, describeHost(s, agents)...)
	return append(lines, "", "Start a session with: "+run+` "fix the failing test"`)
}

func hubGreeting(s daemon.Started, _ []string) []string {
	return []string{"The hub is up at " + s.URL, "Add a machine with: reins pair"}
}

func hostGreeting(s daemon.Started, agents []string) []string {
	return append(describeHost(s, agents), "Its hub is "+s.URL)
}

func describeHost(s daemon.Started, agents []string) []string {
	lines := []string{"The host " + s.Name + " runs agents under " + strings.Join(s.Roots, ", ")}
	if len(agents) > 0 {
		return append(lines, "It found: "+ui.List(agents))
	}
	lines = append(lines, "No agent is on this PATH yet. `reins demo` needs none; for real work, install one and start reins again:")
	return append(lines, machine.InstallHints()...)
}
