package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

// asScript runs lines as a script would, and returns all that they print, and their exit.
func (d desk) asScript(lines string) (string, int) {
	cmd := d.Command("sh", "-c", lines)
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

func TestOvernight_TheRecipeForANight(t *testing.T) {
	b := newBox(t, subjects[0])
	hook := newReceiver(t, http.StatusOK)
	b.WriteFile(".reins/config.toml", fmt.Sprintf("[host]\nmax_sessions = 1\n[[notify]]\nwebhook = %q\nsecret = 'whsec_%s'\n", hook.url, strings.Repeat("A", 44)))
	b.WriteFile("work/.reins.toml", `check = "test ! -e broken"`)
	b.script(b.Work, "git add .; git commit -qm check")
	for name, command := range map[string]string{"a": "echo a >a", "b": "echo b >b", "d": "touch broken"} {
		b.WriteFile("work/tasks/"+name+".md", b.calls(b.shell(command)))
	}
	b.Up()
	out, code := b.asScript(recipe(t, "overnight.md", "Queue a night's work"))
	b.same("the exit, after "+out, code, 11)

	var alerts []string
	for len(alerts) < 2 {
		var alert api.Alert
		testkit.Check(t, json.Unmarshal(hook.next().body, &alert))
		alerts = append(alerts, string(alert.Kind)+" "+alert.Title+": "+alert.Body)
	}
	rig.Contains(t, alerts[0], "failed", "check")
	rig.Contains(t, alerts[1], "finished 3 queued tasks have ended: 2 ready to land, 1 failed. They cost $")
	inbox := b.Must("inbox")
	t.Log(inbox)
	rig.Contains(t, inbox, "Ready to land", "passed, 1 file, +1 -0", "Failed", "(check_failed)", "These have used")

	out, code = b.asScript(recipe(t, "schedules.md", "Add one") + "reins wait $(reins schedule run deps) && reins schedule ls")
	b.same("a schedule's exit, after "+out, code, 0)
	rig.Contains(t, b.Expect(1, "schedule", "add", "x", "--cron", "25 99 * * *", "hi").Stderr, "no cron line")
}

func TestOvernight_ASessionsOwnLimitsEndItsTurnByName(t *testing.T) {
	withEachAgent(t, func(b box) {
		b.Up()
		run := []string{"run", "--agent", b.name, "--ask-timeout", "0"}
		slow := b.Run(slices.Concat(run[1:], []string{"--time-limit", "3s", "--sandboxed", b.calls(b.shell("sleep 1000"))})...)
		rig.Contains(b.T, b.Wait(slow, 11).Stderr, api.CodeTimeLimitReached)

		b.setPolicy(`rule = [{action = "ask", tool = "shell", command = "touch asked"}, {action = "deny", tool = "shell", command = "touch denied"}]`)
		b.Expect(0, append(run, "--allow", "touch *", b.calls(b.shell("touch allowed"), b.shell("touch denied"), b.shell("touch asked")))...)
		b.Expect(0, append(run, b.calls(b.shell("touch other")))...)
		b.same("the files", []bool{b.Exists("work/allowed"), b.Exists("work/asked"), b.Exists("work/denied"), b.Exists("work/other")},
			[]bool{true, false, false, false})

		switch b.name {
		case "claude": // the other agents report their tokens later, which their own tests cover
			calls := b.calls(b.shell("touch 1"), b.shell("touch 2"), b.shell("touch 3"), b.shell("touch 4"), b.shell("touch 5"))
			rig.Contains(b.T, b.Expect(11, append(run, "--allow", "touch *", "--budget-tokens", "200", calls)...).Stderr, "budget_reached")
			b.same("the first call and the last", []bool{b.Exists("work/1"), b.Exists("work/5")}, []bool{true, false})
		case "codex":
			rig.Contains(b.T, b.Expect(1, append(run, "--budget-usd", "1", "hi")...).Stderr, "does not report its cost")
		}
	})
}

func TestOvernight_LandingOneAttemptPutsTheOthersAway(t *testing.T) {
	b := newBox(t, subjects[0])
	b.Up("--max-sessions", "1")
	table := b.Expect(0, "race", "--sandboxed", "--model", "opus", "--model", "sonnet", "--check-command", "test -e made", b.calls(b.shell("pwd >made")))
	b.same("attempts that passed", strings.Count(table.Stdout, "passed  1 file, +1 -0"), 2)
	attempts := rig.JSON[[]api.Session](b.Machine, "ls")
	b.Must("land", attempts[0].ID)
	lost := b.AwaitStatus(attempts[1].ID, api.StatusStopped)
	b.same("what landed, and the other", []any{b.ReadFile("work/made"), lost.Archived, string(testkit.Must(os.ReadFile(lost.Cwd + "/made")))},
		[]any{attempts[0].Cwd + "\n", true, lost.Cwd + "\n"})
	rig.Contains(t, b.Must("race", "--show", lost.ID), "landed    passed  1 file", "archived")
	b.turn(lost.ID, "Are you there?")
	b.same("archived after a prompt", b.Session(lost.ID).Archived, false)

	unchecked := b.Expect(0, "race", "--sandboxed", "--agent", "claude", "--agent", "claude:opus", b.calls(b.shell("echo x >new")))
	rig.Contains(t, unchecked.Stderr+unchecked.Stdout, "names no check", "1 file, +1 -0")
}

func TestOvernight_AfterARebootAWaitingCallIsAskedAgain(t *testing.T) {
	d := upDesk(t)
	again := model.Reply(shellCall("touch made"))
	going, other := d.Run("--keep-going", d.Model.Script(again, again, again)), d.Run(d.calls(shellCall("touch other")))
	first := d.AwaitAsk(going)
	d.AwaitAsk(other)
	d.Reboot()
	d.Up()
	d.AwaitStatus(other, api.StatusFailed)
	rig.Contains(t, d.Must("inbox"), "1 session was cut off")
	d.same("what resume --all takes", d.Must("resume", "--all"), other)
	d.Wait(other, 0)
	d.later(func(d desk) {
		second := d.AwaitAsk(going)
		d.same("a new ask, and nothing has run", []bool{second.ID != first.ID, d.Exists("work/made"), d.heard("did not run")}, []bool{true, false, true})
	})
}

func TestOvernight_ACheckAndASetUpThatWereCutOffRunAgain(t *testing.T) {
	b := newBox(t, subjects[0])
	const waits = "until test -e ~/mended; do sleep 0.1; done"
	b.WriteFile("work/.reins.toml", fmt.Sprintf("setup = %q", waits))
	b.Up()
	checked, setUp := b.Run("--sandboxed", "--check-command", waits, "hi"), b.Run("--sandboxed", "--worktree", "new", "hi")
	limited := b.Run("--sandboxed", "--time-limit", "5s", "--check-command", "sleep 1000", "hi")
	for _, id := range []string{checked, setUp} {
		testkit.Eventually(t, "its command", func() bool { return len(b.Events(id, api.EventJobOutput)) > 0 })
	}
	b.same("why a check that hangs has failed", b.AwaitStatus(limited, api.StatusFailed).Failure.Code, api.CodeTimeLimitReached)
	b.Reboot()
	b.WriteFile("mended", "")
	b.Up()
	for _, id := range []string{checked, setUp} {
		testkit.Eventually(t, "it to be cut off", func() bool { s := b.Session(id); return s.CutOff && s.State == api.StateEnded })
	}
	b.Must("resume", "--all")
	b.Expect(0, "wait", checked, setUp)
	b.same("their jobs", [][]string{b.jobs(checked), b.jobs(setUp)}, [][]string{{"check job_cut_off", "check"}, {"setup job_cut_off", "setup"}})
}

func TestStory_TwentyTasksOnTwoHostsThroughALimitAKilledHubAndAReboot(t *testing.T) {
	testkit.FullOnly(t)
	d := newDesk(t)
	hub := d.Hub()
	var hosts []*rig.Machine
	for _, name := range []string{"one", "two"} {
		m := d.machineFor()
		m.Model, m.Env = d.Model, append(m.Env, "CLAUDE_CODE_MAX_RETRIES=0")
		m.AddCodex()
		d.paste(m, name, "--root", d.Work, "--label", "night", "--max-sessions", "2")
		hosts = append(hosts, m)
	}
	// Four tasks hold their places in the middle of a turn, so that the faults meet work under way.
	faults := make(chan struct{})
	d.WriteFile("work/note.sh", "echo $1 >>ran")
	var ids []string
	exits := map[int]int{3: 11, 7: 11, 17: 11}
	for n := range 20 {
		agent, flags := subjects[n%2], []string{"--queue", "--keep-going", "--ask-timeout", "0", "--allow", "sh *"}
		note := model.Reply(agent.shell(fmt.Sprintf("sh note.sh %d", n)))
		steps := []model.Step{note, model.Reply(model.Text("Done."))}
		switch n {
		case 1, 2, 12:
			steps[1] = model.Reply(model.StatusOnce(http.StatusTooManyRequests), model.Text("Done."))
		case 3:
			steps[1] = model.Reply(model.Status(http.StatusBadRequest))
		case 7:
			flags, steps[1] = append(flags, "--time-limit", "5s"), model.Reply(model.Hold(nil))
		case 8, 9, 10, 11:
			steps[1] = model.Reply(model.Hold(faults), model.Text("Done."))
		case 17:
			flags = append(flags, "--budget-tokens", "200")
			steps = slices.Concat([]model.Step{note}, slices.Repeat([]model.Step{model.Reply(agent.shell("sh /dev/null"))}, 5), []model.Step{note})
		}
		ids = append(ids, d.Run(slices.Concat([]string{"--host", "night", "--agent", agent.name}, flags, []string{d.Model.Script(steps...)})...))
	}
	for _, id := range ids[8:12] {
		testkit.Eventually(t, "a task's command", func() bool { return len(d.Events(id, api.EventToolResult)) > 0 })
	}
	d.same("the queue with every place taken", len(rig.JSON[api.Queue](d.Machine, "queue").Sessions), 8)
	hub.Kill()
	hosts[1].Reboot()
	d.Hub()
	hosts[1].Serve("host")
	close(faults)

	d.Expect(11, slices.Concat([]string{"wait", "--timeout", "3m"}, ids)...)
	ran := strings.Fields(d.ReadFile("work/ran"))
	for n, id := range ids {
		s := d.Session(id)
		times := len(slices.DeleteFunc(slices.Clone(ran), func(noted string) bool { return noted != fmt.Sprint(n) }))
		d.same(fmt.Sprint("the runs and the exit of task ", n, " on ", s.HostName), []int{times, d.Reins("wait", id).Code}, []int{1, exits[n]})
	}
	d.same("why three failed", []string{d.Session(ids[3]).Failure.Code, d.Session(ids[7]).Failure.Code, d.Session(ids[17]).Failure.Code},
		[]string{"turn_failed", api.CodeTimeLimitReached, "budget_reached"})
	retried := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return len(d.Notices(id, "retry_waiting")) == 0 })
	d.same("tasks that went on by themselves: three after a limit, and two after the reboot", len(retried), 5)
}
