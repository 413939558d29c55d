package backup

import (
	"context"
	"fmt"
	"os"

	"github.com/reins/reins/internal/base/sqldb"
	"github.com/reins/reins/internal/hub/store"
)

// movedMark is the ending of an empty file beside a database that has been moved.
const movedMark = ".moved"

// Move copies a SQLite hub that has stopped to an empty PostgreSQL database. It stays the same hub, so its hosts and their agents go on.
func Move(ctx context.Context, file, url string) (store.Copied, error) {
	copied, err := transfer(ctx, file, url, true)
	if err != nil {
		return copied, err
	}
	if err := os.WriteFile(file+movedMark, nil, 0o600); err != nil {
		// Not wrapped, as a full disk would be taken for the copy's own failure.
		return copied, fmt.Errorf("the copy is whole, but the old file could not be marked, so see that no hub opens it again: %s", err.Error())
	}
	return copied, nil
}

// RefuseMoved fails for a file that its hub has left. That lacks all that has happened since, and what was revoked is still good there.
func RefuseMoved(database string) error {
	if _, err := os.Lstat(database + movedMark); err != nil || sqldb.IsPostgres(database) {
		return nil
	}
	return fmt.Errorf("%s was moved to PostgreSQL: give that URL as --db, or as hub.db in config.toml. "+
		"To use the old file all the same, delete %[1]s%s", database, movedMark)
}
