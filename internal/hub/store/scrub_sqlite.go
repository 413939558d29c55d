package store

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// overwriteDeleted makes the one connection that writes put zeros over whatever it frees.
func (tx *Tx) overwriteDeleted() {
	if !tx.sql.OnPostgres() {
		tx.Fail(tx.sql.Get([]any{new(int)}, `PRAGMA secure_delete = ON`))
	}
}

// Unscrubbed returns the rev of the last removal, or 0 if the files hold no trace of any.
// PostgreSQL's files are its own business, so there it is always 0.
func (r Reader) Unscrubbed() (rev int64, err error) {
	if r.sql.OnPostgres() {
		return 0, nil
	}
	err = r.sql.Get([]any{&rev}, `SELECT coalesce(max(rev), 0) FROM removed_sessions WHERE rev > (SELECT rev FROM scrub_cursor)`)
	return rev, err
}

// Scrub clears removed sessions out of the two places that a deletion leaves
// them in: the search index, which only marks its entries, and the write-ahead log.
func (s *Store) Scrub(ctx context.Context) error {
	rev, err := s.Unscrubbed()
	if rev == 0 || err != nil {
		return err
	}
	// The index is rewritten in short transactions. A negative count starts that, and a positive one goes on with it.
	const pages = 200
	for count, more := -pages, true; more; count = pages {
		err := s.Write(func(tx *Tx) error {
			var before, after int64
			tx.Fail(tx.sql.Get([]any{&before}, `SELECT total_changes()`))
			tx.tx.Exec(`INSERT INTO search_words (search_words, rank) VALUES ('merge', $1)`, count)
			tx.Fail(tx.sql.Get([]any{&after}, `SELECT total_changes()`))
			more = after-before >= 2 // FTS5's documented sign that there was work
			return ctx.Err()
		})
		if err != nil {
			return err
		}
	}
	if err := s.emptyLog(ctx); err != nil {
		return err
	}
	return s.Write(func(tx *Tx) error {
		tx.tx.Exec(`UPDATE scrub_cursor SET rev = max(rev, $1)`, rev)
		tx.ring(TopicScrubbed)
		return nil
	})
}

// emptyLog first sees that no long reader, such as a backup, is in the way. Truncating would hold up all writes while it waits for one.
func (s *Store) emptyLog(ctx context.Context) error {
	const patience = 2 * time.Second
	errRead := errors.New("another program is reading the database")
	goal := 0
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		log, err := s.db.Checkpoint("PASSIVE")
		if err != nil {
			return err
		}
		if !log.Busy {
			goal = cmp.Or(goal, log.Pages)
			if log.Moved >= goal || log.Pages < goal { // the latter: it has begun anew
				break
			}
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			return errRead
		}
	}
	if log, err := s.db.Checkpoint("TRUNCATE"); err != nil || !log.Busy {
		return err
	}
	return errRead
}
