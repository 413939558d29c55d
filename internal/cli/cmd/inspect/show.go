package inspect

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/follow"
	"github.com/reins/reins/internal/cli/ui"
)

func showCommand(stdio *cmdutil.IO) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "show SESSION",
		Short:             "Describe a session and its open asks",
		Args:              cmdutil.Takes("SESSION"),
		ValidArgsFunction: cmdutil.CompleteSessions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			s, err := c.Session(ctx, args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return stdio.PrintJSON(s)
			}
			rows := describe(stdio.Style(), s)
			if s.OpenAsks == 0 {
				return stdio.PrintRows(rows)
			}
			if err := stdio.PrintRows(append(rows, "")); err != nil {
				return err
			}
			return follow.PrintOpenAsks(ctx, stdio, c, s.ID)
		}),
	}
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

func describe(style ui.Style, s api.Session) []string {
	var rows []string
	add := func(name string, ink ui.Ink, value string) {
		rows = append(rows, style.Field(fmt.Sprintf("%-13s", name), ink, value)...)
	}
	add("Session", ui.NoInk, s.ID)
	add("Title", ui.Bold, s.Title)
	add("Status", ui.StatusInk(s.Status), string(s.Status))
	if s.Failure != nil {
		add("Failure", ui.Red, s.Failure.Message+" ("+s.Failure.Code+")")
	}
	add("Waits for", ui.Yellow, ui.Waits(s))
	add("Limit resets", ui.Yellow, ui.LimitReset(s.Failure))
	add("Agent", ui.NoInk, s.Agent+", "+string(s.State))
	if s.Parked {
		add("Parked", ui.NoInk, "yes; a prompt or a message starts the agent again")
	}
	if c := s.Capabilities; c != nil && c.Gate != api.GateFull {
		add("Gate", ui.NoInk, ui.SessionGate(s))
	}
	if s.HostOnline {
		add("Host", ui.NoInk, s.HostName)
	} else {
		add("Host", ui.Alert, s.HostName+" (offline)")
	}
	add("Folder", ui.NoInk, s.Cwd)
	if s.Worktree != "" {
		add("Worktree", ui.NoInk, s.Worktree+", of "+s.WorktreeOf)
	}
	for _, dir := range s.AddDirs {
		add("Added folder", ui.NoInk, dir)
	}
	if s.Sandboxed {
		add("Sandboxed", ui.Green, "yes")
	}
	add("Branch", ui.NoInk, s.Branch)
	if c := s.Check; c != nil {
		add("Check", ui.CheckInk(c.State), ui.Check(c)+" ("+c.Command+", "+ui.Ago(c.At)+")")
	}
	if job := s.Job; job != nil && !job.Ended() {
		add("Job", ui.Cyan, string(job.Kind)+", "+string(job.State))
	}
	add("Conversation", ui.NoInk, s.AgentSession)
	add("Settings", ui.NoInk, ui.Settings(s.Settings))
	if s.Pending != nil {
		add("Pending", ui.Yellow, ui.Settings(*s.Pending))
	}
	if s.AskTimeoutMS != nil {
		add("Ask time-out", ui.NoInk, (time.Duration(*s.AskTimeoutMS) * time.Millisecond).String())
	}
	add("Limits", ui.NoInk, ui.Limits(s.Limits))
	if s.KeepGoing {
		add("Keeps going", ui.NoInk, "yes")
	}
	if s.HeldPrompts > 0 {
		add("Queued", ui.Yellow, strconv.Itoa(s.HeldPrompts)+", held until a resume or another prompt")
	} else if s.QueuedPrompts > 0 {
		add("Queued", ui.NoInk, strconv.Itoa(s.QueuedPrompts))
	}
	if s.DeniedCalls > 0 {
		add("Denied calls", ui.Yellow, strconv.Itoa(s.DeniedCalls))
	}
	if s.BackgroundTasks > 0 {
		add("Background", ui.NoInk, strconv.Itoa(s.BackgroundTasks))
	}
	if s.Background != nil {
		add("Listens on", ui.NoInk, ui.Ports(s.Background.Ports))
	}
	add("Schedule", ui.NoInk, s.Schedule)
	if s.Race != nil {
		add("Race", ui.NoInk, "`reins race --show "+s.ID+"` compares its attempts")
	}
	add("Forked from", ui.NoInk, s.ForkedFrom)
	add("Usage", ui.NoInk, ui.Usage(s.Usage))
	add("Started", ui.NoInk, ui.Ago(s.CreatedAt))
	add("Updated", ui.NoInk, ui.Ago(s.UpdatedAt))
	add("Last said", ui.NoInk, s.LastMessage)
	return rows
}
