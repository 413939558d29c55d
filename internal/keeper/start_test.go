//go:build linux || darwin

package keeper

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/testkit"
)

func TestStart_PassesTheSpecAndStoresNoneOfIt(t *testing.T) {
	t.Setenv("HOSTS_OWN", "leaked")
	spec := sh(`printf '%s\n' "$(pwd -P)" "${#1} ${#BIG} ${#KEY}" "$2$ODD" "$REINS_RUN" "$HOSTS_OWN$GOGC$REINS_KEEPER"; read x`)
	spec.Path = "sh"
	spec.Dir = testkit.Must(filepath.EvalSymlinks(t.TempDir()))
	spec.Args = append(spec.Args, "sh", "s3cret-arg", "\xfe")
	spec.Env = append(spec.Env, "KEY=x", "KEY=s3cret", "ODD=\xff", "BIG="+strings.Repeat("x", 100_000), EnvRun+"=parent")
	r := start(t, spec)
	r.expect("line "+spec.Dir, "line 10 100000 6", "line \xfe\xff", "line "+filepath.Base(r.dir), "line ")
	if r.onDisk("s3cret") || !r.onDisk("10 100000") {
		t.Error("want the output on disk, and no secret")
	}
	same(t, testkit.Must(os.Stat(r.dir)).Mode().Perm(), 0o700)
}

func TestStart_JournalsWhyTheAgentCouldNotStart(t *testing.T) {
	for want, spec := range map[string]Spec{
		"run /no/agent: no such file or directory":    {Path: "/no/agent"},
		`run "no-such-agent": not found on PATH`:      {Path: "no-such-agent"},
		"enter /no/folder: no such file or directory": {Path: "/bin/sh", Dir: "/no/folder"},
		"enter /dev/null: not a directory":            {Path: "/bin/sh", Dir: "/dev/null"},
		"run /bin/sh: invalid argument":               {Path: "/bin/sh", Args: []string{"\x00"}},
	} {
		dir := newDir(t)
		testkit.Check(t, Start(testExe, dir, spec))
		got, _, err := readAll(dir, Cursor{}, MaxLine)
		testkit.Check(t, err)
		same(t, got, []string{show(Item{Kind: Exit, Exit: &Status{Code: -1, Error: want}})})
	}
}

func TestStart_FailsWithoutAKeeperAndCanBeRepeated(t *testing.T) {
	dir := newDir(t)
	for _, exe := range []string{"/no/reins", "false", "true"} {
		if err := Start(exe, dir, sh("echo no")); err == nil || Alive(dir) {
			t.Errorf("%s: got %v, alive %t; want an error and no keeper", exe, err, Alive(dir))
		}
	}
	testkit.Check(t, Start(testExe, dir, sh("echo yes")))
	adopt(t, dir, Cursor{}).expect("line yes", `exit {"code":0}`)
}

// countStarts returns an agent that leaves a mark each time it starts, and a
// check that it started once.
func countStarts(t *testing.T, dir string) (script string, once func()) {
	marks := filepath.Join(t.TempDir(), "starts")
	script = fmt.Sprintf("printf x >>%q; echo up; read x", marks)
	return script, func() {
		t.Helper()
		adopt(t, dir, Cursor{}).expect("line up")
		testkit.Check(t, End(patient(t), dir))
		testkit.Check(t, Start(testExe, dir, sh(script)))
		same(t, Alive(dir), false)
		same(t, string(testkit.Must(os.ReadFile(marks))), "x")
	}
}

func TestStart_OnceAmongRivalsAndProbes(t *testing.T) {
	for range 10 {
		dir := newDir(t)
		script, once := countStarts(t, dir)
		var starts, probes sync.WaitGroup
		var done atomic.Bool
		probes.Go(func() {
			for !done.Load() {
				Alive(dir)
			}
		})
		for range 6 {
			starts.Go(func() {
				if err := Start(testExe, dir, sh(script)); err != nil || !Alive(dir) {
					t.Errorf("got %v, alive %t", err, Alive(dir))
				}
			})
		}
		starts.Wait()
		done.Store(true)
		probes.Wait()
		once()
	}
}

func TestStart_OnceWhenTheCallerIsKilled(t *testing.T) {
	dir := newDir(t)
	began := time.Now()
	testkit.Check(t, Start(testExe, dir, sh(":")))
	span := time.Since(began)

	const rounds = 30
	for i := range int64(rounds) {
		dir := newDir(t)
		script, once := countStarts(t, dir)
		host := exec.Command(testExe, "host", dir, script)
		out := testkit.Must(host.StdoutPipe())
		testkit.Check(t, host.Start())
		testkit.Must(bufio.NewReader(out).ReadString('\n'))
		time.Sleep(time.Duration(span.Nanoseconds() * i * 3 / 2 / rounds)) // picks the moment; any must do
		_ = host.Process.Kill()
		_ = host.Wait()
		testkit.Check(t, Start(testExe, dir, sh(script)))
		once()
	}
}

func TestStart_Detaches(t *testing.T) {
	leakR, leakW, err := os.Pipe()
	testkit.Check(t, err)
	defer closeAll(leakR)
	leaked := testkit.Must(syscall.Dup(int(leakW.Fd()))) // unlike Go's own, it survives exec
	r := start(t, sh("echo up; read x"))
	r.expect("line up")
	closeAll(leakW)
	testkit.Check(t, syscall.Close(leaked))
	testkit.Check(t, leakR.SetReadDeadline(time.Now().Add(testkit.Patience)))
	if _, err := io.ReadAll(leakR); err != nil {
		t.Errorf("our pipe is still held open: %v", err)
	}

	keeper := testkit.Must(proc.Find(r.keeper().PID))
	if keeper.Parent == os.Getpid() || testkit.Must(syscall.Getpgid(keeper.PID)) != keeper.PID {
		t.Error("the keeper is our child, or in another's group")
	}
	if pid, _ := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); pid > 0 {
		t.Errorf("process %d was left a zombie", pid)
	}
}

func TestMain_RefusesToBeRunByHand(t *testing.T) {
	dir := t.TempDir()
	out, err := exec.Command(testExe, "keeper", dir).CombinedOutput()
	if err == nil || !strings.Contains(string(out), "never by hand") || len(testkit.Must(os.ReadDir(dir))) > 0 {
		t.Fatalf("got %v: %s", err, out)
	}
}
