package sessions

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
)

// completeSetting offers the values of the agent that the command line means: its session's, or the one that it would start.
func completeSetting(values func(api.Capabilities) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		list := func(ctx context.Context, c *api.Client) ([]string, error) {
			name, err := cmd.Flags().GetString("agent")
			if err != nil && len(args) > 0 {
				s, err := c.Session(ctx, args[0])
				if err != nil || s.Capabilities == nil {
					return nil, err
				}
				return values(*s.Capabilities), nil
			}
			agents, err := cmdutil.HostedAgents(ctx, c)
			for _, agent := range agents {
				if agent.Name == name || name == "" && agent.Default {
					return values(agent.Capabilities), nil
				}
			}
			return nil, err
		}
		return cmdutil.Complete(cmd, typed, list, func(value string) (string, string) { return value, "" })
	}
}

func settingsFlags(cmd *cobra.Command, to *api.Settings) {
	modelFlag(cmd, &to.Model)
	settingsFlagsButModel(cmd, to)
}

func modelFlag(cmd *cobra.Command, to *string) {
	cmd.Flags().StringVar(to, "model", "", "the `MODEL` to use; reins models lists them")
}

func settingsFlagsButModel(cmd *cobra.Command, to *api.Settings) {
	f := cmd.Flags()
	f.StringVar(&to.Mode, "mode", "", "permission `MODE`: default, acceptEdits, plan or bypassPermissions; reins agents lists each one's")
	f.StringVar(&to.Effort, "effort", "", "reasoning effort `LEVEL`; reins models lists them")
	f.StringVar(&to.Thinking, "thinking", "", "extended thinking: `on|off|default`")
	_ = cmd.RegisterFlagCompletionFunc("mode", completeSetting(func(c api.Capabilities) []string { return c.Modes }))
	_ = cmd.RegisterFlagCompletionFunc("effort", completeSetting(func(c api.Capabilities) []string { return c.Efforts }))
	cmdutil.CompleteFixed(cmd, "thinking", "on", "off", "default")
}

func checkSettings(s api.Settings) error {
	switch s.Thinking {
	case "", "on", "off", "default":
		return nil
	}
	return cmdutil.Usagef("--thinking takes on, off or default, not %q", s.Thinking)
}
