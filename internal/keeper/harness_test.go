//go:build linux || darwin

package keeper

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/testkit"
)

var testExe = testkit.Must(os.Executable())

// TestMain lets the test binary play the other parts.
func TestMain(m *testing.M) {
	switch args := slices.Concat(os.Args[1:], []string{""}); args[0] {
	case "keeper":
		os.Exit(Main(args[1]))
	case "host": // DIR SCRIPT
		fmt.Println("starting")
		if err := Start(testExe, args[1], sh(args[2])); err != nil {
			panic(err)
		}
	case "daemon": // SCRIPT, left behind in a new session without the marker
		cmd := exec.Command("/bin/sh", "-c", args[1])
		cmd.Env, cmd.Stdout = sh("").Env, os.Stdout
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		if err := cmd.Start(); err != nil {
			panic(err)
		}
	default:
		goleak.VerifyTestMain(m)
	}
}

func sh(script string) Spec {
	return Spec{
		Path: "/bin/sh", Args: []string{"-c", script},
		Env: []string{"PATH=/usr/bin:/bin", "SELF=" + testExe, "GORACE=atexit_sleep_ms=0"},
	}
}

// newDir names a run that is ended with the test, and must have logged nothing.
func newDir(tb testing.TB, parents ...string) string {
	tb.Helper()
	dir := filepath.Join(tb.TempDir(), filepath.Join(parents...), rand.Text())
	tb.Cleanup(func() {
		testkit.Check(tb, End(patient(tb), dir))
		text, _ := os.ReadFile(filepath.Join(dir, logFile))
		for line := range strings.Lines(string(text)) {
			// A host was killed as it started the keeper.
			if !strings.HasPrefix(line, "read what to run:") && !strings.Contains(line, "GOCOVERDIR") {
				tb.Errorf("the keeper logged:\n%s", text)
				break
			}
		}
	})
	return dir
}

func patient(tb testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), testkit.Patience)
	tb.Cleanup(cancel)
	return ctx
}

// run is a test's host.
type run struct {
	testing.TB
	dir    string
	conn   *Conn // nil if the keeper was gone before we dialled
	reader *Reader
}

func start(tb testing.TB, spec Spec) *run {
	tb.Helper()
	dir := newDir(tb)
	testkit.Check(tb, Start(testExe, dir, spec))
	return adopt(tb, dir, Cursor{})
}

func adopt(tb testing.TB, dir string, at Cursor) *run {
	tb.Helper()
	r := &run{TB: tb, dir: dir, reader: testkit.Must(OpenReader(dir, at))}
	tb.Cleanup(func() { _ = r.reader.Close() })
	conn, err := Dial(patient(tb), dir)
	if !errors.Is(err, ErrGone) {
		testkit.Check(tb, err)
		r.conn = conn
		watchdog := time.AfterFunc(2*testkit.Patience, func() { _ = conn.Close() })
		tb.Cleanup(func() {
			watchdog.Stop()
			_ = conn.Close()
		})
	}
	return r
}

// next never polls, so a missed wake-up fails the test.
func (r *run) next() Item {
	r.Helper()
	for gone := r.conn == nil; ; {
		item, ok, err := r.reader.Next()
		testkit.Check(r, err)
		if ok {
			return item
		}
		if gone {
			r.Fatal("the journal has ended")
		}
		if err = r.conn.Trim(r.reader.Cursor()); err == nil {
			err = r.conn.Wait()
		}
		if gone = errors.Is(err, ErrGone); !gone {
			testkit.Check(r, err)
		}
	}
}

func (r *run) expect(want ...string) {
	r.Helper()
	for _, w := range want {
		same(r, show(r.next()), w)
	}
}

// process returns the process whose pid is the next line.
func (r *run) process() proc.Process {
	r.Helper()
	return testkit.Must(proc.Find(testkit.Must(strconv.Atoi(string(r.next().Data)))))
}

func (r *run) keeper() proc.ID {
	agent := testkit.Must(proc.Find(testkit.Must(Agent(r.dir)).PID))
	return testkit.Must(proc.Find(agent.Parent)).ID
}

func (r *run) killKeeper() {
	r.Helper()
	testkit.Check(r, r.keeper().Signal(syscall.SIGKILL))
	testkit.Eventually(r, "the keeper is dead", func() bool { return !Alive(r.dir) })
}

func (r *run) exit() Status {
	r.Helper()
	for {
		if item := r.next(); item.Kind == Exit {
			return *item.Exit
		}
	}
}

func (r *run) journalSize() (total int64) {
	for _, name := range testkit.Must(filepath.Glob(filepath.Join(r.dir, segmentPrefix+"*"))) {
		if info, err := os.Stat(name); err == nil {
			total += info.Size()
		}
	}
	return total
}

func (r *run) nothingLeft(known ...proc.Process) {
	r.Helper()
	if left := testkit.Must(proc.WithEnv(marker(r.dir))); len(left) > 0 {
		r.Errorf("marked processes are left: %v", left)
	}
	for _, p := range known {
		if p.Running() {
			_ = p.Signal(syscall.SIGKILL)
			r.Errorf("process %d is left", p.PID)
		}
	}
}

func (r *run) onDisk(text string) (found bool) {
	testkit.Check(r, filepath.WalkDir(r.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			found = found || bytes.Contains(testkit.Must(os.ReadFile(path)), []byte(text))
		}
		return err
	}))
	return found
}
