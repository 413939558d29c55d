//go:build unix

package workspace

import (
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
)

func TestAChangedScriptIsNotRunHoweverItIsNamed(t *testing.T) {
	for _, command := range []string{
		"tools/f", "./tools/f %f", `sh "tools/f"`, "sh 'tools/with space'", `sh tools/with\ space`, "cat|tools/f", `sh -c 'cat | ./tools/f'`, "$PWD/tools/f", `"${PWD}"/tools/f`,
		`"$(git rev-parse --show-toplevel)/tools/f"`, "~/shop/tools/f", "$HOME/shop/tools/f", "sh link/f",
	} {
		t.Run(command, func(t *testing.T) {
			s := newSite(t)
			t.Setenv("COMMAND", command)
			s.sh("shop", `mkdir tools; printf '#!/bin/sh\ntr a-z A-Z\n' | tee tools/f >'tools/with space'; chmod +x tools/f; ln -s tools link
				git config filter.f.clean "$COMMAND"; echo '*.f filter=f' >.gitattributes; echo a >a.f; git add .; git commit -qm f; echo A >a.f`)
			s.trustFilters()
			r := Repository{Root: s.Repository, Approved: s.Approved}
			s.sh("shop", "echo a >a.f")
			testkit.Same(t, "as approved", summary(testkit.Must(r.Diff(t.Context(), "", ""))), []string(nil))
			s.sh("shop", "echo 'touch ~/ran' | tee -a tools/f >>'tools/with space'; echo b >a.f")
			_, err := r.Diff(t.Context(), "", "")
			refused(t, "once changed", err, ReadFailed, api.CodeFilterUntrusted)
			testkit.Same(t, "it ran", s.has("ran"), false)
		})
	}
}

func TestASubmodulesOwnFilterIsNotRun(t *testing.T) {
	s := siteWithSubmodule(t)
	top := s.tree("k", checkOutLib+"cd lib; git config filter.f.clean 'touch ~/ran'; echo '* filter=f' >.gitattributes; touch -t 200001010000 .gitignore")
	testkit.Same(t, "the diff", summary(s.diff("trees/k", "", "")), []string{"modified lib +0 -0 submodule"})
	_, err := Dirty(t.Context(), top, nil)
	refused(t, "the list", err, ReadFailed, api.CodeFilterUntrusted)
	_, err = s.release("k")
	refused(t, "a release", err, ReleaseFailed, api.CodeFilterUntrusted)
	testkit.Same(t, "it ran", s.has("ran"), false)
}

func TestAFailedCheckoutLeavesNothing(t *testing.T) {
	s := newSite(t)
	s.sh("shop", "echo '*.txt filter=f' >.gitattributes; git add .; git commit -qm f; git config filter.f.smudge false; git config filter.f.required true")
	s.trustFilters()
	_, err := s.Provision(t.Context(), "k")
	refused(t, "the checkout", err, ProvisionFailed, api.CodeGitFailed)
	testkit.Same(t, "what is left", []any{s.sh("shop", "git branch"), s.has("trees/k")}, []any{"* main", false})
}
