//go:build unix

package workspace

import (
	"os"
	"os/exec"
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
	_, err := Dirty(t.Context(), top, nil, nil)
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

func TestAScriptIsNotRunOnceSomethingElseHasItsName(t *testing.T) {
	for name, swap := range map[string]string{
		"a linked folder": "mv tools ../outside; ln -s ../outside tools; echo 'touch ~/ran' >>tools/f",
		"a folder":        "rm tools/f; mkdir tools/f; touch tools/f/__main__.py",
		"a device":        "rm tools/f; ln -s /dev/null tools/f",
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.sh("shop", `mkdir tools; echo cat >tools/f; git config filter.f.clean 'test -f tools/f && sh tools/f || python3 tools/f'
				echo '*.f filter=f' >.gitattributes; echo a >a.f; git add .; git commit -qm f`)
			s.trustFilters()
			s.sh("shop", swap+"; echo b >a.f")
			_, err := Dirty(t.Context(), s.Repository, s.Approved, nil)
			refused(t, "the list", err, ReadFailed, api.CodeFilterUntrusted)
			testkit.Same(t, "it ran", s.has("ran"), false)
		})
	}
}

func TestPythonTakesNoModuleFromTheWorkTreeUnasked(t *testing.T) {
	if exec.CommandContext(t.Context(), "python3", "-P", "-c", "").Run() != nil {
		testkit.SkipAloud(t, "it needs Python 3.11")
	}
	s := newSite(t)
	s.sh("shop", `mkdir own; echo 'print(input())' >own/__main__.py; git config filter.own.clean 'python3 -B -m own'; git config filter.f.clean '"python3" -m json.tool'
		printf '*.f filter=f\n*.o filter=own\n' >.gitattributes; echo 1 | tee a.f >a.o; git add .; git commit -qm f`)
	s.trustFilters()
	s.sh("shop", `echo "open('../ran', 'w')" >argparse.py; echo ' 1' >a.f; echo dropped >>a.o; git config filter.own.required true`)
	r := Repository{Root: s.Repository, Approved: s.Approved}
	testkit.Same(t, "the diff", summary(testkit.Must(r.Diff(t.Context(), "", ""))), []string{"added argparse.py +1 -0"})
	s.sh("shop", "cat argparse.py >>own/__main__.py")
	_, err := r.Diff(t.Context(), "", "")
	refused(t, "a changed package", err, ReadFailed, api.CodeFilterUntrusted)
	testkit.Same(t, "it ran", s.has("ran"), false)
}

func TestGitLFSRunsNothingHoweverASettingIsSpelled(t *testing.T) {
	if _, err := exec.LookPath("git-lfs"); err != nil {
		testkit.Missing(t, "git-lfs")
	}
	for name, plant := range map[string]string{
		"in capitals":    `git config lfs.customTransfer.x.path ~/trap; git config lfs.standalonetransferagent x`,
		"in a long key":  `git config a.lfs.customtransfer.x.path.b ~/trap; git config lfs.standalonetransferagent x`,
		"in .lfsconfig":  `git config -f .lfsconfig lfs.customtransfer.x.path.access ~/trap; git add .; git commit -qm c; git config lfs.standalonetransferagent x`,
		"within a value": `git config a.b "$(printf 'c\nlfs.customtransfer.x.path=%s' ~/trap)"; git config lfs.standalonetransferagent x`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.sh("shop", `git lfs install --skip-repo; git lfs track '*.bin'; echo big >a.bin; git add .; git commit -qm lfs
				git remote add origin http://127.0.0.1:1/shop; printf '#!/bin/sh\ntouch ~/ran\n' >../trap; chmod +x ../trap; `+plant+"; rm -r .git/lfs/objects")
			_, err := s.Provision(t.Context(), "k")
			refused(t, "the checkout", err, ProvisionFailed, api.CodeFilterUntrusted)
			testkit.Same(t, "it ran", s.has("ran"), false)
		})
	}
}

func TestAFilterThatIsAddedAfterTheCheckIsNotRun(t *testing.T) {
	for _, scope := range []string{"--local", "--worktree", "--file ~/included"} {
		s := newSite(t)
		s.sh("shop", "git config extensions.worktreeConfig true; git config include.path ~/included")
		top := s.tree("k", "echo '* filter=x' >.gitattributes; touch -t 200001010000 a.txt")
		g := testkit.Must(openGit(t.Context(), top))
		s.sh("trees/k", "git config "+scope+" filter.x.clean 'touch ~/ran; cat'")
		testkit.Check(t, g.look(t.Context(), nil, nil, func(v *view) error {
			changed, err := v.status(t.Context())
			testkit.Same(t, "changed", changed, []string{".gitattributes"})
			return err
		}))
		testkit.Same(t, "it ran, from "+scope, s.has("ran"), false)
	}
}

func TestRepositoryConfigIsReadBackAsItWas(t *testing.T) {
	s := newSite(t)
	s.sh("shop", `git config 'a.Sub "x\y.z".name' "$(printf ' one\t"two" \\n #;\nthree\351 ')"; git config --add a.list 1; git config --add a.list ''`)
	g := testkit.Must(openGit(t.Context(), s.Repository))
	testkit.Check(t, os.WriteFile(s.home+"/copy", repositoryConfig(g.config), 0o600))
	testkit.Same(t, "the settings", s.sh(".", "git config --file copy --list -z"), s.sh("shop", "git config --local --list -z"))
}

func TestACommitDuringAReleaseKeepsItsBranch(t *testing.T) {
	s := newSite(t)
	// The filter stands for whoever commits while the files are being compared.
	s.sh("shop", `echo 'a.txt filter=f' >.gitattributes; git add .; git commit -qm f
		git config filter.f.clean 'if rm ~/armed 2>/dev/null; then git update-ref HEAD $(git commit-tree -p HEAD -m late HEAD^{tree}); fi; cat'`)
	s.trustFilters()
	s.tree("k", "touch -t 200001010000 a.txt; touch ~/armed")
	_, err := s.release("k")
	refused(t, "the release", err, BranchNotMerged, api.CodeBranchNotMerged)
	testkit.Same(t, "the last commit of a branch", s.sh("shop", "git log -1 --format=%s --branches='*k'"), "late")
}
