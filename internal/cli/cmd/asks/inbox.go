package asks

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/follow"
	"github.com/reins/reins/internal/cli/ui"
)

func inboxCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		query  api.AskQuery
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "inbox",
		Short: "Show results, and the approvals and questions (\"asks\") for you",
		Long: `Show what has come of work that was left alone: what is ready to land, what has
failed and why, what it cost, and what was cut off or still waits.

Then list the asks that wait for you, oldest first. An ask is a tool call or a
plan to approve, or questions to answer. Each is shown in full, with the
commands that settle it. --json lists only the asks.`,
		Args:              cmdutil.Takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, _ []string) error {
			asks, err := c.Asks(ctx, query)
			switch {
			case err != nil:
				return err
			case asJSON:
				return stdio.PrintJSON(asks)
			}
			style, sessions := stdio.Style(), map[string]api.Session{}
			results, err := resultRows(ctx, c, style, query.Session)
			if err == nil {
				err = stdio.PrintRows(results)
			}
			if err != nil {
				return err
			} else if len(asks)+len(results) == 0 {
				stdio.Notef("Nothing needs you.")
			}
			for i, ask := range asks {
				s, known := sessions[ask.Session]
				if !known {
					s, _ = c.Session(ctx, ask.Session) // the ask stands without its title
					sessions[ask.Session] = s
				}
				var rows []string
				if i > 0 || len(results) > 0 {
					rows = append(rows, "")
				}
				where := ui.Line(fmt.Sprintf("(session %s, %s on %s:%s, %s)", ask.Session, s.Agent, s.HostName, s.Cwd, ui.Ago(ask.CreatedAt)))
				rows = append(rows, style.Paint(ui.Bold, ui.Title(s))+" "+style.Paint(ui.Dim, where))
				if err := stdio.PrintRows(append(rows, follow.AskRows(ctx, c, style, ask)...)); err != nil {
					return err
				}
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&query.Session, "session", "", "only those of this `SESSION`")
	_ = cmd.RegisterFlagCompletionFunc("session", cmdutil.CompleteSessions)
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}
