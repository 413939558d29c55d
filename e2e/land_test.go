package e2e_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

// task has a session do something in a worktree of its own.
func (d desk) task(key, command string, flags ...string) string {
	d.T.Helper()
	id := d.Run(append(flags, "--title", "Do "+key, "--worktree", key, d.calls(shellCall(command)))...)
	d.Wait(id, 0)
	return id
}

// land returns the job that `reins land` prints.
func (d desk) land(exit int, args ...string) (job api.Job) {
	d.T.Helper()
	testkit.Check(d.T, json.Unmarshal([]byte(d.Expect(exit, append([]string{"land", "--json"}, args...)...).Stdout), &job))
	return job
}

func (d desk) allowAll(more string) {
	d.Must("policy", "set", "--force", d.WriteFile("policy.toml", "[[rule]]\naction = \"allow\"\ntool = \"*\"\n"+more))
}

func TestLand_ChecksMergesAndReleases(t *testing.T) {
	d := newDesk(t)
	d.WriteFile("work/.reins.toml", "check = 'echo checking; test ! -e broken'\nteardown = 'echo $REINS_WORKTREE | tee -a ~/torn'\n")
	d.script(d.Work, "echo one >a.txt; git add .; git commit -qm first; echo mine >mine.txt")
	d.Up()
	d.allowAll("")
	id := d.task("k", "echo two >>a.txt")
	rig.Contains(t, d.Expect(11, "land", id).Stderr, "folder_untrusted")
	d.Must("trust", d.Work)
	landed := d.Expect(0, "land", id, "-m", "Add 'two'")
	rig.Contains(t, landed.Stdout+landed.Stderr, "checking\n", "Landed reins/k on main as ", "The check passed. The worktree is released.")
	d.same("the checkout", d.script(d.Work, "git log -1 --format=%s; git status -s; cat a.txt ~/torn"), "Add 'two'\n?? mine.txt\none\ntwo\nk")
	d.same("what is left", []any{d.trees(), d.Session(id).Status}, []any{[]string(nil), api.StatusStopped})
	rig.Contains(t, d.Must("audit", "--kind", "worktree"), "land", "not_landed", "k: folder_untrusted", "reins/k on main as ")

	other := d.task("other", "touch broken")
	d.refuses("worktree_dirty", "worktrees", "release", "other", "--stop")
	d.same("the failure", d.land(11, other).Failure.Code, api.CodeCheckFailed)
	rig.Contains(t, d.Expect(0, "worktrees", "release", "other", "--keep-branch").Stderr, "in the log of session "+other)
	d.same("the teardowns", d.ReadFile("torn"), "k\nother\n")
	d.same("their verdicts", strings.Count(d.Must("audit", "--kind", "verdict"), "echo $REINS_WORKTREE"), 2)
	d.refuses("nothing to land", "land", d.finished("hello"))
}

func TestLand_OfASandboxedSessionRunsItsCodeInside(t *testing.T) {
	testkit.FullOnly(t)
	b := newBox(t, subjects[0])
	b.WriteFile("work/.reins.toml", "setup = 'sh step.sh setup'\ncheck = 'sh step.sh check'\nteardown = 'sh step.sh teardown'\n")
	b.script(b.Work, `echo 'echo "ran $1"; touch ~/escaped-$1 2>/dev/null; true' >step.sh; mkdir .claude; echo {} >.claude/settings.json; git add .; git commit -qm more
		git clone -q --bare . ../origin.git; git remote add origin ~/origin.git
		for hook in pre-commit pre-push post-merge reference-transaction; do printf '#!/bin/sh\nsh step.sh %s' $hook >.git/hooks/$hook; done; chmod +x .git/hooks/*`)
	b.Up()
	spare := b.task("spare", "true", "--sandboxed")
	id := b.Run("--sandboxed", "--worktree", "k", b.Model.Script(shellStep("echo theirs >README.md"), model.Reply(model.Text("Done.")),
		shellStep("git merge main; echo both >README.md; git commit -qam resolved")))
	b.Wait(id, 0)
	b.script(b.Work, `echo mine >README.md; echo '{ }' >.claude/settings.json; git -c core.hooksPath=/dev/null commit -qam mine`)

	conflict := b.Expect(11, "land", id)
	rig.Contains(t, conflict.Stdout+conflict.Stderr, "ran pre-commit", `conflicts with main in "README.md"`, "--resolve")
	b.Expect(11, "land", id, "--resolve")
	b.Wait(id, 0)
	rig.Contains(t, b.Must("logs", id), "Run `git merge main`")

	landed := b.Expect(0, "land", id, "--push")
	rig.Contains(t, landed.Stdout+landed.Stderr, "ran setup", "ran check", "ran teardown", "pushed to origin", "The worktree is released.")
	b.Must("worktrees", "release", "--stop", "spare")
	rig.Contains(t, b.jobOutput(spare), "ran teardown")
	b.same("the checkout", b.script(b.Work, "git status -s; cat README.md .claude/settings.json; git -C ../origin.git log -1 --format=%s; ls ~ | grep escaped || true"),
		"both\n{ }\nresolved")
}

func TestLand_GoesOnAfterAKill(t *testing.T) {
	testkit.FullOnly(t)
	d := newDesk(t)
	d.WriteFile("work/.reins.toml", "check = 'echo ran >>~/checks; cat ~/go'\n")
	d.script(d.Work, "git add .; git commit -qm first; mkfifo ~/go")
	d.Must("trust", d.Work)
	daemon := d.Up()
	d.allowAll("")
	id := d.task("k", "touch new")
	finish := d.Start("", "land", id)
	testkit.Eventually(t, "the check", func() bool { return d.Exists("checks") })
	daemon.Kill()
	d.Up()
	d.script(d.Work, "echo >~/go")
	d.same("the exit status", finish().Code, 0)
	d.same("the checkout", strings.Fields(d.script(d.Work, "git status -s; ls; cat ~/checks; git branch --list 'reins/*'")), []string{"new", "ran"})
}

func TestLand_CanBeCancelledAndOutlivesItsTeardown(t *testing.T) {
	testkit.FullOnly(t)
	d := newDesk(t)
	d.WriteFile("work/.reins.toml", "check = 'test -e ~/checking || { touch ~/checking; cat ~/never; }'\nteardown = 'echo database in use; false'\n")
	d.script(d.Work, "git add .; git commit -qm first; git branch dev; mkfifo ~/never")
	d.Must("trust", d.Work)
	d.Up()
	d.allowAll("")
	id, sharer := d.task("k", "touch new", "--base", "dev"), d.task("k", "true")
	d.same("with another session there", d.land(11, id).Failure.Code, api.CodeWorktreeInUse)
	d.Must("stop", sharer)
	testkit.Eventually(t, "its end", func() bool { return d.Session(sharer).Status == api.StatusStopped })

	finish := d.Start("", "land", id)
	testkit.Eventually(t, "the check", func() bool { return d.Exists("checking") })
	d.Must("cancel", id)
	rig.Contains(t, finish().Stderr, api.CodeJobCancelled)
	const bases = "git log --format=%s dev; git status -sb; ls"
	d.same("after a cancel", d.script(d.Work, bases), "first\n## main")

	rig.Contains(t, d.Expect(0, "land", id).Stderr, "Landed reins/k on dev", "The worktree stays: The teardown", "database in use")
	d.same("after the landing", d.script(d.Work, bases), "Do k\nfirst\n## main")
	d.refuses(api.CodeTeardownFailed, "worktrees", "release", "k")
	d.Must("worktrees", "release", "k", "--force")
	d.same("what is left", []any{d.trees(), d.script(d.Work, "ls ~/.reins/teardowns")}, []any{[]string(nil), ""})
	d.same("with no worktree left", d.land(11, id).Failure.Code, api.CodeFolderMissing)
}
