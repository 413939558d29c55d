// Package rig gives an end-to-end test a machine of its own: a scratch home, a
// repository, a scripted model, and the built reins to use as a person would.
//
// When the test ends, the machine is taken down with `reins down`, and the test
// fails if a process is left or the race detector has seen anything.
package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/pg"
)

// Machine is one user's computer.
type Machine struct {
	T     *testing.T
	Home  string   // $HOME; reins' own is .reins in it
	Work  string   // a git repository on the branch main, where commands run
	Bin   string   // first on the PATH
	Env   []string // the whole environment; later entries win
	Addr  string   // where its hub listens
	Model *model.Server

	user *syscall.SysProcAttr
}

// New returns a machine with the real Claude Code on its PATH.
func New(t *testing.T) *Machine {
	t.Helper()
	m := Bare(t)
	m.Link("claude", testkit.Claude(t))
	return m
}

// WithStandIn returns a machine whose claude is the stand-in, for faults that the real one cannot be made to show.
func WithStandIn(t *testing.T) *Machine {
	t.Helper()
	m := Bare(t)
	m.Link("claude", built(t, "claude"))
	return m
}

// Bare returns a machine with no agent. The test runs in parallel with others.
func Bare(t *testing.T) *Machine {
	t.Helper()
	if _, again := parallel.LoadOrStore(t, true); !again {
		t.Parallel()
	}
	home, err := filepath.EvalSymlinks(t.TempDir())
	testkit.Check(t, err)
	m := &Machine{T: t, Home: home, Work: filepath.Join(home, "work"), Bin: filepath.Join(home, "bin"), Addr: FreeAddr(t), Model: model.Start(t)}
	m.Env = append(testkit.Env(home, m.Model.URL, m.Bin), "GIT_CONFIG_NOSYSTEM=1", "GORACE=atexit_sleep_ms=0 log_path="+filepath.Join(home, "race"))
	if pg.Chosen() {
		m.Env = append(m.Env, "REINS_DB="+pg.Database(t))
	}
	m.WriteFile("work/.git/HEAD", "ref: refs/heads/main\n")
	testkit.Check(t, m.Command("git", "init", "--quiet").Run())
	m.Link("reins", built(t, "reins"))
	t.Cleanup(m.takeDown)
	return m
}

func (m *Machine) takeDown() {
	if r := m.Reins("down"); r.Code != 0 {
		m.T.Errorf("reins down: %v", r)
	}
	for _, pid := range m.Processes() {
		line, _ := exec.Command("ps", "-o", "args=", "-p", itoa(pid)).Output()
		m.T.Errorf("process %d is left after reins down: %s", pid, line)
		if p, err := proc.Find(pid); err == nil {
			_ = p.Signal(syscall.SIGKILL)
		}
	}
	races, _ := filepath.Glob(filepath.Join(m.Home, "race.*"))
	for _, path := range races {
		report, _ := os.ReadFile(path)
		m.T.Errorf("the race detector says:\n%s", report)
	}
	if log, _ := os.ReadFile(filepath.Join(m.Home, "daemon.log")); m.T.Failed() {
		m.T.Logf("reins logged:\n%s", log)
	}
}

// Processes returns all that run with this machine's home.
func (m *Machine) Processes() []int {
	pids, err := proc.WithEnv("HOME=" + m.Home)
	testkit.Check(m.T, err)
	return pids
}

// WriteFile writes an executable file, given relative to the home, and returns its path.
func (m *Machine) WriteFile(name, content string) string {
	m.T.Helper()
	path := filepath.Join(m.Home, name)
	testkit.Check(m.T, os.MkdirAll(filepath.Dir(path), 0o700))
	_ = os.Remove(path) // it may be a link to a real program
	// A fork while the file is open would make it "busy" to run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	testkit.Check(m.T, os.WriteFile(path, []byte(content), 0o700))
	return path
}

// Allow lets a hub do on this machine what a host refuses by default. It replaces config.toml.
func (m *Machine) Allow(powers ...string) {
	m.T.Helper()
	m.WriteFile(".reins/config.toml", `host.allow = ["`+strings.Join(powers, `", "`)+`"]`+"\n")
}

// ReadFile returns a file, given relative to the home, or "" if there is none.
func (m *Machine) ReadFile(name string) string {
	data, _ := os.ReadFile(filepath.Join(m.Home, name))
	return string(data)
}

// Exists reports whether there is a file, given relative to the home.
func (m *Machine) Exists(name string) bool {
	_, err := os.Lstat(filepath.Join(m.Home, name))
	return err == nil
}

// Link puts a program on the PATH.
func (m *Machine) Link(name, target string) {
	m.T.Helper()
	testkit.Check(m.T, os.MkdirAll(m.Bin, 0o700))
	_ = os.Remove(filepath.Join(m.Bin, name))
	testkit.Check(m.T, os.Symlink(target, filepath.Join(m.Bin, name)))
}

// Command prepares a program to run on the machine, in its repository. It is killed if it outlives the test's patience.
func (m *Machine) Command(name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), 5*testkit.Patience)
	m.T.Cleanup(cancel)
	if name == "reins" {
		name = filepath.Join(m.Bin, name)
	}
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env, cmd.Dir, cmd.SysProcAttr = m.Env, m.Work, m.user
	return cmd
}

// Result is how a command ended.
type Result struct {
	Code           int
	Stdout, Stderr string
}

// Start starts reins, and returns a function that waits for its result.
func (m *Machine) Start(stdin string, args ...string) func() Result {
	m.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd := m.Command("reins", args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	testkit.Check(m.T, cmd.Start())
	return func() Result {
		if err := cmd.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
			m.T.Errorf("reins %q: %v", args, err)
		}
		return Result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
	}
}

// Reins runs reins to its end.
func (m *Machine) Reins(args ...string) Result {
	m.T.Helper()
	return m.Start("", args...)()
}

// Expect runs reins, and ends the test unless it exits with code.
func (m *Machine) Expect(code int, args ...string) Result {
	m.T.Helper()
	r := m.Reins(args...)
	if r.Code != code {
		m.T.Fatalf("reins %.300q exited %d, want %d\nstdout: %.3000s\nstderr: %.3000s", args, r.Code, code, r.Stdout, r.Stderr)
	}
	return r
}

// Must returns the trimmed stdout of a command that has to succeed.
func (m *Machine) Must(args ...string) string {
	m.T.Helper()
	return strings.TrimSpace(m.Expect(0, args...).Stdout)
}

// JSON returns what a command prints with --json.
func JSON[T any](m *Machine, args ...string) (v T) {
	m.T.Helper()
	testkit.Check(m.T, json.Unmarshal([]byte(m.Must(append(args, "--json")...)), &v))
	return v
}

// Contains fails the test unless text has all the parts.
func Contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.5000s", part, text)
		}
	}
}
