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
	all, err := tree.wantedSubmodules(ctx)
	if err != nil || depth == 0 {
		return err
	}
	for _, s := range all {
		path := filepath.Join(tree.dir, s.path)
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

// wantedSubmodules returns those that .gitmodules names, and that have an empty folder to go in.
func (g git) wantedSubmodules(ctx context.Context) (all []submodule, err error) {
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
		if e.mode != gitlink || !filepath.IsLocal(name) || filepath.Clean(name) != name || resolve(path) != path {
			continue
		}
		if inside, err := os.ReadDir(path); err == nil && len(inside) == 0 {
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
	if _, err := tree.with("GIT_ALLOW_PROTOCOL=file").run(ctx,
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
	fetch := func(g git, remote string, refs ...string) error {
		ctx, cancel := context.WithTimeout(ctx, fetchTime)
		defer cancel()
		_, err := g.run(ctx, append([]string{"fetch", "--quiet", "--no-recurse-submodules", "--no-auto-gc", "--", remote}, refs...)...)
		return err
	}
	for _, setting := range [][2]string{
		{"core.worktree", g.dir}, {"remote.origin.url", url}, {"remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*"},
	} {
		if _, err := g.run(ctx, "config", "--", setting[0], setting[1]); err != nil {
			return err
		}
	}
	local := g.with("GIT_ALLOW_PROTOCOL=file")
	_ = fetch(local, "checkout", "+refs/remotes/origin/*:refs/remotes/origin/*") // only a convenience
	if g.commit(ctx, s.commit) == "" && fetch(local, "checkout", s.commit) != nil {
		remote := g.with("GIT_ALLOW_PROTOCOL=file:git:http:https:ssh")
		if err := fetch(remote, url, "+refs/heads/*:refs/remotes/origin/*"); err != nil || g.commit(ctx, s.commit) == "" && fetch(remote, url, s.commit) != nil {
			return cmp.Or(ctx.Err(), errors.New("your checkout's clone lacks its commit "+s.commit[:12]+", which could not be fetched either"))
		}
	}
	// The second says that the commit is safe elsewhere, so that no release takes it for unpushed work.
	for _, ref := range []string{"HEAD", "refs/remotes/checkout/reins-start"} {
		if _, err := g.run(ctx, "update-ref", "--no-deref", ref, s.commit); err != nil {
			return err
		}
	}
	return nil
}
