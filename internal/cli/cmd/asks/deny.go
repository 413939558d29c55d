package asks

import (
	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
)

func denyCommand(stdio *cmdutil.IO) *cobra.Command {
	answer := api.Answer{Decision: api.Deny}
	cmd := settleCommand(stdio, &answer, &cobra.Command{
		Use:   "deny ASK",
		Short: "Refuse a tool call or a plan, or decline to answer",
		Long: `Refuse a tool call or a plan, or decline to answer. It waits and exits as reins
approve does.`,
		Args: cmdutil.Takes("ASK"),
		PreRunE: func(*cobra.Command, []string) error {
			return cmdutil.CheckText("the message", answer.Message, api.MaxAnswerBytes)
		},
	})
	cmd.Flags().StringVarP(&answer.Message, "message", "m", "", "tell the agent `WHY`")
	return cmd
}
