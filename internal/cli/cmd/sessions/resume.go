package sessions

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

func resumeCommand(stdio *cmdutil.IO) *cobra.Command {
	cmd := controlCommand(stdio, (*api.Client).Resume, "Asked %s to resume.", &cobra.Command{
		Use:   "resume SESSION | --all",
		Short: "Start a session's agent again, and carry on unfinished work",
		Long: `Start a session's agent again, and carry on its unfinished turn and held
prompts, if it has any. This does not wait for the agent, and repeating it is
harmless.

With --all it resumes every session that a rate limit, a restart or a crash has
cut off, and prints their ids. Those that you stopped or cancelled stay so.`,
	})
	all := cmd.Flags().Bool("all", false, "every session that was cut off")
	takesOne, resumeOne := cmd.Args, cmd.RunE
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if *all {
			return cmdutil.Takes()(cmd, args)
		}
		return takesOne(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !*all {
			return resumeOne(cmd, args)
		}
		asJSON, _ := cmd.Flags().GetBool("json") // controlCommand has added it
		return cmdutil.WithHub(func(ctx context.Context, c *api.Client, _ []string) error { return resumeAll(ctx, stdio, c, asJSON) })(cmd, args)
	}
	return cmd
}

func resumeAll(ctx context.Context, stdio *cmdutil.IO, c *api.Client, asJSON bool) (failed error) {
	inbox, err := c.Sessions(ctx, api.SessionQuery{View: api.ViewInbox})
	if err != nil {
		return err
	}
	resumed := []api.Session{}
	for _, was := range slices.Backward(inbox) { // the oldest first
		if !was.CutOff {
			continue
		}
		s, err := c.Resume(ctx, was.ID)
		switch {
		case err != nil && !cmdutil.Refused(err):
			return err
		case err != nil:
			stdio.Notef("reins: resume %s: %s", was.ID, cmdutil.Explain(err))
			failed = cmdutil.ExitError
		case asJSON:
			resumed = append(resumed, s)
		default:
			resumed, failed = append(resumed, s), cmp.Or(stdio.Printf("%s", s.ID), failed)
		}
	}
	if asJSON {
		return cmp.Or(stdio.PrintJSON(resumed), failed)
	} else if len(resumed) == 0 && failed == nil {
		stdio.Notef("Nothing was cut off.")
	} else {
		stdio.Notef("Asked %s to resume.", ui.Counted(len(resumed), "session", "sessions"))
	}
	return failed
}
