package e2e_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

func (d desk) setPolicy(text string) rig.Result {
	d.T.Helper()
	return d.Expect(0, "policy", "set", d.WriteFile("policy.toml", text))
}

// verdictOn returns the first word that a check prints.
func (d desk) verdictOn(input string, flags ...string) string {
	d.T.Helper()
	word, _, _ := strings.Cut(d.Must(append(append([]string{"policy", "check"}, flags...), "--", input)...), " ")
	return word
}

func TestPolicyCLI_SetShowAndCheck(t *testing.T) {
	d := desk{rig.WithStandIn(t)}
	d.Hub()
	host := d.Join(d.Addr)
	seen := rig.JSON[[]api.Host](d.Machine, "hosts")[0].LastSeen

	text := strings.ReplaceAll(shellRule("tests", "allow", "go test *"), "\n", "\r\n")
	d.same("remarks", d.setPolicy("\ufeff"+text).Stderr, "")
	now := rig.JSON[[]api.Host](d.Machine, "hosts")[0]
	d.same("the host", []any{now.Policy.Revision, now.LastSeen}, []any{int64(1), seen})
	for content, fault := range map[string]string{text + "comand = 'x'": "line 6: unknown key", text + "# \xe9\n": "line 6: "} {
		rig.Contains(t, d.Expect(1, "policy", "set", d.WriteFile("bad.toml", content)).Stderr, "bad.toml: "+fault)
	}
	d.same("the file", d.Expect(0, "policy", "show").Stdout, text)

	verdicts := func() []string {
		return []string{
			d.verdictOn("go test ./..."), d.verdictOn("go test && git push"), d.verdictOn("make"), d.verdictOn("~/.ssh/id", "--tool", "Read"),
			d.verdictOn("../top", "--tool", "edit", "--cwd", "sub"),
		}
	}
	d.WriteFile("work/sub/file", "")
	want := []string{"allow", "ask", "agent", "deny", "agent"}
	d.same("the verdicts", verdicts(), want)
	rig.Contains(t, d.Must("policy", "check", "--json", "--", "git push"), `"verdict": "ask"`, `"rule": "git-push"`)

	d.WriteFile(".reins/policy.toml", shellRule("floor", "deny", "go test -race *"))
	d.same("under the host's own rule", d.verdictOn("go test -race"), "deny")
	testkit.Eventually(t, "the hub to know that rule", func() bool { return strings.Contains(d.Reins("policy", "show").Stderr, "(floor)") })
	d.WriteFile(".reins/policy.toml", "oops")
	testkit.Eventually(t, "the doctor to see the bad file", func() bool { return strings.Contains(d.Reins("doctor").Stdout, "policy on desk") })
	d.WriteFile(".reins/policy.toml", "")

	host.Kill()
	d.AwaitOnline(false)
	d.same("the verdicts with no host", verdicts(), want)
	rig.Contains(t, d.Expect(0, "policy", "check", "ls").Stderr, "judged on this machine")
	rig.Contains(t, d.setPolicy("").Stderr, "Host desk is offline")
	id := d.Must("run", "--detach", "a prompt that waits for the host")
	rig.Contains(t, d.Expect(1, "set", id, "--mode", "bogus").Stderr, "not a mode")
	d.Must("rm", "--force", id)
	testkit.Eventually(t, "the prompt to be gone from the files", func() bool { return !d.inHubFiles("waits for the host") })
}

func TestPolicyCLI_Replay(t *testing.T) {
	d := newDesk(t)
	d.Hub()
	host := d.Join(d.Addr)
	d.setPolicy(shellRule("no-marks", "deny", "touch *"))
	id := d.finished(d.calls(shellCall("touch a"), shellCall("echo one"), shellCall("true"), shellCall("echo one")))
	draft := d.WriteFile("draft.toml", shellRule("quiet", "ask", "echo *"))

	replay := rig.JSON[api.Replay](d.Machine, "policy", "replay", draft)
	var changes []string
	for _, c := range replay.Changes {
		changes = append(changes, fmt.Sprintln(c.Count, c.Summary, c.From.Action, c.To.Action, c.Session == id))
	}
	d.same("the changes", changes, []string{"2 echo one agent ask true\n", "1 touch a deny agent true\n"})
	rig.Contains(t, d.Must("policy", "replay", draft, "--days", "1"), "quiet", "3 of 4 calls")
	d.same("the policy afterwards", d.verdictOn("touch a"), "deny")
	rig.Contains(t, d.Expect(1, "policy", "replay", d.WriteFile("bad.toml", "\n[[rules]]")).Stderr, "bad.toml: line 2")

	d.stopped(id)
	host.Kill()
	d.AwaitOnline(false)
	d.same("with its host away", rig.JSON[api.Replay](d.Machine, "policy", "replay", draft), api.Replay{Skipped: 4, Changes: []api.ReplayChange{}})
}

// The hub sends a host 500 calls at a time.
func TestPolicyCLI_ReplayCountsEachCallOnce(t *testing.T) {
	const turns, calls = 5, 510
	d := upDesk(t)
	d.setPolicy(shellRule("no-marks", "deny", "touch *"))
	var blocks []model.Block
	for i := range calls / turns {
		blocks = append(blocks, shellCall(fmt.Sprint("touch ", i%2)))
	}
	id := d.finished(d.Model.Script(model.Reply(blocks...)))
	for range turns - 1 {
		d.turn(id, d.Model.Script(model.Reply(blocks...)))
	}

	replay := rig.JSON[api.Replay](d.Machine, "policy", "replay", d.WriteFile("draft.toml", shellRule("odd", "deny", "touch 1")))
	d.same("calls, changed, skipped and groups", []int{replay.Calls, replay.Changed, replay.Skipped, len(replay.Changes)}, []int{calls, calls / 2, 0, 1})
}

func TestPolicyCLI_Grants(t *testing.T) {
	d := upDesk(t)
	grants := func() []api.Grant { return rig.JSON[[]api.Grant](d.Machine, "grants") }
	id := d.Run(d.calls(shellCall("touch a"), shellCall("touch b"), shellCall("mkdir c"), shellCall("mkdir d"), shellCall("git push")))
	ask := d.AwaitAsk(id)
	rig.Contains(t, d.Must("inbox"), "shell touch *", "--similar session")
	rig.Contains(t, d.Expect(1, "approve", ask.ID, "--similar", "repo").Stderr, d.Work, "shell touch *", "--yes")
	d.same("grants without a yes", len(grants()), 0)
	d.Must("approve", ask.ID, "--similar", "session", "--yes")

	ask = d.AwaitAsk(id)
	d.same("the next ask", ask.Tool.Command, "mkdir c")
	confirm := d.Terminal("approve", ask.ID, "--similar", "today")
	rig.Contains(t, confirm.Await("[y/N]"), "until midnight", "shell mkdir *")
	confirm.Enter("y")
	d.AwaitAskState(ask.ID, api.AskDelivered)

	ask = d.AwaitAsk(id)
	rig.Contains(t, d.Expect(1, "approve", ask.ID, "--similar", "repo", "--yes").Stderr, `The rule "git-push" raised this ask`)
	d.Must("deny", ask.ID)
	d.Wait(id, 0)
	d.same("similar calls ran unasked", d.Exists("work/b") && d.Exists("work/d"), true)
	made := grants()
	if len(made) != 2 || made[0].Session != id || made[0].Until != nil || made[1].Session != "" || time.Until(*made[1].Until) > 25*time.Hour {
		t.Fatalf("the grants are %+v", made)
	}
	d.same("in the session and out of it", []string{d.verdictOn("touch x", "--session", id), d.verdictOn("touch x"), d.verdictOn("mkdir x")},
		[]string{"allow", "agent", "allow"})
	rig.Contains(t, d.Must("grants"), "session "+id, "shell mkdir *")

	d.Must("grants", "rm", made[1].ID[:6])
	d.same("after a removal", d.verdictOn("mkdir x"), "agent")
	d.Must("rm", id)
	d.same("grants after their session", len(grants()), 0)
}

func TestPolicyCLI_GrantsInTheForm(t *testing.T) {
	d := upDesk(t)
	run := d.Terminal("run", d.calls(shellCall("touch a"), shellCall("touch b")))
	rig.Contains(t, run.Await("similar calls in this repository"), "shell touch *")
	run.Enter("r")
	run.Await("Go on with")
	made := rig.JSON[[]api.Grant](d.Machine, "grants")
	if len(made) != 1 || made[0].Repo != d.Work || !d.Exists("work/b") {
		t.Errorf("the grants are %+v", made)
	}
}
