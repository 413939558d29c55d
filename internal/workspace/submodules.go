package workspace

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// `git submodule update` would take addresses from .gitmodules and commands from the settings, and an agent can write both.
// So each submodule is cloned from the checkout's own clone, without its settings or hooks.

const (
	maxSubmoduleDepth = 10
	fetchTime         = 2 * time.Minute
)

// submodule is one that a work tree's commit has.
type submodule struct{ name, path, commit string }

// addSubmodules checks out those of tree that the checkout has set up, at any depth. top is the worktree that it is all in.
func (p Provider) addSubmodules(ctx context.Context, checkout, tree git, top string, depth int) error {
	all, err := tree.namedSubmodules(ctx)
	if err != nil || depth == 0 {
		return err
	}
	for _, s := range all {
		path := filepath.Join(tree.dir, s.path)
		if there, err := os.ReadDir(path); err != nil || len(there) > 0 {
			continue
		}
		source, inside, err := s.clone(ctx, checkout, tree)
		if err != nil {
			if ctx.Err() != nil {
				return err
			}
			p.warn("The submodule %s is left empty: %s.", quoted(strings.TrimPrefix(path, top+"/")), strings.TrimSuffix(err.Error(), "."))
			continue
		}
		if err := p.checkOut(ctx, inside, top); err != nil {
			return err
		}
		if err := p.addSubmodules(ctx, source, inside, top, depth-1); err != nil {
			return err
		}
	}
	return nil
}

// namedSubmodules returns those of the index that .gitmodules names.
func (g git) namedSubmodules(ctx context.Context) (all []submodule, err error) {
	if !exists(filepath.Join(g.dir, ".gitmodules")) {
		return nil, nil
	}
	fields, _ := g.list(ctx, "config", "--no-includes", "--blob=HEAD:.gitmodules", "--list", "-z") // what git cannot read names none
	names := map[string]string{}
	for _, field := range fields {
		if key, path, _ := strings.Cut(field, "\n"); matches(key, "submodule.", ".path") {
			names[path] = strings.TrimSuffix(strings.TrimPrefix(key, "submodule."), ".path")
		}
	}
	entries, err := g.entries(ctx)
	for _, e := range entries {
		name, path := names[e.path], filepath.Join(g.dir, e.path)
		if e.mode == gitlink && e.stage == "0" && filepath.IsLocal(name) && filepath.Clean(name) == name && resolve(path) == path {
			all = append(all, submodule{name, e.path, e.id})
		}
	}
	return all, err
}

// clone gives tree a clone of its own, at the commit and with no files yet. It also returns the checkout's. If it fails, it leaves nothing.
func (s submodule) clone(ctx context.Context, checkout, tree git) (source, inside git, err error) {
	url, original := checkout.last("submodule."+s.name+".url"), filepath.Join(checkout.dir, s.path)
	if url == "" || !exists(filepath.Join(original, ".git")) || resolve(original) != filepath.Join(resolve(checkout.dir), s.path) {
		return source, inside, errors.New("your checkout does not have it. `git submodule update --init --recursive` there gives it to new worktrees")
	}
	if source, err = openGit(ctx, original); err != nil {
		return source, inside, err
	}
	modules, err := tree.path(ctx, "modules")
	if err != nil {
		return source, inside, err
	}
	path, gitDir := filepath.Join(tree.dir, s.path), filepath.Join(modules, s.name)
	for above := range Upward(gitDir, modules) {
		if exists(filepath.Join(above, "HEAD")) { // its files could pass for that one's hooks
			return source, inside, errors.New("its name leads into another submodule's git folder")
		}
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, os.RemoveAll(gitDir), os.RemoveAll(filepath.Join(path, ".git")), os.MkdirAll(path, 0o777))
		}
	}()
	if err := os.MkdirAll(filepath.Dir(gitDir), 0o777); err != nil {
		return source, inside, err
	}
	// On one disk the objects are linked, and take no room.
	if _, err := tree.with(localOnly).run(ctx,
		"clone", "--quiet", "--no-checkout", "--template=", "--origin=checkout", "--separate-git-dir="+gitDir, "--", source.common, path); err != nil {
		return source, inside, err
	}
	if inside, err = openGit(ctx, path); err != nil {
		return source, inside, err
	}
	if err := s.settle(ctx, inside, url); err != nil {
		return source, inside, err
	}
	if tree.last("submodule."+s.name+".url") == "" { // a worktree shares the checkout's settings, and a submodule has its own
		_, err = tree.run(ctx, "config", "submodule."+s.name+".url", url)
	}
	return source, inside, err
}

// settle puts a new clone at the submodule's commit, and connects it to the address that the checkout has for it.
func (s submodule) settle(ctx context.Context, g git, url string) error {
	for _, setting := range [][2]string{
		{"core.worktree", g.dir}, {"remote.origin.url", url}, {"remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*"},
	} {
		if _, err := g.run(ctx, "config", "--", setting[0], setting[1]); err != nil {
			return err
		}
	}
	_ = g.fetch(ctx, localOnly, "checkout", "+refs/remotes/origin/*:refs/remotes/origin/*") // only a convenience
	if err := s.obtain(ctx, g, "checkout", url); err != nil {
		return err
	}
	return s.point(ctx, g, "HEAD", pinned)
}

// The protocols that a clone may use. The others run a program that the address names.
const (
	localOnly = "GIT_ALLOW_PROTOCOL=file"
	usual     = "GIT_ALLOW_PROTOCOL=file:git:http:https:ssh"
)

func (g git) fetch(ctx context.Context, protocols, remote, ref string) error {
	ctx, cancel := context.WithTimeout(ctx, fetchTime)
	defer cancel()
	_, err := g.with(protocols).run(ctx, "fetch", "--quiet", "--no-recurse-submodules", "--no-auto-gc", "--", remote, ref)
	return err
}

// obtain gives a clone the submodule's commit: from the checkout's clone, or else from its address.
func (s submodule) obtain(ctx context.Context, g git, original, url string) error {
	switch {
	case g.commit(ctx, s.commit) != "":
	case g.fetch(ctx, localOnly, original, s.commit) == nil:
	case g.fetch(ctx, usual, url, "+refs/heads/*:refs/remotes/origin/*") == nil && (g.commit(ctx, s.commit) != "" || g.fetch(ctx, usual, url, s.commit) == nil):
	default:
		return cmp.Or(ctx.Err(), errors.New("your checkout's clone lacks its commit "+s.commit[:12]+", which could not be fetched either"))
	}
	return nil
}

// pinned is where reins has last put a clone. As a remote's ref, it also keeps a release from taking that commit for unpushed work.
const pinned = "refs/remotes/checkout/reins-start"

func (s submodule) point(ctx context.Context, g git, refs ...string) error {
	for _, ref := range refs {
		if _, err := g.run(ctx, "update-ref", "--no-deref", ref, s.commit); err != nil {
			return err
		}
	}
	return nil
}

// followSubmodules puts the worktree's submodules at the commits that its index has, which no merge does by itself. Otherwise a
// check would run on old ones, and the next commit would take them back. Unless all is set, one that somebody has moved stays.
func (l Landing) followSubmodules(ctx context.Context, checkout, tree git, all bool) error {
	named, err := tree.namedSubmodules(ctx)
	if err != nil {
		return err
	}
	for _, s := range named {
		if !exists(filepath.Join(tree.dir, s.path, ".git")) {
			continue
		}
		inside, err := openGit(ctx, filepath.Join(tree.dir, s.path))
		if err != nil {
			return err
		}
		head := inside.commit(ctx, "HEAD")
		if head == s.commit || !all && head != inside.commit(ctx, pinned) {
			continue
		}
		refs := []string{"HEAD", pinned}
		source, err := openGit(ctx, filepath.Join(checkout.dir, s.path))
		if err == nil {
			if inside.commit(ctx, s.commit) != "" && source.commit(ctx, s.commit) == "" { // it may have been made here
				refs = refs[:1]
			}
			err = s.obtain(ctx, inside, source.common, checkout.last("submodule."+s.name+".url"))
		}
		if err != nil {
			return notLandable("The submodule %s cannot be brought up to date: %v.", quoted(s.path), err)
		}
		inWorktree := l
		inWorktree.Confine = l.Confine.at(l.Top())
		if err := inWorktree.advance(ctx, inside, head, s.commit); err != nil {
			return err
		}
		if err := s.point(ctx, inside, refs...); err != nil {
			return err
		}
		if err := l.followSubmodules(ctx, source, inside, true); err != nil {
			return err
		}
	}
	if !all {
		return nil
	}
	return l.addSubmodules(ctx, checkout, tree, l.Top(), maxSubmoduleDepth)
}

// at returns the sandbox of one work tree for any folder, such as a submodule in it.
func (c Confine) at(top string) Confine {
	if c == nil {
		return nil
	}
	return func(string) (*Sandbox, error) { return c(top) }
}
