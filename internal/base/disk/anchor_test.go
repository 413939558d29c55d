package disk

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reins/reins/internal/testkit"
)

func TestAnchor_WaitsOnlyForAFileThatMayComeBack(t *testing.T) {
	for name, c := range map[string]struct {
		change func(path string) error
		stays  bool
		after  time.Duration
	}{
		"left alone": {func(string) error { return nil }, false, 0},
		"deleted":    {os.Remove, true, 0},
		"moved":      {func(path string) error { return os.Rename(path, path+".away") }, true, absenceTime},
		"moved back": {func(path string) error {
			time.AfterFunc(time.Second-time.Millisecond, func() { _ = os.Rename(path+".away", path) })
			return os.Rename(path, path+".away")
		}, false, time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "lock")
			testkit.Check(t, os.WriteFile(path, nil, 0o600))
			anchor, start := testkit.Must(OpenAnchor(path)), time.Now()
			defer anchor.Close()
			testkit.Check(t, c.change(path))
			stays := anchor.StaysMissing(t.Context())
			testkit.Same(t, name, []any{stays, time.Since(start)}, []any{c.stays, c.after})
		})
	}
}
