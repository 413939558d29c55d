package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// view is git looking at the files of a work tree, with the approved filters. It has
// a copy of the index, so that it can see every file and still leave the repository alone.
type view struct {
	git
	approved Approvals
	index    []indexEntry // as it was copied
	scratch  string
	box      *Sandbox // nil unless a sandboxed agent has worked here

	hiddenChanges []string // the changed files that the box keeps git from reading
}

type indexEntry struct {
	tag   byte // as ls-files -v gives it
	mode  string
	id    string
	stage string
	path  string
}

// gitlink is the mode of a submodule.
const gitlink = "160000"

// look calls use with a view of g's work tree.
func (g git) look(ctx context.Context, approved Approvals, box *Sandbox, use func(*view) error) (err error) {
	v := &view{approved: approved, box: box}
	if v.git, err = g.withFilters(ctx, approved, toCompare, nil); err != nil {
		return err
	}
	own, err := g.path(ctx, "index")
	if err != nil {
		return err
	}
	if v.scratch, err = os.MkdirTemp("", "reins-index-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(v.scratch) }()
	index := filepath.Join(v.scratch, "index")
	if err := copyIndex(own, index); err != nil {
		return fmt.Errorf("copy git's index: %w", err)
	}
	v.git = v.with("GIT_INDEX_FILE=" + index)
	if box != nil {
		v.confined, v.overrides = &confined{box, index, v.overrides}, g.overrides
	}
	if v.index, err = v.entries(ctx); err != nil {
		return err
	}
	if err := v.unhide(ctx); err != nil {
		return err
	}
	if box != nil {
		if err := v.passOverMasks(ctx); err != nil {
			return err
		}
	}
	return use(v)
}

// lookThrough calls use for the work tree at top and each submodule that is checked out below it, with the way down to that.
// Git would look inside submodules by itself, but with whatever their settings tell it to run.
func lookThrough(ctx context.Context, top, way string, approved Approvals, box *Sandbox, use func(v *view, way string) error) error {
	g, err := openGit(ctx, filepath.Join(top, way))
	if err != nil {
		return err
	}
	return g.look(ctx, approved, box, func(v *view) error {
		if err := use(v, way); err != nil {
			return err
		}
		for _, name := range v.submodules(v.index) {
			if err := lookThrough(ctx, top, way+name+"/", approved, box, use); err != nil {
				return err
			}
		}
		return nil
	})
}

func (g git) entries(ctx context.Context) ([]indexEntry, error) {
	lines, err := g.list(ctx, "ls-files", "--stage", "-v", "-z")
	return parseEntries(lines), err
}

func parseEntries(lines []string) []indexEntry {
	entries := make([]indexEntry, 0, len(lines))
	for _, line := range lines {
		about, path, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(about); len(fields) == 4 { // tag mode id stage
			entries = append(entries, indexEntry{about[0], fields[1], fields[2], fields[3], path})
		}
	}
	return entries
}

// submodules returns those that are checked out.
func (g git) submodules(index []indexEntry) (names []string) {
	for _, e := range index {
		if e.mode != gitlink {
			continue
		}
		if path := filepath.Join(g.dir, e.path); exists(filepath.Join(path, ".git")) && resolve(path) == filepath.Join(resolve(g.dir), e.path) {
			names = append(names, e.path)
		}
	}
	return slices.Compact(names) // a conflict lists one several times
}

// unhide makes git look at the files that it was told not to, but for those that a sparse checkout leaves out.
func (v *view) unhide(ctx context.Context) error {
	var names []string
	for _, e := range v.index {
		if e.tag == 'h' || (e.tag == 's' || e.tag == 'S') && exists(filepath.Join(v.dir, e.path)) {
			names = append(names, e.path)
		}
	}
	return errors.Join(v.updateIndex(ctx, names, "--no-assume-unchanged", "--stdin"), v.updateIndex(ctx, names, "--no-skip-worktree", "--stdin"))
}

func (v *view) updateIndex(ctx context.Context, input []string, args ...string) error {
	if len(input) == 0 {
		return nil
	}
	_, err := v.pipe(ctx, input, append([]string{"update-index", "-z"}, args...)...)
	return err
}

// status returns the paths that are changed or new. It does not look inside submodules.
func (v *view) status(ctx context.Context) ([]string, error) {
	paths, err := v.list(ctx, "status", "--porcelain", "-z", "--untracked-files=normal", "--ignore-submodules=dirty", "--no-renames")
	for i, line := range paths {
		paths[i] = line[min(len("XY "), len(line)):]
	}
	return append(paths, v.hiddenChanges...), err
}

// Dirty reports whether the work tree at top has changes that no commit holds, in a
// submodule too. What git ignores does not count, and a file that it was told not to look at does.
func Dirty(ctx context.Context, top string, approved Approvals, confine Confine) (dirty bool, err error) {
	err = confine.in(top, func(box *Sandbox) (err error) {
		dirty, err = isDirty(ctx, top, approved, box)
		return err
	})
	return dirty, err
}

func isDirty(ctx context.Context, top string, approved Approvals, box *Sandbox) (bool, error) {
	err := lookThrough(ctx, top, "", approved, box, func(v *view, _ string) error {
		paths, err := v.status(ctx)
		if len(paths) > 0 {
			return errEnough
		}
		return err
	})
	if errors.Is(err, errEnough) {
		return true, nil
	}
	return false, err
}

// copyIndex keeps the time, by which git knows the entries that it must not trust.
func copyIndex(from, to string) error {
	source, err := os.OpenFile(from, os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may be a pipe
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return &fs.PathError{Op: "read", Path: from, Err: fs.ErrInvalid}
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, io.LimitReader(source, 4*maxGitOutput))
	return errors.Join(err, target.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}
