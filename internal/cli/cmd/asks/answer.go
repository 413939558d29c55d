package asks

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
)

func answerCommand(stdio *cmdutil.IO) *cobra.Command {
	answer := api.Answer{Answers: map[string][]string{}}
	var queue bool
	cmd := settleCommand(stdio, &answer, &cobra.Command{
		Use:   "answer ASK QUESTION=VALUE...",
		Short: "Answer an agent's questions",
		Long: `Answer an agent's questions.

A VALUE is an option's label or id, else free text where the question takes it.
Repeat a question to choose several options.

Some questions do not hold the agent up. The answer to one joins the running
turn, or with --queue starts the next.

It waits and exits as reins approve does.`,
		Example: `  reins answer ASK q1=Red q2=Go q2=C q3="in my own words"`,
		Args: cobra.MatchAll(cmdutil.Takes("ASK", "QUESTION=VALUE..."), func(_ *cobra.Command, args []string) error {
			for _, arg := range args[1:] {
				id, value, ok := strings.Cut(arg, "=")
				if !ok || id == "" {
					return cmdutil.Usagef("%q is not QUESTION=VALUE, such as q1=Red; quote a value that has spaces", arg)
				}
				answer.Answers[id] = append(answer.Answers[id], value)
			}
			return nil
		}),
		PreRunE: func(_ *cobra.Command, args []string) error {
			if queue {
				answer.Delivery = api.DeliveryQueue
			}
			return cmdutil.CheckText("the answer", strings.Join(args[1:], " "), api.MaxRequestBytes)
		},
	})
	cmd.Flags().BoolVar(&queue, "queue", false, "if the agent does not wait for the answer: keep it for the next turn")
	return cmd
}
