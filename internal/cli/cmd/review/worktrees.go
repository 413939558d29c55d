package review

import (
	"cmp"
	"context"
	"errors"
	"path"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

func worktreesCommand(stdio *cmdutil.IO) *cobra.Command {
	var (
		host   string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "worktrees",
		Short: "List and release the worktrees that run --worktree made",
		Long: `List the worktrees that reins run --worktree made, each with its branch, how far
that is ahead, and whether it is merged.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, _ []string) error {
			trees, err := worktrees(ctx, stdio, c, host)
			if err != nil {
				return err
			}
			return cmdutil.PrintList(stdio, asJSON, trees, "No worktrees. `reins run --worktree KEY PROMPT` makes one.",
				[]string{"KEY", "REPOSITORY", "HOST", "BRANCH", "AHEAD", "MERGED", "STATE"}, worktreeRow)
		}),
	}
	cmd.PersistentFlags().StringVar(&host, "host", "", "only those of this `HOST`")
	_ = cmd.RegisterFlagCompletionFunc("host", cmdutil.CompleteHosts)
	cmdutil.JSONFlag(cmd, &asJSON)
	cmd.AddCommand(releaseCommand(stdio, &host))
	return cmd
}

// worktrees asks one host, or else all. One that cannot answer then gets a remark.
func worktrees(ctx context.Context, stdio *cmdutil.IO, c *api.Client, host string) ([]api.Worktree, error) {
	hosts, err := c.Hosts(ctx)
	if host != "" || len(hosts) <= 1 || err != nil {
		return c.Worktrees(ctx, host)
	}
	all := []api.Worktree{}
	for _, h := range hosts {
		trees, err := c.Worktrees(ctx, h.ID)
		if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Code != api.CodeForbidden {
			stdio.Notef("Left out: %s", problem.Detail)
		} else if err != nil {
			return nil, err
		}
		all = append(all, trees...)
	}
	return all, nil
}

func worktreeRow(style ui.Style, w api.Worktree) []string {
	ahead, merged := "-", "-"
	if w.Ahead != nil && w.Merged != nil {
		ahead, merged = strconv.FormatInt(*w.Ahead, 10), map[bool]string{true: "yes", false: "no"}[*w.Merged]
	}
	if w.NoCommits {
		merged = "no commits"
	}
	var state []string
	for _, mark := range []struct {
		holds bool
		word  string
	}{{w.Missing, "missing"}, {w.Dirty, "uncommitted work"}, {w.Locked, "locked"}, {len(w.Sessions) > 0, "in use by " + ui.Cell(w.Sessions)}} {
		if mark.holds {
			state = append(state, mark.word)
		}
	}
	return []string{
		ui.Line(w.Key), ui.Line(path.Base(w.Repository)), ui.Line(w.HostName), ui.Line(cmp.Or(w.Branch, "-")), ahead, merged,
		cmp.Or(style.Paint(ui.Yellow, strings.Join(state, ", ")), "clean"),
	}
}
