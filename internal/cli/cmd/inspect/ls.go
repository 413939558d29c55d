package inspect

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

func lsCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		query            api.SessionQuery
		archived, asJSON bool
	)
	cmd := &cobra.Command{
		Use:               "ls",
		Short:             "List sessions, newest first",
		Args:              cobra.MatchAll(cmdutil.Takes(), cmdutil.NotNegative("limit", &query.Limit)),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, _ []string) error {
			if archived {
				query.View = api.ViewArchived
			}
			sessions, err := c.Sessions(ctx, query)
			if err != nil {
				return err
			}
			none := "No sessions. Start one with `reins run PROMPT`."
			if query.Status != "" {
				none = "No sessions with that status."
			} else if archived {
				none = "No archived sessions."
			}
			head, row := []string{"ID", "STATUS", "AGENT", "HOST", "FOLDER", "ACTIVE", "TITLE"}, sessionRow
			if slices.ContainsFunc(sessions, func(s api.Session) bool { return s.Check != nil }) {
				head, row = slices.Insert(head, checkColumn, "CHECK"), checkedRow
			}
			return cmdutil.PrintList(stdio, asJSON, sessions, none, head, row)
		}),
	}
	cmd.Flags().StringVar((*string)(&query.Status), "status", "", "only those with this `STATUS`")
	cmd.Flags().BoolVar(&archived, "archived", false, "the archived ones, which are otherwise left out")
	cmd.Flags().IntVarP(&query.Limit, "limit", "n", 0, "only the newest `N`")
	cmdutil.CompleteFixed(cmd, "status", api.StatusStarting, api.StatusWorking,
		api.StatusNeedsYou, api.StatusDone, api.StatusFailed, api.StatusStopped)
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

func sessionRow(style ui.Style, s api.Session) []string {
	host := ui.Line(s.HostName)
	if !s.HostOnline {
		host = style.Paint(ui.Yellow, host+" (offline)")
	}
	folder := filepath.Base(s.Cwd)
	if s.Worktree != "" {
		folder = filepath.Base(s.WorktreeOf) + "/" + s.Worktree
	}
	if len(s.AddDirs) > 0 {
		folder += "+" + strconv.Itoa(len(s.AddDirs))
	}
	agent := ui.Line(s.Agent)
	if s.Sandboxed {
		agent += style.Paint(ui.Green, " (sandboxed)")
	}
	return []string{
		ui.Line(s.ID),
		style.StatusWord(s),
		agent,
		host,
		ui.Line(folder),
		ui.Duration(time.Since(s.UpdatedAt)),
		ui.Title(s),
	}
}

// checkColumn is where a list has the results of checks, if any of its sessions has one.
const checkColumn = 5

func checkedRow(style ui.Style, s api.Session) []string {
	cell := style.CheckCell(s.Check)
	return slices.Insert(sessionRow(style, s), checkColumn, cell)
}
