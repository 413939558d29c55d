package sqldb

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

var errPages = errors.New("its pages do not fit together")

// Damaged reports whether err says that a SQLite file is corrupt, or is no database at all.
func Damaged(err error) bool {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		primary := e.Code() & 0xff
		return primary == sqlite3.SQLITE_CORRUPT || primary == sqlite3.SQLITE_NOTADB
	}
	return errors.Is(err, errPages)
}

// Failing reports whether err is the database's own, such as a lock that is held or a disk
// that fails, and says nothing against the values that a statement was given.
func Failing(err error) bool {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return !slices.Contains([]int{sqlite3.SQLITE_TOOBIG, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH}, e.Code()&0xff)
	}
	if errors.Is(err, ErrUnavailable) {
		return true
	}
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		// The classes are data, constraint and limit of size; then a statement that follows one which failed.
		return !slices.Contains([]string{"22", "23", "54"}, e.Code[:min(2, len(e.Code))]) && e.Code != "25P02"
	}
	return false
}

// CheckPages reads a whole SQLite file, and fails if it is [Damaged].
func (r Reader) CheckPages() error {
	var verdict string
	if err := r.Get([]any{&verdict}, `PRAGMA quick_check(1)`); err != nil {
		return err
	}
	if verdict != "ok" {
		return fmt.Errorf("%w: %s", errPages, verdict)
	}
	return nil
}

// Emptied reports whether there is a file at path that is too short for a database. SQLite would take it for a new one.
func Emptied(path string) bool {
	const smallestPage = 512
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() < smallestPage
}
