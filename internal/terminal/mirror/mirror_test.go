package mirror_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reins/reins/internal/terminal/mirror"
	"github.com/reins/reins/internal/terminal/tmux"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestPaint(t *testing.T) {
	var p mirror.Painter
	view := func(rows ...string) tmux.View { return tmux.View{Width: 10, Rows: rows, CursorX: 2, Cursor: true} }
	const row2, cursor = "\x1b[2H\x1b[0m\x1b(B\x1b[K", "\x1b[1;3H\x1b[?25h\x1b[?1l"
	if got := p.Paint(view("a", "b")); !strings.HasPrefix(got, "\x1b[8;2;10t") {
		t.Errorf("a whole screen starts %q", got)
	}
	for _, c := range []struct{ name, first, second, want string }{
		{"no change", "a", "b", ""},
		{"one row", "a", "c", row2 + "c" + cursor},
		{"links and controls", "a", "\x1b]8;;http://x\x1b\\d\x1b]8;;\x1b\\\a\u009b\x1b[6n\xff", row2 + "d[6n\ufffd" + cursor},
		{"a style from the row above", "\x1b[3m\x1b[0;1m\x1b[31m\x1b[38;2;0;4;0m\x1b[44m\x0ea", "q\x0f", row2 + "\x1b[1m\x1b[38;2;0;4;0m\x1b[44m\x1b(0q\x1b(B" + cursor},
	} {
		if got := p.Paint(view(c.first, c.second)); !strings.HasSuffix(got, c.want) || c.first == "a" && got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAgent_OnlyWhileItIsInFront(t *testing.T) {
	m, ctx := rig.Bare(t), t.Context()
	desk, got := m.Shell(60, 10), filepath.Join(t.TempDir(), "got")
	const keys = "a;#{pane_id}\r\n\x00\x03\x1b[A語"
	program := desk.Launch("sh", "-c", `stty raw -echo; printf '\033[?1049hready\r\n'; head -c 22 >`+got+"; stty sane -icanon; echo read; exec cat")
	agent := mirror.Agent{Pane: desk.Pane(), Process: program.Process}
	desk.Await("ready")

	// The person is scrolling back, and has a second pane that shares their keys.
	desk.Tmux("split-window", "-d", "cat", ";", "set", "-w", "synchronize-panes", "on", ";", "copy-mode")
	testkit.Check(t, agent.Type(ctx, keys))
	testkit.Eventually(t, "the very bytes", func() bool {
		data, _ := os.ReadFile(got)
		v, err := agent.View(ctx)
		return string(data) == keys && err == nil && strings.Count(strings.Join(v.Rows, ""), "read") == 2
	})
	if left := desk.Tmux("display", "-p", "#{pane_in_mode} #{session_attached}", ";", "list-buffers", ";", "capture-pane", "-p", "-t", "%1"); strings.TrimSpace(left) != "1 0" {
		t.Errorf("the desk's mode, clients, buffers and other pane: %q", left)
	}

	away := func(why string, a mirror.Agent) {
		t.Helper()
		testkit.Eventually(t, "no picture "+why, func() bool {
			_, err := a.View(ctx)
			return errors.Is(err, mirror.ErrAway)
		})
		if err := a.Type(ctx, "x"); !errors.Is(err, mirror.ErrAway) {
			t.Errorf("typing %s: %v", why, err)
		}
	}
	away("in another pane", mirror.Agent{Pane: tmux.Pane{Socket: agent.Pane.Socket, ID: "%1"}, Process: agent.Process})
	testkit.Check(t, agent.Type(ctx, "\x1a"))
	away("while it is suspended", agent)
	testkit.Check(t, agent.Pane.Write(ctx, "fg\r"))
	testkit.Eventually(t, "it to take keys again", func() bool { return agent.Type(ctx, "\x03") == nil })
	away("after it has exited", agent)
}
