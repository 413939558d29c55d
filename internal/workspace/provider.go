package workspace

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/reins/reins/api"
	wire "github.com/reins/reins/wire/link"
)

// unfinished is the reason of the lock that a worktree has until its files are checked out.
const unfinished = "reins-is-checking-out"

// Provider keeps workspaces, each a folder in Root that is named by its key.
// Changes under one Root take turns, whichever Provider makes them.
type Provider struct {
	Root       string // absolute; without it everything is refused
	Repository string // the top of a work tree; without it, workspaces are plain folders
	Scheme     string // of branches; by default [DefaultScheme]
	OwnBranch  bool   // a release deletes only the key's own branch, and not another that is checked out
	Bases      string // a folder that agents cannot write; without it, every worktree's base is the default branch
	Trash      Trash
	Approved   Approvals
	Confine    Confine
	// InUse, if set, keeps a workspace from any release, a forced one too. It gets a path
	// without symlinks. Whoever says yes from before Provision on cannot lose a race with Release.
	InUse func(path string) bool
	Wish  Wish
	// Warn, if set, is told what a new worktree has to do without.
	Warn func(message string)

	onlyAsking bool // see [Provider.MayRelease]
}

func (p Provider) warn(format string, args ...any) {
	if p.Warn != nil {
		p.Warn(fmt.Sprintf(format, args...))
	}
}

var turns sync.Map // by root, a channel with room for one

// takeTurn is for all of a root, as git's worktree commands trip over each other's half-made entries.
func takeTurn(ctx context.Context, root string) (done func(), err error) {
	stored, _ := turns.LoadOrStore(root, make(chan struct{}, 1))
	turn := stored.(chan struct{})
	select {
	case turn <- struct{}{}:
		return func() { <-turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// root returns Root without symlinks, which is how git spells it.
func (p Provider) root(reason wire.Reason) (string, error) {
	if !filepath.IsAbs(p.Root) {
		return "", refuse(reason, api.CodeUnsupported, "This host has no workspace root.")
	}
	return resolve(p.Root), nil
}

// Branch returns the key's own branch: the one that was named for it, or else the scheme's.
func (p Provider) Branch(key string) (string, error) {
	if b, _ := p.recordedBase(key); b.Named != "" {
		return b.Named, nil
	}
	return p.schemeBranch(key)
}

func (p Provider) schemeBranch(key string) (string, error) {
	return ExpandScheme(cmp.Or(p.Scheme, DefaultScheme), p.Repository, key)
}

// Check says whether Provision could work, and changes nothing.
func (p Provider) Check(ctx context.Context, key string) (err error) {
	defer wrap(ProvisionFailed, &err)
	if err := CheckKey(key); err != nil || p.Repository == "" {
		return err
	}
	g, err := openGit(ctx, p.Repository)
	if err != nil {
		return err
	}
	start, err := p.startOf(ctx, g, key)
	if err == nil && start.from != "" {
		_, err = g.withFilters(ctx, p.Approved, toCheckOut, nil)
	}
	return err
}

// Provision returns the workspace of a key, and makes it if it is not there. A worktree
// gets the key's branch as it is, or else a new one from the base that is wished for, by default the repository's HEAD.
func (p Provider) Provision(ctx context.Context, key string) (path string, err error) {
	defer wrap(ProvisionFailed, &err)
	root, err := p.root(ProvisionFailed)
	if err = cmp.Or(err, CheckKey(key)); err != nil {
		return "", err
	}
	done, err := takeTurn(ctx, root)
	if err != nil {
		return "", err
	}
	defer done()
	path = filepath.Join(root, key)
	info, err := os.Lstat(path)
	there := err == nil
	switch {
	case there && !info.IsDir():
		return "", refuse(ProvisionFailed, api.CodePathEscape, "%s is a link or a file, where a workspace should be. Remove it, or use another key.", path)
	case p.Repository == "":
		return path, os.MkdirAll(path, 0o700)
	}

	g, err := openGit(ctx, p.Repository)
	if err != nil {
		return "", err
	}
	trees, err := g.worktrees(ctx, root)
	if err != nil {
		return "", err
	}
	if tree, known := trees[key]; known && (!there || tree.lock == unfinished) {
		// What git still keeps of it may be work.
		if _, err := p.releaseWorktree(ctx, wire.Release{}, path, there); err != nil {
			return "", refuse(ProvisionFailed, named(ProvisionFailed, err).Code, "Its folder is gone, and it cannot be made anew. %v Release it first.", err)
		}
	} else if known {
		if _, err := p.startOf(ctx, g, key); err != nil && p.Wish.binds() {
			return "", err
		}
		return path, p.adopt(ctx, g, key, path)
	} else if there && os.Remove(path) != nil { // an empty folder is no workspace yet
		return path, nil
	}
	return path, p.add(ctx, g, key, path)
}

func (p Provider) add(ctx context.Context, g git, key, path string) error {
	start, err := p.startOf(ctx, g, key)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if start.record != nil {
		if err := p.saveBase(key, *start.record); err != nil {
			return err
		}
	}
	args := []string{"worktree", "add", "--quiet", "--no-checkout", "--lock", "--reason", unfinished}
	if start.from == "" {
		args = append(args, path, start.branch)
	} else {
		args = append(args, "-b", start.branch, path, start.from)
	}
	if _, err = g.run(ctx, args...); err == nil {
		if err = p.fill(ctx, g, path); err != nil {
			// Nobody has worked here yet. If this fails too, the lock has the next try begin again.
			_, _ = g.run(ctx, "worktree", "remove", "--force", "--force", path)
			if start.from != "" {
				_, _ = g.run(ctx, "branch", "-D", "--", start.branch)
			}
		}
	}
	if err != nil {
		if start.record != nil {
			p.forgetRecord(key)
		}
		return err
	}
	_, err = g.run(ctx, "worktree", "unlock", path)
	return err
}

// fill gives a new worktree its files, and what the checkout has besides: submodules, and the files of .worktreeinclude.
func (p Provider) fill(ctx context.Context, checkout git, top string) error {
	g, err := openGit(ctx, top) // anew, as includeIf can give it settings of its own
	if err != nil {
		return err
	}
	var (
		listing  errgroup.Group
		included []string
	)
	listing.Go(func() (err error) { // it walks the whole checkout
		included, err = checkout.included(ctx)
		return err
	})
	if err := cmp.Or(p.checkOut(ctx, g, top), listing.Wait()); err != nil {
		return err
	}
	if err := p.addSubmodules(ctx, checkout, g, top, maxSubmoduleDepth); err != nil {
		return err
	}
	return p.copyIncluded(ctx, checkout, g, included)
}
