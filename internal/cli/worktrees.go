package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/ui"
)

func (a *app) worktreesCommand() *cobra.Command {
	var (
		host   string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:               "worktrees",
		Short:             "List and release the worktrees that run --worktree made",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withHub(func(ctx context.Context, c *api.Client, _ []string) error {
			trees, err := a.worktrees(ctx, c, host)
			if err != nil {
				return err
			}
			return printList(a, asJSON, trees, "No worktrees. `reins run --worktree KEY PROMPT` makes one.",
				[]string{"KEY", "REPOSITORY", "HOST", "BRANCH", "AHEAD", "MERGED", "STATE"}, worktreeRow)
		}),
	}
	cmd.PersistentFlags().StringVar(&host, "host", "", "only those of this `HOST`")
	_ = cmd.RegisterFlagCompletionFunc("host", a.completeHosts)
	jsonFlag(cmd, &asJSON)
	cmd.AddCommand(a.releaseCommand(&host))
	return cmd
}

// worktrees asks one host, or else all. One that cannot answer then gets a remark.
func (a *app) worktrees(ctx context.Context, c *api.Client, host string) ([]api.Worktree, error) {
	hosts, err := c.Hosts(ctx)
	if host != "" || len(hosts) <= 1 || err != nil {
		return c.Worktrees(ctx, host)
	}
	all := []api.Worktree{}
	for _, h := range hosts {
		trees, err := c.Worktrees(ctx, h.ID)
		if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Code != api.CodeForbidden {
			a.notef("Left out: %s", problem.Detail)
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
	}{{w.Missing, "missing"}, {w.Dirty, "uncommitted work"}, {w.Locked, "locked"}, {len(w.Sessions) > 0, "in use by " + joined(w.Sessions)}} {
		if mark.holds {
			state = append(state, mark.word)
		}
	}
	return []string{
		ui.Line(w.Key), ui.Line(path.Base(w.Repository)), ui.Line(w.HostName), ui.Line(cmp.Or(w.Branch, "-")), ahead, merged,
		cmp.Or(style.Paint(ui.Yellow, strings.Join(state, ", ")), "clean"),
	}
}

func (a *app) releaseCommand(host *string) *cobra.Command {
	var (
		req            api.ReleaseWorktrees
		merged, asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "release [KEY]...",
		Short: "Remove worktrees and their branches",
		Long: `Remove worktrees and their branches. Name each by KEY, REPOSITORY/KEY or its path.

One with uncommitted work, an unmerged branch or a running session is refused,
and the others still go. Files that git ignores are moved to the trash in the
host's reins home, and stay there for ` + strconv.Itoa(api.TrashDays) + ` days. Only --force deletes them at once.`,
		Example: "  reins worktrees release fix-login\n  reins worktrees release --merged",
		Args: func(_ *cobra.Command, args []string) error {
			if merged == (len(args) > 0) {
				return usagef("name the worktrees to release, or else give --merged")
			}
			return nil
		},
		ValidArgsFunction: func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			list := func(ctx context.Context, c *api.Client) ([]api.Worktree, error) { return c.Worktrees(ctx, *host) }
			return complete(a, cmd, typed, list, func(w api.Worktree) (string, string) { return w.Key, w.Repository })
		},
		RunE: a.withHub(func(ctx context.Context, c *api.Client, names []string) error {
			trees, err := a.worktrees(ctx, c, *host)
			if err != nil {
				return err
			}
			if merged {
				trees = slices.DeleteFunc(trees, func(w api.Worktree) bool {
					return w.Merged == nil || !*w.Merged || w.Dirty || w.Locked || len(w.Sessions) > 0
				})
			} else if trees, err = pickWorktrees(trees, names); err != nil {
				return err
			}
			return a.release(ctx, c, trees, req, asJSON)
		}),
	}
	cmd.Flags().BoolVar(&merged, "merged", false, "all that are merged, clean and not in use")
	cmd.Flags().BoolVar(&req.KeepBranch, "keep-branch", false, "remove only the folder, so the branch need not be merged")
	cmd.Flags().BoolVar(&req.Stop, "stop", false, "stop its sessions first, and still lose no work")
	cmd.Flags().BoolVar(&req.Force, "force", false, "stop its sessions, and delete uncommitted, unmerged and ignored work")
	cmd.MarkFlagsMutuallyExclusive("merged", "stop")
	cmd.MarkFlagsMutuallyExclusive("merged", "force")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func pickWorktrees(all []api.Worktree, names []string) (picked []api.Worktree, err error) {
	for _, name := range names {
		var fits []api.Worktree
		var paths []string
		for _, w := range all {
			if slices.Contains([]string{w.Key, path.Base(w.Repository) + "/" + w.Key, w.Path}, path.Clean(name)) {
				fits, paths = append(fits, w), append(paths, w.Path+" on "+w.HostName)
			}
		}
		switch {
		case len(fits) == 0:
			return nil, fmt.Errorf("no worktree is called %q, so nothing was released; `reins worktrees` lists them", name)
		case len(fits) > 1:
			return nil, fmt.Errorf("%q fits %s. Give REPOSITORY/KEY, the path or --host", name, strings.Join(paths, " and "))
		case !slices.ContainsFunc(picked, func(w api.Worktree) bool { return w.Host == fits[0].Host && w.Path == fits[0].Path }):
			picked = append(picked, fits[0])
		}
	}
	return picked, nil
}

// release takes them one by one, so that each outcome shows as it comes.
func (a *app) release(ctx context.Context, c *api.Client, trees []api.Worktree, req api.ReleaseWorktrees, asJSON bool) error {
	all, outcome := []api.Release{}, error(nil)
	for _, w := range trees {
		req.Host, req.Paths = w.Host, []string{w.Path}
		results, err := c.ReleaseWorktrees(ctx, req)
		if err != nil {
			return err
		}
		for _, r := range results {
			if all = append(all, r); r.Failure != nil {
				outcome = exitError
			}
			a.notef("%s", ui.Line(releaseText(w, r)))
			a.explainRelease(w, r)
		}
	}
	if len(trees) == 0 {
		a.notef("No worktree is merged, clean and unused.")
	}
	if asJSON {
		return cmp.Or(a.printJSON(all), outcome)
	}
	return outcome
}

var lossKinds = map[string]string{
	api.LossCommits:          "Commits",
	api.LossUncommitted:      "Uncommitted",
	api.LossSubmoduleCommits: "Commits in submodules",
	api.LossIgnored:          "Ignored by git",
	api.LossUnknown:          "Not listed by git",
}

// explainRelease says where a release has put files, or what a forced one would delete.
func (a *app) explainRelease(w api.Worktree, r api.Release) {
	if r.Trash != "" {
		a.notef("What git did not hold is kept for %d days in %s on %s.", api.TrashDays, fileName(r.Trash), ui.Line(w.HostName))
	}
	if len(r.AtStake) > 0 {
		a.notef("--force would delete:")
	}
	for _, loss := range r.AtStake {
		a.notef("  %s", ui.Line(cmp.Or(lossKinds[loss.Kind], loss.Kind)))
		for _, name := range loss.Names {
			a.notef("    %s", fileName(name))
		}
		if loss.More > 0 {
			a.notef("    and %d more", loss.More)
		}
	}
}

func releaseText(w api.Worktree, r api.Release) string {
	if f := r.Failure; f != nil {
		next := map[string]string{
			api.CodeWorktreeInUse:   "Stop " + strings.Join(r.Sessions, " and ") + " with `reins stop`, or use --stop.",
			api.CodeWorktreeDirty:   "Commit it, or lose it with --force.",
			api.CodeWorktreeLocked:  "Unlock it, or use --force.",
			api.CodeBranchNotMerged: "Merge it, keep it with --keep-branch, or lose it with --force.",
		}
		what := "Not released"
		if r.Removed {
			what = "Only the folder was removed"
		}
		if len(r.Sessions) > 0 && f.Code != api.CodeWorktreeInUse {
			what = "Stopped " + strings.Join(r.Sessions, " and ") + ", but not released"
		}
		return fmt.Sprintf("%s: %s (%s)", what, strings.TrimSpace(f.Message+" "+next[f.Code]), f.Code)
	}
	said := "Released " + w.Key
	if r.BranchDeleted {
		said += " and deleted its branch"
	}
	if len(r.Sessions) > 0 {
		said += ", after stopping " + strings.Join(r.Sessions, " and ")
	}
	if w.Branch != "" && (!r.BranchDeleted || w.Branch != "reins/"+w.Key) {
		said += ". The branch " + w.Branch + " stays"
	}
	return said + "."
}
