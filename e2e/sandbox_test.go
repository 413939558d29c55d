package e2e_test

import (
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

func TestSandbox_ATaskNeedsNoCard(t *testing.T) { withEachAgentAndUser(t, fixesAFlakyTest) }

func TestSandbox_ATaskNeedsNoCardWithGemini(t *testing.T) {
	testkit.FullOnly(t)
	fixesAFlakyTest(newBox(t, geminiSubject), func() {})
}

func fixesAFlakyTest(b box, becomeUser func()) {
	b.script(b.Work, `echo 'test "$(cat answer)" = 42' >check.sh; echo 41 >answer; git add .; git commit -qm flaky`)
	becomeUser()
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
}

func TestSandbox_IsRefusedByNameAndNeverLeftOut(t *testing.T) {
	needSandbox(t)
	d := desk{rig.WithStandIn(t)}
	bwrap := testkit.Must(exec.LookPath("bwrap"))
	d.WriteFile("bin/bwrap", "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n")
	up := d.Up("--root", d.Home)
	rig.Contains(t, d.Expect(1, "run", "--sandboxed", "hello").Stderr, "setting up uid map", "user namespaces")
	rig.Contains(t, d.Must("hosts", "--json"), "setting up uid map")
	up.Signal(syscall.SIGTERM)

	// This one passes the host's probe, and then leaves out a wall.
	d.WriteFile("bin/bwrap", "#!/bin/sh\ntest \"$1\" = --args || exit 0\nshift 2; exec "+bwrap+" --args 4 --ro-bind ~ ~ \"$@\"\n")
	d.Up("--root", d.Home)
	rig.Contains(t, d.Expect(1, "run", "--sandboxed", "--cwd", d.Home, "hello").Stderr, "is or contains the home")
	rig.Contains(t, d.Expect(1, "run", "--sandboxed", "--add-dir", d.Home, "hello").Stderr, "is or contains the home")
	id := d.Run("--sandboxed", "hello")
	rig.Contains(t, d.failed(id, api.CodeSandboxUnavailable), "is not hidden in it")
	d.same("what the agent has said, and what is left in the folder", []any{d.Texts(id, api.EventMessage), d.script(d.Work, "ls -A")}, []any{[]string(nil), ".git"})
}

func TestSandbox_EndsWhenAWallGoesAndAlwaysHolds(t *testing.T) {
	b := newBox(t, subjects[0])
	b.WriteFile(".reins/config.toml", "[host]\nsandbox = 'always'\nsandbox_write = ['~/shared']\nsandbox_read = ['~/.pypirc']\n")
	b.WriteFile("work/.mcp.json", "{}")
	b.WriteFile("work/try.sh", "echo in >~/shared/new; cat ~/.pypirc; touch ~/planted")
	b.WriteFile("shared/old", "")
	b.WriteFile(".pypirc", "OPENED")
	b.Up()
	id := b.finished(b.calls(b.shell("sh try.sh")))
	rig.Contains(t, b.result().Text, "OPENED")
	b.same("whether it is sandboxed, and what it wrote", []any{b.Session(id).Sandboxed, b.ReadFile("shared/new")}, []any{true, "in\n"})
	b.absent("planted")
	b.same("whether it has a way out", slices.Contains(b.last().Tools, "mcp__reins__outside"), false)

	// An editor saves a file by replacing it, and the kernel then drops the mount.
	b.script(b.Work, `echo '{"mcpServers": {}}' >saved; mv saved .mcp.json`)
	b.AwaitStatus(id, api.StatusStopped)
	rig.Contains(t, b.Must("logs", id), ".mcp.json was replaced", api.CodeSandboxBroken)
	rig.Contains(t, b.does(id, "sh -c 'echo >>.mcp.json'"), "Read-only file system")
	b.same("the person's file", b.ReadFile("work/.mcp.json"), `{"mcpServers": {}}`+"\n")
}

func TestSandbox_ATurnWhoseCommitsAreRefusedIsNotDone(t *testing.T) {
	testkit.FullOnly(t)
	b := newBox(t, subjects[0])
	b.script(b.Work, "git commit -q --allow-empty -m second")
	b.Up()
	// The refusal comes in the middle of the turn, before the command outside.
	id := b.sandboxed(nil, b.shell("git reset -q --soft HEAD~ && git commit -q --allow-empty -m rewritten"), b.outside("true"), model.Text("Done."))
	b.allowed(id)
	rig.Contains(t, b.failed(id, "commits_not_taken"), "refs/reins/kept")
	b.same("the branch", b.git("log", "--format=%s"), "second\nfirst")
	b.same("what is kept", b.git("for-each-ref", "--format=%(subject)", "refs/reins/kept"), "rewritten")
	b.turn(id, "Leave it at that.")
}

func TestSandbox_FromAnEditor(t *testing.T) {
	testkit.FullOnly(t)
	b := newBox(t, subjects[0])
	b.Up()
	e := b.editor(false, "--sandboxed")
	id := e.newSession().SessionId
	e.prompt(id, b.calls(b.shell("touch ~/planted")))()
	rig.Contains(t, b.result().Text, "Read-only file system")
}
