// Package folders decides where on a host sessions may work, and provides the worktrees that they ask for.
package folders

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent/claude/ondisk"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/home/trust"
	"github.com/reins/reins/internal/workspace"
)

const (
	// GitTime bounds a request's use of git. It is less than the hub waits, so that the hub hears why.
	GitTime = 70 * time.Second
	// ProvisionTime bounds the making of a worktree.
	ProvisionTime = 10 * time.Minute
)

// Folders is safe for concurrent use.
type Folders struct {
	Home      home.Dir
	HostName  string
	Machine   gate.Gate
	Roots     func() []string
	Sandboxes Sandboxes
	Log       *slog.Logger

	Trees workspace.TreeCache
}

// Check returns a folder without symlinks, if a session may run in it.
func (f *Folders) Check(cwd string) (string, *api.Failure) {
	fail := func(code, format string, args ...any) (string, *api.Failure) {
		return "", &api.Failure{Code: code, Message: fmt.Sprintf(format, args...)}
	}
	if !filepath.IsAbs(cwd) {
		return fail(api.CodeInvalid, "The folder %q is not an absolute path.", cwd)
	}
	real, err := filepath.EvalSymlinks(cwd)
	if info, statErr := os.Stat(real); err != nil || statErr != nil || !info.IsDir() {
		return fail(api.CodeFolderMissing, "There is no folder %s on the host %s.", cwd, f.HostName)
	}
	own := f.Machine.Resolve(string(f.Home))
	if workspace.Within(own, real) && !workspace.Within(filepath.Join(own, "worktrees"), real) {
		return fail(api.CodeOutsideRoots, "%s is in reins' own folder, where no agent may work.", cwd)
	}
	holds := func(root string) bool { return workspace.Within(f.Machine.Resolve(root), f.rooted(real)) }
	if !slices.ContainsFunc(f.Roots(), holds) {
		return fail(api.CodeOutsideRoots,
			"%s is outside the roots of the host %s (%s). Add it with --root, or to roots in config.toml, and restart the host.",
			cwd, f.HostName, strings.Join(f.Roots(), ", "))
	}
	return real, nil
}

// CheckUnder refuses a folder that is in none of those which a token is kept to, if it is kept to any.
// It goes by the whole checkout, as that is the workspace which the agent may change. Of its worktrees, only that with the key counts.
func (f *Folders) CheckUnder(cwd, key string, under []string) *api.Failure {
	if under == nil {
		return nil
	}
	resolved := f.Machine.Resolve(cwd)
	_, inWorktree := f.Worktrees().Find(resolved)
	top := f.CheckoutOf(resolved)
	if (key != "" || !inWorktree) && slices.ContainsFunc(under, func(dir string) bool { return workspace.Within(f.Machine.Resolve(dir), top) }) {
		return nil
	}
	return &api.Failure{Code: api.CodeForbidden, Message: fmt.Sprintf(
		"The token may start sessions only under %s. On the host %s, the folder %s or its repository lies outside.",
		strings.Join(under, ", "), f.HostName, cwd)}
}

// rooted returns what has to be under the roots for a session to run in dir.
func (f *Folders) rooted(dir string) string {
	if spot, ok := f.Worktrees().Find(dir); ok {
		return spot.Repository
	}
	return dir
}

// Original returns the folder of a repository that a folder in one of its worktrees stands for, and any other as it is.
func (f *Folders) Original(dir string) string {
	if spot, ok := f.Worktrees().Find(dir); ok && workspace.Locate(dir).Worktree == spot.Top() {
		return filepath.Join(spot.Repository, spot.Below)
	}
	if repo, top, ok := ondisk.Worktree(dir); ok && f.Machine.RepoOf(top) == repo {
		return repo + strings.TrimPrefix(dir, top)
	}
	return dir
}

// ApproveFirstFilters comes before any agent starts, so that nothing which one sets is taken for the user's own.
func (f *Folders) ApproveFirstFilters(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, GitTime)
	defer cancel()
	if err := trust.ApproveFirstFilters(ctx, f.Home); err != nil {
		f.Log.Warn("could not record git's filters", "error", err)
	}
}

// ApprovedFilters returns what git may run in a repository and its worktrees. What cannot be read approves nothing.
func (f *Folders) ApprovedFilters(ctx context.Context, repository string) workspace.Approvals {
	f.ApproveFirstFilters(ctx)
	repository = f.Machine.Resolve(repository)
	approved, err := trust.Filters(f.Home, repository, f.Machine.RepoOf(repository))
	if err != nil {
		f.Log.Warn("could not read which of git's filters are approved", "error", err)
	}
	return approved
}
