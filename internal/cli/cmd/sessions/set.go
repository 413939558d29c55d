package sessions

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/follow"
	"github.com/reins/reins/internal/cli/ui"
)

func setCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		update           api.SessionUpdate
		archived, asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "set SESSION",
		Short: "Change a session's model, mode or title, or archive it",
		Long: `Change a session's model, mode, effort, thinking or title, or archive it.

The value "default" returns a setting to the agent's own choice. Waits up to 5 s
for a running agent to confirm, and exits 1 if it refuses.`,
		Example: "  reins set SESSION --mode acceptEdits --model opus",
		Args: cobra.MatchAll(cmdutil.Takes("SESSION"), func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("archived") {
				update.Archived = &archived
			}
			if update == (api.SessionUpdate{}) {
				return cmdutil.Usagef("nothing to set: give --model, --mode, --effort, --thinking, --title or --archived")
			}
			return checkSettings(update.Settings)
		}),
		ValidArgsFunction: cmdutil.CompleteSessions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			before, err := c.Session(ctx, args[0])
			if err != nil {
				return err
			}
			s, err := c.UpdateSession(ctx, before.ID, update)
			if err != nil {
				return err
			}
			live := update.Settings != api.Settings{}
			if live && s.HostOnline {
				if s, err = awaitSettings(ctx, c, s, before.LastSeq); err != nil {
					return err
				}
			}
			switch pending := live && s.Pending != nil; {
			case pending && !s.HostOnline:
				noteOffline(stdio, s)
			case pending:
				stdio.Notef("The agent has yet to confirm. `reins show %s` tells when it has.", s.ID)
			case !asJSON && !live && update.Archived != nil:
				stdio.Notef("Changed. `reins ls%s` lists %s.", map[bool]string{true: " --archived"}[s.Archived], s.ID)
			case !asJSON:
				stdio.Notef("Changed. %s now has %s.", s.ID, ui.Settings(s.Settings))
			}
			if asJSON {
				return stdio.PrintJSON(s)
			}
			return nil
		}),
	}
	settingsFlags(cmd, &update.Settings)
	cmd.Flags().StringVar(&update.Title, "title", "", "the session's `TITLE`")
	cmd.Flags().BoolVar(&archived, "archived", false, "put it away, stopping an idle agent; --archived=false brings it back")
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

// awaitSettings returns the session once nothing is pending, or as it is after
// a while. A refusal in the log after a seq is an error.
func awaitSettings(ctx context.Context, c *api.Client, s api.Session, after int64) (api.Session, error) {
	patience := follow.ConfirmWait
	if s.Parked {
		patience += time.Minute // for the agent to start
	}
	brief, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for update, err := range c.Follow(brief, s.ID, api.FollowOptions{After: after}) {
		if err != nil {
			break // the change is stored, whatever happens to this stream
		}
		if e := update.Event; e != nil && e.Notice != nil && e.Notice.Code == api.NoticeSettingsRefused {
			return s, errors.New(cmp.Or(e.Text, "the agent refused the change"))
		}
		if update.Session != nil {
			s = *update.Session
			if s.Pending == nil || !s.HostOnline {
				break
			}
		}
	}
	return s, ctx.Err()
}
