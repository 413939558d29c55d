package hostdb

import (
	"database/sql"
	"errors"
	"strings"

	"github.com/reins/reins/internal/base/sqldb"
	"github.com/reins/reins/internal/link"
)

// ErrMissing means that a row is not there.
var ErrMissing = sql.ErrNoRows

// NewRun is what is stored of a run before it begins.
type NewRun struct {
	ID         string
	Checkpoint []byte
	Commands   map[int64][]byte // by seq
	Key        string           // a name for it that the other end has chosen, and may never use again; or empty
}

// AddRun is synced.
func (db *DB) AddRun(run NewRun) error {
	return db.sql.Write(true, func(tx *sqldb.Tx) error {
		tx.Exec(`INSERT INTO runs VALUES ($1, $2)`, run.ID, run.Checkpoint)
		for seq, payload := range run.Commands {
			tx.Exec(`INSERT INTO held VALUES ($1, $2, $3)`, run.ID, seq, payload)
		}
		if run.Key != "" {
			tx.Exec(`INSERT INTO spent_keys VALUES ($1)`, run.Key)
		}
		return nil
	})
}

// KeyUsed reports whether any run has ever had this [NewRun.Key].
func (db *DB) KeyUsed(key string) (bool, error) {
	err := db.sql.Get([]any{new(int)}, `SELECT 1 FROM spent_keys WHERE key = $1`, key)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

// EachRun visits every run that the hub has yet to hear the end of.
func (db *DB) EachRun(visit func(id string, checkpoint []byte)) error {
	return db.sql.Each(func(row sqldb.Row) error {
		var (
			id         string
			checkpoint []byte
		)
		err := row.Scan(&id, &checkpoint)
		if err == nil {
			visit(id, checkpoint)
		}
		return err
	}, `SELECT id, checkpoint FROM runs`)
}

// RemoveRun deletes a run with its commands, writes and frames.
func (db *DB) RemoveRun(id string) error {
	return db.sql.Write(false, func(tx *sqldb.Tx) error {
		tx.Exec(`DELETE FROM runs WHERE id = $1`, id)
		return nil
	})
}

// Checkpoint returns a run's last.
func (db *DB) Checkpoint(run string) (checkpoint []byte, err error) {
	err = db.sql.Get([]any{&checkpoint}, `SELECT checkpoint FROM runs WHERE id = $1`, run)
	return checkpoint, err
}

// Command returns one that a run has kept for later, or fails with [ErrMissing].
func (db *DB) Command(run string, seq int64) (payload []byte, err error) {
	err = db.sql.Get([]any{&payload}, `SELECT payload FROM held WHERE run = $1 AND seq = $2`, run, seq)
	return payload, err
}

// Writes returns, in order, those to a run's agent that its journal has not shown yet.
func (db *DB) Writes(run string) ([][]byte, error) {
	return sqldb.All(db.sql.Reader, sqldb.Column[[]byte], `SELECT data FROM stdin WHERE run = $1 ORDER BY id`, run)
}

// Batch is some frames of a run's outbox, in order.
type Batch struct {
	Frames []link.Stored
	Blobs  []string // the ids of those that the last frame names; no other names any
	More   bool     // it may have stopped short
}

const batchBytes = 512 << 10

// Outbox returns the first of a run's frames that come after one seq, and no later than another.
func (db *DB) Outbox(run string, after, last int64) (batch Batch, err error) {
	size := 0
	err = db.sql.Each(func(row sqldb.Row) error {
		var (
			frame link.Stored
			blobs string
		)
		if err := row.Scan(&frame.Seq, &blobs, &frame.Frame); err != nil {
			return err
		}
		batch.Frames, size = append(batch.Frames, frame), size+len(frame.Frame)
		if size >= batchBytes || blobs != "" {
			batch.Blobs, batch.More = strings.Fields(blobs), true
			return sqldb.ErrEnough
		}
		return nil
	}, `SELECT seq, blobs, frame FROM outbox WHERE run = $1 AND seq > $2 AND seq <= $3 ORDER BY seq`, run, after, last)
	return batch, err
}
