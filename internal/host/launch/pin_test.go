package launch

import (
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/testkit"
)

// A hook that finds no program lets its tool call pass.
func TestPinExecutable_LeavesNoMomentWithoutOne(t *testing.T) {
	dir := home.Dir(t.TempDir())
	pinned := testkit.Must(PinExecutable(dir))
	var (
		hooks sync.WaitGroup
		done  atomic.Bool
	)
	hooks.Go(func() {
		for !done.Load() {
			if info, err := os.Stat(pinned); err != nil || info.Mode()&0o100 == 0 {
				t.Errorf("it cannot be run: %v, %v", info, err)
				return
			}
		}
	})
	for start := time.Now(); time.Since(start) < 200*time.Millisecond; {
		testkit.Must(PinExecutable(dir))
	}
	done.Store(true)
	hooks.Wait()
	testkit.Same(t, "files", len(testkit.Must(os.ReadDir(dir.Path("bin")))), 1)
}
