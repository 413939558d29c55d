//go:build unix

package inspect

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/terminal/tmux"
	"github.com/reins/reins/internal/testkit"
)

func TestAttach_PassesOverAPaneThatOnlyHasTheSameName(t *testing.T) {
	if _, err := exec.LookPath("tmux"); err != nil {
		testkit.Missing(t, "tmux")
	}
	dir := testkit.Must(os.MkdirTemp("", "tmux")) // a socket's path must be short
	defer func() { _ = os.RemoveAll(dir) }()
	pane := tmux.Pane{Socket: filepath.Join(dir, "s"), ID: "%0"}
	run := func(args ...string) {
		cmd := exec.Command("tmux", append([]string{"-f", os.DevNull, "-S", pane.Socket}, args...)...)
		cmd.Env = testkit.Env(dir, "")
		testkit.Check(t, cmd.Run())
	}
	run("new-session", "-d", "cat", "-")
	defer run("kill-server")

	if there, err := returnTo(t.Context(), &api.Terminal{Socket: pane.Socket, Pane: pane.ID, PID: os.Getpid()}); there {
		t.Errorf("it went to a pane that the process is not in: %v", err)
	}
	if !runsIn(t.Context(), testkit.Must(pane.Capture(t.Context())).PID, pane) {
		t.Error("the pane's own process is not found in it")
	}
}
