package cli

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/term"
)

func (a *app) showCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "show SESSION",
		Short:             "Describe a session and its open asks",
		Args:              takes("SESSION"),
		ValidArgsFunction: a.completeSessions,
		RunE: a.withHub(func(ctx context.Context, c *api.Client, args []string) error {
			s, err := c.Session(ctx, args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return a.printJSON(s)
			}
			rows := describe(a.style(), s)
			if s.OpenAsks == 0 {
				return a.printRows(rows)
			}
			if err := a.printRows(append(rows, "")); err != nil {
				return err
			}
			return a.printOpenAsks(ctx, c, s.ID)
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func describe(style term.Style, s api.Session) []string {
	var rows []string
	add := func(name string, ink term.Ink, value string) {
		rows = append(rows, style.Field(fmt.Sprintf("%-13s", name), ink, value)...)
	}
	add("Session", term.NoInk, s.ID)
	add("Title", term.Bold, s.Title)
	add("Status", term.StatusInk(s.Status), string(s.Status))
	if s.Failure != nil {
		add("Failure", term.Red, s.Failure.Message+" ("+s.Failure.Code+")")
	}
	add("Limit resets", term.Yellow, resets(s.Failure))
	add("Agent", term.NoInk, s.Agent+", "+string(s.State))
	if s.Parked {
		add("Parked", term.NoInk, "yes; a prompt or a message starts the agent again")
	}
	if c := s.Capabilities; c != nil && c.Gate != api.GateFull {
		add("Gate", term.NoInk, coverage(*c))
	}
	if s.HostOnline {
		add("Host", term.NoInk, s.HostName)
	} else {
		add("Host", term.Alert, s.HostName+" (offline)")
	}
	add("Folder", term.NoInk, s.Cwd)
	if s.Worktree != "" {
		add("Worktree", term.NoInk, s.Worktree+", of "+s.WorktreeOf)
	}
	add("Branch", term.NoInk, s.Branch)
	add("Conversation", term.NoInk, s.AgentSession)
	add("Settings", term.NoInk, settingsText(s.Settings))
	if s.Pending != nil {
		add("Pending", term.Yellow, settingsText(*s.Pending))
	}
	if s.AskTimeoutMS != nil {
		add("Ask time-out", term.NoInk, (time.Duration(*s.AskTimeoutMS) * time.Millisecond).String())
	}
	if s.HeldPrompts > 0 {
		add("Queued", term.Yellow, strconv.Itoa(s.HeldPrompts)+", held until a resume or another prompt")
	} else if s.QueuedPrompts > 0 {
		add("Queued", term.NoInk, strconv.Itoa(s.QueuedPrompts))
	}
	if s.DeniedCalls > 0 {
		add("Denied calls", term.Yellow, strconv.Itoa(s.DeniedCalls))
	}
	if s.BackgroundTasks > 0 {
		add("Background", term.NoInk, strconv.Itoa(s.BackgroundTasks))
	}
	add("Forked from", term.NoInk, s.ForkedFrom)
	add("Usage", term.NoInk, term.Usage(s.Usage))
	add("Started", term.NoInk, ago(s.CreatedAt))
	add("Updated", term.NoInk, ago(s.UpdatedAt))
	add("Last said", term.NoInk, s.LastMessage)
	return rows
}
