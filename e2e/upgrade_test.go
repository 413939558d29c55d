package e2e_test

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/pg"
	"github.com/reins/reins/internal/testkit/rig"
)

// The release took the second rule, which can never act. It must not keep the rest from loading.
const releasedPolicy = `
[[rule]]
name = "no-marks"
action = "deny"
tool = "shell"
command = "touch forbidden*"

[[rule]]
action = "deny"
tool = "shel"
command = "rm *"

[budget]
session_tokens = 1000000
`

func TestUpgrade_OpensTheReleasedHomeWhole(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{"sqlite", "postgres"} {
		t.Run(engine, func(t *testing.T) {
			d, ann := newDesk(t), rig.Bare(t)
			d.UseReleased()
			ann.UseReleased()
			if engine == "postgres" {
				d.Env = append(d.Env, "REINS_DB="+pg.Database(t))
			}
			d.script(d.Work, "echo one >a.txt; echo notes >CLAUDE.local.md; git add .; git commit -qm first")
			d.WriteFile(".reins/config.toml", "[host]\nname = \"old-desk\"\n")
			d.WriteFile(".reins/policy.toml", strings.ReplaceAll(strings.ReplaceAll(releasedPolicy, "forbidden", "own"), "no-marks", "own-marks"))
			d.Must("trust")
			released := d.Up()
			d.enforce(releasedPolicy)
			ann.Must("login", d.Must("invite", "--user", "ann"))
			script := d.Must("token", "create", "ci")

			stopped := d.finished("--attach", d.WriteFile("notes.txt", "ATTACHED-NOTES"), "REMEMBER-THE-HERON")
			d.stopped(stopped)
			tree := d.Run("--worktree", "fix", d.calls(shellCall("mkdir granted"), shellCall("touch forbidden")))
			d.Must("approve", d.AwaitAsk(tree).ID, "--similar", "repo", "--yes")
			d.Wait(tree, 0)
			d.script(d.Session(tree).Cwd, "echo two >>a.txt")
			living := d.Run(d.calls(shellCall("echo once >>held"), shellCall("mkdir by-grant"), shellCall("touch forbidden"), shellCall("touch own")))
			ask, agent := d.AwaitAsk(living), d.Agent(living)
			d.Must("send", living, "QUEUED-BEFORE")

			views := [][]string{
				{"ls"},
				{"inbox"},
				{"policy", "show"},
				{"grants"},
				{"users"},
				{"token", "ls"},
				{"worktrees"},
				{"usage"},
				{"search", "queued"},
				{"diff", tree},
				{"logs", stopped},
				{"logs", tree},
				{"logs", living},
			}
			before, audit := d.shown(views), d.Must("audit", "export")
			released.Signal(syscall.SIGTERM)
			d.Upgrade()
			ann.Upgrade()
			d.Up()
			d.AwaitOnline(true)
			for i, now := range d.shown(views) {
				keeps(t, strings.Join(views[i], " "), before[i], now)
			}
			d.same("the audit goes on from the released one", strings.HasPrefix(d.Must("audit", "export"), audit), true)
			testkit.Must(testkit.Must(api.NewClient("http://"+d.Addr, script)).Hosts(t.Context()))

			rig.Contains(t, ann.Expect(1, "approve", ask.ID).Stderr, "only an admin", `"unconfined"`)
			rig.Contains(t, d.Must("approve", ask.ID), "The agent got it")
			d.Wait(living, 0)
			d.same("the agent's pid", d.Agent(living).PID, agent.PID)
			d.same("what the approved and the granted call made", []any{d.ReadFile("work/held"), d.Exists("work/by-grant")}, []any{"once\n", true})
			rig.Contains(t, strings.Join(d.Notices(living, "gate_denied"), "\n"), "no-marks", "own-marks")
			d.same("prompts", d.promptStates(living), []api.PromptState{api.PromptDelivered, api.PromptDelivered})
			d.sent(d.turn(stopped, "and now?"), 1, "REMEMBER-THE-HERON", "ATTACHED-NOTES")
			d.same("the folder is still trusted", d.Notices(stopped, "folder_untrusted"), []string(nil))
			d.Must("audit", "verify")
			d.checkExport()
		})
	}
}

// shown returns the JSON values that each command prints.
func (d desk) shown(commands [][]string) (all []any) {
	d.T.Helper()
	for _, args := range commands {
		var values []any
		for printed := json.NewDecoder(strings.NewReader(d.Must(append(args, "--json")...))); ; {
			var v any
			err := printed.Decode(&v)
			if err == io.EOF {
				break
			}
			testkit.Check(d.T, err)
			values = append(values, v)
		}
		if text := fmt.Sprint(values); text == "[]" || text == "[[]]" {
			d.T.Fatalf("reins %q shows nothing to compare", args)
		}
		all = append(all, values)
	}
	return all
}

// changesWithARestart are the members that tell of the running programs, and not of what is stored.
const changesWithARestart = " last_used_at last_seen version agents features problem "

// keeps fails the test unless now has all that before has. It may have further members.
func keeps(t *testing.T, where string, before, now any) {
	t.Helper()
	switch before := before.(type) {
	case map[string]any:
		members, _ := now.(map[string]any)
		for name, value := range before {
			if !strings.Contains(changesWithARestart, " "+name+" ") {
				keeps(t, where+"."+name, value, members[name])
			}
		}
	case []any:
		items, _ := now.([]any)
		if len(items) != len(before) {
			t.Errorf("%s had %d items, and has %d: %.2000v", where, len(before), len(items), fmt.Sprint(now))
			return
		}
		for i := range before {
			keeps(t, fmt.Sprintf("%s[%d]", where, i), before[i], items[i])
		}
	default:
		testkit.Same(t, where, now, before)
	}
}
