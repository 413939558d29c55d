package sqldb_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/reins/reins/internal/sqldb"
	"github.com/reins/reins/internal/testkit"
)

func TestWrite_LeavesTheLogToBeEmptiedBesideIt(t *testing.T) {
	db := testkit.Must(sqldb.Open(filepath.Join(t.TempDir(), "db"), newer))
	defer db.Close()
	// Over 2,000 pages in all, which is too few for SQLite's own checkpoint.
	for n := range 400 {
		testkit.Must(0, db.Write(false, func(tx *sqldb.Tx) error {
			tx.Exec(`INSERT INTO t VALUES ($1, $2)`, n, strings.Repeat("x", 20<<10))
			return nil
		}))
	}
	testkit.Eventually(t, "a checkpoint", func() bool {
		log := testkit.Must(db.Checkpoint("NOOP"))
		return log.Pages-log.Moved < 2000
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
