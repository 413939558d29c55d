package workspace

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// checkOut fills a new worktree. It writes all files without filters first, so that the
// scripts which those name can be checked as this branch has them, before any is run.
func checkOut(ctx context.Context, top string, approved Approvals) error {
	g, err := openGit(ctx, top) // anew, as includeIf can give it settings of its own
	if err != nil {
		return err
	}
	if _, err := g.run(ctx, "read-tree", "--reset", "-u", "HEAD"); err != nil {
		return err
	}
	filtered, err := g.filteredFiles(ctx)
	if err != nil {
		return err
	}
	return g.smudge(ctx, approved, filtered)
}

// smudge checks files out again, through their filters.
func (g git) smudge(ctx context.Context, approved Approvals, files []filteredFile) error {
	if len(files) == 0 {
		return nil
	}
	g, err := g.withFilters(ctx, approved, toCheckOut)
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
	files, err := inside.unsmudged(ctx)
	if err != nil {
		return err
	}
	if err := inside.smudge(ctx, p.Approved, files); err != nil {
		for _, f := range files { // put back as they were
			if !exists(filepath.Join(top, f.path)) {
				_, _ = inside.run(context.WithoutCancel(ctx), "checkout-index", "--index", "--", f.path)
			}
		}
		return err
	}
	return p.saveBase(key, p.baseOf(ctx, g, key, g.trunk(ctx)))
}

// unsmudged returns the filtered files that are on disk just as git stores them. Nobody has edited those.
func (g git) unsmudged(ctx context.Context) (files []filteredFile, err error) {
	filtered, err := g.filteredFiles(ctx)
	if err != nil || len(filtered) == 0 {
		return nil, err
	}
	index, err := g.entries(ctx)
	if err != nil {
		return nil, err
	}
	stored := map[string]string{}
	for _, e := range index {
		if e.tag == 'H' {
			stored[e.path] = e.id
		}
	}
	var names strings.Builder
	for _, f := range filtered {
		names.WriteString(gitQuoted(f.path, "") + "\n")
	}
	hashes, err := g.output(ctx, strings.NewReader(names.String()), "hash-object", "--no-filters", "--stdin-paths")
	for i, id := range strings.Fields(hashes) {
		if f := filtered[i]; stored[f.path] == id {
			files = append(files, f)
		}
	}
	return files, err
}
