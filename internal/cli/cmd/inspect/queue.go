package inspect

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

func queueCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		limit  int
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "queue",
		Short: "List the work that waits for room on a host",
		Long: `List the sessions that wait for room on a host, in the order in which they
start, and then whatever blocks them. reins cancel takes one out of the queue.`,
		Args:              cmdutil.Takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, _ []string) error {
			q, err := c.Queue(ctx, limit)
			switch {
			case err != nil:
				return err
			case asJSON:
				return stdio.PrintJSON(q)
			case len(q.Sessions) == 0:
				stdio.Notef("Nothing waits.")
				return nil
			}
			var rows [][]string
			for i, s := range q.Sessions {
				rows = append(rows, []string{
					strconv.Itoa(i + 1), ui.Line(s.ID), ui.Line(s.Agent), ui.Line(strings.Join(s.Waiting.Hosts, ",")),
					ui.Duration(time.Since(s.Waiting.Since)), ui.Title(s),
				})
			}
			lines := stdio.Style().Table([]string{"#", "ID", "AGENT", "HOSTS", "WAITED", "TITLE"}, rows)
			if q.More {
				lines = append(lines, "More wait behind these.")
			}
			return stdio.PrintRows(append(lines, ui.Blockers(q.Blockers)...))
		}),
	}
	cmd.Flags().IntVarP(&limit, "limit", "n", 100, "only the first `N`, up to 1000")
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}
