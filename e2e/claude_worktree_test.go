package e2e_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

const claudeTree = "work/.claude/worktrees/x"

const closedMigrations = `[[rule]]
name = "migrations"
action = "deny"
tool = "edit"
path = "migrations/**"

[[rule]]
action = "allow"
tool = "edit"
repo = "work"
`

func (d desk) where(id string) []string {
	s := d.Session(id)
	return []string{s.Cwd, s.Branch, s.Worktree}
}

func TestClaude_TheSessionFollowsItIntoAWorktree(t *testing.T) {
	d := newDesk(t)
	d.script(d.Work, "echo one >a.txt; echo PROJECT-NOTES >CLAUDE.local.md; git add .; git commit -qm first")
	d.Must("trust")
	daemon := d.Up()
	d.enforce(closedMigrations, shellRule("git", "allow", "git *"))

	id := d.finished("--worktree", "fix", d.calls(namedCall("EnterWorktree", "name", "x")))
	own := d.Home + "/" + claudeTree
	d.same("in Claude's worktree", d.where(id), []string{own, "worktree-x", ""})

	daemon.Kill()
	d.Up()
	goOn := make(chan struct{})
	d.Must("send", id, d.Model.Script(
		model.Reply(d.writeCall(claudeTree+"/migrations/1.sql", "drop"), d.writeCall(claudeTree+"/work.txt", "THE-WORK\n")),
		shellStep("git checkout -b renamed"), model.Reply(model.Hold(goOn), model.Text("done"))))
	testkit.Eventually(t, "the new branch to show within the turn", func() bool { return d.Session(id).Branch == "renamed" })
	close(goOn)
	d.Wait(id, 0)
	d.absent(claudeTree + "/migrations/1.sql")
	d.same("denials and asks", []int{len(d.Notices(id, "gate_denied")), len(d.Events(id, api.EventAsk))}, []int{1, 0})
	rig.Contains(t, d.Must("diff", id), "+THE-WORK")
	rig.Contains(t, d.Must("show", id), own, "renamed")
	rig.Contains(t, d.Must("policy", "check", "--session", id, "--tool", "edit", "migrations/1.sql"), "deny")

	d.stopped(id)
	d.turn(id, d.calls(namedCall("ExitWorktree", "action", "keep")))
	s := d.Session(id)
	d.same("back in the worktree of reins'", []string{s.Branch, s.Worktree, s.WorktreeOf}, []string{"reins/fix", "fix", d.Work})
	d.same("notices of an untrusted folder", d.Notices(id, "folder_untrusted"), []string(nil))

	d.turn(id, "REMEMBER-ME "+d.calls(namedCall("EnterWorktree", "name", "y")))
	d.stopped(id)
	testkit.Check(t, os.RemoveAll(d.Session(id).Cwd))
	d.sent(d.turn(id, "and now?"), 1, "REMEMBER-ME")
	d.same("its folder exists", d.Command("test", "-d", d.Session(id).Cwd).Run(), nil)
}

func TestClaude_ASubagentsWorktreeIsItsWorkspace(t *testing.T) {
	d := newDesk(t)
	d.script(d.Work, "mkdir migrations; echo one >migrations/0.sql; git add .; git commit -qm first")
	d.Up()
	d.enforce(closedMigrations, shellRule("echo", "allow", "echo *"))
	work := d.calls(shellCall("echo drop >migrations/1.sql"), shellCall("echo fine >work.txt"))
	id := d.finished("--worktree", "fix", d.calls(namedCall("Agent",
		"description", "a helper", "subagent_type", "general-purpose", "isolation", "worktree", "run_in_background", false, "prompt", work)))
	d.same("what it wrote", d.script(d.Work, "cd .claude/worktrees/agent-*; git status --short"), "?? work.txt")
	d.same("the session's worktree", d.Session(id).Worktree, "fix")
}

func TestNative_TheSessionFollowsClaudeIntoAWorktree(t *testing.T) {
	d := nativeDesk(t)
	d.script(d.Work, "echo one >a.txt; git add .; git commit -qm first")
	d.Up()
	d.enforce(closedMigrations)
	s := d.sit("--worktree", "x")
	s.typed(d.calls(d.writeCall(claudeTree+"/migrations/1.sql", "drop"), d.writeCall(claudeTree+"/work.txt", "THE-WORK\n")))
	d.absent(claudeTree + "/migrations/1.sql")
	d.same("in Claude's worktree", d.where(s.id), []string{d.Home + "/" + claudeTree, "worktree-x", ""})
	rig.Contains(t, d.Must("diff", s.id), "+THE-WORK")

	s.typed(d.calls(namedCall("ExitWorktree", "action", "keep")))
	d.same("back in the repository", d.where(s.id), []string{d.Work, "main", ""})
}

// inAndOut has Claude enter and leave worktrees, each of which moves its transcript, and stay in the last.
func (d desk) inAndOut() (prompt string, messages []string) {
	var steps []model.Step
	for i := range 10 {
		messages = append(messages, fmt.Sprint("in ", i), fmt.Sprint("out ", i))
		steps = append(steps, model.Reply(model.Text(messages[2*i]), namedCall("EnterWorktree", "name", fmt.Sprint("w", i))),
			model.Reply(model.Text(messages[2*i+1]), namedCall("ExitWorktree", "action", "keep")))
	}
	return d.Model.Script(append(steps, model.Reply(namedCall("EnterWorktree", "name", "x")))...), append(messages, "ok")
}

func TestNative_TheLogFollowsATranscriptThatMoves(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"started", "watched"} {
		t.Run(how, func(t *testing.T) {
			d := nativeDesk(t)
			d.script(d.Work, "echo one >a.txt; git add .; git commit -qm first")
			d.Up()
			var s seat
			if how == "started" {
				s = d.sit()
			} else {
				c := console{desk: d, tui: d.ClaudeTUI()}
				s = seat{d, c.tui, c.watch().id}
			}
			prompt, messages := d.inAndOut()
			s.typed(prompt)
			testkit.Eventually(t, "the last message", func() bool { return slices.Contains(d.Texts(s.id, api.EventMessage), "ok") })
			d.same("messages", d.Texts(s.id, api.EventMessage), messages)
			d.same("where it is", d.where(s.id), []string{d.Home + "/" + claudeTree, "worktree-x", ""})
		})
	}
}
