package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

const toldOfUndo = "A person has undone"

// padding keeps a script's marker out of the start of a prompt, which an agent is told of.
var padding = strings.Repeat(" .", 40) + " "

// undoDesk has a repository with a source folder, in which an agent may do anything.
type undoDesk struct {
	desk
	subject
	split *split
}

func newUndoDesk(t *testing.T, s subject, prepare ...func(desk)) undoDesk {
	d := newDesk(t)
	s.install(d.Machine)
	for _, each := range prepare {
		each(d)
	}
	u := undoDesk{d, s, startSplit(d.Machine)}
	u.script(d.Work, "mkdir src; echo one >src/a; echo .env >.gitignore; git add .; git commit -qm first")
	d.Must("policy", "set", d.WriteFile("policy.toml", "[[rule]]\naction = \"allow\"\ntool = \"*\"\n"))
	return u
}

// asks returns a prompt that has a word in it, and makes the agent run a command.
func (u undoDesk) asks(word, command string) string {
	return word + padding + u.calls(u.shell(command))
}

func (u undoDesk) tree(id string) string {
	return u.script(u.Session(id).Cwd, "cat src/* 2>/dev/null || true; git status --short; git log --format=%s")
}

func (d desk) turnStates(id string) (states []string) {
	for _, t := range rig.JSON[api.Turns](d.Machine, "turns", id).Turns {
		word, _, _ := strings.Cut(t.Prompt, " ")
		states = append(states, fmt.Sprint(t.Number, " ", word, " ", t.Files, " ", t.Undone))
	}
	return states
}

func TestUndo_RestoresFilesCommitsAndConversation(t *testing.T) {
	t.Parallel()
	for _, s := range subjects[:2] {
		t.Run(s.name, func(t *testing.T) {
			if s.name != "claude" {
				testkit.FullOnly(t)
			}
			u := newUndoDesk(t, s)
			id := u.finished("--agent", s.name, "--worktree", "task", u.asks("KEPT", "echo two >src/b"))
			before := u.tree(id)
			u.turn(id, u.asks("WRECK", "rm -rf src; git commit -qam wrecked"))
			after := u.tree(id)
			rig.Contains(t, u.Must("diff", id, "--turn", "2"), "-one", "-two")

			rig.Contains(t, u.Expect(0, "undo", id).Stderr, "Undid turn 2: 2 files restored", "git ignores")
			u.same("undone", u.tree(id), before)
			u.Must("redo", id)
			u.same("redone", u.tree(id), after)
			u.Must("undo", id)
			r := u.turn(id, "NEXT")
			u.sent(r, 1, "KEPT", "NEXT")
			u.sent(r, 0, "WRECK", toldOfUndo)
			u.same("the turns", u.turnStates(id), []string{"1 KEPT 1 false", "2 WRECK 2 true", "3 NEXT 0 false"})
			rig.Contains(t, u.Must("audit", "--kind", "undo"), "turns: [2], files: 2")
			u.allKnown(id)
		})
	}
}

func TestUndo_AcrossStopsCrashesAndForks(t *testing.T) {
	testkit.FullOnly(t)
	t.Parallel()
	for _, s := range subjects[:2] {
		t.Run(s.name, func(t *testing.T) {
			u := newUndoDesk(t, s)
			start := u.script(u.Work, "cat src/*; git log --format=%s")
			id := u.finished("--agent", s.name, u.asks("OPENING", "echo 1 >src/a; git commit -qam one; echo new >src/new"))
			first := u.tree(id)
			u.turn(id, u.asks("SECOND", "echo 2 >src/a"))
			second := u.tree(id)
			u.stopped(id)

			fork := u.Must("fork", id, "--at", "1", "--worktree", "side", "IN-FORK")
			u.Wait(fork, 0)
			u.sent(u.last(), 1, "OPENING", "IN-FORK", "forked into the folder")
			u.sent(u.last(), 0, "SECOND")
			u.same("the fork", []string{u.tree(fork), u.Session(fork).Branch}, []string{first, "reins/side"})
			rig.Contains(t, u.Expect(1, "fork", id, "--at", "1", "--worktree", "side").Stderr, "exists already")
			rig.Contains(t, u.Expect(1, "fork", id, "--at", "9", "--worktree", "other").Stderr, "no turn 9")

			// With no agent, and through a kill. The redo comes after an agent has started on the shorter conversation.
			u.Must("undo", id)
			u.same("undone while stopped", []any{u.tree(id), u.Session(id).Status}, []any{first, api.StatusStopped})
			u.split.kill("both")()
			u.AwaitOnline(true)
			plain := u.Must("fork", id, "IN-PLAIN-FORK")
			u.Wait(plain, 0)
			u.sent(u.last(), 0, "SECOND")
			u.Must("resume", id)
			u.Wait(id, 0)
			u.Must("redo", id)
			u.same("redone", u.tree(id), second)
			u.sent(u.turn(id, u.asks("THIRD", "echo 3 >src/a")), 1, "OPENING", "SECOND", "THIRD")

			u.stopped(id)
			u.sent(u.turn(id, "RESUMED"), 1, "OPENING", "SECOND", "THIRD")
			u.Must("undo", id, "--to", "2")
			u.sent(u.turn(id, "AFTER-TWO"), 1, "OPENING", "SECOND")
			u.sent(u.last(), 0, "THIRD", "RESUMED")
			u.Must("undo", id, "--to", "0")
			u.same("all undone", u.tree(id), start)
			u.sent(u.turn(id, "ANEW"), 0, "OPENING", "AFTER-TWO", toldOfUndo)
			u.stopped(id)
			u.sent(u.turn(id, "AGAIN"), 1, "ANEW")
			u.same("turns that the log took for somebody else's", u.Notices(id, "caught_up"), []string(nil))

			// Snapshots go with their session, also if the host hears of that late.
			u.Must("rm", fork)
			testkit.Eventually(t, "the fork's snapshots to go", func() bool { return !u.Exists(".reins/snapshots/" + fork) })
			restart := u.split.kill("host")
			u.Must("rm", id)
			restart()
			testkit.Eventually(t, "the session's snapshots to go", func() bool { return !u.Exists(".reins/snapshots/" + id) })
			u.same("another session's stay", u.Exists(".reins/snapshots/"+plain), true)
		})
	}
}

func TestUndo_OtherAgentsAreTold(t *testing.T) {
	testkit.FullOnly(t)
	t.Parallel()
	for _, s := range []subject{subjects[2], geminiSubject} {
		t.Run(s.name, func(t *testing.T) {
			u := newUndoDesk(t, s)
			id := u.finished("--agent", s.name, u.asks("WRECK", "rm -rf src"))
			rig.Contains(t, u.Expect(0, "undo", id).Stderr, "is told with its next prompt")
			u.same("undone", u.tree(id), "one\nfirst")
			u.sent(u.turn(id, "NEXT"), 1, toldOfUndo)
			u.sent(u.turn(id, "LATER"), 1, toldOfUndo)

			fork := u.Must("fork", id, "--at", "2", "--worktree", "side", u.asks("IN-FORK", "echo fork >src/a"))
			u.Wait(fork, 0)
			u.sent(u.last(), 1, "NEXT", "conversation you do not have")
			u.sent(u.last(), 0, "WRECK", "LATER")
			u.same("each has its own files", []string{u.tree(id), u.tree(fork)}, []string{"one\nfirst", "fork\n M src/a\nfirst"})
		})
	}
}

func TestUndo_OfAnInterruptedTurnAndOfOneThatCompacted(t *testing.T) {
	testkit.FullOnly(t)
	u := newUndoDesk(t, subjects[0])
	id := u.finished("OPENING")
	u.Must("send", id, u.asks("CUT-SHORT", "echo 2 >src/a; touch .env; sleep 600"))
	testkit.Eventually(t, "the command to begin", func() bool { return u.Exists("work/.env") })
	rig.Contains(t, u.Expect(1, "undo", id).Stderr, "middle of a turn")
	u.Must("cancel", id)
	u.AwaitStatus(id, api.StatusDone)
	u.turn(id, u.asks("THIRD", "echo 3 >src/a"))
	u.Must("undo", id)
	u.sent(u.turn(id, "FOURTH"), 1, "OPENING", "CUT-SHORT")
	u.sent(u.last(), 0, "THIRD")

	u.turn(id, "/compact")
	u.turn(id, u.asks("SIXTH", "echo 6 >src/a"))
	u.turn(id, "SEVENTH")
	u.Must("undo", id)
	u.sent(u.turn(id, "EIGHTH"), 1, "SIXTH")
	u.sent(u.last(), 0, "SEVENTH", toldOfUndo)
	rig.Contains(t, u.Expect(0, "undo", id, "--to", "4").Stderr, "is told with its next prompt")
	u.same("undone", u.tree(id), "2\n M src/a\nfirst")
	u.sent(u.turn(id, "NINTH"), 1, toldOfUndo)
}

func TestUndo_GoesOnWhenTheAgentCannotRewind(t *testing.T) {
	testkit.FullOnly(t)
	t.Parallel()
	for _, s := range subjects[:2] {
		t.Run(s.name, func(t *testing.T) {
			u := newUndoDesk(t, s)
			id := u.finished("--agent", s.name, "OPENING")
			u.turn(id, u.asks("WRECK", "rm -rf src"))
			u.Must("undo", id)
			u.script(u.Home, `sed -i 's/"tip":"[^"]*"/"tip":"01900000-0000-7000-8000-000000000000"/g' .reins/snapshots/*/history.json`)
			u.Must("send", id, "NEXT")
			u.failed(id, "rewind_failed")
			u.sent(u.turn(id, "NEXT"), 1, "OPENING", "NEXT", toldOfUndo)
		})
	}
}

func TestUndo_WaitsForWorkInTheBackground(t *testing.T) {
	testkit.FullOnly(t)
	u := newUndoDesk(t, subjects[0])
	late := model.Tool("Bash", map[string]any{"command": "until test -e .env; do sleep 0.1; done; rm -rf src", "run_in_background": true})
	id := u.Run("BACKGROUND " + u.calls(late))
	testkit.Eventually(t, "the reply", func() bool { s := u.Session(id); return s.BackgroundTasks == 1 && s.State == api.StateIdle })
	rig.Contains(t, u.Expect(11, "undo", id).Stderr, "in the background")
	u.WriteFile("work/.env", "")
	u.Wait(id, 0)
	u.same("the turns", u.turnStates(id), []string{"1 BACKGROUND 1 false"})
	u.Must("undo", id)
	u.same("undone", u.tree(id), "one\nfirst")
}

func TestUndo_LeavesAServerRunningUntilTheNextPrompt(t *testing.T) {
	testkit.FullOnly(t)
	t.Parallel()
	for _, s := range subjects[:2] {
		t.Run(s.name, func(t *testing.T) {
			var server string
			u := newUndoDesk(t, s, func(d desk) { server = d.addWebServer() })
			id := u.Run("--agent", s.name, "OPENING "+u.calls(s.inBackground(server+"shop")))
			u.allowUntil(id, "the server to listen", hasInBackground(api.StatusDone, 1, 1))
			u.turn(id, u.asks("WRECK", "rm -rf src"))
			u.Must("undo", id)
			u.same("the server runs on", hasInBackground(api.StatusDone, 1, 1)(u.Session(id)), true)
			u.sent(u.turn(id, "NEXT "+u.Model.Script()), 0, "WRECK", toldOfUndo)
			u.sent(u.last(), 1, "OPENING")
			u.same("it is listed, and its end is in the log", []any{u.Session(id).Background != nil, len(u.Notices(id, "background_ended"))}, []any{false, 1})
		})
	}
}

func TestUndo_WhileParked(t *testing.T) {
	testkit.FullOnly(t)
	t.Parallel()
	for _, s := range subjects[:2] {
		t.Run(s.name, func(t *testing.T) {
			u := newUndoDesk(t, s, func(d desk) { d.WriteFile(".reins/config.toml", "[host]\npark_after = \"100ms\"\n") })
			id := u.finished("--agent", s.name, "OPENING")
			for _, word := range []string{"SECOND", "THIRD", "FOURTH"} {
				u.turn(id, u.asks(word, "echo "+word+" >src/a"))
			}
			for _, verb := range []string{"undo", "undo", "undo", "redo"} {
				u.parked(id)
				u.Must(verb, id)
			}
			u.parked(id)
			u.same("the files", u.tree(id), "SECOND\n M src/a\nfirst")
			u.sent(u.turn(id, "NEXT "+u.Model.Script()), 1, "OPENING", "echo SECOND")
			u.sent(u.last(), 0, "THIRD", "FOURTH", toldOfUndo)
		})
	}
}

func TestUndo_IsFinishedByTheNextHost(t *testing.T) {
	testkit.FullOnly(t)
	u := newUndoDesk(t, subjects[0])
	u.script(u.Work, "for n in $(seq 1000 4000); do echo $n >src/$n; done; git add .; git commit -qm many")
	id := u.finished(u.asks("WRECK", "rm -rf src; git commit -qam wrecked"))
	undo := u.Start("", "undo", id)
	testkit.Eventually(t, "the first file to be back", func() bool { return u.Exists("work/src/1000") })
	restart := u.split.kill("host")
	t.Log("the last file was back before the kill:", u.Exists("work/src/a"))
	restart()
	rig.Contains(t, undo().Stderr, "Undid turn 1: 3002 files restored")
	u.same("the repository", u.script(u.Work, "git status --short; git log --format=%s"), "many\nfirst")
	u.sent(u.turn(id, "NEXT"), 0, "WRECK")
}

func TestUndo_InASandbox(t *testing.T) {
	testkit.FullOnly(t)
	t.Parallel()
	for _, s := range subjects {
		t.Run(s.name, func(t *testing.T) {
			b := newBox(t, s)
			b.script(b.Work, "mkdir src; echo one >src/a; echo hush >secret; echo 'cat secret' >look.sh; git add .; git commit -qm first")
			b.Up()
			b.Must("policy", "set", b.WriteFile("policy.toml", "[[rule]]\naction = \"deny\"\ntool = \"read\"\npath = \"**/secret\"\n"))
			id := b.Run("--agent", s.name, "--sandboxed", "--worktree", "task", "OPENING"+padding+padding+padding+b.calls(b.shell("echo KEPT >src/b")))
			b.Wait(id, 0)
			cwd := b.Session(id).Cwd
			b.turn(id, b.Model.Script(
				model.Reply(b.shell("rm -rf src; git commit -qam wrecked")),
				model.Reply(model.Call(func() { b.script(cwd, "echo hush, by a person >>secret") }), model.Text("Done."))))
			rig.Contains(t, b.Must("diff", id, "--turn", "2", "--stat"), "src/a", "secret (closed by the host's rules)")
			rig.Contains(t, b.Expect(0, "undo", id).Stderr, "2 files restored", "Left as it is: secret")
			seen := b.does(id, "cat src/*; sh look.sh; git log -1 --format=%s; git status --short; echo 3 >src/a; git commit -qam again")
			rig.Contains(t, seen, "one\nKEPT", "first\n?? src/b")
			b.same("the secret was read", strings.Contains(seen, "hush"), false)
			b.same("the branch", b.script(b.Work, "git log -2 --format=%s reins/task"), "again\nfirst")

			fork := b.Must("fork", id, "--at", "1", "--worktree", "side")
			b.Wait(fork, 0)
			rig.Contains(t, b.does(fork, "cat src/*; git log -1 --format=%s; pwd"), "one\nKEPT\nfirst", "/side")
			rewound := !strings.Contains(string(b.last().Body), "commit -qam again")
			b.same("the fork is sandboxed, and knows no later turn", []bool{b.Session(fork).Sandboxed, rewound}, []bool{true, true})
		})
	}
}

func TestUndo_InATerminal(t *testing.T) {
	testkit.FullOnly(t)
	t.Parallel()
	for _, s := range subjects[:2] {
		t.Run(s.name, func(t *testing.T) {
			open, sit := nativeDesk, desk.sit
			if s.name == "codex" {
				open, sit = nativeCodexDesk, desk.sitAtCodex
			}
			d := open(t)
			d.Up()
			d.script(d.Work, "mkdir src; echo one >src/a; git add .; git commit -qm first")
			d.Must("policy", "set", d.WriteFile("policy.toml", "[[rule]]\naction = \"allow\"\ntool = \"*\"\n"))
			seat := sit(d)
			seat.Say("WRECK" + padding + d.calls(s.shell("rm -rf src")))
			testkit.Eventually(t, "the turn to end", func() bool { return len(d.Texts(seat.id, api.EventMessage)) == 1 })
			seat.rest()
			rig.Contains(t, d.Expect(0, "undo", seat.id).Stderr, "is told with its next prompt")
			d.same("the file", d.ReadFile("work/src/a"), "one\n")
			seat.Say("NEXT " + d.calls(s.shell("true")))
			d.awaitHeard(toldOfUndo)
			seat.rest()
			d.same("the turns", d.turnStates(seat.id), []string{"1 WRECK 1 true", "2 NEXT 0 false"})
		})
	}
}

func TestUndo_SaysThatAFolderHasNone(t *testing.T) {
	testkit.FullOnly(t)
	d := upDesk(t)
	d.WriteFile("plain/file", "")
	id := d.finished("--cwd", d.Home+"/plain", "hello")
	rig.Contains(t, d.Expect(0, "turns", id).Stderr, "not in a git repository, so it has no undo")
	rig.Contains(t, d.Expect(11, "undo", id).Stderr, "(no_repository)")
}

func TestUndo_DoesNotTakeALandingForTheTurnsWork(t *testing.T) {
	testkit.FullOnly(t)
	d := newDesk(t)
	d.script(d.Work, "echo one >a.txt; git add .; git commit -qm first")
	d.Up()
	d.allowAll("")
	task := d.task("k", "echo landed >b.txt")
	landed := make(chan struct{})
	id := d.Run(d.Model.Script(shellStep("touch began"), model.Reply(model.Hold(landed), model.Text("Done."))))
	testkit.Eventually(t, "the turn to begin", func() bool { return d.Exists("work/began") })
	d.land(0, task)
	close(landed)
	d.Wait(id, 0)
	rig.Contains(t, d.Expect(11, "undo", id).Stderr, api.CodeUndoConflict, "session "+task+" landed")
	d.same("what has landed", d.script(d.Work, "git show main:b.txt"), "landed")
}
