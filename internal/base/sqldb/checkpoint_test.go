package sqldb_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/reins/reins/internal/base/sqldb"
	"github.com/reins/reins/internal/testkit"
)

func TestWrite_LeavesTheLogToBeEmptiedBesideIt(t *testing.T) {
	db := testkit.Must(sqldb.Open(filepath.Join(t.TempDir(), "db"), newer))
	defer db.Close()
	n := 0
	write := func(size int) {
		n++
		testkit.Check(t, db.Write(false, func(tx *sqldb.Tx) error {
			tx.Exec(`INSERT INTO t VALUES ($1, $2)`, n, strings.Repeat("x", size))
			return nil
		}))
	}
	// Over 5,000 pages in all, which is too few for SQLite's own checkpoint.
	for range 1000 {
		write(20 << 10)
	}
	testkit.Eventually(t, "the log to begin anew", func() bool {
		write(1) // so that there is no lull
		return testkit.Must(db.Checkpoint("NOOP")).Pages < 5000
	})
}

func TestWrite_BeginsTheLogAnewAfterALull(t *testing.T) {
	db := testkit.Must(sqldb.Open(filepath.Join(t.TempDir(), "db"), newer))
	defer db.Close()
	// Some hundreds of pages, which a busy database would leave in the log.
	testkit.Check(t, db.Write(false, func(tx *sqldb.Tx) error {
		for n := range 400 {
			tx.Exec(`INSERT INTO t VALUES ($1, $2)`, n, strings.Repeat("x", 3<<10))
		}
		return nil
	}))
	testkit.Eventually(t, "a checkpoint", func() bool {
		log := testkit.Must(db.Checkpoint("NOOP"))
		return log.Pages == log.Moved
	})
}
