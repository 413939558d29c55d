package cmdutil

import "github.com/spf13/cobra"

// TurnFrom1 returns a command's PreRunE that refuses a flag with no turn's number. A 0 would else be taken for no flag.
func TurnFrom1(flag string, turn *int) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed(flag) && *turn < 1 {
			return Usagef("--%s takes a turn's number, from 1: `reins turns` lists them", flag)
		}
		return nil
	}
}
