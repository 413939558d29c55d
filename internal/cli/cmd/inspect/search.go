package inspect

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

func searchCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		query  api.SearchQuery
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "search WORDS...",
		Short: "Search the titles and logs of all sessions",
		Long: `Search the titles and logs of all sessions, newest first.

Each of WORDS must be the start of a word in the same title or event. A phrase
in double quotes must be there whole. Case and accents do not count.`,
		Example:           "  reins search flaky migrat\n  reins search '\"connection refused\"'",
		Args:              cobra.MatchAll(cmdutil.Takes("WORDS..."), cmdutil.NotNegative("limit", &query.Limit)),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			query.Text = strings.Join(args, " ")
			hits, err := c.Search(ctx, query)
			switch {
			case err != nil:
				return err
			case asJSON:
				return stdio.PrintJSON(hits)
			case len(hits) == 0:
				stdio.Notef("Nothing found.")
				return nil
			}
			err = stdio.PrintRows(hitRows(stdio.Style(), hits))
			if len(hits) == query.Limit {
				stdio.Notef("These are the newest %d. --limit 0 shows all.", query.Limit)
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&query.Session, "session", "", "only in this `SESSION`")
	cmd.Flags().IntVarP(&query.Limit, "limit", "n", 50, "only the newest `N`; 0 is all")
	_ = cmd.RegisterFlagCompletionFunc("session", func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return cmdutil.CompleteSessions(cmd, nil, typed)
	})
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

func hitRows(style ui.Style, hits []api.Hit) (rows []string) {
	for _, hit := range hits {
		var snippet strings.Builder
		for _, span := range hit.Snippet {
			ink := ui.NoInk
			if span.Match {
				ink = ui.Alert
			}
			snippet.WriteString(style.Paint(ink, strings.ReplaceAll(ui.Clean(span.Text), "\n", " ")))
		}
		about := style.Paint(ui.Dim, ui.Line(hit.Kind)+", "+ui.Ago(hit.At))
		rows = append(rows, style.Fit(ui.Line(hit.Session)+"  "+about+"  "+ui.Line(hit.Title)), style.Fit("  "+snippet.String()))
	}
	return rows
}
