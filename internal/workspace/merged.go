package workspace

import (
	"context"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
)

// The bounds of the search for a squashed or rebased merge. Past them, a branch counts as unmerged.
const (
	maxSearched    = 2000 // of the target's latest commits
	maxTrialMerges = 25
)

// ahead counts the commits that tip has and others lack.
func (g git) ahead(ctx context.Context, tip string, others ...string) (int64, error) {
	count, err := g.run(ctx, slices.Concat([]string{"rev-list", "--count", tip, "--not"}, others, []string{"--"})...)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(count, 10, 64)
}

// standing says how far tip is ahead of into, and whether its work is merged into that or into the default branch.
func (g git) standing(ctx context.Context, tip string, into, trunk target) (ahead int64, merged bool, err error) {
	if ahead, err = g.ahead(ctx, tip, into.refs...); err != nil || ahead == 0 {
		return 0, err == nil, err
	}
	refs := into.refs
	if trunk.name != into.name {
		refs = slices.Concat(refs, trunk.refs)
		if rest, err := g.ahead(ctx, tip, refs...); err != nil || rest == 0 {
			return ahead, err == nil, err
		}
	}
	return ahead, slices.ContainsFunc(refs, func(ref string) bool { return g.absorbed(ctx, tip, ref) }), ctx.Err()
}

// absorbed reports whether ref has, or once had, all the changes of tip without its commits, as after a squash or a
// rebase. That is so if merging tip into one of its commits would change nothing. What git cannot tell is not absorbed.
func (g git) absorbed(ctx context.Context, tip, ref string) bool {
	// With a path, the log passes over empty commits.
	last, _ := g.run(ctx, "log", "--max-count=1", "--no-merges", "--first-parent", "--no-follow", "--format=%H %at", tip, "--", ".")
	last, written, _ := strings.Cut(last, " ")
	candidates := g.mayHaveAbsorbed(ctx, tip, ref, written)
	if len(candidates) == 0 {
		return false
	}
	objects, err := g.path(ctx, "objects")
	if err != nil {
		return false
	}
	scratch, err := os.MkdirTemp("", "reins-merge-")
	if err != nil {
		return false
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	trial := g.with("GIT_OBJECT_DIRECTORY="+scratch, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+gitQuoted(objects, ":"),
		"GIT_AUTHOR_NAME=reins", "GIT_AUTHOR_EMAIL=", "GIT_COMMITTER_NAME=reins", "GIT_COMMITTER_EMAIL=")
	return slices.ContainsFunc(candidates, func(commit string) bool {
		if !trial.mergeChangesNothing(ctx, commit, tip) {
			return false
		}
		// A last commit that takes back part of what was squashed leaves no trace in that merge. So it is picked by itself too.
		onParent, err := trial.run(ctx, "commit-tree", "--no-gpg-sign", "-m", "trial", "-p", last+"^", commit+"^{tree}")
		return err == nil && trial.mergeChangesNothing(ctx, onParent, last)
	})
}

// mayHaveAbsorbed returns the commits of ref that are worth a trial: those by which it has touched every file that tip
// changes, and that are no older than tip's last work. The oldest come first, as later ones may have changed the same lines again.
func (g git) mayHaveAbsorbed(ctx context.Context, tip, ref, written string) (commits []string) {
	changed, err := g.list(ctx, "diff", "--name-only", "--no-renames", "--no-relative", "--ignore-submodules=none", "-O"+os.DevNull, "-z", ref+"..."+tip, "--")
	if err != nil || len(changed) == 0 {
		return nil
	}
	wanted := map[string]bool{}
	for _, name := range changed {
		wanted[name] = true
	}
	// Each commit starts with an empty field, which no name is.
	log, _ := g.run(ctx, "log", "--first-parent", "--diff-merges=first-parent", "--reverse", "--max-count="+strconv.Itoa(maxSearched), "--format=%x00%x00%H %ct",
		"--name-only", "--no-renames", "--no-relative", "--ignore-submodules=none", "-O"+os.DevNull, "-z", tip+".."+ref, "--")
	since, _ := strconv.ParseInt(written, 10, 64)
	untouched := maps.Clone(wanted)
	for record := range strings.SplitSeq(log, "\x00\x00") {
		header, names, _ := strings.Cut(strings.TrimPrefix(record, "\x00"), "\x00\n")
		touches := false
		for name := range strings.SplitSeq(names, "\x00") {
			touches = touches || wanted[name]
			delete(untouched, name)
		}
		commit, stamp, _ := strings.Cut(header, " ")
		if at, _ := strconv.ParseInt(stamp, 10, 64); touches && len(untouched) == 0 && at >= since && len(commits) < maxTrialMerges {
			commits = append(commits, commit)
		}
	}
	if len(untouched) == 0 {
		commits = append(commits, ref)
	}
	return commits
}

// mergeChangesNothing needs git 2.38, unless both have the same files.
func (g git) mergeChangesNothing(ctx context.Context, into, other string) bool {
	trees, err := g.run(ctx, "rev-parse", into+"^{tree}", other+"^{tree}")
	before, theirs, _ := strings.Cut(trees, "\n")
	if err != nil || before == theirs {
		return err == nil
	}
	after, err := g.run(ctx, "merge-tree", "--write-tree", into, other)
	return err == nil && after == before
}
