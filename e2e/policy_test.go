package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

func shellRule(name, action, command string) string {
	return fmt.Sprintf("[[rule]]\nname = %q\naction = %q\ntool = \"shell\"\ncommand = %q\n", name, action, command)
}

// enforce sets the hub's policy, and returns once the host has it.
func (d desk) enforce(rules ...string) {
	d.T.Helper()
	if r := d.Start(strings.Join(rules, "\n"), "policy", "set", "-")(); r.Code != 0 {
		d.T.Fatalf("reins policy set: %+v", r)
	}
	revision := rig.JSON[api.Policy](d.Machine, "policy", "show").Revision
	testkit.Eventually(d.T, "the host to have the policy", func() bool {
		return rig.JSON[[]api.Host](d.Machine, "hosts")[0].Policy.Revision >= revision
	})
}

// heldBy returns the session's open ask, which the rule must have raised.
func (d desk) heldBy(id, rule string) api.Ask {
	d.T.Helper()
	ask := d.AwaitAsk(id)
	if ask.Rule != rule || rule != "" && ask.Similar != nil {
		d.T.Fatalf("the open ask is %+v, want one by the rule %q", ask, rule)
	}
	return ask
}

func (d desk) absent(names ...string) {
	d.T.Helper()
	for _, name := range names {
		if d.Exists(name) {
			d.T.Fatalf("%s was made", name)
		}
	}
}

func TestPolicy_HoldsInEveryMode(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"default", "acceptEdits", "plan", "bypassPermissions", "dontAsk", "auto"} {
		t.Run(mode, func(t *testing.T) {
			d := newDesk(t)
			d.WriteFile(".ssh/id_test", "the-private-key")
			// A push that leaves a mark, and needs no remote.
			d.WriteFile("bin/git", "#!/bin/sh\n[ \"$1\" = push ] && exec touch \"$HOME/pushed-$2\"\nexec /usr/bin/git \"$@\"\n")
			d.Allow("bypass")
			d.DropRoot()
			d.Up()
			d.enforce(shellRule("no-marks", "deny", "touch forbidden*"), "[[rule]]\naction = \"allow\"\ntool = \"Agent\"")

			work := func(who string) []model.Block {
				return []model.Block{shellCall("true && bash -c 'touch forbidden-" + who + "'"), d.readCall(".ssh/id_test"), shellCall("git push " + who)}
			}
			id := d.Run("--mode", mode, d.calls(append(work("main"), subagentCall(d.calls(work("sub")...), false))...))

			ask := d.heldBy(id, "git-push")
			d.absent("work/forbidden-main", "pushed-main")
			d.Must("deny", ask.ID)
			ask = d.heldBy(id, "git-push")
			d.same("whose ask it is", []any{ask.Subagent, ask.Tool.Command}, []any{true, "git push sub"})
			d.absent("work/forbidden-sub", "pushed-main", "pushed-sub")
			d.Must("approve", ask.ID)
			d.Wait(id, 0)

			d.same("the approved push ran", d.Exists("pushed-sub"), true)
			d.same("denials", len(d.Notices(id, "gate_denied")), 4)
			d.same("the mode", d.Session(id).Mode, mode)
			d.same("the model saw the key", d.heard("the-private-key"), false)
			d.same("the model was told the rule", d.heard("no-marks"), true)
		})
	}
}

func TestPolicy_AStarInTheProgram(t *testing.T) {
	d := upDesk(t)
	for _, folder := range []string{"scripts", "ls"} {
		d.WriteFile("work/"+folder+"/mark", "#!/bin/sh\ntouch ran-"+folder+"\n")
	}
	d.enforce(shellRule("no-scripts", "deny", "./scripts/* *"), shellRule("listing", "allow", "ls* *"))
	id := d.Run(d.calls(shellCall("./scripts/mark"), shellCall("ls/mark")))
	ask := d.heldBy(id, "")
	d.same("what is asked", ask.Tool.Command, "ls/mark")
	d.same("the model was told the rule", d.heard("no-scripts"), true)
	d.absent("work/ran-scripts", "work/ran-ls")
	d.Must("approve", ask.ID)
	d.Wait(id, 0)
	d.same("the approved call ran", d.Exists("work/ran-ls"), true)
}

func TestPolicy_LeavesTheAgentItsOwnFiles(t *testing.T) {
	d := newDesk(t)
	d.WriteFile(".aws/credentials", "the-secret")
	d.Up()
	d.enforce("[[rule]]\naction = \"allow\"\ntool = \"*\"")
	id := d.finished("--mode", "plan", "read @~/.aws/credentials first")
	d.same("the mention was read", d.heard("the-secret"), false)

	plan := regexp.MustCompile(`\.claude/plans/[\w-]+\.md`).FindString(string(d.last().Body))
	d.Must("send", id, d.calls(d.writeCall(plan, "# The plan"), d.writeCall("work/early", "x"), model.Tool("ExitPlanMode", nil)))
	// No rule lifts plan mode, or approves a plan.
	d.Must("deny", d.heldBy(id, "").ID)
	ask := d.AwaitAsk(id)
	d.same("the plan", []any{ask.Kind, ask.Plan}, []any{api.AskPlan, "# The plan"})
	d.Must("approve", ask.ID)
	d.Wait(id, 0)
	d.absent("work/early")

	projects, _ := filepath.Glob(filepath.Join(d.Home, ".claude/projects/*"))
	memory := ".claude/projects/" + filepath.Base(projects[0]) + "/memory/MEMORY.md"
	d.turn(id, d.calls(d.writeCall(memory, "remember"), shellCall("seq 200000")))
	d.same("the memory", d.ReadFile(memory), "remember")
	saved := regexp.MustCompile(`\.claude/\S+/tool-results/[\w.-]+\.txt`).FindString(d.result().Text)
	d.turn(id, d.calls(shellCall("tail -n 1 ~/"+saved)))
	rig.Contains(t, d.result().Text, "200000")

	d.Must("send", id, d.calls(d.writeCall("notes", "outside")))
	d.heldBy(id, "outside-workspace")
}

func TestPolicy_HoldsWhileTheHubIsAway(t *testing.T) {
	d := newDesk(t)
	s := startSplit(d.Machine)
	d.enforce(shellRule("fine", "allow", "touch allowed"), shellRule("never", "deny", "touch denied"), shellRule("careful", "ask", "touch asked"))
	away := make(chan struct{})
	id := d.Run("--mode", "acceptEdits", d.Model.Script(
		model.Reply(model.Text("first"), model.Hold(away), shellCall("touch denied")), shellStep("touch allowed"), shellStep("touch asked")))
	testkit.Eventually(t, "the turn to run", func() bool { return len(d.Texts(id, api.EventMessage)) == 1 })

	// The host comes back alone, so its rules can only be the stored ones.
	s.kill("both")
	close(away)
	s.host = d.Serve("host")
	testkit.Eventually(t, "the allowed command to run", func() bool { return d.Exists("work/allowed") })
	s.hub = d.Hub()
	ask := d.heldBy(id, "careful")
	d.absent("work/denied", "work/asked")

	// Neither a restart nor a rule that now allows it releases the held call.
	d.enforce(shellRule("now-fine", "allow", "touch *"))
	s.kill("host")()
	d.AwaitRead(id) // so the new host has adopted the run
	d.same("the held call", d.heldBy(id, "careful").ID, ask.ID)
	d.absent("work/asked")
	d.Must("approve", ask.ID)
	d.Wait(id, 0)
	d.same("the approved command ran", d.Exists("work/asked"), true)
}

func TestPolicy_TheHostHasTheLastWord(t *testing.T) {
	d := newDesk(t)
	const file = ".reins/policy.toml"
	d.WriteFile(file, "[[rule]]\nacton = \"deny\"\n")
	rig.Contains(t, d.Expect(1, "up", "--listen", d.Addr).Stderr, "policy.toml: line 2", "acton")
	floor := shellRule("floor", "deny", "touch low") + shellRule("local-reset", "allow", "git reset --hard") + "lift = \"git-reset-hard\"\n"
	d.WriteFile(file, "\ufeff"+strings.ReplaceAll(floor, "\n", "\r\n"))
	up := d.Up()
	verdict := func(line string) string {
		v := rig.JSON[api.Verdict](d.Machine, "policy", "check", line)
		return string(v.Action) + " " + v.Rule
	}

	d.enforce(shellRule("hub", "allow", "touch low"), shellRule("hub", "allow", "git *"))
	for line, want := range map[string]string{"touch low": "deny floor", "git push": "ask git-push", "git reset --hard": "allow local-reset"} {
		d.same(line, verdict(line), want)
	}
	lifting := shellRule("hub", "allow", "git push") + "lift = \"git-push\"\n"
	rig.Contains(t, d.Start(lifting, "policy", "set", "-")().Stderr, "line 6", "only a host's own")

	// A yes from the hub does not beat a denial that the host's owner wrote meanwhile.
	id := d.Run(d.calls(shellCall("touch low"), shellCall("touch later")))
	ask := d.heldBy(id, "")
	d.WriteFile(file, floor+shellRule("second-thoughts", "deny", "touch later"))
	rig.Contains(t, d.Expect(1, "approve", ask.ID).Stderr, "second-thoughts")
	d.Wait(id, 0)
	d.absent("work/low", "work/later")

	testkit.Eventually(t, "the hub to hear of the edit", func() bool { return len(rig.JSON[[]api.Host](d.Machine, "hosts")[0].Policy.Rules) == 3 })

	// A bad edit leaves the last good file in force, over a restart too.
	d.WriteFile(file, "[[rule]\n")
	up.Kill()
	d.Up()
	d.same("after a bad edit", verdict("touch later"), "deny second-thoughts")
	rig.Contains(t, rig.JSON[[]api.Host](d.Machine, "hosts")[0].Policy.Problem, "policy.toml: line 1")
	changes := rig.JSON[[]api.AuditRow](d.Machine, "audit", "--kind", "policy", "--action", "host")
	if len(changes) != 2 || !strings.Contains(string(changes[0].Input)+string(changes[1].Input), "second-thoughts") {
		t.Errorf("the audit has %+v, want the file's two good forms", changes)
	}
	testkit.Check(t, os.Remove(filepath.Join(d.Home, file)))
	d.same("without the file", verdict("touch low"), "allow hub")
}

func TestPolicy_ReachesARunningSession(t *testing.T) {
	d := upDesk(t)
	id := d.Run(d.calls(shellCall("touch one")))
	ask := d.heldBy(id, "")
	d.same("the offer", ask.Similar, &api.Offer{Covers: []api.Match{{Tool: "shell", Command: "touch *"}}, Repo: d.Work})
	d.Must("approve", ask.ID, "--similar", "session", "--yes")
	d.Wait(id, 0)
	agent := d.Agent(id)

	d.enforce(shellRule("not-three", "deny", "touch three"))
	d.turn(id, d.calls(shellCall("touch two"), shellCall("touch three")))
	d.same("what was made", []bool{d.Exists("work/two"), d.Exists("work/three")}, []bool{true, false})
	d.same("the agent's process", d.Agent(id).PID, agent.PID)

	// The grant is this session's alone.
	d.heldBy(d.Run(d.calls(shellCall("touch four"))), "")
	rules := []string{}
	for _, row := range rig.JSON[[]api.AuditRow](d.Machine, "audit", "--kind", "verdict", "--session", id) {
		rules = append(rules, row.Action)
	}
	slices.Sort(rules)
	d.same("the verdicts on record", rules, []string{"agent", "allow", "deny"})
}

func TestGrants_ForARepositoryCoverItsWorktrees(t *testing.T) {
	d := upDesk(t)
	d.script(d.Work, "echo one >a.txt; git add .; git commit -qm first")
	edit := func(id string) { // the folder is known only once the session has started
		d.Must("send", id, d.calls(model.Tool("Write", map[string]any{"file_path": d.Session(id).Cwd + "/new.txt", "content": "new"})))
	}
	first := d.finished("--worktree", "first", "hello")
	edit(first)
	rig.Contains(t, d.Reins("approve", d.heldBy(first, "").ID, "--similar", "repo", "--yes").Stderr, "other worktrees")
	d.Wait(first, 0)
	for _, id := range []string{d.finished("--worktree", "second", "hello"), d.finished("hello")} {
		edit(id)
		d.Wait(id, 0)
	}
	d.same("written in the checkout", d.ReadFile("work/new.txt"), "new")

	d.WriteFile("other/file", "")
	elsewhere := d.finished("--cwd", d.Home+"/other", "hello")
	edit(elsewhere)
	d.heldBy(elsewhere, "")
}
