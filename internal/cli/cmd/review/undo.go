package review

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/follow"
	"github.com/reins/reins/internal/cli/ui"
)

func undoCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		req api.Undo
		to  int
	)
	cmd := &cobra.Command{
		Use:   "undo SESSION",
		Short: "Take back a session's last turn",
		Long: `Take back a session's last turn: its files, what it staged, and its commits on
the branch. Claude Code and Codex forget the turn, and other agents are told.

Later edits to other files stay. If the turn's own have been changed since, it
names them, changes nothing and exits 11. It cannot restore what git ignores, or
anything outside the repository.`,
		Example: "  reins undo 7k2\n  reins undo 7k2 --to 2",
	}
	cmd.Flags().IntVar(&to, "to", 0, "take back every turn after turn `N`; 0 is all of them")
	cmd.Flags().BoolVar(&req.Force, "force", false, "overwrite what others have changed since; a redo brings that back")
	return restoring(stdio, cmd, func(ctx context.Context, c *api.Client, session string, key api.WriteOption) (api.Job, error) {
		if to < 0 {
			return api.Job{}, cmdutil.Usagef("--to takes a turn's number, or 0 for the start")
		} else if cmd.Flags().Changed("to") {
			req.To = &to
		}
		return c.StartUndo(ctx, session, req, key)
	})
}

func redoCommand(stdio *cmdutil.IO) *cobra.Command {
	var req api.Redo
	cmd := &cobra.Command{
		Use:   "redo SESSION",
		Short: "Take back a session's last undo",
		Long:  `Take back a session's last undo. That works until its next turn begins.`,
	}
	cmd.Flags().BoolVar(&req.Force, "force", false, "overwrite what has been changed since the undo")
	return restoring(stdio, cmd, func(ctx context.Context, c *api.Client, session string, key api.WriteOption) (api.Job, error) {
		return c.StartRedo(ctx, session, req, key)
	})
}

// restoring has a command start its job, wait for it, and say what it has done.
func restoring(stdio *cmdutil.IO, cmd *cobra.Command, start func(context.Context, *api.Client, string, api.WriteOption) (api.Job, error)) *cobra.Command {
	var (
		key    string
		asJSON bool
	)
	cmd.Args, cmd.ValidArgsFunction = cmdutil.Takes("SESSION"), cmdutil.CompleteSessions
	cmd.RunE = cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
		job, err := start(ctx, c, args[0], api.WithKey(key))
		if err == nil {
			job, err = follow.Job(ctx, stdio, c, job, asJSON)
		}
		if job.Failure != nil && job.Failure.Code == api.CodeUndoConflict {
			stdio.Notef("Add --force for that.")
		}
		if err == nil && job.Restored != nil && !asJSON {
			stdio.Notef("%s", ui.Restored(job.Kind, *job.Restored))
		}
		return err
	})
	cmdutil.KeyFlag(cmd, &key)
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}
