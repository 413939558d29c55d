package doctor

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/reins/reins/internal/cli/ui"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/testkit"
)

func TestCheckSpace_AddsUpEachFolder(t *testing.T) {
	dir := home.Dir(t.TempDir())
	for name, size := range map[string]int{"worktrees/a/b/one": 3000, "worktrees/a/two": 5000, "sandbox/caches/x": 700, "hub.db": 9000} {
		testkit.Check(t, os.MkdirAll(filepath.Dir(dir.Path(name)), 0o700))
		testkit.Check(t, os.WriteFile(dir.Path(name), make([]byte, size), 0o600))
	}
	testkit.Same(t, "the sizes", checkSpace(t.Context(), dir).Detail,
		"worktrees "+ui.Size(8000)+", snapshots "+ui.Size(0)+", trash "+ui.Size(0)+", sandbox caches "+ui.Size(700))

	late, cancel := context.WithCancel(t.Context())
	cancel()
	_, whole := weigh(late, dir.Path("worktrees"))
	testkit.Same(t, "with no time left, it is whole", whole, false)
}
