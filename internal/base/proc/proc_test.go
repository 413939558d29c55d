//go:build linux || darwin

package proc_test

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// shell runs script until it has printed a number, and returns both.
func shell(t *testing.T, script string, env ...string) (*exec.Cmd, proc.ID, int) {
	t.Helper()
	cmd := exec.Command("/bin/sh", "-c", script)
	cmd.Env = append([]string{"PATH=/usr/bin:/bin"}, env...)
	if _, err := cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	var n int
	if _, err := fmt.Fscanln(bufio.NewReader(out), &n); err != nil {
		t.Fatal(err)
	}
	p, err := proc.Find(cmd.Process.Pid)
	if err != nil {
		t.Fatal(err)
	}
	return cmd, p.ID, n
}

func TestRunning(t *testing.T) {
	cmd, id, _ := shell(t, "echo 0; read x")
	if !proc.Running(id.PID) || proc.Running(0) || proc.Running(-1) {
		t.Fatal("want only the shell to be running")
	}
	if err := cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	testkit.Eventually(t, "the zombie counts as gone", func() bool { return !proc.Running(id.PID) })
}

func TestFind_NameThatLooksLikeFields(t *testing.T) {
	odd := filepath.Join(t.TempDir(), "a) Z 1 (b")
	if err := os.Symlink("/bin/sh", odd); err != nil {
		t.Fatal(err)
	}
	_, id, _ := shell(t, `exec "$ODD" -c 'echo 0; read x'`, "ODD="+odd)
	if p, err := proc.Find(id.PID); err != nil || p.Parent != os.Getpid() {
		t.Fatalf("got %+v, %v; want our child", p, err)
	}
}

func TestWithEnv_MatchesWholeEntries(t *testing.T) {
	entry := "MARK=" + rand.Text()
	_, id, _ := shell(t, "echo 0; read x", entry)
	shell(t, "echo 0; read x", entry+"x", "X"+entry)
	shell(t, "echo 0; read x; : "+entry)
	if got, err := proc.WithEnv(entry); err != nil || !slices.Equal(got, []int{id.PID}) {
		t.Fatalf("got %v, %v; want [%d]", got, err, id.PID)
	}
}

func TestRecycledPIDIsLeftAlone(t *testing.T) {
	_, id, _ := shell(t, "echo 0; read x")
	earlier := proc.ID{PID: id.PID, Start: id.Start - 1}
	if err := earlier.Signal(syscall.SIGKILL); !errors.Is(err, proc.ErrGone) {
		t.Errorf("got %v, want ErrGone", err)
	}
	if err := proc.NewTree("", earlier, proc.ID{}).End(t.Context(), 0); err != nil {
		t.Error(err)
	}
	if !id.Running() {
		t.Error("the pid's new owner was ended")
	}
}

func TestTree_RemembersAChildThatLosesItsParent(t *testing.T) {
	cmd, id, child := shell(t, `sh -c 'trap "" TERM; echo $$; exec sleep 600' & wait`)
	if err := proc.NewTree("", id).End(t.Context(), 500*time.Millisecond); err != nil {
		t.Fatal(err)
	}
	if proc.Running(child) {
		t.Error("the child is left")
	}
	if err := cmd.Wait(); err == nil || !strings.Contains(err.Error(), "terminated") {
		t.Errorf("the parent ended with %v, want SIGTERM", err)
	}
}

func TestTree_NamesWhatIsLeft(t *testing.T) {
	_, id, _ := shell(t, "echo 0; read x")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := proc.NewTree("", id).End(ctx, time.Hour)
	if !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), fmt.Sprint(id.PID)) {
		t.Fatalf("got %v, want a cancellation that names %d", err, id.PID)
	}
}

func TestTree_LeavesOutTheCaller(t *testing.T) {
	_, child, _ := shell(t, "echo 0; read x")
	self, err := proc.Find(os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	if got, err := proc.NewTree("", self.ID).Members(); err != nil || !slices.Equal(got, []proc.ID{child}) {
		t.Errorf("as a root: got %v, %v; want only %v", got, err, child)
	}
	parent, err := proc.Find(self.Parent)
	if err != nil {
		t.Skip("our parent cannot be seen:", err)
	}
	if got, err := proc.NewTree("", parent.ID).Members(); err != nil || slices.Contains(got, self.ID) || slices.Contains(got, child) {
		t.Errorf("as a descendant: got %v, %v; want neither us nor our child", got, err)
	}
}
