package sqldb

import (
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/reins/reins/internal/testkit"
)

// Every write waits for the last pass, so that must wait for no reader.
func TestLastPass_NeedsNoneOfTheReadersConnections(t *testing.T) {
	schema := fstest.MapFS{"1_a.sql": {Data: []byte("-- +goose Up\nCREATE TABLE t (n INTEGER);\n")}}
	db := testkit.Must(Open(filepath.Join(t.TempDir(), "db"), schema))
	defer db.Close()
	var (
		running sync.WaitGroup
		passed  atomic.Bool
	)
	func() {
		for db.pool.Stats().InUse < db.pool.Stats().MaxOpenConnections {
			defer testkit.Must(db.pool.Conn(t.Context())).Close()
		}
		running.Go(func() { db.lastPass(); passed.Store(true) })
		testkit.Eventually(t, "the last pass", passed.Load)
	}()
	running.Wait()
	log := testkit.Must(db.Checkpoint("NOOP"))
	testkit.Same(t, "whether all of the log was moved", log.Pages > 0 && log.Moved == log.Pages, true)
}
