package rig

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/testkit"
)

// Terminal is a command in a tmux of its own, 100 columns by 40 rows.
type Terminal struct {
	m   *Machine
	dir string // holds the socket, whose path must be short, and the recording
}

// Terminal runs reins on a terminal. When it exits, the screen says "[exit N]".
func (m *Machine) Terminal(args ...string) *Terminal {
	m.T.Helper()
	// The first read holds the command back until the recording has begun, and the last keeps the screen.
	script := `trap : INT; stty -echo; read -r go; stty echo; "$@"; echo "[exit $?]"; read -r end`
	t := m.newTerminal(100, 40, append([]string{"sh", "-c", script, "sh", "reins"}, args...)...)
	t.tmux("pipe-pane", "-O", "exec cat > '"+filepath.Join(t.dir, "bytes")+"'")
	t.Keys("Enter")
	return t
}

func (m *Machine) newTerminal(width, height int, command ...string) *Terminal {
	m.T.Helper()
	if _, err := exec.LookPath("tmux"); err != nil {
		testkit.Missing(m.T, "tmux")
	}
	dir, err := os.MkdirTemp("", "tmux")
	testkit.Check(m.T, err)
	testkit.Check(m.T, os.Chmod(dir, 0o777|os.ModeSticky)) // the machine may have dropped root
	t := &Terminal{m: m, dir: dir}
	t.tmux(append([]string{"new-session", "-d", "-x", itoa(width), "-y", itoa(height)}, command...)...)
	m.T.Cleanup(t.close)
	return t
}

// close ends tmux and waits for its processes, so that none counts as left by reins.
func (t *Terminal) close() {
	t.tmux("kill-server")
	testkit.Eventually(t.m.T, "tmux to end", func() bool {
		ours, err := proc.WithEnv("RIG_TERMINAL=" + t.dir)
		return err == nil && len(ours) == 0
	})
	testkit.Check(t.m.T, os.RemoveAll(t.dir))
}

func (t *Terminal) tmux(args ...string) string {
	t.m.T.Helper()
	cmd := t.m.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", filepath.Join(t.dir, "socket")}, args...)...)
	cmd.Env = append(cmd.Environ(), "RIG_TERMINAL="+t.dir)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.m.T.Fatalf("tmux %q: %v: %s", args, err, out)
	}
	return string(out)
}

// Keys presses keys by their tmux names, such as Enter, Down and C-c.
func (t *Terminal) Keys(names ...string) { t.tmux(append([]string{"send-keys"}, names...)...) }

// Enter types text, and then Enter.
func (t *Terminal) Enter(text string) {
	t.tmux("send-keys", "-l", "--", text)
	t.Keys("Enter")
}

// Screen returns the scrollback and the screen, as plain text.
func (t *Terminal) Screen() string { return t.tmux("capture-pane", "-p", "-S", "-") }

// Painted is [Terminal.Screen] with its colours.
func (t *Terminal) Painted() string { return t.tmux("capture-pane", "-p", "-e", "-S", "-") }

// Await returns the screen once it shows text.
func (t *Terminal) Await(text string) string {
	t.m.T.Helper()
	var screen string
	shown := false
	defer func() {
		if !shown {
			t.m.T.Logf("the screen:\n%s", screen)
		}
	}()
	testkit.Eventually(t.m.T, "the screen to show "+text, func() bool {
		screen = t.Screen()
		return strings.Contains(screen, text)
	})
	shown = true
	return screen
}

// Bytes returns all that the command wrote to the terminal, once it has exited.
func (t *Terminal) Bytes() (written string) {
	t.m.T.Helper()
	testkit.Eventually(t.m.T, "the recording to end", func() bool {
		data, _ := os.ReadFile(filepath.Join(t.dir, "bytes"))
		written = string(data)
		return strings.Contains(written, "[exit ")
	})
	return written
}
