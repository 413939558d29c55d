package gate_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/gate/policy"
)

func readRules(tb testing.TB) []api.Rule {
	tb.Helper()
	data, err := os.ReadFile("testdata/policy.toml")
	if err != nil {
		tb.Fatal(err)
	}
	return parseRules(tb, string(data))
}

func parseRules(tb testing.TB, source string) []api.Rule {
	tb.Helper()
	file, err := policy.Parse(source, policy.OfHost)
	if err != nil {
		tb.Fatal(err)
	}
	return file.Rules
}

// callOf reads a shell line, or "Tool: input" for any other tool.
func callOf(line string) gate.Call {
	tool, input, other := strings.Cut(line, ": ")
	if !other || !strings.HasPrefix(tool, "mcp__") && !slices.Contains(strings.Fields("Bash Read Write Grep WebFetch Skill"), tool) {
		tool, input = "Bash", line
	}
	return policy.CallsFor(api.Check{Tool: tool, Input: input, Cwd: "/home/u/repo", Agent: "claude", Session: "s1"})[0]
}

func outcome(v gate.Verdict) string { return strings.TrimSpace(string(v.Action) + " " + v.Rule) }

func TestRules(t *testing.T) {
	g := paper.With(readRules(t), nil)
	for want, lines := range readCases(t, "testdata/rules.txt") {
		for _, line := range lines {
			if v := g.Judge(callOf(line)); outcome(v) != want {
				t.Errorf("%q: got %s, want %s (%s)", line, outcome(v), want, v.Reason)
			}
		}
	}
}

func TestEverydayLinesPass(t *testing.T) {
	g := paper.With(readRules(t), nil)
	holds := func(v gate.Verdict) bool { return v.Action == gate.Ask || v.Action == gate.Deny }
	for heading, lines := range readCases(t, "testdata/everyday.txt") {
		for _, line := range lines {
			if bare, ruled := paper.Judge(callOf(line)), g.Judge(callOf(line)); holds(bare) || holds(ruled) == (heading == "pass") {
				t.Errorf("%q: got %+v, and with the policy %+v", line, bare, ruled)
			}
		}
	}
}

func TestGrantsCoverNoMoreThanTheySeemTo(t *testing.T) {
	g := paper
	g.Host = []string{"h"}
	const workspace = "/home/u/.claude/u.github.io"
	g = g.With(nil, []api.Grant{{Host: "h", Covers: []api.Match{
		{Tool: "shell", Command: "go test *"},
		{Tool: "shell", Command: "git log *"},
		{Tool: "shell", Command: "touch *"},
		{Tool: "edit", Path: workspace + "/**"},
		{Tool: "read", Path: "/opt/*"},
	}}})
	for line, want := range map[string]gate.Action{
		"go test -v .": gate.Allow, "go test -exec x .": gate.Agent, "go test --toolexec=x .": gate.Agent,
		"git log -3": gate.Allow, "git log --output=a": gate.Agent,
		"touch a": gate.Allow, "touch .git/hooks/a": gate.Agent,
		"Write: a": gate.Allow, "Write: .git/hooks/a": gate.Agent, "Write: .claude/commands/a": gate.Agent,
		"Read: /opt/a": gate.Allow, "Grep: /opt/a": gate.Agent,
	} {
		call := callOf(line)
		call.Cwd = workspace
		if v := g.Judge(call); v.Action != want {
			t.Errorf("%q: got %+v, want %s", line, v, want)
		}
	}
}

func TestAStarInTheProgram(t *testing.T) {
	for _, c := range []struct {
		pattern, line string
		allows, holds bool
	}{
		{"./scripts/* *", "./scripts/deploy prod", true, true},
		{"./scripts/* *", "scripts/sub/deploy", false, true},
		{"./scripts/* *", "cd scripts && A=b ./deploy", false, true},
		{"./scripts/* *", "/home/u/repo/lib/../Scripts/deploy", false, true},
		{"./scripts/* *", "./myscripts/deploy", false, false},
		{"./scripts/* *", "cat scripts/deploy", false, false},
		{"./scripts/* --force", "./scripts/deploy -v --force", false, true},
		{"./scripts/* --force", "./scripts/deploy -v", false, false},
		{"~/bin/* *", "~/bin/deploy", false, true},
		{"/usr/bin/python* *", "/usr/bin/python3 a.py", true, true},
		{"/usr/bin/python* *", "python3 a.py", false, true},
		{"/usr/bin/python* *", "/usr/bin/perl a.pl", false, false},
		{"Deploy*.exe", "Deploy-All.exe", true, true},
		{"*.exe *", "./setup.EXE", false, true},
		{"*.exe *", "ls -l", false, false},
		{"./* *", "ls -l", false, false},
		{"*.sh *", "./a.sh", false, true},
		{"ls* *", "lsof -i", true, true},
		{"ls* *", "ls/other", false, false},
		{"* ./deploy", "./deploy", true, true},
	} {
		judge := func(action gate.Action) bool {
			rule := api.Rule{Action: action, Match: api.Match{Tool: "shell", Command: c.pattern}}
			return paper.With([]api.Rule{rule}, nil).Judge(callOf(c.line)).Action == action
		}
		if allows, holds := judge(gate.Allow), judge(gate.Deny); allows != c.allows || holds != c.holds {
			t.Errorf("%q on %q: allows %v and denies %v, want %v and %v", c.pattern, c.line, allows, holds, c.allows, c.holds)
		}
	}
}

func FuzzRule(f *testing.F) {
	for _, r := range readRules(f) {
		f.Add(r.Command+r.Path, "git push --force $x *; cat .e* a/$x > **/b")
	}
	f.Add(`\\`, "cat *")
	f.Add("g*", "g/00")
	f.Add("A=* ./b/* -c", "A=1 ./b/c -c")
	f.Fuzz(deniesAllThatItAllows)
}

func deniesAllThatItAllows(t *testing.T, pattern, line string) {
	for _, match := range []api.Match{{Tool: "shell", Command: pattern}, {Tool: "read", Path: pattern}, {Tool: "edit", Path: pattern}} {
		allow, deny := api.Rule{Action: gate.Allow, Match: match}, api.Rule{Action: gate.Deny, Match: match}
		if _, err := gate.CheckRule(allow); err != nil {
			continue
		}
		g := paper.With([]api.Rule{allow, deny}, nil)
		for _, call := range []gate.Call{callOf(line), callOf("Grep: " + line), callOf("Write: " + line)} {
			paper.Offer(call)
			if v := g.Judge(call); v.Action == gate.Allow {
				t.Errorf("%+v allows what it does not deny: %+v", match, call)
			}
		}
	}
}

// A fuzzer seldom finds a pattern that matches its line, so these patterns are made from their lines.
func TestAPatternDeniesAllThatItAllows(t *testing.T) {
	words := strings.Fields("g G g.exe ./g a/g a/B/g /a/g ../g ~/g A=b -f -rf --force --f=x -- x git rm")
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		var parts []string
		for range 1 + random.IntN(3) {
			parts = append(parts, words[random.IntN(len(words))])
		}
		line := strings.Join(parts, " ")
		pattern := line
		for range random.IntN(3) {
			from := random.IntN(len(pattern) + 1)
			pattern = pattern[:from] + "*" + pattern[min(len(pattern), from+random.IntN(4)):]
		}
		deniesAllThatItAllows(t, pattern, line)
	}
}

func TestRuleOrderNeverMatters(t *testing.T) {
	rules := readRules(t)
	first := paper.With(rules, nil)
	var calls []gate.Call
	for _, file := range []string{"testdata/rules.txt", "testdata/shell.txt"} {
		for _, lines := range readCases(t, file) {
			for _, line := range lines {
				calls = append(calls, callOf(line))
			}
		}
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 10 {
		random.Shuffle(len(rules), func(i, j int) { rules[i], rules[j] = rules[j], rules[i] })
		shuffled := paper.With(rules, nil)
		for _, c := range calls {
			if got, want := shuffled.Judge(c).Action, first.Judge(c).Action; got != want {
				t.Fatalf("%+v: got %s, and %s in the file's order", c, got, want)
			}
		}
	}
}

func TestRulesKeepToTheirScope(t *testing.T) {
	now := time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)
	g := paper
	g.Host, g.Now = []string{"Build-1", "h1"}, func() time.Time { return now }
	for scope, applies := range map[string]bool{
		`host = "build-*"`: true, `host = "h1"`: true, `host = "laptop"`: false,
		`agent = "claude"`: true, `agent = "codex"`: false,
		`repo = "repo"`: true, `repo = "~/repo/"`: true, `repo = "/home/*"`: true, `repo = "rep"`: false, `repo = "~/other"`: false,
		`until = 2030-01-02T12:00:01Z`: true, `until = "2030-01-02T13:00:00+01:00"`: false, `until = 2030-01-04`: true, `until = 2029-12-31`: false,
	} {
		for _, action := range []gate.Action{gate.Allow, gate.Deny} {
			rules := parseRules(t, fmt.Sprintf("[[rule]]\naction = %q\ntool = 'shell'\ncommand = 'make *'\n%s", action, scope))
			if got := g.With(rules, nil).Judge(callOf("make")).Action; (got == action) != applies {
				t.Errorf("%s with %s gave %s", action, scope, got)
			}
		}
	}

	covers := []api.Match{{Tool: "shell", Command: "make *"}, {Tool: "shell", Command: "git *"}}
	for i, c := range []struct {
		grant   api.Grant
		applies bool
	}{
		{api.Grant{Host: "h1", Session: "s1"}, true},
		{api.Grant{Host: "h1", Session: "s2"}, false},
		{api.Grant{Host: "h1", Repo: "/home/u/repo"}, true},
		{api.Grant{Host: "h1", Repo: "/home/u"}, false},
		{api.Grant{Host: "h1", Until: new(now.Add(time.Second))}, true},
		{api.Grant{Host: "h1", Until: &now}, false},
		{api.Grant{Host: "h2"}, false},
	} {
		c.grant.Covers = covers
		granted := g.With(nil, []api.Grant{c.grant})
		if got := granted.Judge(callOf("make")).Action; (got == gate.Allow) != c.applies {
			t.Errorf("grant %d gave %s", i, got)
		}
		if got := granted.Judge(callOf("git push")).Action; got != gate.Ask {
			t.Errorf("grant %d gave %s for a push", i, got)
		}
	}
}

func TestRulesFollowSymlinks(t *testing.T) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, dir := range []string{"repo/src", "repo/secrets", "dotfiles/ssh", "elsewhere"} {
		if err := os.MkdirAll(filepath.Join(home, dir), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for link, target := range map[string]string{
		".ssh": "dotfiles/ssh", "repo/src/out": "../../elsewhere", "repo/src/s": "../secrets", "repo/src/key": "../../.ssh/id", "repo/g": "/opt/git",
	} {
		if err := os.Symlink(target, filepath.Join(home, link)); err != nil {
			t.Fatal(err)
		}
	}
	g := gate.Gate{UserHome: home, OnDisk: true}.With(readRules(t), nil)
	for line, want := range map[string]string{
		"Write: src/a.go":          "allow sources",
		"Write: src/out/a.go":      "ask outside-workspace",
		"Write: src/out/../a.go":   "ask outside-workspace",
		"Read: src/s/a":            "deny secrets",
		"Read: src/key":            "deny credentials",
		"Read: ~/dotfiles/ssh/id":  "deny credentials",
		"./g push origin main":     "ask git-push",
		"go test . > src/out/a.go": "ask outside-workspace",
	} {
		call := callOf(line)
		call.Cwd = home + "/repo"
		if v := g.Judge(call); outcome(v) != want {
			t.Errorf("%q: got %s, want %s (%s)", line, outcome(v), want, v.Reason)
		}
	}
}

func TestOffer(t *testing.T) {
	for line, want := range map[string][]string{
		"go test ./... 2>&1 | tail -5":      {"shell go test *", "shell tail *"},
		"CI=1 npm run build -- --fast":      {"shell CI=1 npm run build *"},
		"make check > out.log":              {"shell make check", "edit /home/u/repo/out.log"},
		"git log -3":                        {"shell git log *"},
		"git checkout main":                 {"shell git checkout main"},
		"git rebase main":                   {"shell git rebase main"},
		"go test -exec=x .":                 {"shell go test -exec=x ."},
		"Read: ~/notes":                     {"read /home/u/notes"},
		"touch .git/hooks/pre-commit":       nil,
		"rm -f 'a b' '*'":                   {"shell rm -f 'a b' '*'"},
		"python3 -c 'print(1)'":             {"shell python3 -c 'print(1)'"},
		"sudo make install":                 {"shell sudo make install", "shell make install"},
		"bash -c 'go vet .'":                {"shell go vet *"},
		"git -c a=b status":                 {"shell git -c a=b status"},
		"Write: src/a.go":                   {"edit /home/u/repo/**"},
		"Read: /usr/share/[x]/a.txt":        {`read /usr/share/\[x]/*`},
		"mcp__docs__search: {}":             {"mcp__docs__search "},
		"go test $x":                        nil,
		"git push":                          nil,
		"export GOFLAGS=-x; go test":        nil,
		"Write: .git/hooks/pre-commit":      nil,
		"Write: /home/u/elsewhere/notes.md": nil,
	} {
		var got []string
		if offer := paper.Offer(callOf(line)); offer != nil {
			for _, m := range offer.Covers {
				got = append(got, m.Tool+" "+m.Command+m.Path)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q (-want +got):\n%s", line, diff)
		}
	}
	if offer := paper.With(readRules(t), nil).Offer(callOf("npm publish")); offer != nil {
		t.Errorf("a call that a rule asks about is offered as %+v", offer)
	}
}

// Even where all else is allowed.
func TestWrappingNeverLetsARuleBeEvaded(t *testing.T) {
	g := paper.With(slices.Concat(readRules(t), parseRules(t, "[[rule]]\naction = 'allow'\ntool = '*'")), nil)
	var held []string
	for _, file := range []string{"testdata/rules.txt", "testdata/shell.txt"} {
		for want, lines := range readCases(t, file) {
			if strings.HasPrefix(want, "deny") || strings.HasPrefix(want, "ask g") {
				held = append(held, slices.DeleteFunc(lines, func(line string) bool { return callOf(line).Kind != "shell" })...)
			}
		}
	}
	slices.Sort(held)
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		line := wrap(random, held[random.IntN(len(held))])
		if v := g.Judge(callOf(line)); v.Action != gate.Deny && v.Action != gate.Ask {
			t.Errorf("%q: got %s", line, v.Action)
		}
	}
}
