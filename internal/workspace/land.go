package workspace

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/api"
)

// LandFailed is the reason of a landing's refusals. Protocol 9 has no landing, so it is never sent.
const LandFailed = ReleaseFailed

// Landing has git's part in merging a worktree's branch into its base. Each method can be called again after a crash.
//
// The merge is made among git's objects, so a conflict touches no file. A branch moves only from the commit that it is
// expected at, and takes its checkout along. No method runs a hook.
type Landing struct {
	Spot
	// Protected closes a file, as in a [Repository].
	Protected func(path string) bool
	// Exposed reports whether a living sandbox can write a folder. It could lead git's writes there astray.
	Exposed func(top string) bool
	// KeepOut, if set, keeps new sandboxes from a folder until release is called.
	KeepOut func(ctx context.Context, top string) (release func(), _ error)
	// Changes, if set, is called before and after the files of a work tree are changed.
	Changes func(top string)
}

// Route says what is to land where.
type Route struct {
	Branch string `json:"branch"`
	Base   string `json:"base"`
	Dirty  bool   `json:"dirty,omitempty"` // there is something left to commit
	Remote Remote `json:"remote,omitzero"`
}

func notLandable(format string, args ...any) error {
	return refuse(LandFailed, api.CodeNotLandable, format, args...)
}

// Inspect refuses a worktree that cannot land as it is.
func (l Landing) Inspect(ctx context.Context) (route Route, err error) {
	defer wrap(LandFailed, &err)
	repository, g, err := l.open(ctx)
	if err != nil {
		return route, err
	}
	trunk := repository.trunk(ctx)
	route.Branch, route.Base = g.branch(ctx), repository.targetOf(ctx, l.baseOf(ctx, repository, l.Key, trunk), trunk).name
	route.Remote = repository.remoteOf(route.Base)
	switch unfinished := unfinishedIn(g.dir); {
	case unfinished != "" && unfinished != "MERGE_HEAD": // a commit ends a merge
		return route, notLandable("The worktree is in the middle of a rebase, a cherry-pick or a revert. Have that finished or aborted first.")
	case route.Branch == "":
		return route, notLandable("The worktree is on no branch. Have one checked out there first.")
	case route.Base == "":
		return route, notLandable("The worktree has no base, and the repository has no branch main or master to stand in.")
	case route.Branch == route.Base:
		return route, notLandable("The worktree is on its base, %s, so there is nothing to merge. Commit there.", route.Base)
	case branchFault(route.Branch) != "" || branchFault(route.Base) != "":
		return route, notLandable("%s or %s is a name that git's commands would misread.", quoted(route.Branch), quoted(route.Base))
	}
	if err := l.unexposed(g.dir); err != nil {
		return route, err
	}
	if err := l.followSubmodules(ctx, repository, g, false); err != nil {
		return route, err
	}
	err = l.Confine.in(g.dir, func(box *Sandbox) error {
		return lookThrough(ctx, g.dir, "", l.Approved, box, func(v *view, way string) (err error) {
			if way != "" {
				return inspectSubmodule(ctx, v, strings.TrimSuffix(way, "/"))
			}
			route.Dirty, err = l.inspectFiles(ctx, v, route)
			return err
		})
	})
	return route, err
}

// open returns git for the person's checkout, and for the worktree.
func (l Landing) open(ctx context.Context) (repository, tree git, err error) {
	if repository, err = openGit(ctx, l.Repository); err == nil {
		tree, err = openGit(ctx, l.Top())
	}
	if err == nil && (tree.common == "" || resolve(tree.common) != resolve(repository.common)) {
		err = notLandable("%s is no longer a worktree of %s.", l.Top(), l.Repository)
	}
	return repository, tree, err
}

// unfinishedIn returns the file which shows that a command of git's is half done in a work tree, or "".
func unfinishedIn(top string) string {
	for _, name := range unfinishedWork {
		if exists(filepath.Join(gitDirOf(top), name)) {
			return name
		}
	}
	return ""
}

func (l Landing) unexposed(top string) error {
	if l.Exposed != nil && l.Exposed(top) {
		return refuse(LandFailed, api.CodeWorktreeInUse, "A sandboxed session is running in %s, so reins will not write there. Stop it, and land again.", top)
	}
	return nil
}

// inspectFiles refuses what `git add --all` should not take.
func (l Landing) inspectFiles(ctx context.Context, v *view, route Route) (dirty bool, _ error) {
	var unmerged []string
	overlooked := map[string]bool{}
	for _, e := range v.index {
		if e.tag == 'h' || e.tag == 's' || e.tag == 'S' {
			overlooked[e.path] = true
		}
		if e.stage != "0" {
			unmerged = append(unmerged, e.path)
		}
	}
	if len(unmerged) > 0 {
		return false, &Conflict{Files: slices.Compact(unmerged), With: route.Base, Begun: true}
	}
	changed, err := v.changed(ctx)
	for _, name := range changed {
		switch {
		case isFolderName(name):
			return false, notLandable("%s is a repository of its own, whose files a commit would leave out. Remove its .git, or have git ignore it.", quoted(name))
		case overlooked[name]:
			return false, notLandable("%s has changed, but is marked assume-unchanged or skip-worktree, so a commit would leave it out. "+
				"Take the change back, or clear the mark with `git update-index`.", quoted(name))
		case l.Protected != nil && l.Protected(filepath.Join(v.dir, name)):
			return false, notLandable("%s has changed, and the policy keeps it from the review, so reins will not commit it. "+
				"Commit it yourself in %s, or have git ignore it.", quoted(name), v.dir)
		}
	}
	return len(changed) > 0 || unfinishedIn(v.dir) != "", err
}

// changed is [view.status] with each new file by itself. Only a nested repository is named as a folder.
func (v *view) changed(ctx context.Context) ([]string, error) {
	paths, err := v.list(ctx, "status", "--porcelain", "-z", "--untracked-files=all", "--ignore-submodules=dirty", "--no-renames")
	for i, line := range paths {
		paths[i] = line[min(len("XY "), len(line)):]
	}
	return append(paths, v.hiddenChanges...), err
}

// inspectSubmodule keeps the base from naming a commit that only the worktree's clone has.
func inspectSubmodule(ctx context.Context, v *view, name string) error {
	changed, err := v.status(ctx)
	if len(changed) > 0 {
		return notLandable("The submodule %s has uncommitted work, such as %s. Commit and push that first.", quoted(name), quoted(changed[0]))
	} else if err != nil {
		return err
	}
	commits, err := v.unpushed(ctx)
	if len(commits) > 0 {
		return notLandable("The submodule %s has commits that only this worktree has, such as %s. Push them first.", quoted(name), quoted(commits[0]))
	}
	return err
}

// Update puts the branch and its worktree at the merge.
func (l Landing) Update(ctx context.Context, route Route, m Merge) error {
	repository, g, err := l.open(ctx)
	if err != nil || m.Updated == m.Tip {
		return err
	}
	if err := l.move(ctx, repository, route.Branch, m.Tip, m.Updated); err != nil {
		return err
	}
	return l.followSubmodules(ctx, repository, g, true)
}

// Verify refuses a worktree that has anything but the files of a commit. when completes "... have changed".
func (l Landing) Verify(ctx context.Context, route Route, commit, when string) error {
	g, err := openGit(ctx, l.Top())
	if err != nil {
		return err
	}
	var changed []string
	err = l.Confine.in(g.dir, func(box *Sandbox) error {
		return lookThrough(ctx, g.dir, "", l.Approved, box, func(v *view, way string) error {
			names, err := v.status(ctx)
			for _, name := range names {
				changed = append(changed, quoted(way+name))
			}
			return err
		})
	})
	switch {
	case err != nil:
		return err
	case len(changed) > 0:
		return refuse(LandFailed, api.CodeFilesChanged, "Files in the worktree have changed %s, so nothing was landed: %s. "+
			"Have git ignore them, or land again to commit them.", when, some(changed))
	case g.branch(ctx) != route.Branch || g.commit(ctx, "HEAD") != commit:
		return refuse(LandFailed, api.CodeFilesChanged, "The worktree's branch has changed %s, so nothing was landed. Land again.", when)
	}
	return nil
}
