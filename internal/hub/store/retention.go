package store

import (
	"context"
	"time"

	"github.com/reins/reins/internal/base/sqldb"
)

// What one transaction deletes at most, so that no other write waits long.
const (
	shedRows   = 200
	shedChunks = 8
)

// shed repeats a statement that deletes a few rows, until it finds none.
func (s *Store) shed(ctx context.Context, statement string, args ...any) error {
	for more := true; more; {
		err := s.Write(func(tx *Tx) error {
			more = tx.tx.Exec(statement, args...) > 0
			return ctx.Err()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Hollow deletes the bulk of a session in short transactions, and leaves little
// to [Tx.RemoveSession]. The audit must have its removal, and nothing may add to it.
func (s *Store) Hollow(ctx context.Context, session string) error {
	for _, t := range []struct{ table, key string }{
		{"search_entries", "seq"}, {"events", "seq"}, {"prompts", "id"}, {"asks", "id"}, {"imported_entries", "entry"}, {"blob_uses", "blob"},
	} {
		// From the end, so that what is left of a log has no hole.
		err := s.shed(ctx, `DELETE FROM `+t.table+` WHERE session = $1 AND `+t.key+` IN (
			SELECT `+t.key+` FROM `+t.table+` WHERE session = $1 ORDER BY `+t.key+` DESC LIMIT $2)`, session, shedRows)
		if err != nil {
			return err
		}
	}
	return s.shed(ctx, `DELETE FROM audit_inputs WHERE n IN (
		SELECT a.n FROM audit a JOIN audit_inputs i ON i.n = a.n WHERE a.session = $1 LIMIT $2)`, session, shedRows)
}

// SweepBlobs deletes the uploads that no session uses, and that have waited long enough for one.
func (s *Store) SweepBlobs(ctx context.Context, now time.Time) error {
	const unused = `touched_at <= $1 AND NOT EXISTS (SELECT 1 FROM blob_uses WHERE blob_uses.blob = uploads.blob)`
	before := now.Add(-unusedFor).UnixMilli()
	uploads, err := sqldb.All(s.sql, sqldb.Column[string], `SELECT id FROM uploads WHERE `+unused, before)
	for _, id := range uploads {
		if err != nil {
			break
		}
		// Without its hash nothing can find it again, so nobody meets half of it.
		var taken bool
		err = s.Write(func(tx *Tx) error {
			taken = tx.tx.Exec(`UPDATE uploads SET blob = NULL WHERE id = $2 AND `+unused, before, id) > 0
			return nil
		})
		if err == nil && taken {
			err = s.shed(ctx, `DELETE FROM chunks WHERE upload = $1 AND n IN (SELECT n FROM chunks WHERE upload = $1 LIMIT $2)`, id, shedChunks)
		}
		if err == nil && taken {
			err = s.shed(ctx, `DELETE FROM uploads WHERE id = $1`, id)
		}
	}
	return err
}

// ExpireMessages deletes those from before a time, unless one still waits to be delivered.
func (s *Store) ExpireMessages(ctx context.Context, before time.Time) (deleted int64, err error) {
	for after := int64(0); ; {
		page, err := sqldb.All(s.sql, scanDoc[Message], `SELECT doc FROM messages WHERE num > $1 ORDER BY num LIMIT $2`, after, shedRows)
		upTo := after
		for _, m := range page {
			if !m.At.Before(before) {
				break
			}
			upTo = m.Num
		}
		if err != nil || upTo == after {
			return deleted, err
		}
		var n int64
		err = s.Write(func(tx *Tx) error {
			n = tx.tx.Exec(`DELETE FROM messages WHERE num > $1 AND num <= $2
				AND NOT EXISTS (SELECT 1 FROM deliveries WHERE message = messages.id AND queue <> '')`, after, upTo)
			return ctx.Err()
		})
		if err != nil {
			return deleted, err
		}
		deleted, after = deleted+n, upTo
	}
}

// EndedRuns returns some of a host's, by id from after one.
func (r Reader) EndedRuns(host, after string) ([]*Run, error) {
	return sqldb.All(r.sql, scanDoc[Run], `SELECT doc FROM runs WHERE host = $1 AND ended = TRUE AND id > $2 ORDER BY id LIMIT $3`, host,
		after, shedRows)
}

// RemoveRun deletes a run that has ended, and that no session names.
func (tx *Tx) RemoveRun(id string) {
	tx.tx.Exec(`DELETE FROM commands WHERE run = $1`, id)
	tx.tx.Exec(`DELETE FROM runs WHERE id = $1`, id)
}
