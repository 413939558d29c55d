package sessions

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

func cancelCommand(stdio *cmdutil.IO) *cobra.Command {
	return controlCommand(stdio, (*api.Client).Cancel, "Asked %s to interrupt its turn.", &cobra.Command{
		Use:   "cancel SESSION",
		Short: "Interrupt a session's turn",
		Long: `Interrupt a session's turn, which does not count as a failure. For a session
that has failed, drop the work that reins resume would carry on.`,
	})
}

// sessionRequest is a method of the client that takes only a session's id.
type sessionRequest func(*api.Client, context.Context, string, ...api.WriteOption) (api.Session, error)

// controlCommand completes cancel or resume, which differ only in their request and their remark.
func controlCommand(stdio *cmdutil.IO, do sessionRequest, remark string, cmd *cobra.Command) *cobra.Command {
	var asJSON bool
	cmd.Args, cmd.ValidArgsFunction = cmdutil.Takes("SESSION"), cmdutil.CompleteSessions
	cmd.RunE = cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
		s, err := do(c, ctx, args[0])
		if err != nil {
			return err
		}
		defer noteOffline(stdio, s)
		if asJSON {
			return stdio.PrintJSON(s)
		}
		stdio.Notef(remark, s.ID)
		return nil
	})
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

// noteOffline says that what was just accepted has to wait.
func noteOffline(stdio *cmdutil.IO, s api.Session) {
	if !s.HostOnline {
		stdio.Notef("Host %s is offline; this takes effect when it is back.", ui.Line(s.HostName))
	}
}
