package tmux

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reins/reins/internal/testkit"
)

func TestFromEnv(t *testing.T) {
	if p, ok := fromEnv("/a,b/default,42,0", "%7"); !ok || p != (Pane{"/a,b/default", "%7"}) {
		t.Errorf("got %v, %v", p, ok)
	}
	for _, c := range [][2]string{{"", "%7"}, {"/s,1,0", ""}, {"/s,1,0", "main:0"}, {"/s,1,0", "%1;"}} {
		if p, ok := fromEnv(c[0], c[1]); ok {
			t.Errorf("%q gives %v", c, p)
		}
	}
}

func TestPane(t *testing.T) {
	if _, err := exec.LookPath("tmux"); err != nil {
		testkit.Missing(t, "tmux")
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check(err)
	ctx, p, cwd := t.Context(), Pane{filepath.Join(dir, "s"), "%0"}, filepath.Join(dir, "two\nlines")
	if panes, err := List(ctx, p.Socket); panes != nil || err != nil {
		t.Fatalf("with no server: %v, %v", panes, err)
	}
	check(os.Mkdir(cwd, 0o700))
	server := exec.Command("tmux", "-u", "-f", os.DevNull, "-S", p.Socket, "new-session", "-d", "-s", "my work", "-x", "60", "-y", "9", "cat", "-")
	server.Dir, server.Env = cwd, testkit.Env(dir, "")
	check(server.Run())
	defer func() { _, _ = run(ctx, p.Socket, "", "kill-server") }()

	const text = "Enter C-c #{pane_id} 日本 ; kill-server ;"
	_, err = p.run(ctx, "", []string{"copy-mode"})
	check(err)
	check(p.Paste(ctx, text))
	check(p.Keys(ctx, "1", Enter))
	var c Capture
	testkit.Eventually(t, "the text and its echo", func() bool {
		c, err = p.Capture(ctx)
		return err != nil || strings.Count(c.Text, text+"1\n") == 2 && c.CursorY == 2
	})
	if check(err); c.Width != 60 || c.Height != 9 || c.Cwd != cwd || c.InMode || !c.CursorShown {
		t.Errorf("the capture is %+v", c)
	}
	if panes, err := List(ctx, p.Socket); err != nil || len(panes) != 1 || panes[0] != (Listed{p, c.PID, "my work:0.0"}) {
		t.Errorf("the list is %v, %v", panes, err)
	}

	for rows, want := range map[string]error{text + "1": nil, text: ErrMoved, "Enter C-c": ErrMoved, text + "1\n#{pane_id},x}": ErrMoved} {
		if err := p.KeysAt(ctx, strings.Split(rows, "\n"), "7"); !errors.Is(err, want) {
			t.Errorf("keys at %q: %v, want %v", rows, err, want)
		}
	}
	check(p.Keys(ctx, "8"))
	testkit.Eventually(t, "the one key that was let through", func() bool {
		c, _ = p.Capture(ctx)
		return strings.Contains(c.Text, "\n78\n")
	})

	if p.Paste(ctx, "a\x1b[201~") == nil || p.Keys(ctx, "a ; kill-server") == nil {
		t.Error("text passed for keys")
	}
	for _, id := range []string{"%9", "", "my work"} {
		if _, err := (Pane{p.Socket, id}).Capture(ctx); !errors.Is(err, ErrNoPane) {
			t.Errorf("the pane %q: %v", id, err)
		}
	}
	if err := (Pane{p.Socket, "%9"}).Paste(ctx, "lost"); !errors.Is(err, ErrNoPane) {
		t.Errorf("a paste into no pane: %v", err)
	}
	if left, err := run(ctx, p.Socket, "", "list-buffers"); left != "" || err != nil {
		t.Errorf("buffers are left: %q, %v", left, err)
	}
}
