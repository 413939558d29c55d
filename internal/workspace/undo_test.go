//go:build linux

package workspace

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
)

// session has turns in a folder of a site. It opens its history anew for each step, as a host does.
type session struct {
	site
	id, dir string
	steps   *int
}

func (s site) session(id, dir string) session { return session{s, id, dir, new(int)} }

func (s session) top() string       { return s.home + "/" + s.dir }
func (s session) history() *History { return testkit.Must(Home(s.home).Snapshots().Open(s.id)) }

func (s session) key() string {
	*s.steps++
	return fmt.Sprint(*s.steps)
}

func (s session) begin(prompt string) string {
	return testkit.Must(s.history().BeginTurn(s.t.Context(), TurnStart{Key: s.key(), Prompt: prompt, Top: s.top()}))
}

func (s session) end() {
	s.t.Helper()
	if err := s.history().EndTurn(s.t.Context(), s.history().lastTurn().Key, s.top(), Mark{}); err != nil {
		s.t.Fatal(err)
	}
}

func (s session) turn(script string) {
	s.t.Helper()
	s.begin(script)
	s.sh(s.dir, script)
	s.end()
}

func (s session) request(force bool) Restore {
	return Restore{Key: s.key(), Force: force, Cwd: s.top(), Running: func(string) bool { return true }}
}

func (s session) undo(to *int, force bool) (api.Restored, error) {
	return s.history().Undo(s.t.Context(), to, s.request(force))
}

func (s session) redo() (api.Restored, error) {
	return s.history().Redo(s.t.Context(), s.request(false))
}

// state is all that an undo must bring back, as programs other than reins see it. Of other branches, it has those that start with an m.
func (s session) state() string {
	return s.sh(s.dir, `files() { find . -name .git -prune -o "$@" -print0 | sort -z; }
		files ! -type d | xargs -0r stat -c '%a %N'; files -type f | xargs -0r cksum
		git ls-files --stage -v; git symbolic-ref -q HEAD || true; git rev-parse -q --verify HEAD || true; git for-each-ref refs/heads/m*
		git rev-parse -q --verify MERGE_HEAD || true; git diff --cached --name-status --ita-invisible-in-index`)
}

func refusedFor(t *testing.T, err error, code, names string) {
	t.Helper()
	if f := FailureOf(err); f == nil || f.Code != code || !strings.Contains(f.Message, names) {
		t.Errorf("got %v, want %s that names %s", f, code, names)
	}
}

func TestUndo_KeepsAPersonsEditsAndRefusesWhereTheyOverlap(t *testing.T) {
	s := newSite(t).session("s", "shop")
	s.turn("echo agent >a.txt; echo agent >new; git add new")
	s.sh("shop", "echo mine >mine; git add mine")
	s.turn("echo agent >>new")
	s.sh("shop", "echo mine >>a.txt")
	before := s.state()
	_, err := s.undo(new(0), false)
	refusedFor(t, err, api.CodeUndoConflict, `since turn 1: "a.txt". With force`)
	testkit.Same(t, "after a refusal", s.state(), before)

	done := testkit.Must(s.undo(new(0), true))
	testkit.Same(t, "the result", done, api.Restored{Turns: []int{1, 2}, Files: 2})
	testkit.Same(t, "what is left", s.sh("shop", "git status --short"), "A  mine")
	testkit.Must(s.redo())
	testkit.Same(t, "a redo brings even those edits back", s.state(), before)

	s.turn("echo 1 >both")
	s.sh("shop", "echo mine >>both")
	s.turn("echo 2 >>both; git commit -qm agent")
	_, err = s.undo(new(2), false)
	refusedFor(t, err, api.CodeUndoConflict, `"both"`)
	s.sh("shop", "git commit -q --allow-empty -m mine")
	_, err = s.undo(nil, false)
	refusedFor(t, err, api.CodeUndoConflict, `the commits of "main"`)
	s.sh("shop", "git checkout -qb other")
	_, err = s.undo(nil, true)
	refusedFor(t, err, api.CodeFolderBusy, `"other" is checked out`)
}

func TestUndo_NeverDeletesWhatNoSnapshotHas(t *testing.T) {
	s := newSite(t).session("s", "shop")
	s.sh("shop", "echo secret | tee one.log :two.log >forced.log; echo file >swapped")
	s.turn("git add -f forced.log")
	s.turn(": >.gitignore; echo new >new; truncate -s 33M large")
	done := testkit.Must(s.undo(new(0), false))
	var left []string
	for _, f := range done.Left {
		left = append(left, f.Path)
	}
	testkit.Same(t, "named", left, []string{"forced.log", ":two.log", "one.log", "large"})
	testkit.Same(t, "there", strings.Fields(s.sh("shop", "ls")), []string{":two.log", "a.txt", "forced.log", "large", "one.log", "swapped"})

	s.turn("rm swapped; mkdir swapped; echo 1 >swapped/new; echo 1 >swapped/ignored.log")
	_, err := s.undo(nil, true)
	refusedFor(t, err, api.CodeFolderBusy, `come back: "swapped/ignored.log". Move`)
}

func TestUndo_RefusesForAnotherSessionInTheFolder(t *testing.T) {
	site := newSite(t)
	s, other := site.session("s", "shop"), site.session("other", "shop")
	other.begin("theirs")
	s.turn("echo 1 >ours; echo 1 >theirs")
	_, err := s.undo(nil, true)
	refusedFor(t, err, api.CodeFolderBusy, "Session other is at work")
	other.end()
	_, err = s.undo(nil, false)
	refusedFor(t, err, api.CodeUndoConflict, "session other worked in the same folder")
	s.turn("echo 2 >ours")
	other.turn("echo 2 >theirs")
	testkit.Must(s.undo(nil, false))
	testkit.Same(t, "the files", s.sh("shop", "cat ours theirs"), "1\n2")
}

func TestUndo_IsFinishedAfterACrashAndSparesWhatWasEditedMeanwhile(t *testing.T) {
	s := newSite(t).session("s", "shop")
	s.sh("shop", "mkdir src; for n in $(seq 300); do echo $n >src/$n; done; git add .; git commit -qm src")
	before := s.state()
	s.turn("git rm -qr src; git commit -qm gone; echo 1 >new")
	// The index is locked, so the files come back and the rest does not.
	s.sh("shop", "touch .git/index.lock")
	r := s.request(false)
	_, err := s.history().Undo(t.Context(), nil, r)
	refusedFor(t, err, api.CodeGitFailed, "partly done")
	s.sh("shop", "rm .git/index.lock src/2*; echo half >src/"+restoreTemp+"; echo mine >src/1")
	for range 2 {
		testkit.Same(t, "the result", testkit.Must(s.history().Undo(t.Context(), nil, r)).Turns, []int{1})
	}
	testkit.Same(t, "the edit", s.sh("shop", "cat src/1; echo 1 >src/1"), "mine")
	testkit.Same(t, "the rest", s.state(), before)
}

func TestUndo_NeedsNothingThatGitMayPruneAndLeavesNothingToPush(t *testing.T) {
	s := newSite(t).session("s", "shop")
	const prune = "git reflog expire --expire=now --all; git gc -q --prune=now"
	s.sh("shop", "echo staged >a.txt; git add a.txt; echo unstaged >a.txt; git stash list >../stash")
	const repository = "find .git -type f | sort | xargs cat | cksum"
	before, untouched := s.state(), s.sh("shop", repository)
	s.turn("echo 1 >new")
	testkit.Same(t, "the repository after snapshots", s.sh("shop", repository), untouched)
	s.turn("echo 2 >a.txt; git add .; git commit -qm agent")
	after := s.state()
	s.sh("shop", prune)
	testkit.Must(s.undo(new(0), false))
	testkit.Same(t, "undone", s.state(), before)
	s.sh("shop", "git fsck; "+prune)
	testkit.Must(s.redo())
	testkit.Same(t, "redone", s.state(), after)
	s.sh("shop", "git fsck")
}

func TestUndo_RestoresAMergeAnIntentToAddAndASubmodulesFiles(t *testing.T) {
	s := newSite(t).session("s", "shop")
	s.sh(".", `git clone -q shop lib; cd shop; git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm lib
		git checkout -qb side; echo side >a.txt; git commit -qam side; git checkout -q main; echo main >a.txt; git commit -qam main
		git merge side || true; echo later >intended; git add -N intended`)
	before := s.state()
	s.turn("echo both >a.txt; git commit -qam merged; git checkout -qb more; rm -r lib")
	after := s.state()
	testkit.Must(s.undo(nil, false))
	testkit.Same(t, "undone", s.state(), before)
	testkit.Same(t, "the submodule", s.sh("shop/lib", "git status --short; git log --format=%s"), "first")
	testkit.Must(s.redo())
	testkit.Same(t, "redone", s.state(), after)
}

func TestUndo_RunsNoHookOrFilterAndFollowsNoLink(t *testing.T) {
	s := newSite(t).session("s", "shop")
	s.sh("shop", "mkdir d closed; echo open >d/key; echo hush >closed/key; echo closed >>.gitignore; git add .; git commit -qm d")
	s.turn(`echo 1 >new; git add new; git commit -qm new; rm -r d; ln -s closed d; echo '* filter=f diff=f' >.gitattributes
		git config filter.f.clean 'touch ~/ran'; git config filter.f.smudge 'touch ~/ran'; git config diff.f.textconv 'touch ~/ran'
		for hook in reference-transaction post-index-change; do echo 'touch ~/ran' >.git/hooks/$hook; chmod +x .git/hooks/$hook; done`)
	diff := testkit.Must(Repository{Root: s.top(), Turn: testkit.Must(s.history().ChangesOf(1))}.Diff(t.Context(), "", ""))
	testkit.Same(t, "the diff", summary(diff), []string{"added .gitattributes +1 -0", "added d +1 -0", "deleted d/key +0 -1", "added new +1 -0"})
	testkit.Must(s.undo(nil, false))
	testkit.Same(t, "the files", s.sh("shop", "cat d/key closed/key"), "open\nhush")
	testkit.Same(t, "something ran", s.has("ran"), false)
}

func TestUndo_LeavesFixedFilesAndTellsAnAgentThatCannotRewind(t *testing.T) {
	s := newSite(t).session("s", "shop")
	s.turn("echo 1 | tee .env >new")
	r := s.request(false)
	r.Fixed = func(path string) bool { return path == s.top()+"/.env" }
	testkit.Same(t, "left", testkit.Must(s.history().Undo(t.Context(), nil, r)).Left[0].Path, ".env")
	testkit.Same(t, "there", []bool{s.has("shop/.env"), s.has("shop/new")}, []bool{true, false})
	testkit.Same(t, "told", strings.Contains(s.begin("next"), `undone the turn that began with "echo 1 | tee .env >new"`), true)
	s.end()
	testkit.Same(t, "told again", s.begin("next"), "")
	_, err := s.redo()
	refusedFor(t, err, api.CodeNothingToUndo, "until the next turn")
}

func TestTurnDiff_ShowsNoProtectedFileAndNothingAboveItsRoot(t *testing.T) {
	s := newSite(t).session("s", "shop")
	s.sh("shop", "mkdir app; seq 50 >app/.env")
	s.turn("mv app/.env app/moved; echo hush >app/.env.new; echo 1 >app/open; echo hush >above; truncate -s 33M app/large")
	s.turn("echo later >app/open")
	r := Repository{Root: s.top() + "/app", Protected: func(path string) bool { return strings.Contains(path, ".env") }}
	r.Turn = testkit.Must(s.history().ChangesOf(1))
	testkit.Same(t, "the diff", summary(testkit.Must(r.Diff(t.Context(), "", ""))),
		[]string{"added .env.new +0 -0 protected", "added large +0 -0 too_large", "renamed moved +0 -0 .envprotected", "added open +1 -0"})
	var patch strings.Builder
	testkit.Must(r.Patch(t.Context(), &patch, "", "", true))
	testkit.Same(t, "the patch", []bool{strings.Contains(patch.String(), "hush"), strings.HasSuffix(patch.String(), "+1\n")}, []bool{false, true})
}

func TestHistory_CopiesATurnIntoANewWorktree(t *testing.T) {
	site := newSite(t)
	s, fork := site.session("s", "shop"), site.session("fork", "trees/k")
	s.sh("shop", "echo before >untracked")
	s.turn("echo 1 >one; git add one; git commit -qm one; echo staged >a.txt; git add a.txt; echo more >>a.txt")
	const state = "cat *; git status --short; git rev-parse HEAD"
	want := s.sh("shop", state)
	s.turn("rm untracked; echo 2 >two; git add .; git commit -qm two")
	s.turn("echo 3 >one")
	site.tree("k", "")
	testkit.Must(fork.history().CopyFiles(t.Context(), s.history(), 1, fork.top(), fork.request(false)))
	testkit.Same(t, "the fork", s.sh("trees/k", state+"; git branch --show-current"), want+"\nshop/k")
	fork.turn("rm one untracked")
	testkit.Must(fork.undo(nil, false))
	testkit.Same(t, "after an undo of its own", s.sh("trees/k", state), want)
}

func TestHistory_DropsItsOldestTurnsAndExpires(t *testing.T) {
	s := newSite(t).session("s", "shop")
	for n := range 3 {
		s.turn(fmt.Sprint("echo ", n, " >n"))
	}
	h := s.history()
	for n := range MaxKeptTurns - 3 { // turns that did nothing, between the first and the second
		h.Turns = slices.Insert(h.Turns, 1, &keptTurn{Turn: api.Turn{Number: -n, EndedAt: h.Turns[0].EndedAt, NoUndo: "none"}})
	}
	testkit.Must(h.BeginTurn(context.Background(), TurnStart{Key: "last", Top: s.top()}))
	s.end()
	testkit.Same(t, "kept", len(s.history().Turns), MaxKeptTurns*3/4)
	_, err := os.Stat(h.path(changesFile(1)))
	testkit.Same(t, "the first turn's file has gone", os.IsNotExist(err), true)
	testkit.Must(s.undo(new(2), false))
	testkit.Same(t, "the file", s.sh("shop", "cat n"), "1")
	all := Home(s.home).Snapshots()
	testkit.Same(t, "expired", []bool{all.Expired("s", time.Now()), all.Expired("s", time.Now().Add(SnapshotLife+time.Hour))}, []bool{false, true})
}
