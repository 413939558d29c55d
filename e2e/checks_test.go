package e2e_test

import (
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

// withCheck gives the repository a set-up, and a check that passes once the file answer has 42.
func (b box) withCheck() {
	b.T.Helper()
	b.WriteFile("work/.reins.toml", `setup = "echo $REINS_WORKTREE >ready; echo SET UP"`+"\n"+`check = "sh check.sh"`)
	b.WriteFile("work/check.sh", `test -e ready && echo "the answer is $(cat answer)" && test "$(cat answer)" = 42`)
	b.script(b.Work, "echo ready >.gitignore; echo 40 >answer; git add .; git commit -qm check")
}

// jobs words the ends of a session's jobs.
func (d desk) jobs(id string) (ends []string) {
	for _, ev := range d.Events(id, api.EventJob) {
		if job := ev.Job; job.Failure != nil {
			ends = append(ends, string(job.Kind)+" "+job.Failure.Code)
		} else if job.Ended() {
			ends = append(ends, string(job.Kind))
		}
	}
	return ends
}

func (d desk) jobOutput(id string) string { return strings.Join(d.Texts(id, api.EventJobOutput), "") }

func (d desk) checkState(id string) api.CheckState { return d.Session(id).Check.State }

func TestCheck_AFailureGoesBackToTheAgentAndAResultGoesStale(t *testing.T) {
	withEachAgent(t, func(b box) {
		b.withCheck()
		b.Up()
		id := b.Run("--agent", b.name, "--sandboxed", "--worktree", "fix", "--check", b.Model.Script(
			model.Reply(b.shell("cat ready; echo 41 >answer")), model.Reply(model.Text("Done.")),
			model.Reply(b.shell("echo 42 >answer")), model.Reply(model.Text("Mended."))))
		b.Wait(id, 0)
		s := b.Session(id)
		b.same("the jobs", b.jobs(id), []string{"setup", "check check_failed", "check"})
		b.same("their output", b.jobOutput(id), "SET UP\nthe answer is 41\nthe answer is 42\n")
		b.same("cards, and the result", []any{b.cards(id), s.Check.State, *s.Check.Changes}, []any{0, api.CheckPassed, api.Changes{Files: 1, Added: 1, Removed: 1}})
		b.same("the model heard", []bool{b.heard("the answer is 41"), b.heard("try 1 of 3")}, []bool{true, true})
		rig.Contains(b.T, b.Must("ls"), "passed, 1 file, +1 -1")
		rig.Contains(b.T, b.Must("inbox"), "passed, 1 file, +1 -1")

		b.turn(id, "Only a question.")
		b.same("the output after a turn that changed nothing", strings.Count(b.jobOutput(id), "answer"), 2)
		b.same("the result then", b.checkState(id), api.CheckPassed)

		b.stopped(id)
		b.script(s.Cwd, "echo 43 >answer; echo new >file")
		rig.Contains(b.T, b.Must("ls"), "stale, 2 files, +2 -1")
		b.script(s.Cwd, "echo 42 >answer; rm file")
		b.same("once the files are as they were", b.checkState(id), api.CheckPassed)

		// A stopped session is checked without its agent, and in a sandbox all the same.
		requests := len(b.Model.Requests())
		failed := b.Expect(11, "check", id, "--", "sh", "-c", "touch ~/planted")
		rig.Contains(b.T, failed.Stdout+failed.Stderr, "Read-only file system", "exited with status 1", api.CodeCheckFailed)
		b.absent("planted")
		b.same("the check's output", b.Must("check", id), "the answer is 42")
		b.AwaitStatus(id, api.StatusStopped)
		b.same("requests of the model", len(b.Model.Requests()), requests)
	})
}

func TestCheck_AsksOnceInTheOpenAndGivesUpAfterItsTries(t *testing.T) {
	testkit.FullOnly(t)
	b := newBox(t, subjects[0])
	b.withCheck()
	b.WriteFile(".reins/policy.toml", "[[rule]]\naction = 'deny'\ntool = 'shell'\ncommand = 'rm *'\n")
	b.Up()
	rig.Contains(t, b.Expect(1, "run", "--worktree", "fix", "hello").Stderr, "is not trusted", "setup")
	rig.Contains(t, b.Expect(1, "run", "--check", "hello").Stderr, "is not trusted", "check")
	b.Must("trust")
	id := b.Run("--worktree", "fix", "--check", "--tries", "1", "Try.")
	b.Must("send", id, "Queued behind it.")
	b.same("the card", b.AwaitAsk(id).Tool.Command, "sh check.sh")
	b.allowed(id)
	rig.Contains(t, b.failed(id, api.CodeCheckFailed), "has had 1 try")
	b.same("the jobs", b.jobs(id), []string{"setup", "check check_failed", "check check_failed"})
	b.same("what is held, and whether the model heard of it", []any{b.Session(id).HeldPrompts, b.heard("Queued behind it.")}, []any{1, false})

	rig.Contains(t, b.Expect(11, "check", id, "--", "rm", "answer").Stderr, api.CodeCommandDenied)
	b.script(b.Session(id).Cwd, "echo 42 >answer; echo 'check = \"true\"' >.reins.toml")
	b.Must("resume", id)
	b.Wait(id, 0)
	b.stopped(id)
	b.turn(id, "In a new run.")
	s := b.Session(id)
	b.same("cards, and the result", []any{b.cards(id), s.Check.State, s.Check.Command}, []any{1, api.CheckPassed, "sh check.sh"})
}

func TestSetup_FailsBeforeAnyPromptAndOutlastsAKill(t *testing.T) {
	testkit.FullOnly(t)
	b := newBox(t, subjects[0])
	b.WriteFile("work/.reins.toml", "setup = npm ci\n")
	up := b.Up()
	b.Must("trust")
	rig.Contains(t, b.Expect(1, "run", "--worktree", "fix", "hello").Stderr, ".reins.toml: line 1")

	b.WriteFile("work/.reins.toml", `setup = "echo no registry; exit 7"`)
	id := b.Run("--worktree", "fix", "The task.")
	rig.Contains(t, b.failed(id, api.CodeSetupFailed), "exited with status 7")
	b.same("requests of the model", len(b.Model.Requests()), 0)

	b.WriteFile("work/.reins.toml", `setup = "echo once >>~/ran; echo before; until test -e ~/go; do sleep 0.05; done; echo after"`)
	b.Must("resume", id)
	testkit.Eventually(t, "its first line", func() bool { return strings.Contains(b.jobOutput(id), "before") })
	second := b.Run("--worktree", "fix", "Beside it.")
	b.same("the status", b.Session(id).Status, api.StatusStarting)
	up.Kill()
	b.Up()
	b.WriteFile("go", "")
	b.Wait(id, 0)
	b.Wait(second, 0)
	b.same("its output, and how often it ran", []string{b.jobOutput(id), b.ReadFile("ran")}, []string{"no registry\nbefore\nafter\n", "once\n"})
	b.same("the prompt", b.promptStates(id), []api.PromptState{api.PromptDelivered})
}

func TestSetup_InASandboxAsksForItsRegistry(t *testing.T) {
	testkit.FullOnly(t)
	b := newBox(t, subjects[0])
	registry := b.npmRegistry()
	b.linkPrograms("node", "npm")
	b.Env = append(b.Env, "npm_config_offline=false", "npm_config_registry="+registry)
	b.WriteFile("work/.reins.toml", `setup = "npm install --no-save --no-audit answer"`)
	b.script(b.Work, "echo '{}' >package.json; echo node_modules >.gitignore; git add .; git commit -qm package")
	b.Up()
	id := b.sandboxed([]string{"--worktree", "fix"}, b.shell(`node -p 'require("answer")'`))
	rig.Contains(t, registry, b.AwaitAsk(id).Tool.Summary)
	b.allowed(id)
	b.Wait(id, 0)
	rig.Contains(t, b.result().Text, "42")
	b.stopped(id)
	b.AwaitNoRuns()
	b.same("what is left in the worktree", b.script(b.Session(id).Cwd, "ls -A | xargs"), ".git .gitignore .reins.toml README.md node_modules package.json")
}

func TestCheck_IsCancelledStoppedAndWakesAParkedSession(t *testing.T) {
	testkit.FullOnly(t)
	b := newBox(t, subjects[0])
	b.Env = append(b.Env, "REINS_PARK_AFTER=1s")
	b.Up()
	id := b.finished("Hello.")
	rig.Contains(t, b.Expect(11, "check", id).Stderr, api.CodeNoCheck)
	testkit.Eventually(t, "the agent to be parked", func() bool { return b.Session(id).Parked })
	flood := b.Must("check", id, "--", "echo first; yes $(seq 100) | head -n 200000; echo last")
	b.same("whether a flood is bounded", len(flood) < 300<<10, true)
	rig.Contains(t, flood, "first", "bytes of output are left out", "last")

	for i, end := range [][2]string{{"cancel", api.CodeJobCancelled}, {"stop", api.CodeJobCutOff}, {"cancel", api.CodeJobCancelled}} {
		wait := b.Start("", "check", id, "--", "echo waits; sleep 600")
		testkit.Eventually(t, "it to run", func() bool { return strings.Count(b.jobOutput(id), "waits") > i })
		rig.Contains(t, b.Expect(1, "check", id).Stderr, "busy with its check")
		b.Must(end[0], id)
		rig.Contains(t, wait().Stderr, end[1])
	}
	b.same("the last result stands", b.Session(id).Check.Passed, true)
	b.turn(id, "Again.")
}

func TestCheck_WaitsForWorkInTheBackgroundButNotForAServer(t *testing.T) {
	testkit.FullOnly(t)
	t.Parallel()
	for _, s := range subjects[:2] {
		t.Run(s.name, func(t *testing.T) {
			b := newBox(t, s)
			server := b.addWebServer()
			b.withCheck()
			b.Up()
			id := b.Run("--agent", s.name, "--sandboxed", "--worktree", "fix", "--check", b.calls(
				s.inBackground(server+"shop"), s.inBackground("until test -e go; do sleep 0.1; done; echo 42 >answer")))
			testkit.Eventually(t, "the reply, and the server to listen", func() bool {
				now := b.Session(id)
				return now.State == api.StateIdle && now.Background != nil && len(now.Background.Ports) == 1
			})
			b.Must("send", id, "MEANWHILE "+b.Model.Script())
			testkit.Eventually(t, "a prompt to go through", func() bool { return b.heard("MEANWHILE") && b.Session(id).State == api.StateIdle })
			b.same("the jobs while the work goes on", b.jobs(id), []string{"setup"})
			b.script(b.Session(id).Cwd, "touch go")
			b.Wait(id, 0)
			b.same("the output, and the result", []any{b.jobOutput(id), b.checkState(id)}, []any{"SET UP\nthe answer is 42\n", api.CheckPassed})
		})
	}
}

func TestCheck_OnlyTheSessionsOwnCommandLiftsItsFailure(t *testing.T) {
	testkit.FullOnly(t)
	b := newBox(t, subjects[0])
	b.Up()
	id := b.Run("--sandboxed", "--check-command", `printf '10%%\r100%%\r\n'; test -e mended`, "--tries", "0", "Try.")
	b.failed(id, api.CodeCheckFailed)
	b.Must("check", id, "--", "true")
	b.same("after another command", []any{b.Session(id).Status, b.checkState(id)}, []any{api.StatusFailed, api.CheckFailed})
	b.WriteFile("work/mended", "")
	b.same("the output of its own", b.Must("check", id), "100%")
	b.same("after that", []any{b.Session(id).Status, b.checkState(id)}, []any{api.StatusDone, api.CheckPassed})
}

func TestTeardown_OfAReleaseShowsInTheLastSessionOrRunsWithoutOne(t *testing.T) {
	testkit.FullOnly(t)
	b := newBox(t, subjects[0])
	b.WriteFile("work/.reins.toml", `teardown = "echo dropping $REINS_WORKTREE; test -e ~/may && echo $REINS_WORKTREE >>~/dropped"`)
	b.Must("trust")
	b.Up()
	id, removed := b.finished("--worktree", "kept", "Hello."), b.finished("--worktree", "orphan", "Hello.")
	b.refuses(api.CodeTeardownFailed, "worktrees", "release", "kept", "--stop")
	b.WriteFile("may", "")
	b.stopped(removed)
	b.Must("rm", removed)
	rig.Contains(t, b.Expect(0, "worktrees", "release", "kept", "orphan").Stderr, "log of session "+id, "dropping orphan")
	b.same("the session's jobs", b.jobs(id), []string{"teardown " + api.CodeTeardownFailed, "teardown"})
	b.same("their output, and what has run", []string{b.jobOutput(id), b.ReadFile("dropped")}, []string{"dropping kept\ndropping kept\n", "kept\norphan\n"})
	b.same("what is left", b.trees(), []string(nil))
}
