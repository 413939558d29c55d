package doctor

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/reins/reins/internal/cli/ui"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/testkit"
)

func TestCheckSpace_AddsUpEachFolder(t *testing.T) {
	dir := home.Dir(t.TempDir())
	elsewhere := t.TempDir()
	testkit.Check(t, os.Symlink(elsewhere, dir.Path("worktrees")))
	for name, size := range map[string]int{"worktrees/a/b/one": 3, "worktrees/a/two": 50000, "sandbox/caches/x": 700, "hub.db": 9000} {
		testkit.Check(t, os.MkdirAll(filepath.Dir(dir.Path(name)), 0o700))
		file := testkit.Must(os.Create(dir.Path(name)))
		testkit.Must(file.Write(make([]byte, size)))
		testkit.Check(t, errors.Join(file.Sync(), file.Close()))
	}
	testkit.Check(t, os.Link(dir.Path("worktrees/a/two"), dir.Path("worktrees/again")))
	du := func(path string) string {
		kib := strings.Fields(string(testkit.Must(exec.Command("du", "-sk", path).Output())))[0]
		return ui.Size(testkit.Must(strconv.ParseInt(kib, 10, 64)) << 10)
	}
	testkit.Same(t, "the sizes", checkSpace(t.Context(), dir).Detail,
		"worktrees "+du(elsewhere)+", snapshots 0 B, trash 0 B, sandbox caches "+du(dir.Path("sandbox/caches")))
	testkit.Same(t, "a large one", ui.Size(35<<30+1<<29), "35.5 GiB")

	late, cancel := context.WithCancel(t.Context())
	cancel()
	_, whole := weigh(late, dir.Path("worktrees"))
	testkit.Same(t, "with no time left, it is whole", whole, false)
}
