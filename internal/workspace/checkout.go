package workspace

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// checkOut fills the new worktree at top, or a submodule in it. It writes all files without filters first, so that the
// scripts which those name can be checked as this branch has them, before any is run.
func (p Provider) checkOut(ctx context.Context, g git, top string) error {
	if _, err := g.run(ctx, "read-tree", "--reset", "-u", "HEAD"); err != nil {
		return err
	}
	// Most repositories have no file with a filter, which git can say without a walk of the work tree.
	if named, err := g.with("GIT_LITERAL_PATHSPECS=0").run(ctx, "ls-files", "--", ":(exclude,attr:!filter)"); err == nil && named == "" {
		return nil
	}
	filtered, err := g.filteredFiles(ctx)
	if err != nil || len(filtered) == 0 {
		return err
	}
	return p.Confine.in(top, func(box *Sandbox) error { return g.smudge(ctx, p.Approved, box, filtered) })
}

// smudge checks files out again, through their filters.
func (g git) smudge(ctx context.Context, approved Approvals, box *Sandbox, files []filteredFile) error {
	g, err := g.withFilters(ctx, approved, toCheckOut, box)
	if err != nil {
		return err
	}
	names := make([]string, len(files))
	for i, f := range files {
		// Git would not write a file that it takes for up to date.
		if err := os.Remove(filepath.Join(g.dir, f.path)); err != nil {
			return err
		}
		names[i] = f.path
	}
	_, err = g.pipe(ctx, names, "checkout-index", "--index", "-z", "--stdin")
	return err
}

// adopt mends a worktree that has no record of its base, and gives it one. The first release
// made those without filters, and an edit of such a file would be committed encoded twice.
func (p Provider) adopt(ctx context.Context, g git, key, top string) error {
	if p.Bases == "" || exists(filepath.Join(p.Bases, key)) || Locate(top).Worktree != top {
		return nil
	}
	inside, err := openGit(ctx, top)
	if err != nil {
		return err
	}
	if err := p.Confine.in(top, func(box *Sandbox) error { return inside.mend(ctx, p.Approved, box) }); err != nil {
		return err
	}
	return p.saveBase(key, p.baseOf(ctx, g, key, g.trunk(ctx)))
}

// mend smudges the files that were checked out without their filter. An agent may be at work here, and a download may
// be long or cut off. So they are checked out aside, and each then replaces a file that has still not been edited.
func (g git) mend(ctx context.Context, approved Approvals, box *Sandbox) error {
	before, err := g.unsmudged(ctx)
	if err != nil || len(before) == 0 {
		return err
	}
	if g, err = g.withFilters(ctx, approved, toCheckOut, box); err != nil {
		return err
	}
	aside, err := os.MkdirTemp(filepath.Dir(g.dir), "being mended ") // no key has a space
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(aside) }()
	if _, err := g.pipe(ctx, slices.Sorted(maps.Keys(before)), "checkout-index", "--prefix="+aside+"/", "-z", "--stdin"); err != nil {
		return err
	}
	files, err := g.unsmudged(ctx)
	maps.DeleteFunc(files, func(name string, e indexEntry) bool { return before[name] != e })
	if err != nil || len(files) == 0 {
		return err
	}
	// Entered anew they have no size, by which git would take them for changed.
	var entries []string
	for name, e := range files {
		entries = append(entries, e.mode+" "+e.id+"\t"+name)
	}
	if _, err := g.pipe(ctx, entries, "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	for name, e := range files {
		if err := replaceUnedited(g.dir, e, filepath.Join(aside, name)); err != nil {
			return err
		}
	}
	_, _ = g.run(ctx, "update-index", "-q", "--refresh") // it only saves later commands the time
	return nil
}

// replaceUnedited puts another file in the place of one that is as git stores it, and keeps its mode.
func replaceUnedited(top string, e indexEntry, other string) error {
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer root.Close()
	if info, gone := root.Lstat(e.path); gone == nil && isAsStored(root, e.path, e.id) {
		return errors.Join(os.Chmod(other, info.Mode()), os.Rename(other, filepath.Join(top, e.path)))
	}
	return nil
}

// unsmudged returns the filtered files that are on disk just as git stores them, by path.
// Nobody has edited those. One that is reached through a link is another folder's.
func (g git) unsmudged(ctx context.Context) (map[string]indexEntry, error) {
	filtered, err := g.filteredFiles(ctx)
	if err != nil || len(filtered) == 0 {
		return nil, err
	}
	root, err := os.OpenRoot(g.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	index, err := g.entries(ctx)
	stored, files := map[string]indexEntry{}, map[string]indexEntry{}
	for _, e := range index {
		stored[e.path] = e
	}
	for _, f := range filtered {
		if e, path := stored[f.path], filepath.Join(g.dir, f.path); e.tag == 'H' && resolve(path) == path && isAsStored(root, e.path, e.id) {
			files[e.path] = e
		}
	}
	return files, err
}
