//go:build unix

package workspace

import (
	"fmt"
	"testing"

	"github.com/reins/reins/internal/testkit"
)

// edits defines `edit LINE WORD`, which changes a line of a.txt and commits, and `squash`.
const edits = `edit() { sed "$1s/.*/$2/" a.txt >new; mv new a.txt; git commit -qam "$2"; }
	squash() { git merge -q --squash shop/k; git commit -qm squashed; }
`

func TestMerged(t *testing.T) {
	for name, tc := range map[string]struct {
		work, base, later string // in the worktree, in the repository, and in the worktree again
		want              string
	}{
		"nothing yet":           {"", "", "", "develop 0 true true"},
		"not merged":            {"edit 3 x", "edit 9 y", "", "develop 1 false false"},
		"merged into main":      {"edit 3 x", "git checkout -q main; git merge -q shop/k", "", "develop 1 true false"},
		"squashed":              {"edit 3 x; edit 5 y", "edit 7 near; squash", "", "develop 2 true false"},
		"squashed and changed":  {"edit 3 x", "edit 9 y; squash; edit 3 z", "", "develop 1 true false"},
		"squashed at origin":    {"edit 3 x", "squash; git update-ref refs/remotes/origin/develop HEAD; git reset -q --hard HEAD~", "", "develop 1 true false"},
		"squashed, base gone":   {"edit 3 x", "git checkout -q main; squash; git branch -qD develop", "", "main 2 true false"},
		"rebased":               {"edit 3 x; edit 5 y", "edit 9 z; git cherry-pick ..shop/k", "", "develop 2 true false"},
		"half picked":           {"edit 3 x; edit 5 y", "edit 9 z; git cherry-pick shop/k", "", "develop 2 false false"},
		"the line elsewhere":    {"edit 3 x", "edit 9 x", "", "develop 1 false false"},
		"more after a squash":   {"edit 3 x", "squash", "edit 9 y", "develop 2 false false"},
		"undone after a squash": {"edit 3 x; edit 9 y", "squash", "edit 9 9", "develop 3 false false"},
		"undone, then nothing":  {"edit 3 x; edit 9 y", "squash", "edit 9 9; git commit -q --allow-empty -m again", "develop 4 false false"},
		"a mode after a squash": {"edit 3 x", "squash", "chmod +x a.txt; git commit -qam mode", "develop 2 false false"},
		"done and undone":       {"edit 3 x; edit 3 3", "edit 9 y", "", "develop 2 false false"},
		"a driver that drops it": {
			"edit 3 x", "edit 3 y; echo '* merge=mine' >.gitattributes; git config merge.mine.driver 'touch ~/ran'", "", "develop 1 false false",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.Bases = s.home + "/bases"
			s.sh("shop", edits+"git checkout -qb develop; edit 20 own")
			s.tree("k", edits+tc.work)
			s.sh("shop", edits+tc.base)
			s.sh("trees/k", edits+tc.later)
			const objects = "find .git/objects -type f | sort"
			before := s.sh("shop", objects)
			entries, _, err := s.List(t.Context())
			testkit.Check(t, err)
			e := entries[0]
			testkit.Same(t, "base, ahead, merged, no commits", fmt.Sprintf("%s %d %t %t", e.Base, *e.AheadCount, *e.Merged, e.NoCommits), tc.want)
			testkit.Same(t, "what the list left", []any{s.sh("shop", objects), s.has("ran")}, []any{before, false})
		})
	}
}

func TestDiffOutlivesItsBase(t *testing.T) {
	s := newSite(t)
	s.Bases = s.home + "/bases"
	s.sh("shop", "git checkout -qb develop; echo own >own; git add own; git commit -qm own")
	r := Repository{Root: s.tree("k", "echo work >work"), Spot: &Spot{Provider: s.Provider, Key: "k"}}
	for _, change := range []string{"git commit -q --amend -m reworded", "git checkout -q main; git branch -qD develop"} {
		s.sh("shop", change)
		testkit.Same(t, change, summary(testkit.Must(r.Diff(t.Context(), "", ""))), []string{"added work +1 -0"})
	}
}
