package workspace

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
)

// maxLossNames bounds the names of each kind of loss. The rest are counted.
const maxLossNames = 50

// stakes is what the removal of a worktree would lose.
type stakes struct {
	key     string
	refusal error // the first reason why it needs force
	losses  []api.Loss
	inGit   []heldFile
}

func (s *stakes) refuse(code, format string, args ...any) {
	s.refusal = cmp.Or(s.refusal, refuse(ReleaseFailed, code, format, args...))
}

func (s *stakes) lose(kind string, names []string) {
	if len(names) == 0 {
		return
	}
	loss := api.Loss{Kind: kind, More: max(len(names)-maxLossNames, 0)}
	for _, name := range names[:len(names)-loss.More] {
		loss.Names = append(loss.Names, valid(text.Head(name, 300)))
	}
	s.losses = append(s.losses, loss)
}

// unknown refuses because git cannot tell.
func (s *stakes) unknown(why string) {
	s.refuse(api.CodeWorktreeDirty, "%s may have uncommitted work: %s.", quoted(s.key), strings.TrimSuffix(why, "."))
	s.lose(api.LossUnknown, []string{"everything in its folder"})
}

// subjects returns a line for each of some commits.
func (g git) subjects(ctx context.Context, revisions ...string) ([]string, error) {
	return g.list(ctx, slices.Concat([]string{"log", "-z", "--no-color", "--format=%h %s"}, revisions, []string{"--"})...)
}

// weighCommits looks at the branch to delete, if there is one, and at a detached HEAD.
func (s *stakes) weighCommits(ctx context.Context, g git, tree worktree, branch string, into, trunk target) {
	var lost []string
	if branch != "" {
		if into.name == "" {
			into = target{"the repository's HEAD", []string{"HEAD"}}
		}
		ahead, merged, err := g.standing(ctx, "refs/heads/"+branch, into, trunk)
		s.refusal = err
		if err == nil && !merged {
			s.refusal = refuse(BranchNotMerged, api.CodeBranchNotMerged, "The branch %s is not merged: it is %d ahead of %s.", quoted(branch), ahead, into.name)
			lost, _ = g.subjects(ctx, append([]string{"refs/heads/" + branch, "--not"}, into.refs...)...) // it is refused either way
		}
	}
	if tree.detached {
		alone, err := g.subjects(ctx, tree.head, "--not", "--branches", "--tags", "--remotes")
		s.refusal = cmp.Or(s.refusal, err)
		if len(alone) > 0 {
			s.refuse(api.CodeWorktreeDirty, "%s has commits that are on no branch.", quoted(s.key))
		}
		lost = append(lost, alone...)
	}
	s.lose(api.LossCommits, lost)
}

// weighState looks at what the repository keeps of the worktree, in the folder record.
func (s *stakes) weighState(tree worktree, record string) {
	if tree.locked {
		s.refuse(api.CodeWorktreeLocked, "%s is locked with `git worktree lock`.", quoted(s.key))
	}
	// These can hold changes that were stashed for the time being.
	for _, name := range []string{"rebase-merge", "rebase-apply", "MERGE_AUTOSTASH"} {
		if record != "" && exists(filepath.Join(record, name)) {
			s.refuse(api.CodeWorktreeDirty, "%s is in the middle of a rebase or a merge.", quoted(s.key))
			s.lose(api.LossUnknown, []string{"what the unfinished rebase or merge has set aside"})
			return
		}
	}
}

// weighFiles looks at the work tree at top, and at its submodules.
func (s *stakes) weighFiles(ctx context.Context, top string, approved Approvals, confine Confine) {
	var changed, ignored, unpushed []string
	weigh := func(v *view, way string) error {
		add := func(to *[]string) func([]string, error) error {
			return func(names []string, err error) error {
				for _, name := range names {
					*to = append(*to, way+name)
				}
				return err
			}
		}
		err := cmp.Or(add(&changed)(v.status(ctx)), add(&ignored)(v.ignored(ctx)), s.noteRestorable(ctx, v, way))
		if err != nil || way == "" {
			return err
		}
		// A worktree has its own clone of each submodule.
		commits, err := v.unpushed(ctx)
		for _, commit := range commits {
			unpushed = append(unpushed, strings.TrimSuffix(way, "/")+": "+commit)
		}
		return err
	}
	err := confine.in(top, func(box *Sandbox) error { return lookThrough(ctx, top, "", approved, box, weigh) })
	if e, ok := errors.AsType[*Error](err); ok {
		s.refuse(e.Code, "%s", e.Detail)
	}
	if err != nil {
		s.unknown(err.Error())
	}
	if len(changed) > 0 {
		s.refuse(api.CodeWorktreeDirty, "%s has uncommitted work, such as %s.", quoted(s.key), quoted(changed[0]))
	}
	if len(unpushed) > 0 {
		s.refuse(api.CodeWorktreeDirty, "%s has commits in a submodule that are not pushed, such as %s.", quoted(s.key), quoted(unpushed[0]))
	}
	s.lose(api.LossUncommitted, changed)
	s.lose(api.LossSubmoduleCommits, unpushed)
	s.lose(api.LossIgnored, ignored)
}

func (v *view) ignored(ctx context.Context) ([]string, error) {
	return v.list(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
}

// unpushed returns a line for each commit that no remote is known to have.
// A tag may be a remote's, so it speaks for its commits, but for those that were made in this clone.
func (g git) unpushed(ctx context.Context) ([]string, error) {
	tips := []string{"HEAD", "--branches", "--tags", "--glob=refs/stas[h]", "--not", "--remotes"}
	all, err := g.subjects(ctx, tips...)
	if err != nil || len(all) == 0 {
		return nil, err
	}
	untagged, err := g.subjects(ctx, append(tips, "--tags")...)
	if err != nil {
		return nil, err
	}
	made, err := g.subjects(ctx, "--walk-reflogs", "--extended-regexp", "--grep-reflog=^(commit|cherry-pick|revert|am|rebase .(pick|reword|squash|fixup|continue))|Merge made", "HEAD")
	own := map[string]bool{}
	for _, commit := range slices.Concat(untagged, made) {
		own[commit] = true
	}
	return slices.DeleteFunc(all, func(commit string) bool { return !own[commit] }), err
}

// noteRestorable notes the files of a clean work tree that a checkout would bring back. A filter
// may drop part of a file, as those for notebooks drop the outputs. Git LFS is known to keep all.
func (s *stakes) noteRestorable(ctx context.Context, v *view, way string) error {
	filtered, err := v.filteredFiles(ctx)
	filters := map[string]string{}
	for _, f := range filtered {
		filters[f.path] = f.filter
	}
	for _, e := range v.index {
		if filter := filters[e.path]; filter == "" || filter == "lfs" {
			s.inGit = append(s.inGit, heldFile{way + e.path, e.id, filter == "lfs"})
		}
	}
	s.inGit = append(s.inGit, heldFile{path: way + ".git"})
	return err
}
