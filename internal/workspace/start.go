package workspace

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/reins/reins/api"
)

// Wish is what a person asks of a new worktree. Its zero value asks for the key's usual branch, from the repository's HEAD.
type Wish struct {
	Base   string // a branch, a tag or a commit
	Branch string // the worktree's own
	// Yields is for a session that has run before. It joins the worktree as that is now, and can do without a base that is gone.
	Yields bool
}

func (w Wish) binds() bool { return !w.Yields && (w.Base != "" || w.Branch != "") }

// start says how a key gets its branch.
type start struct {
	branch string
	from   string // the commit to make it at, unless it exists
	record *base  // to save, if there is anything new to know
}

func (p Provider) startOf(ctx context.Context, g git, key string) (start, error) {
	usual, err := p.schemeBranch(key)
	if err != nil {
		return start{}, err
	}
	recorded, known := p.recordedBase(key)
	if own := cmp.Or(recorded.Named, usual); g.commit(ctx, "refs/heads/"+own) != "" {
		if err := p.Wish.agreesWith(key, own, recorded, known); err != nil {
			return start{}, err
		} else if known || p.Wish.Base == "" {
			return start{branch: own}, nil
		}
	}

	s := start{branch: cmp.Or(p.Wish.Branch, usual)}
	if why := branchFault(s.branch); why != "" || s.branch == "HEAD" || s.branch == "@" {
		return s, refuse(ProvisionFailed, api.CodeInvalid, "The branch's name %s %s.", quoted(s.branch), cmp.Or(why, "is git's own"))
	}
	b, err := p.wishedBase(ctx, g)
	if err != nil {
		return s, err
	}
	s.from, s.record = b.Commit, &b
	tip := g.commit(ctx, "refs/heads/"+s.branch)
	if s.branch != usual {
		b.Named, b.Borrowed = s.branch, tip != ""
	}
	switch {
	case s.branch == b.Branch:
		return s, refuse(ProvisionFailed, api.CodeInvalid,
			"%s cannot be both the worktree's branch and its base. Name another with --branch or --base.", quoted(s.branch))
	case tip != "":
		s.from = ""
	case b.Named != "": // as git switch does, it goes on with origin's branch of that name
		tip = g.commit(ctx, "refs/remotes/origin/"+s.branch)
		s.from = cmp.Or(tip, s.from)
	}
	if tip != "" {
		if b.Commit, err = g.run(ctx, "merge-base", b.Commit, tip); err != nil {
			return s, refuse(ProvisionFailed, api.CodeInvalid, "The branch %s shares no history with its base. Name one with --base.", quoted(s.branch))
		}
	}
	return s, nil
}

// agreesWith refuses a wish that a key's branch, which exists, does not meet.
func (w Wish) agreesWith(key, own string, recorded base, known bool) error {
	switch {
	case w.Yields:
	case w.Branch != "" && w.Branch != own:
		return refuse(ProvisionFailed, api.CodeInvalid,
			"The key %s has the branch %s already. Leave --branch out, or use another key.", quoted(key), quoted(own))
	case known && !slices.Contains([]string{"", recorded.Asked, recorded.Branch, recorded.Commit}, w.Base):
		return refuse(ProvisionFailed, api.CodeInvalid, "The key %s has a branch already, which started from %s. Leave --base out, or use another key.",
			quoted(key), quoted(cmp.Or(recorded.Asked, recorded.Branch, recorded.Commit)))
	}
	return nil
}

// wishedBase returns where a new branch starts. A tag or a commit has no branch to go back to.
func (p Provider) wishedBase(ctx context.Context, g git) (base, error) {
	if asked := p.Wish.Base; asked != "" && asked != "HEAD" {
		if commit := g.commit(ctx, "refs/heads/"+asked); commit != "" && branchFault(asked) == "" {
			return base{Branch: asked, Commit: commit, Asked: asked}, nil
		}
		for _, name := range []string{asked, "refs/remotes/origin/" + asked} {
			if commit := g.commit(ctx, name); commit != "" {
				ref, _ := g.run(ctx, "rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", name) // a commit has none
				return base{Branch: branchOfRef(ref), Commit: commit, Asked: asked}, nil
			}
		}
		if !p.Wish.Yields {
			return base{}, cmp.Or(ctx.Err(), refuse(ProvisionFailed, api.CodeInvalid,
				"%s is no branch, tag or commit in %s. If it is new on the remote, fetch it first.", quoted(asked), p.Repository))
		}
		p.warn("The base %s is gone, so the worktree starts from the repository's HEAD.", quoted(asked))
	}
	if commit := g.commit(ctx, "HEAD"); commit != "" {
		return base{Branch: g.branch(ctx), Commit: commit, Asked: p.Wish.Base}, nil
	}
	if _, err := g.run(ctx, "rev-parse", "--git-dir"); err != nil {
		return base{}, err
	}
	return base{}, refuse(ProvisionFailed, api.CodeNoRepository,
		"%s has no commit yet, and a worktree starts from one. Commit something first.", p.Repository)
}

// branchOfRef returns the name of a local or a remote's branch, and "" for any other ref.
func branchOfRef(ref string) string {
	if name, ok := strings.CutPrefix(ref, "refs/heads/"); ok {
		return name
	}
	if rest, ok := strings.CutPrefix(ref, "refs/remotes/"); ok {
		_, name, _ := strings.Cut(rest, "/")
		return name
	}
	return ""
}

// maxBases bounds the branches that are offered.
const maxBases = 100

// Starts returns the branches that a worktree could start from: the one that is checked out, if
// any, and then the repository's and origin's, by their last commit. Worktrees' usual branches come last.
func (p Provider) Starts(ctx context.Context) (bases []api.Base, err error) {
	defer wrap(ListFailed, &err)
	g, err := openGit(ctx, p.Repository)
	if err != nil {
		return nil, err
	}
	refs, err := g.run(ctx, "for-each-ref", "--sort=-committerdate", "--format=%(refname)", "refs/heads/", "refs/remotes/origin/")
	current, seen := g.branch(ctx), map[string]bool{"HEAD": true}
	for ref := range strings.FieldsSeq(refs) {
		if name := branchOfRef(ref); !seen[name] {
			seen[name] = true
			bases = append(bases, api.Base{Name: valid(name), Current: name == current})
		}
	}
	rank := func(b api.Base) int {
		switch {
		case b.Current:
			return 0
		case strings.HasPrefix(b.Name, "reins/"):
			return 2
		}
		return 1
	}
	slices.SortStableFunc(bases, func(a, b api.Base) int { return rank(a) - rank(b) })
	return bases[:min(len(bases), maxBases)], err
}
