//go:build linux

package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/reins/reins/internal/testkit"
)

func TestPrivateGit_WorksInEachKindOfRepository(t *testing.T) {
	const deep = "mkdir in out; echo 1 >in/a; echo 2 >out/b; git add .; git commit -qm second; git config uploadpack.allowFilter true; "
	for name, script := range map[string]string{
		"a main checkout":   "git clone -q . ../w",
		"a linked worktree": "git worktree add -q ../w",
		"a bare one's":      "git clone -q --bare . ../bare; git -C ../bare worktree add -q ../w",
		"a separate folder": "git clone -q --separate-git-dir ../apart . ../w",
		"an unborn branch":  "git init -q ../w",
		"a detached HEAD":   "git worktree add -q --detach ../w",
		"packed refs":       "git clone -q . ../w; cd ../w; git tag -am v v; git gc -q",
		"a split index":     "git clone -q -c core.splitIndex=true -c index.version=4 . ../w",
		"shallow":           deep + "git clone -q --depth 1 file://$PWD ../w",
		"partial, sparse":   deep + "git clone -q --filter=blob:none --sparse file://$PWD ../w; cd ../w; git sparse-checkout set --sparse-index in",
		"alternates":        "git clone -q --shared . ../mid; git clone -q ../mid ../w --shared; echo ../../../mid/.git/objects >../w/.git/objects/info/alternates",
		"SHA-256":           "git init -q --object-format=sha256 ../w; cd ../w; " + commit("a"),
		"reftable":          "git clone -q --ref-format=reftable . ../mid; git -C ../mid worktree add -q ../w",
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			if name == "reftable" && !strings.Contains(s.sh(".", "git init -h || true"), "ref-format") {
				t.Skip("this git has no reftable")
			}
			s.sh("shop", script)
			b := s.box("w", "s1")
			b.withoutProcesses(func() { b.give(); b.taken() })
			testkit.Same(t, "the status inside", b.in("git status --short"), "")

			b.in(commit("one") + "git commit -q --amend -m amended")
			b.taken()
			testkit.Same(t, "outside", b.out("git status --short; git -c advice.sparseIndexExpanded=false fsck --no-dangling --no-progress; "+subjects), b.in(subjects))
			b.in("git rm -q one; git commit -q --amend --allow-empty -m again;" + commit("two"))
			b.taken()
			testkit.Same(t, "after an amendment", b.out("git status --short; "+subjects), b.in(subjects))

			b.out(commit("mine") + "git branch other")
			b.give()
			testkit.Same(t, "inside", b.in("git status --short; git rev-parse other HEAD"), b.out("git rev-parse HEAD HEAD"))
			b.withoutProcesses(func() { b.taken(); b.give() })
		})
	}
}

func TestPrivateGit_ShowsNoCredentialAndSignsNothing(t *testing.T) {
	s := siteWithSubmodule(t)
	s.sh("shop", `git config --global commit.gpgSign true; printf '[github]\ntoken=hush\n' >~/more; git config include.path ~/more
		git remote add a https://hush@example.invalid/a; git remote add b ssh://me:hush@example.invalid/b; git config credential.helper '!echo hush'
		git config url.https://x:hush@example.invalid/.insteadOf ex:; git config http.https://example.invalid/.extraHeader 'Authorization: hush'
		git -C lib config http.extraHeader hush`)
	b := s.box("shop", "s1")
	testkit.Same(t, "where it shows", b.in("grep -Rl hush .git /run/reins || true"), "")
	testkit.Same(t, "the remotes", b.in("git remote get-url a; git remote get-url b"), "https://example.invalid/a\nssh://me@example.invalid/b")
	testkit.Same(t, "the submodule", b.in("echo x >lib/new; git status --short; git -C lib status --short"), "? lib\n?? new")
	b.in(commit("one"))
	b.taken()
}

func TestPrivateGit_RunsTheHooksInsideOnly(t *testing.T) {
	s := newSite(t)
	s.sh("shop", `for h in pre-commit reference-transaction post-index-change; do printf '#!/bin/sh\ntouch ~/ran ran.log\n' >.git/hooks/$h; chmod +x .git/hooks/$h; done`)
	b := s.box("shop", "s1")
	b.in(commit("one") + "if echo >.git/hooks/post-commit || git config core.fsmonitor x; then exit 1; fi")
	b.taken()
	testkit.Same(t, "inside, outside", []bool{s.has("shop/ran.log"), s.has("ran")}, []bool{true, false})
}

func TestPrivateGit_ProtectsWhatGitOutsideWouldRun(t *testing.T) {
	s := siteWithSubmodule(t)
	s.sh("shop", `mkdir tools; touch tools/hook tools/filter tools/other .pre-commit-config.yaml; ln -s ../../tools/hook .git/hooks/pre-push
		echo 'run --config=.pre-commit-config.yaml' >.git/hooks/pre-commit; git config core.hooksPath .husky/_; git config filter.f.clean 'sh tools/filter'
		git config includeIf.onbranch:later.path ../later; printf '[include]\npath=absent\n' >later; git -C lib config core.hooksPath hooks
		git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),empty; mkdir empty; git worktree add -q .trees/other`)
	got := strings.ReplaceAll(strings.Join(s.box("shop", "s1").Protect, " "), s.Repository+"/", "")
	testkit.Same(t, "the paths", got, ".husky .pre-commit-config.yaml .trees/other absent empty later lib/.git lib/hooks tools/filter tools/hook")
	testkit.Same(t, "the absent file", s.sh("shop", "git status --short absent; wc -c <absent"), "0")
	s.sh("shop", "git worktree add -q ../w")
	testkit.Same(t, "a linked worktree", s.box("w", "s1").Protect, []string{s.home + "/w/.git", s.home + "/w/.husky", s.home + "/w/lib"})
}

func TestPrivateGit_KeepsMasksOutOfGit(t *testing.T) {
	s := newSite(t)
	s.sh("shop", `mkdir keys; echo 1 | tee .env keys/a >'odd [name]*'; git add .env keys; git commit -qm keys; echo 2 | tee .env >keys/b; git add .env keys`)
	b := s.box("shop", "s1", ".env", "keys", "odd [name]*")
	testkit.Same(t, "inside", b.in("git status --short; git diff HEAD; echo x >x; git add -A; git commit -qam x; git show --format= --name-only"), "x")
	b.taken()
	testkit.Same(t, "outside", b.out("git ls-files -v .env; git status --short .env keys"), "H .env\nM  .env\nA  keys/b")
	b.out("git commit -qm more")
	b.give()
	testkit.Same(t, "after a commit outside", b.in("git status --short"), "")
	b.in("git read-tree --empty; git add a.txt x .gitignore; git commit -qm gone")
	b.notTaken(`".env"`)
}

func TestTake_LeavesThePersonsStagedWork(t *testing.T) {
	b := newSite(t).box("shop", "s1")
	b.out("echo mine >mine; git add mine")
	b.in("mkdir d; git mv a.txt d/b; git commit -qm moved")
	b.taken()
	testkit.Same(t, "the status", b.out("git diff-files --name-only; git status --short"), "A  mine")
	testkit.Same(t, "the reflog", b.out("git reflog -1 --format=%gs main"), b.out("echo reins: commits of the sandboxed session s1, on top of $(git rev-parse HEAD^)"))
}

func TestTake_LetsASessionRewriteOnlyItsOwnCommits(t *testing.T) {
	s := newSite(t)
	b := s.box("shop", "s1")
	b.in(commit("one") + commit("two"))
	b.taken()
	other := s.box("shop", "s2")
	other.in("git commit -q --amend -m stolen")
	other.notTaken("would drop commits")
	b = s.box("shop", "s1")
	b.in("git reset -q --soft HEAD~2; git commit -qm both")
	b.taken()
	testkit.Same(t, "in a later run", b.out(subjects), "both first")
	b.out(commit("mine"))
	b.give()
	b.in("git reset -q --soft HEAD^; git commit -qm squashed")
	b.notTaken("would drop commits")
	b.in("git reset -q --soft " + b.out("git rev-parse HEAD") + ";" + commit("three"))
	b.taken()
	testkit.Same(t, "as advised", b.out(subjects), "three mine both first")
}

func TestTake_Refuses(t *testing.T) {
	const plant = "git update-index --add --cacheinfo 100644,$(echo evil | git hash-object -w --stdin),"
	for name, c := range map[string]struct{ inside, outside, reason string }{
		"a branch that has moved":   {commit("one"), commit("mine"), "moved outside"},
		"a branch that was reset":   {commit("one"), "git reset -q --soft HEAD^", "moved outside"},
		"after a switch":            {commit("one"), "git switch -qc other", "another branch"},
		"during a merge":            {commit("one"), "git rev-parse HEAD >.git/MERGE_HEAD", "unfinished"},
		"a protected file":          {plant + ".mcp.json; git commit -qm x", "", `".mcp.json"`},
		"one that is taken back":    {plant + "tools/hooks/post-checkout; git commit -qm x; git rm -q --cached tools/hooks/post-checkout; git commit -qm y", "", "post-checkout"},
		"a link above one":          {"git rm -qr --cached tools;" + strings.Replace(plant, "100644", "120000", 1) + "tools; git commit -qm x", "", `"tools`},
		"the removal of one":        {"git rm -q --cached .mcp.json; git commit -qm x", "", `".mcp.json"`},
		"a new address for Git LFS": {commit(".lfsconfig"), "", ".lfsconfig"},
		"a nested repository":       {"git init -q n; (cd n; " + commit("x") + "); git add n; git commit -qm n", "", "nested repository"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.sh("shop", "mkdir -p tools/hooks; git config core.hooksPath tools/hooks; touch tools/hooks/x; git add tools; git commit -qm hooks;"+commit(".mcp.json"))
			b := s.box("shop", "s1")
			b.in(c.inside)
			b.out(c.outside)
			b.notTaken(c.reason)
		})
	}
}

func TestTake_AcceptsThePersonsEditOfAProtectedFile(t *testing.T) {
	b := newSite(t).box("shop", "s1")
	b.out("echo {} >.mcp.json")
	b.in("git add -A; git commit -qm all")
	b.taken()
	testkit.Same(t, "outside", b.out("git status --short; git show HEAD:.mcp.json"), "{}")
}

func TestTake_TriesAgainOnceTheWayIsFree(t *testing.T) {
	b := newSite(t).box("shop", "s1")
	b.in(commit("one"))
	b.out("git rev-parse HEAD >.git/MERGE_HEAD")
	b.notTaken("unfinished")
	b.out("rm .git/MERGE_HEAD")
	b.taken()
	testkit.Same(t, "outside", b.out(subjects), "one first")
}

func TestTake_KeepsAllOtherWorkAndMovesNothingElse(t *testing.T) {
	s := newSite(t)
	s.sh("shop", "git worktree add -q ../w; git branch old; git tag v1")
	b := s.box("w", "s1")
	before := b.out("git for-each-ref refs/heads refs/tags")
	b.in("git branch -qD old; git tag -d v1; git branch idle; git switch -qc 'a/$(b)';" + commit("one") + "git update-ref refs/heads/main HEAD; git tag -am v v2;" +
		"for n in 1 2; do echo $n >a.txt; git stash -qm s$n; done; git switch -q --detach;" + commit("two"))
	testkit.Same(t, "unsaved", b.HasUnsavedCommits(), true)
	remarks, err := b.take()
	testkit.Check(t, err)
	testkit.Same(t, "the remarks", len(remarks), 6)
	testkit.Same(t, "branches and tags", b.out("git for-each-ref refs/heads refs/tags"), before)
	const kept = "git for-each-ref --format='%(refname:lstrip=4)=%(subject)' refs/reins/kept/s1 | sed 's/^stash.* /stash=/' | sort | xargs"
	testkit.Same(t, "kept", b.out(kept), "a---b-=one detached=two main=one stash=s1 stash=s2 tags-v2=v")
	testkit.Same(t, "unsaved", b.HasUnsavedCommits(), false)
	b.withoutProcesses(b.taken)

	b.in(commit("three"))
	b.taken()
	b.in("git switch -q --detach HEAD~2;" + commit("four"))
	testkit.Must(b.take())
	testkit.Same(t, "later", b.out(kept+" -n1 | grep detached | xargs"), "detached-2=four detached=three")
}

func TestTake_BringsNothingOutOfAHostileFolder(t *testing.T) {
	const point = " >id; mv id .git/refs/heads/main"
	for name, script := range map[string]string{
		"a missing commit": "echo 1111111111111111111111111111111111111111" + point,
		"a blob":           "git rev-parse HEAD:a.txt" + point,
		"a missing file":   commit("one") + "rm -f .git/objects/$(git rev-parse HEAD:one | sed 's,..,&/,')",
		"a .git in a tree": `git commit-tree -p HEAD -m x $(printf '040000 tree %s\t.git\n' $(git rev-parse HEAD:) | git mktree)` + point,
		"a pipe":           "rm .git/packed-refs; mkfifo .git/packed-refs",
		"a folder's pipe":  "rm -r .git/refs; mkfifo .git/refs",
		"a link out":       "rm -r .git/refs; ln -s ~/shop/.git/refs .git/refs",
		"a huge file":      "truncate -s 1T .git/packed-refs",
	} {
		t.Run(name, func(t *testing.T) {
			b := newSite(t).box("shop", "s1")
			const state = "git for-each-ref; find .git/objects -type f | sort"
			before := b.out(state)
			b.in(script)
			if _, err := b.take(); err == nil || !strings.Contains(err.Error(), "have not reached") {
				t.Errorf("Take: %v", err)
			}
			testkit.Same(t, "the repository", b.out(state), before)
			testkit.Same(t, "unsaved", b.HasUnsavedCommits(), true)
			b.taken()
		})
	}
}

func TestTake_RunsNoSettingOfThePrivateFolderOutside(t *testing.T) {
	b := newSite(t).box("shop", "s1")
	b.in(commit("one") + `mkdir .git/own; cp -r .git/objects .git/refs .git/config .git/own; echo own >.git/commondir
		git config core.fsmonitor 'touch ~/ran ran.log'; rm -r .git/info; ln -s ~/.config .git/info`)
	b.taken()
	b.out(commit("mine") + "mkdir ~/.config; echo x >>.git/info/exclude")
	if err := b.Give(t.Context(), b.inside); err == nil {
		t.Error("Give wrote through a link")
	}
	testkit.Same(t, "outside", []any{b.has("ran"), b.out("ls ~/.config"), b.out(subjects)}, []any{false, "", "mine one first"})
}

func TestTake_IsMendedAfterBeingCutOffAfterAnyWrite(t *testing.T) {
	s := newSite(t)
	// This git fails once a certain command has run, as if reins had been killed there.
	real := testkit.Must(exec.LookPath("git"))
	testkit.Check(t, os.WriteFile(s.home+"/git", []byte(`#!/bin/sh
		test -e ~/killed && exit 1; case "$*" in *${LAST:-NEVER}*) : >~/killed;; esac; exec `+real+` "$@"`), 0o700))
	t.Setenv("PATH", s.home+":"+os.Getenv("PATH"))
	b := s.box("shop", "s1")
	for _, last := range []string{"index-pack", "index-info", "refresh", "update-ref"} {
		b.in(commit(last))
		record := testkit.Must(os.ReadFile(b.dir + "/record.json"))
		t.Setenv("LAST", last)
		_, _ = b.take()
		t.Setenv("LAST", "")
		b.out("rm ~/killed")
		testkit.Check(t, os.WriteFile(b.dir+"/record.json", record, 0o600))
		b.PrivateGit = testkit.Must(OpenPrivateGit(b.dir))
		b.taken()
		testkit.Same(t, "outside", b.out("git status --short; git log -1 --format=%s"), last)
	}
	_, err := OpenPrivateGit(t.TempDir())
	testkit.Same(t, "where there is none", errors.Is(err, fs.ErrNotExist), true)
}

func TestTake_ReportsAFailureThatItsCallerDidNotWaitFor(t *testing.T) {
	b := newSite(t).box("shop", "s1")
	b.in("git commit -q --amend -m other")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := b.Take(ctx, b.inside, nil); err == nil {
		t.Error("Take succeeded")
	}
	b.notTaken("would drop")
}

func TestPrivateGit_PassesTheFilesOfGitLFS(t *testing.T) {
	if _, err := exec.LookPath("git-lfs"); err != nil {
		testkit.Missing(t, "git-lfs")
	}
	s := newSite(t)
	s.sh("shop", "git lfs install; git lfs track '*.bin'; echo old >old.bin; git add .; git commit -qm lfs")
	b := s.box("shop", "s1")
	testkit.Same(t, "inside", b.in("rm old.bin; git checkout -q old.bin; cat old.bin"), "old")
	b.in(commit("new.bin") + "mkdir -p .git/lfs/objects/11/11; echo forged >.git/lfs/objects/11/11/" + strings.Repeat("1", 64))
	b.taken()
	testkit.Same(t, "outside", b.out("git status --short; rm new.bin; git checkout -q new.bin; cat new.bin; find .git/lfs/objects -type f | wc -l"), "new.bin\n2")
}

func TestGive_LetsTwoSessionsShareACheckout(t *testing.T) {
	s := newSite(t)
	a, b := s.box("shop", "s1"), s.box("shop", "s2")
	a.in(commit("one"))
	b.in(commit("two") + "echo 3 >three; git add three")
	a.taken()
	b.give()
	testkit.Same(t, "before its commits are saved", b.in(subjects), "two first")
	b.notTaken("moved outside")
	b.give()
	testkit.Same(t, "after that", b.in("git status --short; "+subjects), "A  three\nA  two\none first")
	b.in("git commit -qm again")
	b.taken()
	a.give()
	testkit.Same(t, "the first, and outside", []string{a.in("git status --short; " + subjects), a.out("git status --short")}, []string{"again one first", ""})
}

func TestGive_FollowsASwitchAndOtherRefs(t *testing.T) {
	s := newSite(t)
	s.sh("shop", "git branch gone; git branch a")
	b := s.box("shop", "s1")
	b.in("echo x >staged; git add staged; git branch clash")
	b.out("git branch -qD gone a; git branch a/b; git branch clash/x; git switch -qc next; git rm -q a.txt; git commit -qm next; echo x >intended; git add -N intended;" +
		"git update-ref refs/remotes/origin/main HEAD; git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/main")
	b.give()
	testkit.Same(t, "inside", b.in("git status -sb; git branch --format='%(refname:short)' | xargs; git log -1 --format=%s origin"),
		"## next\nA  staged\n?? intended\na/b clash main next\nnext")
	b.in("git commit -qm staged")
	b.taken()
	testkit.Same(t, "outside", b.out(subjects+"; git log -1 --format=%s main"), "staged next first\nfirst")
}

func TestPrivateGit_LetsTheAgentResolveAMerge(t *testing.T) {
	s := newSite(t)
	s.sh("shop", "git switch -qc side; echo 1 >a.txt; git commit -qam side; git switch -q main; echo 2 >a.txt; git commit -qam main; git merge side || true")
	b := s.box("shop", "s1")
	b.in("echo 3 >a.txt; git commit -qam merged")
	b.notTaken("`git reset refs/reins/kept/s1/main`")
	b.out("git reset -q refs/reins/kept/s1/main")
	b.give()
	b.taken()
	const state = "git status --short; git log -1 --format=%s HEAD^2"
	testkit.Same(t, "both sides", []string{b.in(state), b.out(state)}, []string{"side", "side"})
}
