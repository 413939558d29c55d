//go:build unix

package workspace

import (
	"testing"

	"github.com/reins/reins/internal/testkit"
)

func TestMendingAnOldWorktreeLosesNothing(t *testing.T) {
	for name, tc := range map[string]struct{ before, smudge, look, want string }{
		"an untouched file":  {"", "", "cat data/a.f; git status --porcelain", "plain"},
		"a new mode":         {"chmod +x data/a.f", "", "test -x data/a.f && cat data/a.f", "plain"},
		"a linked folder":    {"mv data ~/data; ln -s ~/data data", "", "test -L data && cat ~/data/a.f", "PLAIN"},
		"an edit meanwhile":  {"", "(cd d*ta; echo edit >b.f);", "cat data/b.f", "edit"},
		"no file is missing": {"", "ls d*ta >>~/seen;", "xargs <~/seen", "a.f b.f a.f b.f"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.sh("shop", "mkdir data; echo PLAIN | tee data/a.f >data/b.f; echo '*.f filter=f' >.gitattributes; git add .; git commit -qm f")
			s.tree("k", tc.before)
			s.sh("shop", "git config filter.f.clean 'tr a-z A-Z'; git config filter.f.smudge '"+tc.smudge+"tr A-Z a-z'")
			s.trustFilters()
			s.Bases = s.home + "/bases"
			_, err := s.Provision(t.Context(), "k")
			testkit.Same(t, "what is there", []any{err, s.sh("trees/k", tc.look+" || true")}, []any{nil, tc.want})
		})
	}
}
