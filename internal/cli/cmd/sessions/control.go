package sessions

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

func cancelCommand(stdio *cmdutil.IO) *cobra.Command {
	return controlCommand(stdio, "cancel", "Interrupt a session's turn, or drop what a failed one has left", "Asked %s to interrupt its turn.", (*api.Client).Cancel)
}

func stopCommand(stdio *cmdutil.IO) *cobra.Command {
	return controlCommand(stdio, "stop", "End a session's agent; a later prompt resumes it", "Asked %s to stop.", (*api.Client).Stop)
}

func resumeCommand(stdio *cmdutil.IO) *cobra.Command {
	return controlCommand(stdio, "resume", "Carry on a session's unfinished turn and held prompts, or just start its agent", "Asked %s to resume.", (*api.Client).Resume)
}

type lever func(*api.Client, context.Context, string, ...api.WriteOption) (api.Session, error)

// controlCommand builds one of the commands that differ only in their verb.
func controlCommand(stdio *cmdutil.IO, name, short, remark string, do lever) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               name + " SESSION",
		Short:             short,
		Args:              cmdutil.Takes("SESSION"),
		ValidArgsFunction: cmdutil.CompleteSessions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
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
		}),
	}
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

// noteOffline says that what was just accepted has to wait.
func noteOffline(stdio *cmdutil.IO, s api.Session) {
	if !s.HostOnline {
		stdio.Notef("Host %s is offline; this takes effect when it is back.", ui.Line(s.HostName))
	}
}
