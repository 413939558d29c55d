package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
)

func (a *app) cancelCommand() *cobra.Command {
	return a.controlCommand("cancel", "Interrupt a session's turn, or drop what a failed one has left", "Asked %s to interrupt its turn.", (*api.Client).Cancel)
}

func (a *app) stopCommand() *cobra.Command {
	return a.controlCommand("stop", "End a session's agent; a later prompt resumes it", "Asked %s to stop.", (*api.Client).Stop)
}

func (a *app) resumeCommand() *cobra.Command {
	return a.controlCommand("resume", "Carry on a session's unfinished turn and held prompts, or just start its agent", "Asked %s to resume.", (*api.Client).Resume)
}

type lever func(*api.Client, context.Context, string, ...api.WriteOption) (api.Session, error)

// controlCommand builds one of the commands that differ only in their verb.
func (a *app) controlCommand(name, short, remark string, do lever) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               name + " SESSION",
		Short:             short,
		Args:              takes("SESSION"),
		ValidArgsFunction: a.completeSessions,
		RunE: a.withHub(func(ctx context.Context, c *api.Client, args []string) error {
			s, err := do(c, ctx, args[0])
			if err != nil {
				return err
			}
			defer a.noteOffline(s)
			if asJSON {
				return a.printJSON(s)
			}
			a.notef(remark, s.ID)
			return nil
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}
