package govern

import (
	"cmp"
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

func policyReplayCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		opts   api.ReplayOptions
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "replay FILE",
		Short: "Show which past calls a draft policy would judge otherwise",
		Long:  `Show which past calls a draft would judge otherwise than the policy in force.`,
		Args:  cobra.MatchAll(cmdutil.Takes("FILE"), checkDays(&opts.Days)),
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			text, err := readPolicy(ctx, stdio, args[0])
			if err != nil {
				return err
			}
			replay, err := c.Replay(ctx, api.NewPolicy{Text: text}, opts)
			switch {
			case cmdutil.RefusedAs(err, api.CodeInvalidPolicy):
				return inFile(args[0], err)
			case err != nil:
				return err
			case asJSON:
				return stdio.PrintJSON(replay)
			}
			return printReplay(stdio, replay, opts.Days)
		}),
	}
	cmd.Flags().IntVar(&opts.Days, "days", 30, "the calls of the last `N` days")
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

func printReplay(stdio *cmdutil.IO, replay api.Replay, days int) error {
	style, listed := stdio.Style(), 0
	var rows [][]string
	for _, c := range replay.Changes {
		listed += c.Count
		rows = append(rows, []string{
			strconv.Itoa(c.Count), style.Action(string(c.From.Action)), style.Action(string(c.To.Action)),
			ui.Line(cmp.Or(c.To.Rule, "-")), ui.Line(c.Tool), ui.Line(c.Summary),
		})
	}
	if rows != nil {
		if err := stdio.PrintRows(style.Table([]string{"CALLS", "NOW", "DRAFT", "RULE", "TOOL", "INPUT"}, rows)); err != nil {
			return err
		}
	}
	err := stdio.Printf("%d of %s in the last %s would change.", replay.Changed, ui.Count(replay.Calls, "call"), ui.Count(days, "day"))
	if listed < replay.Changed {
		stdio.Notef("The list has only the most frequent.")
	}
	if replay.Skipped > 0 {
		stdio.Notef("Skipped %s, whose host is offline or whose input was not kept.", ui.Count(replay.Skipped, "call"))
	}
	return err
}
