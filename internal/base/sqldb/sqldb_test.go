package sqldb_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/reins/reins/internal/base/disk"
	"github.com/reins/reins/internal/base/sqldb"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/pg"
)

var (
	first  = &fstest.MapFile{Data: []byte("-- +goose Up\nCREATE TABLE t (n INTEGER PRIMARY KEY);\n")}
	second = &fstest.MapFile{Data: []byte("-- +goose Up\nALTER TABLE t ADD COLUMN note TEXT;\n")}
	older  = fstest.MapFS{"1_a.sql": first}
	newer  = fstest.MapFS{"1_a.sql": first, "2_b.sql": second}
)

const insertN = `INSERT INTO t (n) VALUES ($1)`

func insert(n int) func(*sqldb.Tx) error {
	return func(tx *sqldb.Tx) error {
		tx.Exec(insertN, n)
		return nil
	}
}

func TestOpen_MigratesAndRefusesNewer(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a ?#%.db")
	db := testkit.Must(sqldb.Open(path, older))
	if err := errors.Join(db.Write(true, insert(7)), db.Close()); err != nil {
		t.Fatal(err)
	}
	db = testkit.Must(sqldb.Open(path, newer))
	if got := testkit.Must(sqldb.All(db.Reader, sqldb.Column[int], `SELECT n FROM t WHERE note IS NULL`)); !slices.Equal(got, []int{7}) {
		t.Errorf("after the migration the rows are %v", got)
	}
	testkit.Must(0, db.Close())

	before := testkit.Must(os.ReadFile(path))
	if _, err := sqldb.Open(path, older); err == nil || !strings.Contains(err.Error(), "newer reins") {
		t.Errorf("an older reins got %v", err)
	}
	if !bytes.Equal(before, testkit.Must(os.ReadFile(path))) {
		t.Error("the refused database was changed")
	}
}

func TestWrite_IsAllOrNothingButAPartFailsAlone(t *testing.T) {
	db := testkit.Must(sqldb.Open(filepath.Join(t.TempDir(), "db"), older))
	defer db.Close()
	twice := func(n int) func(*sqldb.Tx) error {
		return func(tx *sqldb.Tx) error { return errors.Join(insert(n)(tx), insert(n)(tx), insert(n+1)(tx)) }
	}
	if db.Write(true, twice(1)) == nil {
		t.Error("a failed statement did not fail its transaction")
	}
	testkit.Must(0, db.Write(false, func(tx *sqldb.Tx) error {
		if tx.Try(twice(3)) == nil {
			t.Error("a failed statement did not fail its part")
		}
		return tx.Try(insert(5))
	}))
	if got := testkit.Must(sqldb.All(db.Reader, sqldb.Column[int], `SELECT n FROM t`)); !slices.Equal(got, []int{5}) {
		t.Errorf("the rows are %v, want only 5", got)
	}
}

func TestWrite_SyncsWhenAsked(t *testing.T) {
	db := testkit.Must(sqldb.Open(filepath.Join(t.TempDir(), "db"), older))
	defer db.Close()
	const normal, full = 1, 2
	for _, want := range []int{full, normal, full} {
		var got int
		testkit.Must(0, db.Write(want == full, func(tx *sqldb.Tx) error { return tx.Get([]any{&got}, `SELECT synchronous FROM pragma_synchronous`) }))
		if got != want {
			t.Errorf("synchronous is %d, want %d", got, want)
		}
	}
}

// SQLite ends a transaction that finds the disk full, and would commit each later statement by itself.
func TestWrite_StopsAtAFullDisk(t *testing.T) {
	db := testkit.Must(sqldb.Open(filepath.Join(t.TempDir(), "db"), newer))
	defer db.Close()
	err := db.Write(true, func(tx *sqldb.Tx) error {
		tx.Fail(tx.Get([]any{new(int)}, `PRAGMA max_page_count = 50`))
		return tx.Try(func(tx *sqldb.Tx) error {
			tx.Exec(`INSERT INTO t VALUES (1, $1)`, strings.Repeat("x", 1<<20))
			return tx.Get([]any{new(int)}, `INSERT INTO t (n) VALUES (2) RETURNING n`)
		})
	})
	if rows := testkit.Must(sqldb.All(db.Reader, sqldb.Column[int], `SELECT n FROM t`)); !disk.Full(err) || len(rows) > 0 {
		t.Errorf("got %v, and the rows %v", err, rows)
	}
	testkit.Must(0, db.Write(true, insert(3)))
}

func TestWrite_NamesTheFullDiskOfAServer(t *testing.T) {
	db := testkit.Must(sqldb.Open(pg.Database(t), older))
	defer db.Close()
	err := db.Write(true, func(tx *sqldb.Tx) error {
		tx.Exec(`DO $$ BEGIN RAISE disk_full; END $$`)
		return nil
	})
	if !disk.Full(err) || errors.Is(err, sqldb.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}

// An upgraded reins backs up a hub that has not been restarted, and restores what an older one saved.
func TestCopyTo_KeepsAnOlderFormat(t *testing.T) {
	from := filepath.Join(t.TempDir(), "from")
	source := testkit.Must(sqldb.Open(from, older))
	defer source.Close()
	testkit.Must(0, source.Write(true, insert(7)))
	for _, to := range []string{pg.Database(t), from + "2"} {
		s := testkit.Must(sqldb.OpenSnapshot(from, newer, false))
		testkit.Must(s.CopyTo(t.Context(), to, sqldb.Copy{Skip: func(string) bool { return false }, Check: func(sqldb.Reader) error { return nil }}))
		testkit.Must(0, s.Close())
		testkit.Must(0, testkit.Must(sqldb.Open(to, older)).Close())
		db := testkit.Must(sqldb.Open(to, newer))
		if got := testkit.Must(sqldb.All(db.Reader, sqldb.Column[int], `SELECT n FROM t WHERE note IS NULL`)); !slices.Equal(got, []int{7}) {
			t.Errorf("the rows are %v", got)
		}
		testkit.Must(0, db.Close())
		if _, err := sqldb.OpenSnapshot(to, older, false); !errors.Is(err, sqldb.ErrNewer) {
			t.Errorf("an older reins got %v", err)
		}
	}
	testkit.Must(0, testkit.Must(sqldb.Open(from, older)).Close())
}
