package govern

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

func usageCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		query  api.UsageQuery
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Show tokens and cost, by day and by session",
		Long: `Show tokens and cost, by day and by session. Where a price is missing, a cost
reads "unknown" or "at least".`,
		Args:              cobra.MatchAll(cmdutil.Takes(), checkDays(&query.Days)),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, _ []string) error {
			spending, err := c.Usage(ctx, query)
			switch {
			case err != nil:
				return err
			case asJSON:
				return stdio.PrintJSON(spending)
			case len(spending.Sessions) == 0:
				stdio.Notef("Nothing was used in the last %s.", ui.Count(query.Days, "day"))
				return nil
			}
			return stdio.PrintRows(spendingRows(stdio.Style(), spending))
		}),
	}
	cmd.Flags().IntVar(&query.Days, "days", 30, "the last `N` days, with today")
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

func checkDays(days *int) cobra.PositionalArgs {
	return func(*cobra.Command, []string) error {
		if *days < 1 || *days > 3660 {
			return cmdutil.Usagef("--days takes 1 to 3660")
		}
		return nil
	}
}

func spendingRows(style ui.Style, spending api.Spending) []string {
	cells := func(name string, u api.Usage) []string {
		return []string{name, ui.Tokens(u.Tokens()), ui.Cost(u)}
	}
	var days, sessions [][]string
	for _, d := range spending.Days {
		if d.Usage != (api.Usage{}) {
			days = append(days, cells(ui.Line(d.Day), d.Usage))
		}
	}
	days = append(days, cells(style.Paint(ui.Bold, "Total"), spending.Total))
	for _, s := range spending.Sessions {
		title := ui.Line(s.Title)
		if s.Removed {
			title = style.Paint(ui.Dim, "(removed)")
		}
		sessions = append(sessions, append(cells(ui.Line(s.Session), s.Usage), title))
	}
	rows := slices.Concat(
		style.Table([]string{"DAY", "TOKENS", "COST"}, days), []string{""},
		style.Table([]string{"SESSION", "TOKENS", "COST", "TITLE"}, sessions))
	if budget := ui.Budget(spending.Budget); budget != "" {
		rows = append(rows, "", "Budget: "+budget)
	}
	if spending.Budget.DollarsOnly() && spending.Total.UnpricedTokens > 0 {
		rows = append(rows, "It does not count usage whose cost is unknown. A budget in tokens would.")
	}
	return rows
}
