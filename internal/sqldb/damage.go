package sqldb

import (
	"errors"
	"fmt"
	"os"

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
