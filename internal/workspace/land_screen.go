package workspace

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// MayCommit refuses to commit a copy of a file that the checkout keeps out of git. An agent that rewrites .gitignore exposes those.
func (l Landing) MayCommit(ctx context.Context) error {
	repository, g, err := l.open(ctx)
	if err != nil {
		return err
	}
	names, err := g.list(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	staged, stagedErr := g.list(ctx, "diff-index", "--cached", "-z", "--name-only", "--no-renames", "--diff-filter=A", "HEAD", "--")
	if err := cmp.Or(err, stagedErr); err != nil {
		return err
	}
	secrets, err := repository.keptOut(ctx, append(names, staged...))
	if len(secrets) > 0 {
		return notLandable("Your checkout has git ignore %s, but the worktree does not, so reins will not commit that. "+
			"Mend the worktree's .gitignore, and unstage it. If it is to land, stop ignoring it in your checkout.", some(secrets))
	}
	return err
}

// ScreenSecrets refuses a merge whose result has such a file, or any commit on the way there.
func (l Landing) ScreenSecrets(ctx context.Context, m Merge) error {
	repository, err := openGit(ctx, l.Repository)
	if err != nil || m.Empty {
		return err
	}
	added, err := repository.list(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=A", m.Onto, m.Result, "--")
	if err != nil {
		return err
	}
	if secrets, err := repository.keptOut(ctx, added); err != nil || len(secrets) > 0 {
		return cmp.Or(err, notLandable("The branch has committed %s, which your checkout has git ignore. "+
			"Take that out of git there. If it is to land, stop ignoring it in your checkout.", some(secrets)))
	}
	added, err = repository.list(ctx, "log", "-z", "--format=", "--name-only", "--no-renames", "--diff-filter=A", "--no-show-signature",
		m.Result, "--not", m.Onto, "--")
	if err != nil {
		return err
	}
	secrets, err := repository.keptOut(ctx, added)
	if len(secrets) > 0 {
		return notLandable("An earlier commit of the branch has %s, which your checkout has git ignore. "+
			"Have that commit rewritten, or land with --squash.", some(secrets))
	}
	return err
}

// keptOut returns, quoted, those of some files that a checkout has, ignores and does not track.
func (g git) keptOut(ctx context.Context, names []string) (found []string, _ error) {
	top := resolve(g.dir)
	names = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool {
		path := filepath.Join(top, name)
		info, err := os.Lstat(path)
		return err != nil || info.IsDir() || resolve(filepath.Dir(path)) != filepath.Dir(path)
	})
	for batch := range slices.Chunk(names, 200) {
		ignored, err := g.list(ctx, slices.Concat([]string{"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"}, batch)...)
		if err != nil {
			return nil, err
		}
		for _, name := range ignored {
			found = append(found, quoted(name))
		}
	}
	return found, nil
}

// ScreenSandboxed refuses a merge that would give a sandboxed agent's files a place where they run outside by themselves.
//
// A sandbox closes such places in its own work tree. But a linked hook, an included setting or a folder on the PATH leads into
// the checkout alone, so the worktree's copy is open. So is a new folder of settings below the top.
func (l Landing) ScreenSandboxed(ctx context.Context, route Route, m Merge, isSettings func(name string) bool) error {
	repository, g, err := l.open(ctx)
	if err != nil || m.Empty {
		return err
	}
	differences, diffErr := repository.differences(ctx, m.Onto, m.Result)
	closed, closedErr := placesThatRun(ctx, g.dir)
	running, err := placesThatRun(ctx, repository.dir)
	if err := cmp.Or(diffErr, closedErr, err); err != nil {
		return err
	}
	if holder, found, _ := repository.checkoutOf(ctx, route.Base); found && holder.dir != repository.dir { // moving the base reports the error
		more, err := placesThatRun(ctx, holder.dir)
		if err != nil {
			return err
		}
		running = append(running, more...)
	}
	var names []string
	for _, d := range differences {
		touches := func(place string) bool {
			return strings.HasPrefix(d.path+"/", place+"/") || strings.HasPrefix(place, d.path+"/")
		}
		switch {
		case d.before.mode == gitlink && d.after.mode == gitlink: // the checkout's submodules stay as they are
		case slices.ContainsFunc(closed, func(place string) bool { return strings.HasPrefix(d.path+"/", place+"/") }): // a person's change
		case slices.ContainsFunc(running, touches), isSettings(d.path) && repository.isNewBelowTop(ctx, m.Onto, d.path, isSettings):
			names = append(names, quoted(d.path))
		}
	}
	if len(names) > 0 {
		return notLandable("A sandboxed agent has worked on this branch, which changes what runs outside the sandbox by itself: %s. "+
			"Have that taken back, or read it and merge %s yourself.", some(names), route.Branch)
	}
	return nil
}

// placesThatRun returns, relative to a work tree, what git would run or read as settings there, and its folders on the host's PATH.
func placesThatRun(ctx context.Context, top string) (places []string, _ error) {
	top = resolve(top)
	paths, err := ProtectedIn(ctx, top)
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.IsAbs(folder) {
			paths = append(paths, resolve(folder))
		}
	}
	for _, path := range paths {
		if place, err := filepath.Rel(top, path); err == nil && filepath.IsLocal(place) {
			places = append(places, filepath.ToSlash(place))
		}
	}
	return places, err
}

// isNewBelowTop reports whether a file's folder of settings is not at the top, and is none that a commit has.
func (g git) isNewBelowTop(ctx context.Context, commit, name string, isSettings func(string) bool) bool {
	for isSettings(filepath.Dir(name)) {
		name = filepath.Dir(name)
	}
	if filepath.Dir(name) == "." {
		return false
	}
	_, absent := g.run(ctx, "rev-parse", "--verify", "--quiet", commit+":"+filepath.ToSlash(name))
	return absent != nil
}
