package codex

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
	"github.com/reins/reins/internal/gate"
)

func TestAllowedPrefixes(t *testing.T) {
	for source, want := range map[string]string{
		``: `[]`,
		`prefix_rule(pattern=["git", "status"], decision="allow")`: `[[git status]]`,
		`prefix_rule(['a "b"', ["c", "d",],])`:                     `[[a "b" c] [a "b" d]]`,
		`# prefix_rule(pattern=["no"])
prefix_rule(
    pattern = ["rm"],  # careful
    justification = "prefix_rule(x), or )",
    match = [["rm", "a"], "rm b"],
    decision = "forbidden",
)
prefix_rule(["cp"], "prompt")
network_rule(host="x", decision="allow")
prefix_rule(pattern=["bash", "-lc", "echo \"a\"\n"], not_match=[])`: "[[bash -lc echo \"a\"\n]]",
		`prefix_rule(pattern=[p])`:                                         `unknown`,
		`prefix_rule(pattern=["a"] + more)`:                                `unknown`,
		`prefix_rule(pattern=["a"], decision=d)`:                           `unknown`,
		`prefix_rule(pattern=["a"], decision="prompt" if x else "allow")`:  `unknown`,
		`rule = prefix_rule`:                                               `unknown`,
		`prefix_rule(pattern=["a"`:                                         `unknown`,
		`prefix_rule(pattern=[` + strings.Repeat(`["a", "b"],`, 40) + `])`: `unknown`,
	} {
		prefixes, ok := allowedPrefixes(source)
		if got := map[bool]string{true: fmt.Sprint(prefixes), false: "unknown"}[ok]; got != want {
			t.Errorf("%s\ngives %s, want %s", source, got, want)
		}
	}
}

func TestAnAllowRuleThatCouldPassTheGateIsRefused(t *testing.T) {
	deny := func(m api.Match) []api.Rule { return []api.Rule{{Name: "ours", Action: gate.Deny, Match: m}} }
	for _, c := range []struct {
		rules        []api.Rule
		stay, passes string
	}{
		{nil, "ls,echo,git status,git add,go test,npm run,python3 -m pytest", "git,git push,git diff,cat,sed -n,rg,curl,rm,python3,node -e,bash -lc,sudo,reins"},
		{deny(api.Match{Tool: "shell", Command: "npm run deploy *"}), "npm test,npm run build", "npm,npm run,npm run deploy now"},
		{deny(api.Match{Tool: "edit", Path: "migrations/**"}), "go test", "touch"},
		{deny(api.Match{Tool: "read", Path: ".env"}), "", "git status,go test"},
	} {
		g := gate.Gate{UserHome: "/home/u"}.With(c.rules, nil)
		hooks := agent.Hooks{Judge: g.Judge, Restrictions: func() gate.Restrictions { return g.Restrictions(gate.Call{Cwd: "/w"}) }}
		for start := range strings.SplitSeq(strings.TrimPrefix(c.stay+","+c.passes, ","), ",") {
			d := newDriver(newState(rpc.NewCore("/w", api.Settings{})), hooks)
			d.coverage.Unasked.Allowed = map[string][][]string{"file": {strings.Fields(start)}}
			if stays := slices.Contains(strings.Split(c.stay, ","), start); d.coverage.check(new(agent.Output)) != stays {
				t.Errorf("with %+v, %q should stay: %v", c.rules, start, stays)
			}
		}
	}
}

func TestAMarkedCommandIsAllowedAsCodexWouldHave(t *testing.T) {
	u := unasked{Marks: true, Allowed: map[string][][]string{"file": {{"git", "status"}, {"rg"}, {"/bin/bash", "-lc", "make > log"}}}}
	for line, want := range map[string]bool{
		`git status`: true, `rg "a b" | rg -v c && git status -s`: true, `make > log`: true,
		`git`: false, `git statuses`: false, `rg a; date`: false, `rg a > b`: false, `rg $(date)`: false, `rg "$x"`: false, ``: false,
		`A=b rg a`: false, `rg a *`: false, `rg a &`: false, `(rg a)`: false, `rg ` + strings.Repeat("$((", 1<<16): false,
	} {
		if got := u.allowsCommand("/bin/bash -lc '" + mark + line + "'"); got != want {
			t.Errorf("%.40s is allowed: %v", line, got)
		}
	}
}
