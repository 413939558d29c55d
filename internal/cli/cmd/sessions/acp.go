package sessions

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/editor"
	"github.com/reins/reins/internal/cli/ui"
)

func acpCommand(stdio *cmdutil.IO) *cobra.Command {
	var opts editor.Options
	cmd := &cobra.Command{
		Use:   "acp",
		Short: "Let an editor such as Zed start and join sessions",
		Long: `Speak the Agent Client Protocol (ACP) on stdio. An editor runs this, to start or
join sessions on any host and to answer their asks. Sessions go on when the
editor leaves.

In Zed's settings.json:

  "agent_servers": {
    "reins": {"type": "custom", "command": "reins", "args": ["acp"]}
  }`,
		Args:              cobra.MatchAll(cmdutil.Takes(), func(*cobra.Command, []string) error { return checkSettings(opts.New.Settings) }),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, _ []string) error {
			if ui.CanPrompt(stdio.In) {
				stdio.Notef("This speaks ACP, and is for an editor to run: see `reins acp --help`. Ctrl-D ends it.")
			}
			return editor.Serve(ctx, c, opts, stdio.In, stdio.Out)
		}),
	}
	f, s := cmd.Flags(), &opts.New
	f.StringVar(&s.Agent, "agent", "", "the `AGENT` of new sessions (default: the host's only agent, or else claude)")
	f.StringVar(&s.Host, "host", "", "the `HOST` to run them on; needed when several are online")
	f.StringVar(&s.Cwd, "cwd", "", "the project's absolute `DIR` on that host (default the editor's folder)")
	f.StringVar(&opts.Join, "session", "", "join this `SESSION` in place of starting one")
	f.BoolVar(&s.Sandboxed, "sandboxed", false, "run new sessions in a sandbox")
	settingsFlags(cmd, &s.Settings)
	for _, name := range []string{"agent", "host", "sandboxed", "mode", "model", "effort", "thinking"} {
		cmd.MarkFlagsMutuallyExclusive("session", name)
	}
	_ = cmd.RegisterFlagCompletionFunc("host", cmdutil.CompleteHosts)
	_ = cmd.RegisterFlagCompletionFunc("agent", cmdutil.CompleteAgents)
	_ = cmd.RegisterFlagCompletionFunc("session", cmdutil.CompleteSessions)
	return cmd
}
