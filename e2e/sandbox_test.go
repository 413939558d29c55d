package e2e_test

import (
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

func TestSandbox_ATaskNeedsNoCard(t *testing.T) {
	withEachAgent(t, func(b box) {
		b.script(b.Work, `echo 'test "$(cat answer)" = 42' >check.sh; echo 41 >answer; git add .; git commit -qm flaky`)
		b.Up()
		id := b.sandboxed([]string{"--worktree", "fix"},
			b.shell("sh check.sh || echo FAILS"),
			b.shell(`f=answer; echo 42 >$f && cat $f | sh -c 'cat' && sh check.sh && echo PASSES`),
			b.shell("git add -A && git commit -qm 'Fix the flaky test' && git status --porcelain"),
			model.Text("Fixed."))
		b.Wait(id, 0)
		s := b.Session(id)
		b.same("the cards, and whether it is sandboxed", []any{b.cards(id), s.Sandboxed}, []any{0, true})
		b.same("the model heard", []bool{b.heard(`FAILS`), b.heard(`42\nPASSES`), b.heard("You run in a sandbox")}, []bool{true, true, true})
		b.same("the branch", b.script(b.Work, "git show --format=%s --name-only reins/fix"), "Fix the flaky test\n\nanswer")
		b.same("the worktree's status", b.script(s.Cwd, "git status --porcelain"), "")
		b.same("the diff", b.changed(id), []string{"answer"})

		b.stopped(id)
		b.same("what is left in the worktree", b.script(s.Cwd, "ls -A | xargs"), ".git README.md answer check.sh")
		rig.Contains(b.T, b.does(id, "git commit -q --amend -m Amended; true; touch ~/planted"), "Read-only file system")
		b.same("it remembers", strings.Contains(string(b.last().Body), "Fixed."), true)
		b.same("the branch after a resume", b.script(b.Work, "git log -2 --format=%s reins/fix | xargs"), "Amended flaky")
		b.same("notices of stopped writes", len(b.Notices(id, "sandbox_blocked")), 1)

		b.Must("send", id, b.calls(b.outside("echo once >>~/outside; git log -1 --format=%s; exit 3")))
		ask := b.AwaitAsk(id)
		b.same("the card", []string{ask.Rule, ask.Tool.Command}, []string{api.RuleOutsideSandbox, "echo once >>~/outside; git log -1 --format=%s; exit 3"})
		b.absent("outside")
		b.allowed(id)
		b.Wait(id, 0)
		rig.Contains(b.T, b.result().Text, "Amended", "exited with status 3")
		b.same("the file", b.ReadFile("outside"), "once\n")
		b.same("the agent was told of the stopped write", b.heard("The sandbox stopped a write"), true)
		b.same("the cards", b.cards(id), 1)
		b.allKnown(id)
	})
}
