package sessions

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

func scheduleCommand(stdio *cmdutil.IO) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "schedule",
		Short: "Have tasks started at set times",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return cmdutil.Usagef("missing command: add, ls, rm, pause, resume or run")
		},
	}
	pause := func(paused bool) scheduleAction {
		return func(ctx context.Context, c *api.Client, name string, asJSON bool) error {
			s, err := c.UpdateSchedule(ctx, name, api.ScheduleUpdate{Paused: paused})
			if err != nil {
				return err
			}
			return printSchedule(stdio, s, asJSON)
		}
	}
	run := func(ctx context.Context, c *api.Client, name string, asJSON bool) error {
		s, err := c.RunSchedule(ctx, name)
		if err != nil {
			return err
		}
		return printNew(stdio, s, asJSON)
	}
	cmd.AddCommand(scheduleAddCommand(stdio), scheduleLsCommand(stdio), scheduleRmCommand(stdio),
		onSchedule("pause", "Start nothing until it is resumed", pause(true)),
		onSchedule("resume", "Go on from the next occasion", pause(false)),
		onSchedule("run", "Start its task now, and print the session's id", run))
	return cmd
}

type scheduleAction func(ctx context.Context, c *api.Client, name string, asJSON bool) error

func onSchedule(verb, short string, do scheduleAction) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: verb + " NAME", Short: short, Args: cmdutil.Takes("NAME"), ValidArgsFunction: completeSchedules,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error { return do(ctx, c, args[0], asJSON) }),
	}
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

func scheduleRmCommand(stdio *cmdutil.IO) *cobra.Command {
	return &cobra.Command{
		Use: "rm NAME", Short: "Delete a schedule; its sessions stay", Args: cmdutil.Takes("NAME"), ValidArgsFunction: completeSchedules,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			err := c.RemoveSchedule(ctx, args[0])
			if err == nil {
				stdio.Notef("Removed.")
			}
			return err
		}),
	}
}

func completeSchedules(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	list := func(ctx context.Context, c *api.Client) ([]api.Schedule, error) { return c.Schedules(ctx) }
	return cmdutil.Complete(cmd, typed, list, func(s api.Schedule) (string, string) { return s.Name, s.Task.Prompt })
}

func scheduleLsCommand(stdio *cmdutil.IO) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "ls", Short: "List schedules", Args: cmdutil.Takes(), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, _ []string) error {
			all, err := c.Schedules(ctx)
			if err == nil {
				err = cmdutil.PrintList(stdio, asJSON, all, "No schedules.", []string{"NAME", "CRON", "NEXT", "LAST SESSION", "BY", "TASK"},
					func(_ ui.Style, s api.Schedule) []string {
						return []string{ui.Line(s.Name), ui.Line(s.Cron + " " + s.Zone), nextOf(s), ui.Line(cmp.Or(s.LastSession, "-")), ui.Line(s.By), text.Line(ui.Line(s.Task.Prompt), 80)}
					})
			}
			for _, s := range all {
				if s.Problem != "" {
					stdio.Notef("%s is paused. %s", s.Name, s.Problem)
				}
			}
			return err
		}),
	}
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

func nextOf(s api.Schedule) string {
	switch {
	case s.NextAt == nil:
		return "paused"
	case s.NextAt.Before(time.Now()):
		return "after its last session"
	}
	return ui.Moment(*s.NextAt)
}

func printSchedule(stdio *cmdutil.IO, s api.Schedule, asJSON bool) error {
	switch {
	case asJSON:
		return stdio.PrintJSON(s)
	case s.Paused:
		stdio.Notef("%s is paused.", s.Name)
	default:
		stdio.Notef("%s next starts on %s. Its times are in %s.", s.Name, nextOf(s), s.Zone)
	}
	return nil
}
