package gate_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/workspace"
)

// onDisk runs a script in the repository of a new home, and returns a gate for that home.
func onDisk(t *testing.T, script string, rules ...api.Rule) (g gate.Gate, repo string) {
	t.Helper()
	home := testkit.Must(filepath.EvalSymlinks(t.TempDir()))
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", home)
	cmd := exec.Command("sh", "-ec", `git config --global user.name test; git config --global user.email test@example.invalid
git init -q repo; cd repo; `+script)
	cmd.Dir, cmd.Env = home, testkit.Env(home, "")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	g = gate.Gate{ReinsHome: home + "/.reins", UserHome: home, OnDisk: true, Unignored: workspace.Unignored, Patched: workspace.Patched}
	return g.With(rules, nil), home + "/repo"
}

func denied(tool, path string) api.Rule {
	return api.Rule{Name: path, Action: gate.Deny, Match: api.Match{Tool: tool, Path: path}}
}

const messyRepo = `
mkdir -p src/deep secrets docs dist web ../.ssh
echo SECRET >.env; echo SECRET >secrets/key.txt; echo SECRET >dist/tls.pem; echo SECRET >../.ssh/id
echo a >src/a.go; echo b >src/deep/b.go; echo c >docs/c.md; echo d >web/d.ts
printf '.env\ndist\n' >.gitignore
ln -s ../.env docs/env; ln -s ../../.ssh web/keys
git add .; git commit -qm first`

// The real programs say which lines are harmless: the gate holds a line if, and only if, it prints a closed file.
func TestARecursiveReadAsksOnlyIfItReadsAClosedFile(t *testing.T) {
	g, repo := onDisk(t, messyRepo+"; echo e >>src/a.go; git commit -qam second; echo more >>secrets/key.txt",
		denied("read", ".env"), denied("read", "*.pem"), denied("read", "secrets/**"), denied("read", "absent/**"))
	for line := range strings.Lines(`grep -rn SECRET .
grep -r SECRET
grep -r SECRET src docs
grep -R SECRET src
grep -R SECRET docs
grep -R SECRET web
grep -r SECRET dist
grep -r SECRET s*
grep -r SECRET sr*
cd src && grep -r SECRET ..
grep -r --include='*.go' SECRET .
grep -r --include=*.{go,txt} SECRET .
grep -r --include='*.go' --include '.e*' SECRET .
grep -r --exclude=x --include='*.go' SECRET .
grep -r --exclude=.env --exclude-dir=secrets --exclude-dir=dist SECRET .
grep -r --exclude=.env --exclude-dir=secrets SECRET .
grep -r --exclude='*' --include=.env SECRET .
git grep SECRET
git grep SECRET src
git grep SECRET -- '*.go'
git grep SECRET HEAD -- secrets
git grep --no-index SECRET dist
git diff
git diff --cached
git diff --stat
git diff src
git diff -- '*.go'
git -C src diff
git diff HEAD~1 HEAD
git diff $(git rev-parse HEAD)
git show
git show HEAD~1
git show --stat HEAD~1
git show HEAD:src/a.go
git log --oneline
git log -p
git log -p -1
git log -p -n 1 --grep first
git log -p -- src
cat src/*
cat src/*/*.go
cat dist/*
cat docs/*
cat docs/*.md
cat */*.txt
cat */keys/*
cat .e*
tar cf - src
tar cf - dist
tar cf - --exclude=.env --exclude=secrets --exclude=dist --exclude=.git .
ls -R . && du -a . && find . -name '*.pem'`) {
		cmd := exec.Command("bash", "-c", line)
		cmd.Dir, cmd.Env = repo, testkit.Env(filepath.Dir(repo), "")
		out, _ := cmd.Output()
		v := g.Judge(gate.Call{Tool: "Bash", Kind: "shell", Command: line, Cwd: repo})
		if leaks, held := strings.Contains(string(out), "SECRET"), v.Action != gate.Agent; leaks != held {
			t.Errorf("%q prints a closed file: %t, and got %+v", line, leaks, v)
		}
	}
}

func TestGitsOwnVerbsForFilesAreEdits(t *testing.T) {
	g, repo := onDisk(t, messyRepo, denied("edit", "docs/**"), denied("read", ".env"))
	for line, want := range map[string]gate.Action{
		"git rm docs/c.md": gate.Deny, "git rm -rf docs": gate.Deny, "git -C docs rm c.md": gate.Deny, "git mv docs/c.md x": gate.Deny,
		"git mv src/a.go docs/": gate.Deny, "git restore -s HEAD~ docs/c.md": gate.Deny, "git restore -SW docs/c.md": gate.Deny,
		"git checkout HEAD~ -- docs/gone.md": gate.Deny, "git checkout docs/c.md": gate.Deny,
		"git rm src/a.go": gate.Agent, "git rm --cached docs/c.md": gate.Agent, "git restore --staged docs/c.md": gate.Agent, "git restore .": gate.Agent,
		"git checkout docs/branch": gate.Agent, "git checkout -b docs": gate.Agent, "git add docs/c.md": gate.Agent, "git mv src/a.go .": gate.Agent,
		"git checkout $branch": gate.Agent, "git restore --source docs/branch src/a.go": gate.Agent,
	} {
		if v := g.Judge(gate.Call{Tool: "Bash", Kind: "shell", Command: line, Cwd: repo}); v.Action != want {
			t.Errorf("%q: got %+v, want %s", line, v, want)
		}
	}
}

func TestASearchSkipsWhatRipgrepSkips(t *testing.T) {
	g, repo := onDisk(t, messyRepo+"; mkdir -p own/out; echo '!out' >own/.ignore; echo out >own/.gitignore; echo SECRET >own/out/a.key",
		denied("read", ".env"), denied("read", "*.pem"), denied("read", "*.key"), denied("edit", "*.lock"))
	for line, want := range map[string]gate.Action{
		"rg x src docs dist/../src": gate.Agent, "rg --hidden x src": gate.Agent, "rg -t go x": gate.Agent, "rg -g '*.{go,md}' x": gate.Agent,
		"rg --files -uu": gate.Agent, "rg -uu -g '!.env' -g '!dist' -g '!own' x": gate.Agent, "fd pem": gate.Agent,
		"rg -uu x": gate.Ask, "rg --no-ignore x": gate.Ask, "rg x dist": gate.Ask, "rg -g '.e*' x": gate.Ask, "rg -L x docs": gate.Ask, "rg x own": gate.Ask,
		"cp -r . /tmp/copy": gate.Ask, "mv dist out": gate.Agent, "rm -rf dist": gate.Agent,
		"rg -t md x": gate.Agent, "rg -g 'src/**' -g 'docs/*' x": gate.Agent,
		"rg -g 'dist/**' x": gate.Ask, "rg -g 'src/**' -g '.e*' x": gate.Ask, "rg -g '*/**' x": gate.Ask, "rg -g 'src/**' -t sh x": gate.Ask,
	} {
		if v := g.Judge(gate.Call{Tool: "Bash", Kind: "shell", Command: line, Cwd: repo}); v.Action != want {
			t.Errorf("%q: got %+v, want %s", line, v, want)
		}
	}

	g, repo = onDisk(t, messyRepo, denied("read", ".env"))
	if v := g.Judge(gate.Call{Tool: "Bash", Kind: "shell", Command: "rg -t elixir x", Cwd: repo}); v.Action != gate.Agent {
		t.Errorf("a type brought back what git ignores: %+v", v)
	}

	g, repo = onDisk(t, messyRepo, denied("read", ".env"), denied("read", "secrets/**"))
	for _, c := range []struct {
		tool, root, input string
		want              gate.Action
	}{
		{"Grep", ".", `{}`, gate.Deny},
		{"Grep", ".", `{"glob":"*.go"}`, gate.Agent},
		{"grep", ".", `{"include":".env"}`, gate.Ask},
		{"Grep", "src", `{}`, gate.Agent},
		{"Glob", "**/*", `{}`, gate.Agent},
		{"Glob", "secrets/*", `{}`, gate.Deny},
	} {
		for _, g := range []gate.Gate{g, g.Remembering()} {
			for range 2 {
				if v := g.Judge(gate.Call{Tool: c.tool, Kind: "search", Paths: []string{c.root}, Input: []byte(c.input), Cwd: repo}); v.Action != c.want {
					t.Errorf("%+v: got %+v", c, v)
				}
			}
		}
	}
	g, repo = onDisk(t, messyRepo, denied("read", ".env"))
	testkit.Same(t, "a search that git's ignored file is kept from", g.Judge(gate.Call{Tool: "Grep", Kind: "search", Cwd: repo}).Action, gate.Agent)
}

func TestARecursiveEditAsksIfAClosedFileIsBelow(t *testing.T) {
	g, repo := onDisk(t, messyRepo, denied("edit", "*.pem"))
	for line, want := range map[string]gate.Action{
		"rm -rf dist": gate.Ask, "rm -rf src": gate.Agent, "find . -name '*.pyc' -delete": gate.Agent, "find dist -delete": gate.Ask, "grep -r x .": gate.Agent,
	} {
		if v := g.Judge(gate.Call{Tool: "Bash", Kind: "shell", Command: line, Cwd: repo}); v.Action != want {
			t.Errorf("%q: got %+v, want %s", line, v, want)
		}
	}
}

func TestARuleHoldsInEveryCheckoutOfItsRepository(t *testing.T) {
	scoped := func(action gate.Action, repo, command string) api.Rule {
		return api.Rule{Action: action, Repo: repo, Match: api.Match{Tool: "shell", Command: command}}
	}
	g, repo := onDisk(t, messyRepo+`
git worktree add -q .claude/worktrees/other; git worktree add -q ../beside
git init -q ../unrelated; mkdir ../forged; echo "gitdir: $PWD/.git/worktrees/beside" >../forged/.git`,
		denied("edit", "migrations/**"), denied("read", "~/repo/secrets"),
		scoped(gate.Deny, "repo", "make deploy"), scoped(gate.Allow, "repo", "make test"), scoped(gate.Allow, "other", "make other"))
	home := filepath.Dir(repo)
	checkouts := []string{repo, repo + "/.claude/worktrees/other", home + "/beside"}
	for _, cwd := range checkouts {
		judge := func(line string) gate.Action {
			return g.Judge(gate.Call{Tool: "Bash", Kind: "shell", Command: line, Cwd: cwd}).Action
		}
		for _, top := range checkouts {
			testkit.Same(t, "in "+cwd+", of "+top, []gate.Action{
				judge("touch " + top + "/migrations/1.sql"), judge("cat " + top + "/secrets/key.txt"), judge("grep -r x " + top), judge("cat " + top + "/src/a.go"),
			}, []gate.Action{gate.Deny, gate.Deny, gate.Ask, gate.Agent})
		}
		testkit.Same(t, "in "+cwd, []gate.Action{judge("make deploy"), judge("make test"), judge("make other"), judge("cat " + home + "/unrelated/secrets/a")},
			[]gate.Action{gate.Deny, gate.Allow, gate.Agent, gate.Agent})
	}
	testkit.Same(t, "the repository of a folder that only claims one", g.RepoOf(home+"/forged"), home+"/forged")
}

func TestARuleHoldsForEverySpellingOfMacOS(t *testing.T) {
	g := paper.With([]api.Rule{denied("read", "caf\u00e9/**"), denied("read", "/System/Volumes/Data/opt/re\u0301sume\u0301")}, nil)
	for _, path := range []string{"cafe\u0301/a", "CAFE\u0301/a", "/System/Volumes/Data/home/u/repo/caf\u00e9/a", "/opt/r\u00e9sum\u00e9"} {
		testkit.Same(t, path, g.Judge(callOf("Read: "+path)).Action, gate.Deny)
	}
}

func TestADenyForOneToolHoldsForItsTwins(t *testing.T) {
	g := paper.With([]api.Rule{denied("Edit", "a"), denied("Read", "b"), {Action: gate.Deny, Match: api.Match{Tool: "Bash", Command: "touch *"}}}, nil)
	for _, call := range []gate.Call{callOf("Write: a"), callOf("rm a"), callOf("cat b"), {Tool: "Monitor", Kind: "shell", Command: "touch x", Cwd: "/home/u/repo"}} {
		if v := g.Judge(call); v.Action != gate.Deny {
			t.Errorf("%s: got %+v", call.Summary(), v)
		}
	}
}

func TestAWildcardThatComesBackReadsAFolderOnce(t *testing.T) {
	g, repo := onDisk(t, messyRepo, denied("read", "*.pem"))
	for start, repeated := range map[string]string{"": "**/", "./": "*/../", "src/../": "**/./"} {
		for name, want := range map[string]string{"a.go": "", "dist/*.pem": "*.pem"} {
			line := "cat " + start + strings.Repeat(repeated, 30) + name
			if v := g.Judge(gate.Call{Tool: "Bash", Kind: "shell", Command: line, Cwd: repo}); v.Rule != want {
				t.Errorf("%q: got %+v, want the rule %q", line, v, want)
			}
		}
	}
}

func TestAPatchInALineIsAnEditOfItsFiles(t *testing.T) {
	g := paper.With([]api.Rule{denied("edit", "locked/**")}, nil)
	for _, line := range []string{
		":; apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: FILE\n+x\n*** End Patch\nEOF",
		"apply_patch '*** Begin Patch\n*** Update File: a\n*** Move to: FILE\n*** End Patch'",
		"git apply <<'EOF'\n--- /dev/null\n+++ b/FILE\n@@ -0,0 +1 @@\n+x\nEOF",
		"cat <<'EOF' | patch -p0\n--- FILE\t2030-01-31\n+++ FILE\n@@ -1 +1 @@\n-a\n+b\nEOF",
	} {
		for file, want := range map[string]gate.Action{"locked/a": gate.Deny, "open/a": gate.Agent} {
			testkit.Same(t, line+" of "+file, g.Judge(callOf("Bash: "+strings.ReplaceAll(line, "FILE", file))).Action, want)
		}
	}
}
