package workspace

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/api"
)

// base is where a worktree's branch started. It is kept outside the repository, where an agent could change it to hide its work.
type base struct {
	Branch string `json:"branch,omitempty"` // empty if the repository was on none
	Commit string `json:"commit"`

	Asked    string `json:"asked,omitempty"`    // the base as a person spelled it
	Named    string `json:"named,omitempty"`    // the worktree's own branch, if a person has named it
	Borrowed bool   `json:"borrowed,omitempty"` // that branch was there before, so no release deletes it
}

func (p Provider) recordedBase(key string) (b base, ok bool) {
	if p.Bases == "" {
		return b, false
	}
	data, err := os.ReadFile(filepath.Join(p.Bases, key))
	return b, err == nil && json.Unmarshal(data, &b) == nil
}

func (p Provider) saveBase(key string, b base) error {
	if p.Bases == "" {
		return nil
	}
	data, err := json.Marshal(b)
	if err == nil {
		err = os.MkdirAll(p.Bases, 0o700)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(p.Bases, key), data, 0o600)
}

func (p Provider) forgetBase(key string) {
	if p.Bases != "" {
		p.forgetRecord(key)
		_ = os.Remove(p.sandboxMark(key))
		_ = os.Remove(p.teardownRecord(key))
	}
}

func (p Provider) forgetRecord(key string) {
	if p.Bases != "" {
		_ = os.Remove(filepath.Join(p.Bases, key)) // the next branch of that name replaces it anyway
	}
}

// baseOf returns as much as is known of a worktree's base.
func (p Provider) baseOf(ctx context.Context, g git, key string, trunk target) (b base) {
	if p.Bases == "" {
		return b
	}
	if b, ok := p.recordedBase(key); ok {
		b.Commit = g.commit(ctx, b.Commit) // git may have dropped it since
		return b
	}
	// Of a branch that has no record, git's reflog may still have the start.
	branch, _ := p.Branch(key)
	log, _ := g.run(ctx, "log", "--walk-reflogs", "--format=%H %gs", "refs/heads/"+branch, "--")
	commit, how, _ := strings.Cut(log[strings.LastIndexByte(log, '\n')+1:], " ")
	if how != "branch: Created from HEAD" {
		return base{}
	}
	holders, _ := g.run(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", "--contains", commit, "refs/heads/")
	others := slices.DeleteFunc(strings.Fields(holders), func(name string) bool { return strings.HasPrefix(name, "reins/") })
	for _, name := range append([]string{trunk.name, Locate(p.Repository).Branch}, others...) {
		if slices.Contains(others, name) {
			return base{Branch: name, Commit: commit}
		}
	}
	return base{Commit: commit}
}

// target is a branch that work is compared with, or merged into.
type target struct {
	name string
	refs []string // its local branch and the remote's, where they exist: either may be ahead
}

// branch returns the one that is checked out, or "".
func (g git) branch(ctx context.Context) string {
	ref, _ := g.run(ctx, "symbolic-ref", "--quiet", "HEAD") // it fails on a detached HEAD
	return strings.TrimPrefix(ref, "refs/heads/")
}

// target is zero if there is no such branch.
func (g git) target(ctx context.Context, name string) target {
	if name == "" {
		return target{}
	}
	wanted := []string{"refs/heads/" + name, "refs/remotes/origin/" + name}
	for _, s := range g.config {
		if s.key == "branch."+name+".remote" && s.value != "origin" {
			wanted = append(wanted, "refs/remotes/"+s.value+"/"+name)
		}
	}
	found, _ := g.run(ctx, append([]string{"for-each-ref", "--format=%(refname)", "--"}, wanted...)...)
	refs := slices.DeleteFunc(strings.Fields(found), func(ref string) bool { return !slices.Contains(wanted, ref) })
	if len(refs) == 0 {
		return target{}
	}
	return target{name, refs}
}

// trunk finds the default branch: origin's HEAD, else main, else master. It is zero if there is none of them.
func (g git) trunk(ctx context.Context) target {
	head, _ := g.run(ctx, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD") // it fails where there is none
	for _, name := range []string{strings.TrimPrefix(head, "refs/remotes/origin/"), "main", "master"} {
		if t := g.target(ctx, name); t.name != "" {
			return t
		}
	}
	return target{}
}

// targetOf returns the branch of a base or, once that is gone, the default branch.
func (g git) targetOf(ctx context.Context, b base, trunk target) target {
	if b.Branch != trunk.name {
		if t := g.target(ctx, b.Branch); t.name != "" {
			return t
		}
	}
	return trunk
}

// mergeBase returns what a diff is against, and nothing in a repository with no commit.
func (r Repository) mergeBase(ctx context.Context, g git, asked, branch string) (name, commit string, err error) {
	head := g.commit(ctx, "HEAD")
	if asked != "" && asked != "HEAD" {
		if other := g.commit(ctx, asked); other != "" && head != "" {
			if commit, err := g.run(ctx, "merge-base", head, other); err == nil {
				return asked, commit, nil
			}
		}
		return "", "", refuse(ReadFailed, api.CodeInvalid, "%s is no branch or commit that shares history with HEAD.", quoted(asked))
	}
	if head == "" {
		return "", "", ctx.Err()
	}
	if asked == "" {
		against := r.against(ctx, g, branch)
		// Given several, git finds the nearest.
		if commit, err := g.run(ctx, append([]string{"merge-base", head}, against.refs...)...); err == nil {
			return against.name, commit, nil
		}
	}
	return "HEAD", head, ctx.Err()
}

// against returns what a branch is compared with by default.
func (r Repository) against(ctx context.Context, g git, branch string) target {
	var start base
	trunk := g.trunk(ctx)
	if r.Spot != nil {
		start = r.Spot.baseOf(ctx, g, r.Spot.Key, trunk)
	}
	t := g.targetOf(ctx, start, trunk)
	switch t.name {
	case "":
		t = target{"main-worktree/HEAD", []string{"main-worktree/HEAD"}}
	case branch: // then what is new is what origin lacks
		return target{"origin/" + branch, []string{"refs/remotes/origin/" + branch}}
	}
	if start.Commit != "" { // what it started from is not its work, even if the base has been rewritten or deleted
		t.refs = append(slices.Clone(t.refs), start.Commit)
	}
	return t
}
