package gate_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/reins/reins/internal/gate"
)

func TestReach(t *testing.T) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	work := filepath.Join(home, "work")
	if err := os.MkdirAll(filepath.Join(work, "src"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("/etc", filepath.Join(work, "out")); err != nil {
		t.Fatal(err)
	}
	g := gate.Gate{UserHome: home, OnDisk: true}
	check := func(c gate.Call, repository bool, want gate.Reach) {
		t.Helper()
		if c.Workspace = work; c.Cwd == "" {
			c.Cwd = work
		}
		if got := g.Reach(c, repository); got != want {
			t.Errorf("Reach(%q %q in %s) = %d, want %d", c.Command, c.Paths, c.Cwd, got, want)
		}
	}

	for _, line := range []string{
		"ls", "ls -la src", "pwd && ls", "cat a.txt src/b.txt | wc -l", "cat " + work + "/a", "sed -n '1,200p' a.go", "nl -ba a.go | sed -n '10,$p'",
		"head -20 a", "tail -n 5 a 2>/dev/null", `rg -n "func main\(" src`, "rg --files -g '*.go'", "rg /api/v1 src", "grep -rn -e x -e y . 2>&1",
		"find . -name '*.go' -not -path './x/*'", "git status --short", "git diff HEAD~1 -- src", "git log --oneline -n 5", "echo ---; sort -u a",
	} {
		check(gate.Call{Kind: "shell", Command: line}, true, gate.ReadsInside)
	}
	for _, line := range []string{
		"", "touch a", "./ls", "/bin/ls", "ls; rm a", "ls &", "ls > a", "ls >&a", "cat < /etc/passwd", "cat <<EOF\nx\nEOF", "(ls)", "ls $(rm a)", `ls "$(rm a)"`, "ls `rm a`",
		"cat $HOME/a", "cat ~/a", "cat ../a", "cat /etc/passwd", "cat out/passwd", "cat out/../a", "cat o*/passwd", "cat {a,/etc/passwd}", `cat \/etc/passwd`,
		`cat $'\x2fetc/passwd'`, "cat =ls", "cat -- /etc/passwd", "PATH=. ls", "cd / && ls", "head a -n /etc/passwd", "tail -f a", "ls -L out",
		"sed -i s/a/b/ a", "sed -n '1e rm a' a", "sed -n 'w b' a", "sed -n -f script a", "sed -n 1p /etc/passwd", "sort -o a b", "sort --compress-program=sh a",
		"rg --pre sh x", "rg -z x", "rg -L x", "rg -nL x", "rg x /etc", "rg -e x /etc", "rg -ex /etc", "rg --regexp=x /etc", "rg --files /etc", "rg -f /etc/passwd", "grep -R x .",
		"find / -name a", "find . -delete", "find . -exec rm {} +", "find -L . -name a", "find . -fprint a", "wc --files0-from=a",
		"git push", "git -c core.pager=sh log", "git diff --output=a", "git diff --ext-diff", "git diff /etc/passwd a", "git branch x", "git",
	} {
		check(gate.Call{Kind: "shell", Command: line}, true, gate.Anywhere)
	}
	check(gate.Call{Kind: "shell", Command: "ls", Cwd: home}, true, gate.Anywhere)
	check(gate.Call{Kind: "shell", Command: "ls", Cwd: work + "/out"}, true, gate.Anywhere)
	check(gate.Call{Kind: "shell", Command: "git status", Cwd: work + "/src"}, true, gate.Anywhere)
	check(gate.Call{Kind: "shell", Command: "git status"}, false, gate.Anywhere)

	check(gate.Call{Kind: "read", Paths: []string{"src/a"}}, true, gate.ReadsInside)
	check(gate.Call{Kind: "search", Paths: []string{work + "/**/*.go"}}, true, gate.ReadsInside)
	check(gate.Call{Kind: "edit", Paths: []string{"a", work + "/src/b"}}, true, gate.EditsInside)
	for _, path := range []string{"../a", "out/hosts", ".git/config", "src/.git/hooks/pre-commit", ".codex/hooks.json", "opencode.json", "~/a"} {
		check(gate.Call{Kind: "edit", Paths: []string{"a", path}}, true, gate.Anywhere)
	}
	check(gate.Call{Kind: "search", Paths: []string{work + "/*/../../*"}}, true, gate.Anywhere)
	check(gate.Call{Kind: "edit"}, true, gate.Anywhere)
	check(gate.Call{Kind: "mcp", Tool: "mcp__a__b", Paths: []string{"a"}}, true, gate.Anywhere)
}
