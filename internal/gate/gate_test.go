package gate_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/testkit"
)

// paper is a machine with no disk.
var paper = gate.Gate{ReinsHome: "/home/u/.reins", UserHome: "/home/u"}

func judgeLine(line string) gate.Verdict {
	return paper.Judge(gate.Call{Tool: "Bash", Kind: "shell", Command: line, Cwd: "/home/u/repo"})
}

// readCases returns the lines of a file, by the action and rule that they should get.
func readCases(tb testing.TB, file string) map[string][]string {
	tb.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		tb.Fatal(err)
	}
	cases, want := map[string][]string{}, ""
	for line := range strings.SplitSeq(string(data), "\n") {
		if heading, ok := strings.CutPrefix(line, "## "); ok {
			want = heading
		} else if line != "" && want != "" {
			cases[want] = append(cases[want], strings.ReplaceAll(line, "⏎", "\n"))
		}
	}
	return cases
}

func TestShellLines(t *testing.T) {
	for want, lines := range readCases(t, "testdata/shell.txt") {
		for _, line := range lines {
			v := judgeLine(line)
			if got := strings.TrimSpace(string(v.Action) + " " + v.Rule); got != want || v.Reason == "" {
				t.Errorf("%q: got %s, want %s (%s)", line, got, want, v.Reason)
			}
		}
	}
}

// wrap puts a line inside a few others that run it.
func wrap(random *rand.Rand, line string) string {
	quote := func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
	// LINE takes a line as it is, WORD takes it quoted, and ARGV as a command.
	wraps := []string{
		"true && LINE", "false || LINE", "LINE\necho done", "echo x | { LINE\n}", "( LINE\n)", "{ LINE\n} &",
		"echo $( LINE\n)", `x="$( LINE` + "\n" + `)"`, "cat <( LINE\n)", "if true; then LINE\nfi",
		"while true; do LINE\ndone", "for i in 1 2; do LINE\ndone", "case a in a) LINE\n;; esac", "f() { LINE\n}; f",
		"bash -c WORD", "sh -euc WORD", "eval WORD", "bash <<< WORD", "echo WORD | sh", "c=WORD; eval \"$c\"",
		"su -c WORD u", "flock /tmp/l -c WORD", "watch -n 1 WORD", "trap WORD EXIT", "tmux new -d WORD",
		"env -i A=b ARGV", "sudo -Eu root ARGV", "nohup ARGV", "timeout -s KILL 5 ARGV", "nice -n 5 ARGV",
		"command ARGV", "exec ARGV", "ls | xargs -n 1 ARGV", `find . -exec ARGV \;`, `sh -c '"$@"' _ ARGV`,
	}
	for range 1 + random.IntN(4) {
		line = strings.NewReplacer("LINE", line, "WORD", quote(line), "ARGV", "sh -c "+quote(line)).Replace(wraps[random.IntN(len(wraps))])
	}
	return line
}

func TestPastALimitAsks(t *testing.T) {
	for name, line := range map[string]string{
		"size":          "echo " + strings.Repeat("x", gate.MaxCommandBytes),
		"chain":         strings.Repeat("a&&", 80000) + "a",
		"wrappers":      strings.Repeat("env ", gate.MaxDepth+1) + "ls",
		"substitutions": strings.Repeat("echo $(", 20000) + strings.Repeat(")", 20000),
		"evals":         `x='eval "$x"; eval "$x"'; eval "$x"`,
		"braces":        "cat " + strings.Repeat("{a,b}", 40),
		"open braces":   "echo " + strings.Repeat("{a,", 20000),
		"sequence":      "cat {1..99999999999}",
		"doubling":      "x=ab; " + strings.Repeat("x=$x$x; ", 60),
		"appending":     "x=ab; " + strings.Repeat("x+=$x; ", 60),
		"choices":       "for a in {1..99}; do for b in {1..99}; do for c in {1..99}; do cat $a$b$c; done; done; done",
		"folders":       strings.Repeat("cd a; cat b; ", 15000),
	} {
		t.Run(name, func(t *testing.T) {
			if v := judgeLine(line); v.Action != gate.Ask || v.Rule != gate.RuleUnclear {
				t.Errorf("got %+v", v)
			}
		})
	}
	long := "cat > notes <<EOF\n" + strings.Repeat("reins approve x\n", gate.MaxCommandBytes/17) + "EOF"
	if v := judgeLine(long); v.Action != gate.Agent {
		t.Errorf("a long here-document: got %+v", v)
	}
}

func TestCallsOnDisk(t *testing.T) {
	// The user's home is itself behind a link, as temporary folders are on macOS.
	top := t.TempDir()
	for _, dir := range []string{"real/.reins/worktrees/w/a/b", "real/.reins/runs", "real/repo", "real/bin"} {
		if err := os.MkdirAll(filepath.Join(top, dir), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for link, target := range map[string]string{
		"my home":                     "real",
		"real/repo/runs":              "../.reins/runs",
		"real/repo/dangling":          top + "/real/.reins/new",
		"real/repo/up":                "..",
		"real/repo/loop":              "loop",
		"real/repo/tool":              "../bin/reins",
		"real/.reins/worktrees/w/out": "../../runs",
		"real/.reins/config.toml":     "../repo/settings",
	} {
		if err := os.Symlink(target, filepath.Join(top, link)); err != nil {
			t.Fatal(err)
		}
	}
	home := top + "/my home"
	g := gate.Gate{ReinsHome: home + "/.reins", UserHome: home, OnDisk: true}
	const tree = ".reins/worktrees/w"
	for _, tc := range []struct {
		want           gate.Action
		kind, cwd, arg string
	}{
		{gate.Deny, "read", "repo", "~/.reins/token"},
		{gate.Deny, "read", "repo", "~/.REINS/token"},
		{gate.Deny, "read", "repo", top + "/real/.reins/token"},
		{gate.Deny, "read", "repo", "runs/1"},
		{gate.Deny, "read", "repo", "runs/../token"},
		{gate.Deny, "read", "repo", "missing/../runs/1"},
		{gate.Deny, "read", "repo", strings.Repeat("x/../", 2000) + "runs/1"},
		{gate.Deny, "edit", "repo", "dangling"},
		{gate.Deny, "edit", "repo", "~/.reins/config.toml"},
		{gate.Deny, "edit", tree, "../../token"},
		{gate.Deny, "edit", tree, "out/x"},
		{gate.Deny, "edit", "repo", "~/.reins/worktrees-not/x"},
		{gate.Agent, "edit", tree, "main.go"},
		{gate.Agent, "read", "repo", "~/.reins-old/x"},
		{gate.Agent, "edit", "repo", ".reins/x"},
		{gate.Agent, "read", "repo", "loop/x"},
		{gate.Agent, "read", "repo", "~"},

		{gate.Deny, "search", "repo", "~"},
		{gate.Deny, "search", "repo", "/"},
		{gate.Deny, "search", "repo", "up"},
		{gate.Deny, "search", "", "."},
		{gate.Deny, "search", "repo", "up/**/*.db"},
		{gate.Deny, "search", "repo", "../*/token"},
		{gate.Deny, "search", "repo", "../{.reins,x}/token"},
		{gate.Deny, "search", "repo", "../{x/y,.reins/token}"},
		{gate.Deny, "search", "repo", "{src,../.reins}/token"},
		{gate.Agent, "search", "repo", "**/*.{go,md}"},
		{gate.Agent, "search", "repo", "{src/a,lib}/**"},
		{gate.Agent, "search", "repo", "~/re*/src"},
		{gate.Agent, "search", tree, "**/*"},

		{gate.Deny, "shell", "repo", "cat runs/*"},
		{gate.Deny, "shell", "repo", "cat up/.r*/token"},
		{gate.Deny, "shell", "repo", "cd runs && cat ../token"},
		{gate.Deny, "shell", "repo", "./tool approve a"},
		{gate.Deny, "shell", "repo", `cat "$HOME/.reins/token"`},
		{gate.Deny, "shell", "repo", `python3 -c "open('` + top + `/my home/.reins/token')"`},
		{gate.Deny, "shell", "", "cat .reins/token"},
		{gate.Deny, "shell", tree, "ls ../.."},
		{gate.Ask, "shell", "", "rg secret"},
		{gate.Ask, "shell", "repo", "grep -r x up"},
		{gate.Agent, "shell", "", "cd repo; grep -r x .; ls -d .*"},
		{gate.Agent, "shell", "", "ls * | rg '.*' && mv a . && grep .reins notes"},
		{gate.Agent, "shell", tree, "cd a/b && cat ../../x && rm -rf * && cd ../.. && grep -r x ."},

		{gate.Deny, "mcp", "repo", `{"files":[{"path":"runs/1"}]}`},
		{gate.Deny, "mcp", "repo", `{"command":"reins approve a"}`},
		{gate.Ask, "mcp", "repo", `{"code":"open('~/.reins/token')"}`},
		{gate.Agent, "mcp", "repo", `{"path":"README.md","n":1,"title":"reins is good"}`},
		{gate.Deny, "fetch", "repo", `{"url":"file://` + top + `/real/%2Ereins/token"}`},
		{gate.Agent, "fetch", "repo", `{"url":"https://example.com/.reins/token"}`},
		{gate.Deny, "other", "repo", `{"file":"$REINS_HOME/token"}`},
		{gate.Agent, "other", "repo", `{"prompt":"Explain ~/.reins/token and reins approve"}`},
		{gate.Ask, "other", "repo", `{"cut":`},
	} {
		call := gate.Call{Kind: tc.kind, Cwd: filepath.Join(home, tc.cwd)}
		switch tc.kind {
		case "shell":
			call.Command = tc.arg
		case "read", "edit", "search":
			call.Paths = []string{tc.arg}
		default:
			call.Input = []byte(tc.arg)
		}
		if v := g.Judge(call); v.Action != tc.want {
			t.Errorf("%s %.100s in ~/%s: got %+v, want %s", tc.kind, tc.arg, tc.cwd, v, tc.want)
		}
	}
}

func TestReasonKeepsAgentTextAsText(t *testing.T) {
	if v := judgeLine(`reins $'\e[2J'`); v.Action != gate.Deny || strings.Contains(v.Reason, "\x1b") {
		t.Errorf("got %q", v)
	}
}

func FuzzShell(f *testing.F) {
	for _, lines := range readCases(f, "testdata/shell.txt") {
		for _, line := range lines {
			f.Add(line)
		}
	}
	f.Fuzz(func(t *testing.T, line string) {
		if v := judgeLine("reins approve a\n" + line); v.Action != gate.Deny && v.Action != gate.Ask {
			t.Errorf("got %+v", v)
		}
	})
}

func TestJudge_SeesALinkMadeSinceTheLastVerdict(t *testing.T) {
	home := testkit.Must(filepath.EvalSymlinks(t.TempDir()))
	notes := home + "/repo/notes"
	testkit.Check(t, os.MkdirAll(notes, 0o700))
	g := gate.Gate{ReinsHome: home + "/.reins", UserHome: home, OnDisk: true}.With(nil, nil)
	call := gate.Call{Kind: "shell", Command: "cat notes/token", Cwd: home + "/repo"}
	testkit.Same(t, "in a folder", g.Judge(call).Action, gate.Agent)
	testkit.Check(t, os.Remove(notes))
	testkit.Check(t, os.Symlink("../.reins", notes))
	testkit.Same(t, "through a link", g.Judge(call).Action, gate.Deny)
}
