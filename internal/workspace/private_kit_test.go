//go:build linux

package workspace

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reins/reins/internal/testkit"
)

// box is a sandboxed session in a work tree of a site.
type box struct {
	site
	*PrivateGit
	at     string // the work tree, from the home
	masked []string
}

func needBubblewrap(t *testing.T) {
	if _, err := exec.LookPath("bwrap"); err != nil {
		testkit.Missing(t, "bubblewrap")
	}
}

func (s site) box(at, session string, masked ...string) box {
	s.t.Helper()
	needBubblewrap(s.t)
	b := box{site: s, at: at}
	for _, name := range masked {
		b.masked = append(b.masked, filepath.Join(s.home, at, name))
	}
	b.PrivateGit = testkit.Must(SeedPrivateGit(s.t.Context(), filepath.Join(s.home, at), s.t.TempDir(), session, b.masked))
	return b
}

// walls returns the flags of a sandbox that sees nothing of the home but a work tree and git's settings.
func (s site) walls(top string) []string {
	return []string{
		"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/run", "--tmpfs", "/tmp", "--tmpfs", s.home,
		"--unshare-all", "--die-with-parent",
		"--cap-drop", "ALL", "--ro-bind", s.home + "/.gitconfig", s.home + "/.gitconfig", "--bind", top, top, "--chdir", top,
	}
}

func (b box) inside(ctx context.Context, argv ...string) *exec.Cmd {
	args := append(b.walls(b.Top), "--bind", b.Folder, b.Common)
	for _, bind := range b.ReadOnly {
		args = append(args, "--ro-bind", bind.From, bind.To)
	}
	for _, path := range b.Protect {
		args = append(args, "--ro-bind-try", path, path)
	}
	for _, path := range b.masked {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			args = append(args, "--tmpfs", path)
		} else {
			args = append(args, "--ro-bind", os.DevNull, path)
		}
	}
	return exec.CommandContext(ctx, "bwrap", append(args, argv...)...)
}

// in runs a script inside.
func (b box) in(script string) string {
	b.t.Helper()
	out, err := b.inside(b.t.Context(), "sh", "-ec", script).CombinedOutput()
	if err != nil {
		b.t.Fatalf("inside, %s: %v: %s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// out runs a script outside, in the work tree.
func (b box) out(script string) string {
	b.t.Helper()
	return b.sh(b.at, script)
}

func (b box) take() ([]string, error) {
	return b.Take(b.t.Context(), b.inside, func(name string) bool { return name == ".mcp.json" })
}

// taken takes, and expects neither an error nor a remark.
func (b box) taken() {
	b.t.Helper()
	if remarks, err := b.take(); err != nil || remarks != nil {
		b.t.Fatalf("Take: %q, %v", remarks, err)
	}
}

// notTaken expects a refusal that is told once, with the branch where it was and the tip kept.
func (b box) notTaken(reason string) {
	b.t.Helper()
	before := b.out("git for-each-ref refs/heads; git ls-files --stage")
	remarks, err := b.take()
	if err == nil || !strings.Contains(err.Error(), reason) || len(remarks) != 1 {
		b.t.Fatalf("Take: got %q and %v, want one remark and %q", remarks, err, reason)
	}
	testkit.Same(b.t, "branches and index", b.out("git for-each-ref refs/heads; git ls-files --stage"), before)
	kept := b.out("git for-each-ref --format='%(refname)' refs/reins/kept --points-at " + b.in("git rev-parse HEAD"))
	if kept == "" || !strings.Contains(remarks[0], kept) {
		b.t.Errorf("the tip is kept as %q, and the remark is %q", kept, remarks[0])
	}
	b.withoutProcesses(b.taken)
}

func (b box) give() {
	b.t.Helper()
	testkit.Check(b.t, b.Give(b.t.Context(), b.inside))
}

func (b box) withoutProcesses(do func()) {
	path := os.Getenv("PATH")
	traps := b.t.TempDir()
	for _, name := range []string{"git", "bwrap"} {
		testkit.Check(b.t, os.WriteFile(filepath.Join(traps, name), []byte("#!/bin/sh\n: >~/started; exit 1\n"), 0o700))
	}
	b.t.Setenv("PATH", traps)
	do()
	b.t.Setenv("PATH", path)
	testkit.Same(b.t, "a process was started", b.has("started"), false)
}

// commit is a script that commits a new file.
func commit(name string) string {
	return "echo " + name + " >" + name + "; git add " + name + "; git commit -qm " + name + " -- " + name + "; "
}

const subjects = "git log --format=%s | xargs"
