package policy_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/gate/policy"
	"github.com/reins/reins/internal/testkit"
)

func TestCheckAndGateAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	calls := []struct{ kind, tool, member string }{
		{"shell", "Bash", "command"},
		{"", "Monitor", "command"},
		{"read", "Read", "file_path"},
		{"edit", "Edit", "file_path"},
		{"edit", "Write", "file_path"},
		{"", "NotebookEdit", "notebook_path"},
		{"search", "Grep", "path"},
		{"", "Glob", "pattern"},
		{"fetch", "WebFetch", "url"},
		{"", "Skill", "skill"},
	}
	seen := map[api.Action]bool{}
	for range 500 {
		var rules []api.Rule
		for len(rules) < 3 {
			r := api.Rule{Action: api.Action(pick("allow", "ask", "deny")), Match: api.Match{
				Tool:    pick("shell", "read", "edit", "search", "fetch", "Bash", "bash", "Read", "Edit", "Write", "Grep", "Web*", "Monitor", "Skill", "*"),
				Command: pick("", "", "touch *", "cat *"), Path: pick("", "", "src/**", ".env"),
			}}
			if _, err := gate.CheckRule(r); err == nil {
				rules = append(rules, r)
			}
		}
		g := gate.Gate{UserHome: "/home/u"}.With(rules, nil)
		check := func(tool, input string) api.Verdict {
			meant := policy.CallsFor(api.Check{Tool: tool, Input: input, Agent: "claude", Cwd: "/home/u/repo"})
			var verdicts []api.Verdict
			for _, c := range meant {
				verdicts = append(verdicts, api.Verdict(g.Judge(c)))
			}
			return policy.Combine(meant, verdicts)
		}
		for _, c := range calls {
			input := pick("src/a.go", ".env", "docs/a.md")
			if c.member == "command" {
				input = pick("touch ", "cat ", "ls ") + input
			}
			real, _ := claude.AskAbout("", c.tool, testkit.Must(json.Marshal(map[string]string{c.member: input})), "/home/u/repo")
			want := g.Judge(real).Action
			seen[want] = true
			testkit.Same(t, fmt.Sprintf("%s %s under %+v", c.tool, input, rules), check(c.tool, input).Action, want)
			if v := check(c.kind, input); c.kind != "" && v.Action != want && !strings.Contains(v.Reason, fmt.Sprintf("for %s the verdict is %s", c.tool, want)) {
				t.Errorf("%s %s under %+v: the check says %+v, and the gate %s", c.kind, input, rules, v, want)
			}
		}
	}
	testkit.Same(t, "kinds of verdict that came up", len(seen), 4)
}

func TestReview(t *testing.T) {
	for rule, want := range map[string]string{
		`"deny", tool = "shel"`:                                            `refused: did you mean "shell"?`,
		`"deny", tool = "Bahs"`:                                            `refused: did you mean "Bash"?`,
		`"ask", tool = "WebSerach"`:                                        `refused: did you mean "WebSearch"?`,
		`"deny", tool = "edits", path = "a"`:                               `refused: did you mean "edit"?`,
		`"deny", tool = "terminal"`:                                        `warned: knows no tool`,
		`"deny", tool = "shel*"`:                                           ``,
		`"deny", tool = "mcp__shel__run"`:                                  ``,
		`"deny", tool = "run_shell_command"`:                               ``,
		`"deny", tool = "shell", until = 2001-01-01`:                       `warned: has passed`,
		`"allow", tool = "shell", command = "git push *"`:                  `warned: lift = "git-push"`,
		`"allow", tool = "shell", command = "git push origin f/*"`:         `warned: lift = "git-push"`,
		`"allow", tool = "shell", command = "reins approve *"`:             `warned: lift = "reins-owner"`,
		`"allow", tool = "read", path = "~/.aws/**"`:                       `warned: lift = "credentials"`,
		`"allow", tool = "edit", path = ".claude/settings.json"`:           `warned: lift = "agent-settings"`,
		`"allow", tool = "shell", command = "git push", lift = "git-push"`: ``,
		`"allow", tool = "shell", command = "git *"`:                       ``,
		`"allow", tool = "shell", command = "git remote *"`:                ``,
		`"allow", tool = "shell", command = "reins *"`:                     ``,
		`"allow", tool = "read", path = "~/**"`:                            ``,
		`"allow", tool = "edit", path = "/srv/app/**"`:                     ``,
		`"deny", tool = "shell", command = "git push *"`:                   ``,
	} {
		file, err := policy.Parse("rule = [{action = "+rule+"}]", policy.OfHost)
		testkit.Check(t, err)
		got := ""
		if err := file.Review(time.Now()); err != nil {
			got = "refused: " + err.Error()
		} else if file.Rules[0].Warning != "" {
			got = "warned: " + file.Rules[0].Warning
		}
		how, words, _ := strings.Cut(want, ": ")
		if !strings.HasPrefix(got, how) || !strings.Contains(got, words) || (got == "") != (want == "") {
			t.Errorf("%s: got %q, want %q", rule, got, want)
		}
	}
}
