package sqldb

import (
	"context"
	"errors"
)

// Compact writes a SQLite database anew and empties its write-ahead log, so that its files hold nothing
// that has been deleted. Writes wait meanwhile, for a time that grows with what the database still holds.
func (db *DB) Compact() error {
	db.checkpoints.running.Lock()
	defer db.checkpoints.running.Unlock()
	db.mu.Lock()
	defer db.mu.Unlock()
	if _, err := db.conn.ExecContext(context.Background(), "VACUUM"); err != nil {
		return err
	}
	log, err := checkpoint(db.writer, "TRUNCATE")
	if err == nil && log.Busy {
		return errors.New("another program is reading the database")
	}
	return err
}
