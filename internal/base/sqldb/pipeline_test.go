package sqldb_test

import (
	"errors"
	"testing"

	"github.com/reins/reins/internal/base/sqldb"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/pg"
)

var errMissing = errors.New("missing")

func numbers(r sqldb.Reader) []int {
	return testkit.Must(sqldb.All(r, sqldb.Column[int], `SELECT n FROM t ORDER BY n`))
}

func TestSend_KeepsItsPlace(t *testing.T) {
	db := testkit.Must(sqldb.Open(pg.Location(t), older))
	defer db.Close()
	const many = 1200 // more than one pipeline holds
	testkit.Check(t, db.Write(true, func(tx *sqldb.Tx) error {
		for n := range many {
			tx.Send(insertN, n)
		}
		testkit.Same(t, "the rows that a statement finds", tx.Exec(`DELETE FROM t`), many)
		tx.Send(insertN, 1)
		tx.SendOr(errMissing, `UPDATE t SET n = 2 WHERE n = $1`, 1)
		testkit.Same(t, "the rows that a query finds", numbers(tx.Reader), []int{2})
		tx.Send(insertN, 3)
		return nil
	}))
	testkit.Same(t, "the rows", numbers(db.Reader), []int{2, 3})
}

func TestSend_FailsItsOwnPartAlone(t *testing.T) {
	faults := map[string]func(*sqldb.Tx){
		"a key twice":    func(tx *sqldb.Tx) { tx.Send(insertN, 9) },
		"no such table":  func(tx *sqldb.Tx) { tx.Send(`INSERT INTO nowhere VALUES ($1)`, 9) },
		"no row changed": func(tx *sqldb.Tx) { tx.SendOr(errMissing, `DELETE FROM t WHERE n = $1`, 8) },
		"a query whose error is passed over": func(tx *sqldb.Tx) {
			tx.SendOr(errMissing, `DELETE FROM t WHERE n = $1`, 8)
			_ = tx.Get([]any{new(int)}, `SELECT 1`)
		},
	}
	db := testkit.Must(sqldb.Open(pg.Location(t), older))
	defer db.Close()
	for name, fault := range faults {
		faulty := func(tx *sqldb.Tx) error {
			tx.Send(insertN, 9)
			fault(tx)
			tx.Send(insertN, 10)
			return nil
		}
		testkit.Check(t, db.Write(true, func(tx *sqldb.Tx) error {
			tx.Send(`DELETE FROM t`)
			tx.Send(insertN, 1)
			if err := tx.Try(faulty); err == nil || errors.Is(err, sqldb.ErrUnavailable) {
				t.Errorf("%s, in a part: %v", name, err)
			}
			tx.Send(insertN, 2)
			return nil
		}))
		if err := db.Write(true, faulty); err == nil || errors.Is(err, sqldb.ErrUnavailable) {
			t.Errorf("%s: %v", name, err)
		}
		testkit.Same(t, "the rows after "+name, numbers(db.Reader), []int{1, 2})
	}
}
