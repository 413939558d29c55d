package govern

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/machine"
	"github.com/reins/reins/internal/cli/ui"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/home/trust"
)

func trustCommand(stdio *cmdutil.IO) *cobra.Command {
	var list, remove, asJSON bool
	cmd := &cobra.Command{
		Use:   "trust [DIR]",
		Short: "Let a folder's own hooks, settings and MCP servers load",
		Long: `Let a folder's own hooks, settings and MCP servers load on this machine. They
run code as you, with no approval. Folders that you trusted in Claude Code are
trusted already, for it alone.

It also lets reins run git's filters in that repository and its worktrees, as
they are set now.`,
		Args: cmdutil.Takes("[DIR]"),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := cmdutil.OwnersHome()
			if err != nil {
				return err
			}
			if !list {
				if err := setTrust(cmd.Context(), stdio, dir, cmp.Or(append(args, ".")...), !remove); err != nil || !asJSON {
					return err
				}
			}
			folders, err := trust.List(dir)
			if err != nil {
				return err
			}
			return cmdutil.PrintList(stdio, asJSON, folders, "No folder is trusted here.",
				[]string{"FOLDER"}, func(_ ui.Style, folder string) []string {
					return []string{ui.Line(folder)}
				})
		},
	}
	cmd.Flags().BoolVar(&list, "list", false, "list the folders trusted with this command")
	cmd.Flags().BoolVar(&remove, "remove", false, "stop trusting the folder")
	cmd.MarkFlagsMutuallyExclusive("list", "remove")
	cmdutil.JSONFlag(cmd, &asJSON)
	return cmd
}

func setTrust(ctx context.Context, stdio *cmdutil.IO, dir home.Dir, path string, trusted bool) error {
	resolve := filepath.Abs // a folder that is gone can still be removed
	if trusted {
		resolve = machine.ExistingFolder
	}
	path, err := resolve(path)
	if err != nil {
		return err
	}
	if real, err := filepath.EvalSymlinks(path); err == nil {
		path = real
	}
	if before, err := trust.List(dir); err == nil && !trusted && !slices.Contains(before, path) {
		return errors.New(path + " is not among the folders of `reins trust --list`")
	}
	if err := errors.Join(dir.Ensure(), trust.Set(dir, path, trusted)); err != nil {
		return err
	}
	verb := map[bool]string{true: "Trusted", false: "No longer trusted"}[trusted]
	stdio.Notef("%s: %s. A running session follows once it is stopped and resumed.", verb, path)
	if !trusted {
		return nil
	}
	programs, err := trust.ApproveFilters(ctx, dir, path)
	if len(programs) > 0 {
		stdio.Notef("For worktrees and diffs, reins will let git's filters run these, until they change:")
	}
	for _, p := range programs {
		stdio.Notef("  %s: %s", ui.FileName(p.Name), ui.FileName(p.Shown))
	}
	return err
}
