package daemon

import (
	"os"
	"testing"

	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/testkit"
)

func TestHostRuns_LeavesNoFileBehind(t *testing.T) {
	dir := home.Dir(t.TempDir())
	testkit.Same(t, "in an empty home", []any{HostRuns(dir), len(testkit.Must(os.ReadDir(string(dir))))}, []any{false, 0})
	taken, err := lock(t.Context(), dir, roleHost)
	testkit.Check(t, err)
	testkit.Same(t, "while it is locked", HostRuns(dir), true)
	locks{taken}.release()
	testkit.Same(t, "afterwards", HostRuns(dir), false)
}
