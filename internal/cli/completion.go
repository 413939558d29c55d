package cli

import (
	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/cli/cmdutil"
)

func completionCommand(stdio *cmdutil.IO) *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish|powershell",
		Short: "Print a shell's completion script",
		Long: `Print a shell's completion script. It completes ids, hosts, agents and their
modes too.`,
		Example: `  source <(reins completion bash)     # in ~/.bashrc
  source <(reins completion zsh)      # in ~/.zshrc
  reins completion fish | source      # in config.fish`,
		Args:      cobra.MatchAll(cmdutil.Takes("SHELL"), cobra.OnlyValidArgs),
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch args[0] {
			case "bash":
				return cmd.Root().GenBashCompletionV2(stdio.Out, true)
			case "zsh":
				return cmd.Root().GenZshCompletion(stdio.Out)
			case "fish":
				return cmd.Root().GenFishCompletion(stdio.Out, true)
			}
			return cmd.Root().GenPowerShellCompletionWithDesc(stdio.Out)
		},
	}
}
