package e2e_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

// gitDesk has the stand-in for an agent, and a repository that a script has filled.
func gitDesk(t *testing.T, script string) desk {
	d := desk{rig.WithStandIn(t)}
	d.script(d.Work, script)
	d.Up()
	return d
}

// worktree makes one by a session, which it stops, and returns the session and the folder.
func (d desk) worktree(key string, flags ...string) (id, dir string) {
	d.T.Helper()
	id = d.finished(append(flags, "--worktree", key, "hello")...)
	d.stopped(id)
	return id, d.Session(id).Cwd
}

// row returns a worktree's line in the list, from its branch on.
func (d desk) row(key string) string {
	d.T.Helper()
	for line := range strings.Lines(d.Must("worktrees")) {
		if fields := strings.Fields(line); fields[0] == key {
			return strings.Join(fields[3:], " ")
		}
	}
	return ""
}

// released releases a worktree, and returns the trash folder that it names.
func (d desk) released(args ...string) string {
	d.T.Helper()
	result := rig.JSON[[]map[string]any](d.Machine, append([]string{"worktrees", "release"}, args...)...)[0]
	trash, _ := result["trash"].(string)
	return trash
}

func (d desk) changed(id string) (paths []string) {
	d.T.Helper()
	for _, f := range rig.JSON[api.Diff](d.Machine, "diff", id).Files {
		paths = append(paths, strings.TrimSpace(f.Path+" "+f.Omitted))
	}
	return paths
}

func TestGit_AReleaseMovesIgnoredFilesToTheTrash(t *testing.T) {
	d := gitDesk(t, `printf 'results.sqlite\nvendor/\n' >.gitignore; echo a >a.txt; git add .; git commit -qm first`)
	const night = `echo NIGHT >results.sqlite; chmod 640 results.sqlite; touch -t 202001020304 results.sqlite
		git init -q vendor/lib; git -C vendor/lib commit -q --allow-empty -m UNPUSHED`
	_, dir := d.worktree("night")
	d.script(dir, night)
	said := d.Expect(0, "worktrees", "release", "--merged").Stderr
	kept := testkit.Must(filepath.Glob(d.Home + "/.reins/trash/*/files"))
	if len(kept) != 1 {
		t.Fatalf("the trash has %q after: %s", kept, said)
	}
	rig.Contains(t, said, filepath.Dir(kept[0]), "14 days")
	d.same("what was kept", d.script(kept[0], `ls -A; cat results.sqlite; find results.sqlite -perm 640 -mtime +300; git -C vendor/lib log --format=%s`),
		"results.sqlite\nvendor\nNIGHT\nresults.sqlite\nUNPUSHED")

	_, dir = d.worktree("forced")
	d.script(dir, night+"; echo draft >draft.txt")
	rig.Contains(t, d.Expect(1, "worktrees", "release", "forced").Stderr, "draft.txt", "results.sqlite", "vendor/")
	d.same("the trash of a forced release", d.released("forced", "--force"), "")
	d.worktree("bare")
	d.same("the trash with nothing ignored", d.released("bare"), "")
	d.same("all the trash", len(testkit.Must(os.ReadDir(d.Home+"/.reins/trash"))), 1)
}

const base64Filter = `git config filter.b64.clean base64; git config filter.b64.smudge 'base64 -d'
	echo '*.enc filter=b64' >.gitattributes; echo plain >a.enc; git add .; git commit -qm first`

func TestGit_ATrustedRepositorysFilterRuns(t *testing.T) {
	d := gitDesk(t, base64Filter)
	rig.Contains(t, d.Expect(1, "run", "--worktree", "k", "hello").Stderr, `"b64"`, "reins trust")
	d.same("what the refusal left", d.script(d.Work, "git branch"), "* main")

	rig.Contains(t, d.Expect(0, "trust").Stderr, "base64 -d")
	id, dir := d.worktree("k")
	d.same("the checkout", d.script(dir, "cat a.enc; touch a.enc"), "plain")
	d.same("a touched file", d.changed(id), []string(nil))
	d.script(dir, "echo more >>a.enc")
	d.same("the diff", d.Must("diff", id), d.script(dir, "git diff"))
	d.script(dir, "git commit -qam more")
	d.same("main", d.script(d.Work, "git merge -q reins/k; cat a.enc"), "plain\nmore")

	d.script(dir, `git config filter.b64.clean 'touch ~/ran; base64'; echo again >>a.enc`)
	d.refuses("filter.b64.clean", "diff", id)
	d.refuses("reins trust", "run", "--worktree", "other", "hello")
	d.refuses("reins trust", "worktrees", "release", "k")
	d.same("the changed filter ran", d.Exists("ran"), false)
	d.Must("trust")
	d.same("once trusted", []any{d.changed(id), d.Exists("ran")}, []any{[]string{"a.enc"}, true})
	d.Must("trust", "--remove")
	d.refuses("`reins trust` in "+d.Work+".", "diff", id)
}

func TestGit_AFiltersChangedScriptIsNotRun(t *testing.T) {
	d := gitDesk(t, `mkdir tools; echo 'tr a-z n-za-m' >tools/rot.sh; git config filter.rot.clean 'sh tools/rot.sh'
		git config filter.rot.smudge 'sh "./tools/rot.sh"'; echo '*.rot filter=rot' >.gitattributes; echo plain >z.rot
		git add .; git commit -qm first`)
	d.Must("trust")
	id, dir := d.worktree("k")
	d.same("the checkout", d.script(dir, "cat z.rot"), "plain")
	d.script(dir, `echo 'touch ~/ran' >>tools/rot.sh; git commit -qam script; rm -f ~/ran; touch z.rot`)
	d.refuses("tools/rot.sh", "diff", id)

	// The branch would bring the script back into a new checkout.
	d.script(d.Work, "rm -rf "+dir)
	r := d.Reins("run", "--worktree", "k", "hello")
	rig.Contains(t, r.Stdout+r.Stderr, "tools/rot.sh", "reins trust")
	d.same("the changed script ran", d.Exists("ran"), false)
	d.Must("trust")
	d.worktree("k")
	d.same("once trusted", d.script(dir, "cat z.rot"), "plain")
}

func TestGit_TheUsersOwnFilterRunsAsItWasBeforeAnyAgent(t *testing.T) {
	d := gitDesk(t, "echo '*.enc filter=b64' >.gitattributes")
	d.WriteFile(".config/git/config", "[filter \"b64\"]\nclean = base64\nsmudge = base64 -d\n")
	d.script(d.Work, "echo plain >a.enc; git add .; git commit -qm first")
	id, dir := d.worktree("k")
	d.same("the checkout", d.script(dir, "cat a.enc"), "plain")
	d.script(dir, `git config -f ~/.config/git/config filter.new.clean 'touch ~/ran'; echo more >>a.enc`)
	d.same("with a new filter that no file uses", d.changed(id), []string{"a.enc"})
	d.script(dir, "echo '* filter=new' >.gitattributes")
	d.refuses("filter.new.clean", "diff", id)
	d.same("it ran", d.Exists("ran"), false)
}

func needLFS(t *testing.T) {
	if _, err := exec.LookPath("git-lfs"); err != nil {
		testkit.Missing(t, "git-lfs")
	}
}

func TestGit_TheUsersOwnLFSNeedsNoTrust(t *testing.T) {
	needLFS(t)
	d := desk{rig.WithStandIn(t)}
	d.WriteFile(".config/git/config", "")
	// Only origin has the content, so the checkout has to download it.
	d.script(d.Work, `GIT_CONFIG_GLOBAL=~/.config/git/config git lfs install
		git lfs track '*.bin'; echo WEIGHTS >model.bin; git add .; git commit -qm first
		git init -q --bare ../origin.git; git remote add origin "file://$HOME/origin.git"; git push -qu origin main; rm -r .git/lfs/objects`)
	d.Up()
	id, dir := d.worktree("k")
	d.same("the checkout", d.script(dir, "cat model.bin; touch model.bin; git status --porcelain"), "WEIGHTS")
	d.same("a touched file", d.changed(id), []string(nil))

	// Git LFS runs what these settings name.
	d.script(dir, `git config lfs.extension.x.clean 'touch ran'; git config lfs.extension.x.priority 0; echo more >>model.bin`)
	d.refuses("lfs.extension.x.clean", "diff", id)
	d.script(dir, `git config --remove-section lfs.extension.x; git config -f ~/.config/git/config filter.lfs.process 'touch ran'`)
	d.refuses("filter.lfs.process", "diff", id)
	d.script(dir, "test ! -e ran")
}

func TestGit_APipedDiffIsExactOrFails(t *testing.T) {
	d := gitDesk(t, `printf 'caf\351\n' >latin; printf 'a\0b' >binary; git add .; git commit -qm first; git clone -q . ../copy`)
	id := d.finished("hello")
	d.script(d.Work, `printf 'th\351\n' >>latin; printf '\033[1mbold\n' >escape; printf 'a\0c' >binary; head -c 9000000 /dev/urandom >huge
		mkdir many; for i in $(seq 3100); do echo $i >many/$i; done; seq 500000 >long`)
	d.WriteFile("patch", d.Expect(0, "diff", id).Stdout)
	d.script(d.Home, "git -C copy apply ../patch; diff -rq -x .git copy work")

	d.script(d.Work, "rm -r many huge long; git init -q nested; echo HUSH >.env")
	d.Must("policy", "set", d.WriteFile("policy.toml", "[[rule]]\naction = 'deny'\ntool = 'read'\npath = '.env'\n"))
	r := d.Expect(1, "diff", id)
	rig.Contains(t, r.Stderr, "nested", ".env")
	d.same("the rest, and the secret", []bool{strings.Contains(r.Stdout, "+th\xe9"), strings.Contains(r.Stdout, "HUSH")}, []bool{true, false})
	rig.Contains(t, d.Must("diff", id, "latin"), "+th\xe9")
}

const onDevelop = `seq 40 >a.txt; git add .; git commit -qm first; git checkout -qb develop
	for i in 1 2 3; do echo $i >own$i; git add .; git commit -qm own$i; done`

func TestGit_AWorktreeKnowsItsBase(t *testing.T) {
	d := gitDesk(t, onDevelop)
	for i, merge := range []string{"git merge -q --no-edit $b", "git merge -q --squash $b; git commit -qm squashed", "git cherry-pick $b~ $b"} {
		key := fmt.Sprint("k", i)
		id, dir := d.worktree(key)
		line := 10 * (i + 1)
		d.script(dir, fmt.Sprintf("sed -i.old '%ds/$/ x/' a.txt; rm a.txt.old; git commit -qam one; echo y >%s; git add .; git commit -qm two", line, key))
		d.script(d.Work, fmt.Sprintf("sed -i.old '%ds/$/ near/' a.txt; rm a.txt.old; git commit -qam near; git checkout -q main", line+2))
		d.same("the diff", d.changed(id), []string{"a.txt", key})
		d.same("before the merge", d.row(key), "reins/"+key+" 2 no clean")
		d.refuses("2 ahead of develop", "worktrees", "release", key)

		d.script(d.Work, fmt.Sprintf("git checkout -q develop; b=reins/%s; %s; echo later >>%s; git commit -qam later", key, merge, key))
		rig.Contains(t, d.row(key), " yes clean")
		d.script(dir, "echo ' y' >"+key+"; git commit -qam indent")
		rig.Contains(t, d.row(key), " no clean")
		d.script(dir, "git reset -q --hard HEAD~")
		d.Must("worktrees", "release", "--merged")
		d.same("the branches", d.script(d.Work, "git branch"), "* develop\n  main")
	}
}

func TestGit_AWorktreeOfTheReleasedVersionFindsItsBase(t *testing.T) {
	d := desk{rig.WithStandIn(t)}
	d.UseReleased()
	d.script(d.Work, onDevelop+"; "+base64Filter)
	d.Must("trust")
	released := d.Up()
	id, dir := d.worktree("old")
	_, unused := d.worktree("unused")
	released.Kill()
	d.Upgrade()
	d.Up()
	d.AwaitOnline(true)
	d.script(dir, "echo new >b.txt; git add b.txt; git commit -qm b")
	// That release ran no filter, and git takes such a file for changed once it looks at it.
	d.script(dir, "touch -t 200001010000 a.enc "+unused+"/a.enc")
	d.same("the list", []string{d.row("old"), d.row("unused")}, []string{"reins/old 1 no uncommitted work", "reins/unused 0 no commits uncommitted work"})
	d.same("the diff", d.changed(id), []string{"a.enc", "b.txt"})
	d.worktree("old")
	d.same("a filtered file, for the next session", d.script(dir, "cat a.enc; git status --porcelain"), "plain")
	d.script(d.Work, "git merge -q reins/old")
	d.Must("worktrees", "release", "old", "unused")
}

const withSubmodule = `git init -q -b main ../lib; (cd ../lib; echo lib >lib.txt; git add .; git commit -qm lib)
	echo a >a.txt; git -c protocol.file.allow=always submodule -q add ../lib lib; git add .; git commit -qm first`

const updateSubmodules = "git -c protocol.file.allow=always submodule -q update --init"

func TestGit_NoCommitsAndCleanSubmodules(t *testing.T) {
	d := gitDesk(t, withSubmodule)
	_, dir := d.worktree("draft")
	d.script(dir, "echo draft >>a.txt")
	d.same("all uncommitted", d.row("draft"), "reins/draft 0 no commits uncommitted work")

	_, dir = d.worktree("sub")
	d.script(dir, updateSubmodules)
	rig.Contains(t, d.row("sub"), " clean")
	d.script(dir, "echo edit >>lib/lib.txt")
	d.refuses("lib/lib.txt", "worktrees", "release", "sub")
	// Main would name a commit that only this worktree has.
	d.script(dir, "git -C lib commit -qam edit; git commit -qam bump; git -C ~/work merge -q reins/sub")
	d.refuses("(worktree_dirty)", "worktrees", "release", "sub")
	d.script(dir, "git -C lib push -q origin HEAD:refs/heads/edit")
	d.Must("worktrees", "release", "sub")
}

func TestGit_AReleaseCanStopSessionsWithoutForce(t *testing.T) {
	d := gitDesk(t, "git commit -q --allow-empty -m first")
	id := d.finished("--worktree", "k", "hello")
	dir := d.Session(id).Cwd
	d.script(dir, "echo draft >draft.txt")
	d.refuses("(worktree_dirty)", "worktrees", "release", "k", "--stop")
	d.AwaitStatus(id, api.StatusStopped)
	d.script(dir, "rm draft.txt")
	d.finished("--worktree", "k", "hello")
	rig.Contains(t, d.Expect(0, "worktrees", "release", "k", "--stop").Stderr, "after stopping")
}

func TestGit_WhatADiffCannotShowIsNamed(t *testing.T) {
	d := gitDesk(t, withSubmodule)
	id := d.finished("hello")
	d.script(d.Work, "echo edit >>lib/lib.txt")
	d.same("an edit in a submodule", d.changed(id), []string{"lib submodule"})
	rig.Contains(t, d.Expect(1, "diff", id).Stderr, "lib (modified), a submodule")

	d.script(d.Home, `git init -q -b main far; cd far; git config uploadpack.allowFilter true; seq 9 >old; seq 20 29 >gone; echo k >kept
		git add .; git commit -qm first; git checkout -qb feature; echo 10 >>old; git rm -q gone; git commit -qam second; git checkout -q main
		git clone -q --filter=blob:none -b feature "file://$PWD" ../blobless; cd ../blobless; echo more >>kept; echo new >new`)
	id = d.finished("--cwd", d.Home+"/blobless", "hello")
	d.same("a blobless clone", d.changed(id), []string{"gone not_fetched", "kept", "new", "old not_fetched"})
	r := d.Expect(1, "diff", id)
	rig.Contains(t, r.Stdout, "+more", "+new")
	rig.Contains(t, r.Stderr, "old (modified)", "gone (deleted)")
}

func TestGit_ShowHasTheBranchAsItIsNow(t *testing.T) {
	d := gitDesk(t, "git commit -q --allow-empty -m first")
	id := d.finished("hello")
	d.script(d.Work, "git checkout -qb while-idle")
	// A read waits only a moment for the host.
	testkit.Eventually(t, "the branch", func() bool { return strings.Contains(d.Must("show", id), "while-idle") })
	d.stopped(id)
	d.script(d.Work, "git checkout -qb while-stopped")
	testkit.Eventually(t, "the branch in the list", func() bool { return rig.JSON[[]api.Session](d.Machine, "ls")[0].Branch == "while-stopped" })
}
