package workspace

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	wire "github.com/reins/reins/wire/link"
)

// worktree is what git knows of one.
type worktree struct {
	head, branch, lock         string
	detached, locked, prunable bool
}

// worktrees returns those that are directly in root, by key.
func (g git) worktrees(ctx context.Context, root string) (map[string]worktree, error) {
	out, err := g.run(ctx, "worktree", "list", "--porcelain")
	trees := map[string]worktree{}
	for i, record := range strings.Split(out, "\n\n") {
		said := map[string]string{}
		for line := range strings.SplitSeq(record, "\n") {
			label, value, _ := strings.Cut(line, " ")
			said[label] = value
		}
		has := func(label string) bool { _, ok := said[label]; return ok }
		// The first is the repository itself.
		if path := said["worktree"]; i > 0 && filepath.Dir(path) == root && path != resolve(g.dir) {
			tree := worktree{said["HEAD"], strings.TrimPrefix(said["branch"], "refs/heads/"), said["locked"], has("detached"), has("locked"), has("prunable")}
			if strings.Trim(tree.head, "0") == "" { // a branch with no commit
				tree.head = ""
			}
			trees[filepath.Base(path)] = tree
		}
	}
	return trees, err
}

// Entry is protocol 9's account of a workspace, with what reins adds.
type Entry struct {
	wire.WorkspaceEntry
	Base      string // what it is ahead of, or merged into
	NoCommits bool   // it is still where it started
}

// List returns all workspaces, newest commit first, and the repository's default branch if it has one.
func (p Provider) List(ctx context.Context) (entries []Entry, defaultBranch *string, err error) {
	defer wrap(ListFailed, &err)
	root, err := p.root(ListFailed)
	if err != nil {
		return nil, nil, err
	}
	if p.Repository == "" {
		entries, err = listFolders(root)
		return entries, nil, err
	}
	g, err := openGit(ctx, p.Repository)
	if err != nil {
		return nil, nil, err
	}
	trees, err := g.worktrees(ctx, root)
	if err != nil {
		return nil, nil, err
	}
	trunk, entries := g.trunk(ctx), []Entry{}
	for key, tree := range trees {
		if CheckKey(key) == nil {
			entries = append(entries, p.describe(ctx, g, filepath.Join(root, key), tree, trunk))
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(strings.Compare(*cmp.Or(b.LastCommitAt, new("")), *cmp.Or(a.LastCommitAt, new(""))), strings.Compare(a.Key, b.Key))
	})
	return entries, optional(trunk.name), ctx.Err()
}

// describe leaves out what git cannot tell.
func (p Provider) describe(ctx context.Context, g git, path string, tree worktree, trunk target) Entry {
	entry := Entry{WorkspaceEntry: wire.WorkspaceEntry{
		Key: filepath.Base(path), Path: path, Branch: optional(tree.branch), Head: optional(tree.head),
		Detached: tree.detached, Locked: tree.locked, Prunable: tree.prunable,
	}}
	if tree.head == "" {
		return entry
	}
	stamp, _ := g.run(ctx, "rev-list", "--timestamp", "--max-count=1", tree.head, "--")
	stamp, _, _ = strings.Cut(stamp, " ")
	if seconds, err := strconv.ParseInt(stamp, 10, 64); err == nil {
		entry.LastCommitAt = new(time.Unix(seconds, 0).UTC().Format(time.RFC3339))
	}
	start := p.baseOf(ctx, g, entry.Key, trunk)
	entry.NoCommits = tree.head == start.Commit
	if into := g.targetOf(ctx, start, trunk); into.name != "" {
		if ahead, merged, err := g.standing(ctx, tree.head, into, trunk); err == nil {
			entry.Base, entry.AheadCount, entry.Merged = into.name, &ahead, &merged
		}
	}
	return entry
}

func listFolders(root string) ([]Entry, error) {
	found, err := os.ReadDir(root)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	entries := []Entry{}
	for _, entry := range found {
		if entry.IsDir() && CheckKey(entry.Name()) == nil {
			entries = append(entries, Entry{WorkspaceEntry: wire.WorkspaceEntry{Key: entry.Name(), Path: filepath.Join(root, entry.Name())}})
		}
	}
	return entries, nil
}

func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
