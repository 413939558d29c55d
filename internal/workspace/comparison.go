package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/reins/reins/api"
)

// comparison is the files under a [Repository]'s root against one commit.
type comparison struct {
	*view
	api.Compared
	files  Repository
	from   string // a commit, or the empty tree
	to     string // a tree; without one, the work tree
	prefix string // the folder that is compared, from the top; empty, or ending in a slash

	apart map[string]api.ChangedFile // changes whose lines git cannot give, by path
}

// compare calls use with a comparison against the merge base of HEAD and base. It writes nothing to the repository.
func (r Repository) compare(ctx context.Context, base string, use func(*comparison) error) (err error) {
	defer wrap(ReadFailed, &err)
	root := resolve(r.Root)
	where := Locate(root)
	if where.Worktree == "" {
		return refuse(ReadFailed, api.CodeNoRepository, "%s is not in a git repository, so there is nothing to compare it with.", root)
	}
	g, err := openGit(ctx, where.Worktree)
	if err != nil {
		return err
	}
	c := &comparison{Compared: api.Compared{Root: root, Branch: valid(where.Branch)}, files: r, apart: map[string]api.ChangedFile{}}
	if root != where.Worktree {
		c.prefix = strings.TrimPrefix(root, where.Worktree+"/") + "/"
	}
	if r.Turn != nil {
		return r.Turn.compare(ctx, g, c, use)
	}
	if c.Base, c.Commit, err = r.mergeBase(ctx, g, base, where.Branch); err != nil {
		return err
	}
	if c.from = c.Commit; c.from == "" {
		if c.from, err = g.run(ctx, "hash-object", "-t", "tree", "--stdin"); err != nil {
			return err
		}
	}
	compare := func(v *view) error {
		c.view = v
		if err := c.setAsideUnfetched(ctx); err != nil {
			return err
		}
		c.setAsideSubmodules(ctx)
		for _, name := range v.hiddenChanges {
			c.setAside(name, api.FileModified, api.OmittedProtected)
		}
		return use(c)
	}
	return r.Confine.in(where.Worktree, func(box *Sandbox) error { return g.look(ctx, r.Approved, box, compare) })
}

// setAside notes a change by its path from the top, if it is in the folder that is compared.
func (c *comparison) setAside(path, status, why string) {
	if path, ok := strings.CutPrefix(path, c.prefix); ok {
		c.apart[path] = api.ChangedFile{Path: path, Status: status, Omitted: why}
	}
}

// trackNew enters new files in the view's index, so that git compares them and finds their renames.
// It sets aside those that git could not enter and, unless all are wanted, those that it would have to read for long.
func (c *comparison) trackNew(ctx context.Context, all bool) error {
	if c.to != "" {
		return nil
	}
	names, err := c.list(ctx, "ls-files", "--others", "--exclude-standard", "-z", "--", "./"+c.prefix)
	if err != nil || len(names) == 0 {
		return err
	}
	empty, err := c.run(ctx, "hash-object", "--stdin")
	if err != nil {
		return err
	}
	var entries []string
	for _, name := range names {
		folder, isFolder := strings.CutSuffix(name, "/")
		switch {
		case c.apart[strings.TrimPrefix(name, c.prefix)].Omitted != "":
		case isFolder:
			c.setAside(folder, api.FileAdded, api.OmittedRepository)
		case c.isHidden(name):
			c.setAside(name, api.FileAdded, api.OmittedProtected)
		case !all && tooLarge(filepath.Join(c.dir, name)):
			c.setAside(name, api.FileAdded, api.OmittedTooLarge)
		default: // with no time and no size, the entry sends git to the file itself
			entries = append(entries, "100644 "+empty+"\t"+name)
		}
	}
	return c.updateIndex(ctx, entries, "--index-info")
}

func tooLarge(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Size() > MaxDiffedBytes
}

// setAsideSubmodules notes those with changes inside, or of which git cannot tell.
func (c *comparison) setAsideSubmodules(ctx context.Context) {
	for _, name := range c.submodules(c.index) {
		if !strings.HasPrefix(name, c.prefix) {
			continue
		}
		if dirty, err := isDirty(ctx, filepath.Join(c.dir, name), c.approved, c.box); dirty || err != nil {
			c.setAside(name, api.FileModified, api.OmittedSubmodule)
		}
	}
}

// setAsideUnfetched notes the changes whose content a partial clone lacks. One of them would
// fail the whole diff, so the view's index is made to say that they are as they were.
func (c *comparison) setAsideUnfetched(ctx context.Context) error {
	if !c.isPartial() || c.Commit == "" {
		return nil
	}
	objects, err := c.run(ctx, "rev-list", "--objects", "--quiet", "--missing=print", "--no-walk", c.Commit, "HEAD", "--")
	if err != nil || objects == "" {
		return err
	}
	missing := map[string]bool{}
	for line := range strings.FieldsSeq(objects) {
		missing[strings.TrimPrefix(line, "?")] = true
	}
	fields, err := c.list(ctx, "diff-index", "--raw", "--no-renames", "--ignore-submodules", "-z", c.from, "--")
	if err != nil {
		return fmt.Errorf("this partial clone may lack the folders of %s, and reins never fetches. Run `git diff %.12s` there once: %w", c.Base, c.Commit, err)
	}
	var entries, restored []string
	for i := 1; i < len(fields); i += 2 {
		raw, path := strings.Fields(strings.TrimPrefix(fields[i-1], ":")), fields[i] // mode mode id id status
		if len(raw) != 5 || !missing[raw[2]] && !missing[raw[3]] {
			continue
		}
		c.setAside(path, statusOf(raw[4]), api.OmittedNotFetched)
		entries = append(entries, raw[0]+" "+raw[2]+"\t"+path) // the mode 0 of an added file takes it out
		if raw[4] != "A" {
			restored = append(restored, path)
		}
	}
	if err := c.updateIndex(ctx, entries, "--index-info"); err != nil {
		return err
	}
	return c.updateIndex(ctx, restored, "--assume-unchanged", "--stdin")
}

// closeIfProtected withholds a change that the host's rules keep closed.
func (c *comparison) closeIfProtected(f *api.ChangedFile) {
	if c.files.protects(filepath.Join(c.Root, f.Path)) || f.OldPath != "" && c.files.protects(filepath.Join(c.Root, f.OldPath)) {
		f.Omitted, f.Added, f.Removed = api.OmittedProtected, 0, 0
	}
}
