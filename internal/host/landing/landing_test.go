//go:build unix

package landing

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/workspace"
)

const (
	history    = "git log --first-parent --format=%s main | xargs -d '\\n' printf '%s; '"
	withOrigin = "git clone -q --bare . ../origin.git; git remote add origin ../origin.git; git fetch -q; git clone -q ../origin.git ../other"
)

func TestLand_MergesAndLeavesThePersonsWorkAlone(t *testing.T) {
	s := newShop(t, `printf '#!/bin/sh\necho hooked >>"$1"' >.git/hooks/commit-msg; chmod +x .git/hooks/commit-msg`)
	first := s.task("first", "sed -i 1d a; mkdir dir; echo new >dir/new; echo out >out.log")
	second := s.task("second", "sed -i '$d' a; git commit -qam one; echo two >two; git add .; git commit -qm two")
	third, idle := s.task("third", "echo 3 >three; git add .; git commit -qm three; echo 4 >four"), s.task("idle", "true")
	s.sh("echo mine >>b; echo staged >staged; git add staged; echo loose >loose; touch -d 2001-01-01 a")
	const mine = " M b\nA  staged\n?? loose"

	result := first.lands()
	testkit.Same(t, "the commit", s.sh("git log -1 --format='%H %an %B'"), result.Commit+" Ann Do first\nhooked")
	testkit.Same(t, "what ran", first.ran, []string{"commit", "teardown"})
	testkit.Same(t, "the trash", s.sh("cat "+result.Trash+"/files/out.log"), "out")

	second.checks = "test $(wc -l <a) = 18 && test -e dir/new"
	second.lands()
	third.request.Squash = true
	third.lands()
	testkit.Same(t, "the squash", s.sh("git log -1 --format='%p%n%B' | sed 1s/.......//"), "\nDo third\n\n* three")
	testkit.Same(t, "a worktree with no work", idle.lands().Empty, true)

	testkit.Same(t, "the history", s.sh(history), "Do third; Merge branch 'reins/second' into main; Do first hooked; first; ")
	testkit.Same(t, "the checkout", s.sh("git status --porcelain; cat b four dir/new; wc -l <a; git branch; git worktree list | wc -l"),
		mine+"\nb\nmine\n4\nnew\n18\n* main\n1")
}

func TestLand_RefusesWhereThePersonsWorkIs(t *testing.T) {
	s := newShop(t, "mkdir old; echo x >old/x; echo gone >gone; git add .; git commit -qm more")
	j := s.task("k", "echo theirs | tee -a a >new; echo t >t.log; git add -f t.log; mkdir dir; echo d >dir/d; rm -r old gone; echo file >old")
	j.checks = "true"
	for script, name := range map[string]string{
		"echo mine >>a": "a", "echo mine >>a; git add a": "a", "rm a": "a", "echo mine >>gone": "gone", "echo mine >new": "new",
		"ln -s /nowhere dir": "dir", "echo mine >old/y.log": "old/y.log",
		"git update-index --assume-unchanged a; echo mine >>a": "a",
	} {
		s.sh(script)
		j.fails(api.CodeCheckoutInWay, `: "`+name+`".`)
		s.sh("git update-index --no-assume-unchanged a; git reset -q --hard; git clean -qfdx")
	}
	j.checks = "echo late >$HOME/shop/t.log"
	_, failure := j.land()
	testkit.Same(t, "what came during the check", []string{failure.Code, s.sh("cat t.log; rm t.log; git status -s")}, []string{api.CodeCheckoutInWay, "late"})

	j.checks = "true"
	s.sh("git checkout -qb side HEAD~; echo s >side; git add .; git commit -qm side; git checkout -q main; git merge -q --no-commit side 2>/dev/null")
	j.fails(api.CodeCheckoutInWay, "in the middle of a merge")
	s.sh("git merge --abort; git checkout -q side; echo mine >>a")
	j.lands()
	testkit.Same(t, "a checkout on another branch", s.sh("git status -sb; git show main:old"), "## side\n M a\nfile")
}

func TestLand_RefusesWhatShouldNotLand(t *testing.T) {
	s := newShop(t, "git init -q -b main ../lib; git -C ../lib commit -q --allow-empty -m lib; git submodule -q add ../lib; git commit -qm lib")
	for i, c := range []struct{ script, check, code, says string }{
		{"git checkout -q --detach", "", api.CodeNotLandable, "on no branch"},
		{"git init -q nested; git -C nested commit -q --allow-empty -m x", "", api.CodeNotLandable, `"nested/" is a repository`},
		{"echo hush >secret", "", api.CodeNotLandable, `"secret" has changed`},
		{"git update-index --assume-unchanged b; echo hidden >b", "", api.CodeNotLandable, "is marked assume-unchanged"},
		{"touch lib/new", "", api.CodeNotLandable, "uncommitted work"},
		{"git -C lib commit -q --allow-empty -m own", "", api.CodeNotLandable, "only this worktree has"},
		{"touch new", "false", api.CodeCheckFailed, "Nothing was landed"},
		{"touch new", "echo formatted >>a", api.CodeFilesChanged, `during the check, so nothing was landed: "a"`},
		{"touch new", "git commit -q --allow-empty -m late", api.CodeFilesChanged, "branch has changed"},
	} {
		j := s.task(fmt.Sprint("k", i), c.script)
		j.checks = c.check
		j.fails(c.code, c.says)
	}
	j := s.task("hooked", "touch new")
	s.sh(`printf '#!/bin/sh\necho NO; exit 1' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`)
	if prompt := j.fails(api.CodeCommitFailed, "NO").Prompt; !strings.HasSuffix(prompt, "\nNO") {
		t.Errorf("the prompt is %q", prompt)
	}
}

func TestLand_AConflictChangesNothing(t *testing.T) {
	s := newShop(t, "mkdir .claude; echo old >.claude/settings.json; git add .; git commit -qm settings")
	j := s.task("k", "echo theirs >b; git commit -qam theirs")
	s.sh("echo mine >b; echo new >.claude/settings.json; git commit -qam mine")
	const look = "git rev-parse HEAD; git status -s; cat b .claude/settings.json"
	before := j.sh(look)
	j.confined = true
	result := j.fails(api.CodeConflict, `with main in "b"`)
	testkit.Same(t, "the worktree", []any{j.sh(look), result.Conflicts, strings.Contains(result.Prompt, "`git merge main`")}, []any{before, []string{"b"}, true})

	j.request.Resolve = true
	j.fails(api.CodeConflict)
	testkit.Same(t, "what a sandboxed agent could not have merged", j.sh("git status -s; cat b .claude/settings.json"), "theirs\nnew")

	j.sh("git merge -q main >/dev/null || true")
	j.fails(api.CodeConflict, `not resolved, in "b"`)
	j.sh("git add b")
	j.fails(api.CodeConflict, `not resolved, in "b"`)
	j.sh("echo both >b")
	j.lands()
	testkit.Same(t, "the checkout", s.sh("git status -s; cat b"), "both")
}

func TestLand_TwoThatPassAloneCannotBreakTheBase(t *testing.T) {
	s := newShop(t, "mkfifo ../started ../go")
	one, two := s.task("one", "touch one"), s.task("two", "touch two")
	const check = "! { test -e one && test -e two; }"
	one.checks, two.checks, two.waits = "echo >$HOME/started; cat $HOME/go; "+check, check, make(chan struct{})
	var both sync.WaitGroup
	var failures [2]*api.Failure
	both.Go(func() { _, failures[0] = one.land() })
	s.sh("cat ../started")
	both.Go(func() { _, failures[1] = two.land() })
	<-two.waits
	s.sh("echo >../go")
	both.Wait()
	testkit.Same(t, "the outcomes", []any{failures[0] == nil, failures[1].Code, s.sh("git ls-files one two")}, []any{true, api.CodeCheckFailed, "one"})

	// A person takes no turn.
	j := s.task("three", "touch three")
	j.checks = "test -e late || { cd $HOME/shop; touch late; git add .; git commit -qm late; }"
	j.lands()
	testkit.Same(t, "what ran", j.ran, []string{"commit", "check-0", "check-1", "teardown"})
	j = s.task("four", "touch four")
	j.checks = "git -C $HOME/shop commit -q --allow-empty -m again"
	_, failure := j.land()
	testkit.Same(t, "a base that never rests", []string{failure.Code, s.sh("git status -s; git ls-files late three four | xargs")}, []string{api.CodeBaseMoved, "late three"})
}

func TestLand_ChecksWithTheBasesSubmodules(t *testing.T) {
	s := newShop(t, `git init -q -b main ../lib; echo 1 >../lib/v; git -C ../lib add .; git -C ../lib commit -qm 1; git submodule -q add ../lib; git commit -qm lib`)
	behind, merged := s.task("behind", "touch one"), s.task("merged", "touch two")
	s.sh("echo 2 >lib/v; git -C lib commit -qam 2; git submodule -q add ../lib added; git commit -qam newer")
	merged.sh("git merge -q main")
	behind.checks, merged.checks = "grep -q 2 lib/v && test -e added/v", "grep -q 2 lib/v"
	behind.lands()
	merged.lands()
	testkit.Same(t, "the checkout", s.sh("git status -s; git ls-files one two"), "one\ntwo")
}

func TestLand_PushesOnlyWhatWasChecked(t *testing.T) {
	s := newShop(t, withOrigin+`; printf '#!/bin/sh\necho ran >>$HOME/hook' >.git/hooks/pre-push; chmod +x .git/hooks/pre-push`)
	const colleague = "cd $HOME/other; git pull -q; touch %s; git add .; git commit -qm colleague; git push -q"
	j := s.task("k", "touch k")
	j.request.Push, j.denied = true, "git push origin main"
	j.fails(api.CodeCommandDenied)
	testkit.Same(t, "what ran", j.ran, []string(nil))

	s.sh(fmt.Sprintf(colleague, "early"))
	j.denied, j.checks = "", "test -e early && { test -e late || ("+fmt.Sprintf(colleague, "late")+"); }"
	result := j.lands()
	testkit.Same(t, "what ran", j.ran, []string{"commit", "fetch-0", "check-0", "push-0", "fetch-1", "check-1", "push-1", "teardown"})
	testkit.Same(t, "both copies", s.sh("git rev-parse main; git -C ../origin.git rev-parse main; git status -s; ls early late k | xargs; rm ../hook"),
		result.Commit+"\n"+result.Commit+"\nearly k late")

	j = s.task("boxed", "touch boxed")
	j.request.Push, j.confined = true, true
	s.sh("printf '#!/bin/sh\necho protected; exit 1' >../origin.git/hooks/pre-receive; chmod +x ../origin.git/hooks/pre-receive")
	j.fails(api.CodeNotPushed, "protected")
	s.sh("rm ../origin.git/hooks/pre-receive; git commit -q --allow-empty -m own; " + fmt.Sprintf(colleague, "more"))
	j.fails(api.CodeNotLandable, "Pull first")
	s.sh("git pull -q --no-rebase origin main")
	j.lands()
	s.sh("! test -e ../hook")
}

func TestLand_SignsAsThePersonDoes(t *testing.T) {
	s := newShop(t, `printf '#!/bin/sh\ncat >/dev/null; printf "\\n[GNUPG:] SIG_CREATED \\n" >&2; echo SIGNED' >../sign; chmod +x ../sign`)
	own, guest := s.task("own", "touch own; git add .; git commit -qm own"), s.task("guest", "touch guest; git add .; git commit -qm guest")
	s.sh("git config commit.gpgSign yes; git config gpg.program $HOME/sign")
	own.request.Squash, guest.request.Guest = true, true
	const signature = "git cat-file commit main | grep -c SIGNED || true"
	own.lands()
	testkit.Same(t, "the person's", s.sh(signature), "1")
	guest.lands()
	testkit.Same(t, "a guest's", s.sh(signature), "0")
}

func TestLand_ACrashLeavesItDoneOrNotDone(t *testing.T) {
	for _, push := range []bool{false, true} {
		t.Run(fmt.Sprint("push=", push), func(t *testing.T) {
			s := newShop(t, withOrigin)
			j := s.task("k", "sed -i 1d a; echo new >new")
			s.sh("echo more >>a; git commit -qam more; git push -q origin main; echo mine >>b")
			j.checks, j.request.Squash, j.request.Push = "test -e new", true, push
			before, crashed := s.sh("git rev-parse main"), map[string]bool{}
			j.crashes = func(step string) bool { // so each host gets one step further than the one before it
				again := crashed[step]
				crashed[step] = true
				return !again
			}
			for hosts := 1; ; hosts++ {
				result, failure, ended := j.try()
				state := s.sh("git status -s; git diff --name-only " + before + " main | xargs; git rev-list --count " + before + "..main")
				if state != " M b\n\n0" && state != " M b\na new\n1" {
					t.Fatalf("after crash %d the checkout is:\n%s", hosts, state)
				}
				if ended {
					testkit.Same(t, "the end", []any{failure == nil, result.Released, result.Commit, hosts > 12}, []any{true, true, s.sh("git rev-parse main"), true})
					break
				}
			}
			want := map[bool]string{false: "commit check-0 teardown", true: "commit fetch-0 check-0 push-0 teardown"}
			testkit.Same(t, "what ran", strings.Join(j.ran, " "), want[push])
		})
	}
}

// These are what a loss of power can leave between git's own steps.
func TestLand_FinishesAMoveThatWasCutOff(t *testing.T) {
	for name, c := range map[string]struct{ cut, check, want string }{
		"some files":      {"git show reins/k:new >new; rm b", "true", "landed"},
		"files and index": {"git read-tree -m -u main reins/k", "true", "landed"},
		"and then the base has moved": {
			"git read-tree -m -u main reins/k; touch other; git add other; git commit -qm other other", "! test -e other", api.CodeCheckFailed,
		},
		"the release": {"git merge -q reins/k; mv ../reins/worktrees/*/k ../away", "true", "landed"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t, "")
			j := s.task("k", "sed -i 1d a; echo new >new; rm b")
			j.checks, j.crashes = c.check, func(string) bool { return strings.Contains(string(j.saved), fmt.Sprintf(`"stage":%d`, checked)) }
			_, _, ended := j.try()
			s.sh(c.cut)
			j.crashes = nil
			_, failure, _ := j.try()
			got, files := "landed", "a new"
			if failure != nil {
				got, files = failure.Code, "a b other"
			}
			_, gone := os.Stat(j.top)
			testkit.Same(t, "the end", []any{ended, got, s.sh("git status -s; ls | xargs"), gone != nil}, []any{false, c.want, files, failure == nil})
		})
	}
}

func TestLand_KeepsToFiltersAndASparseCheckout(t *testing.T) {
	testkit.FullOnly(t)
	s := newShop(t, `git lfs install >/dev/null; git lfs track '*.bin' >/dev/null; echo '*.txt eol=crlf' >>.gitattributes; mkdir far; echo far >far/f
		echo old >big.bin; printf 'one\r\n' >dos.txt; git add .; git commit -qm more; git clone -q --bare . ../origin.git; git remote add origin file://$HOME/origin.git`)
	j := s.task("k", `echo new >big.bin; printf 'two\r\n' >>dos.txt; echo near >far/f; chmod +x a; ln -s a link`)
	s.sh("git sparse-checkout set")
	j.request.Push, j.confined = true, true
	j.lands()
	testkit.Same(t, "the checkout", s.sh("git status -s; cat big.bin dos.txt; test -x link; ls | xargs; grep -rl new ../origin.git/lfs | wc -l"),
		"new\none\r\ntwo\r\na b big.bin dos.txt link\n1")
}

func TestLand_PutsBackWhatAFailedCheckoutHasWritten(t *testing.T) {
	s := newShop(t, `git config filter.f.smudge 'grep -v boom'; git config filter.f.clean cat; git config filter.f.required true
		echo 'z filter=f' >.gitattributes; echo fine >z; git add .; git commit -qm filter`)
	for _, p := range testkit.Must(workspace.Programs(t.Context(), s.Repository)) {
		s.Approved = append(s.Approved, p.Fingerprint)
	}
	s.task("k", "echo edited >a; echo added >added; rm b; echo boom >z").fails(api.CodeGitFailed, "smudge filter f failed")
}

func TestLand_SetsUpAgainForWhatTheBaseHasGained(t *testing.T) {
	s := newShop(t, "echo left-pad >needs; git add .; git commit -qm needs")
	var jobs []*fakeJob
	for _, key := range []string{"first", "behind", "merged", "once", "writes"} {
		j := s.task(key, "cp needs installed.log; touch "+key)
		j.setup, j.checks = "cp needs installed.log", "cmp needs installed.log"
		jobs = append(jobs, j)
	}
	first, behind, merged, once, writes := jobs[0], jobs[1], jobs[2], jobs[3], jobs[4]
	first.sh("echo right-pad | tee -a needs >>installed.log")
	first.lands()
	testkit.Same(t, "what ran on the base that it started from", first.ran, []string{"commit", "check-0", "teardown"})
	behind.lands()
	testkit.Same(t, "what ran on a newer base", behind.ran, []string{"commit", "setup-0", "check-0", "teardown"})
	merged.sh("git merge -q main")
	merged.lands()

	once.setup = "false"
	once.fails(api.CodeCheckFailed, "set-up")
	once.checks = "true"
	once.lands()
	writes.setup = "echo more >>needs"
	writes.fails(api.CodeFilesChanged, "during the set-up")
}

func TestLand_TakesAlongWhicheverWorkTreeHasTheBase(t *testing.T) {
	testkit.FullOnly(t)
	s := newShop(t, "git branch nowhere; git worktree add -q -b elsewhere ../elsewhere; echo mine >>../elsewhere/b")
	for _, base := range []string{"nowhere", "elsewhere"} {
		s.Wish.Base = base
		s.task("onto-"+base, "touch new").lands()
	}
	testkit.Same(t, "the three bases", s.sh("git status -s; git ls-files new; git diff --name-only main nowhere; cd ../elsewhere; git status -s; ls new"), "new\n M b\nnew")
}
