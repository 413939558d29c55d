package review

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

func releaseCommand(stdio *cmdutil.IO, host *string) *cobra.Command {
	var (
		req            api.ReleaseWorktrees
		merged, asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "release [KEY]...",
		Short: "Remove worktrees and their branches",
		Long: `Remove worktrees and their branches. Name each by KEY, REPOSITORY/KEY or path.

One with uncommitted work, an unmerged branch or a running session is refused:
the others still go, and the exit status is 1. Files that git ignores are moved
to the trash in the host's reins home, and stay there for ` + strconv.Itoa(api.TrashDays) + ` days. Only --force
deletes them at once.`,
		Example: "  reins worktrees release fix-login\n  reins worktrees release --merged",
		Args: func(_ *cobra.Command, args []string) error {
			if merged == (len(args) > 0) {
				return cmdutil.Usagef("name the worktrees to release, or else give --merged")
			}
			return nil
		},
		ValidArgsFunction: func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			list := func(ctx context.Context, c *api.Client) ([]api.Worktree, error) { return c.Worktrees(ctx, *host) }
			return cmdutil.Complete(cmd, typed, list, func(w api.Worktree) (string, string) { return w.Key, w.Repository })
		},
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, names []string) error {
			trees, err := worktrees(ctx, stdio, c, *host)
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
			return release(ctx, stdio, c, trees, req, asJSON)
		}),
	}
	cmd.Flags().BoolVar(&merged, "merged", false, "all that are merged, clean and not in use")
	cmd.Flags().BoolVar(&req.KeepBranch, "keep-branch", false, "remove only the folder, so the branch need not be merged")
	cmd.Flags().BoolVar(&req.Stop, "stop", false, "stop its sessions first, and still lose no work")
	cmd.Flags().BoolVar(&req.Force, "force", false, "stop its sessions, and delete uncommitted, unmerged and ignored work")
	cmd.MarkFlagsMutuallyExclusive("merged", "stop")
	cmd.MarkFlagsMutuallyExclusive("merged", "force")
	cmdutil.JSONFlag(cmd, &asJSON)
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
func release(ctx context.Context, stdio *cmdutil.IO, c *api.Client, trees []api.Worktree, req api.ReleaseWorktrees, asJSON bool) error {
	all, outcome := []api.Release{}, error(nil)
	for _, w := range trees {
		req.Host, req.Paths = w.Host, []string{w.Path}
		results, err := c.ReleaseWorktrees(ctx, req)
		if err != nil {
			return err
		}
		for _, r := range results {
			all = append(all, r)
			if r.Failure != nil {
				outcome = cmdutil.ExitError
			}
			if r.Teardown != "" {
				stdio.Notef("%s", ui.Clean(strings.TrimSpace(r.Teardown)))
			}
			stdio.Notef("%s", ui.Line(releaseText(w, r)))
			explainRelease(stdio, w, r)
		}
	}
	if len(trees) == 0 {
		stdio.Notef("No worktree is merged, clean and unused.")
	}
	if asJSON {
		return cmp.Or(stdio.PrintJSON(all), outcome)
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
func explainRelease(stdio *cmdutil.IO, w api.Worktree, r api.Release) {
	if r.Trash != "" {
		stdio.Notef("What git did not hold is kept for %d days in %s on %s.", api.TrashDays, ui.FileName(r.Trash), ui.Line(w.HostName))
	}
	if len(r.AtStake) > 0 {
		stdio.Notef("--force would delete:")
	}
	for _, loss := range r.AtStake {
		stdio.Notef("  %s", ui.Line(cmp.Or(lossKinds[loss.Kind], loss.Kind)))
		for _, name := range loss.Names {
			stdio.Notef("    %s", ui.FileName(name))
		}
		if loss.More > 0 {
			stdio.Notef("    and %d more", loss.More)
		}
	}
}

func releaseText(w api.Worktree, r api.Release) string {
	if f := r.Failure; f != nil {
		next := map[string]string{
			api.CodeWorktreeInUse:   "Stop " + strings.Join(r.Sessions, " and ") + " with `reins stop`, or use --stop.",
			api.CodeWorktreeDirty:   "Commit it, or lose it with --force.",
			api.CodeTeardownFailed:  "Mend that, or use --force.",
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
