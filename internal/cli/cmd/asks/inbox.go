package asks

import (
	"context"
	"fmt"
	"slices"
	"strings"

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
		Short: "List the approvals and questions (\"asks\") that wait for you",
		Long: `List the asks that wait for you, oldest first. An ask is a tool call or a plan
to approve, or questions to answer. Each is shown in full, with the commands
that settle it. Then come the sessions that have been checked, and that nobody
has looked at since. --json lists only the asks.`,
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
			checked, err := checkedWork(ctx, c, query.Session)
			if err != nil {
				return err
			} else if len(asks)+len(checked) == 0 {
				stdio.Notef("Nothing needs you.")
			}
			style, sessions := stdio.Style(), map[string]api.Session{}
			for i, ask := range asks {
				s, known := sessions[ask.Session]
				if !known {
					s, _ = c.Session(ctx, ask.Session) // the ask stands without its title
					sessions[ask.Session] = s
				}
				var rows []string
				if i > 0 {
					rows = append(rows, "")
				}
				where := ui.Line(fmt.Sprintf("(session %s, %s on %s:%s, %s)", ask.Session, s.Agent, s.HostName, s.Cwd, ui.Ago(ask.CreatedAt)))
				rows = append(rows, style.Paint(ui.Bold, ui.Title(s))+" "+style.Paint(ui.Dim, where))
				if err := stdio.PrintRows(append(rows, follow.AskRows(ctx, c, style, ask)...)); err != nil {
					return err
				}
			}
			if len(checked) == 0 {
				return nil
			}
			table := checkedTable(style, checked)
			if len(asks) > 0 {
				table = slices.Insert(table, 0, "")
			}
			return stdio.PrintRows(table)
		}),
	}
	cmd.Flags().StringVar(&query.Session, "session", "", "only those of this `SESSION`")
	_ = cmd.RegisterFlagCompletionFunc("session", cmdutil.CompleteSessions)
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

// checkedWork returns the unread sessions at rest that have a check's result, and whose id starts with prefix.
func checkedWork(ctx context.Context, c *api.Client, prefix string) ([]api.Session, error) {
	sessions, err := c.Sessions(ctx, api.SessionQuery{View: api.ViewInbox})
	return slices.DeleteFunc(sessions, func(s api.Session) bool {
		return s.Check == nil || !s.Unread || ui.Busy(s) || !strings.HasPrefix(s.ID, prefix)
	}), err
}

func checkedTable(style ui.Style, sessions []api.Session) []string {
	var rows [][]string
	for _, s := range sessions {
		status, check := style.Paint(ui.StatusInk(s.Status), ui.Line(string(s.Status))), style.Paint(ui.CheckInk(s.Check.State), ui.Check(s.Check))
		rows = append(rows, []string{ui.Line(s.ID), status, check, ui.Title(s)})
	}
	return style.Table([]string{"ID", "STATUS", "CHECK", "TITLE"}, rows)
}
