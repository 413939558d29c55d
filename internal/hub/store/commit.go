package store

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reins/reins/internal/base/sqldb"
)

// shared is what the writes of one commit have in common.
type shared struct {
	memo     memo
	rev      int64 // the last that was given out, if any was
	storeRev bool  // at the end
}

type write struct {
	fn     func(*Tx) error
	small  bool
	ahead  bool
	topics []Topic
	added  []added
	events int
	err    error
	turn   chan bool // true: commit the next batch; false: done
}

// commit runs the writes that the turn takes from the line, and returns them.
func (s *Store) commit(t turn) (batch []*write) {
	defer func(began time.Time) { s.measure(batch, began) }(time.Now())
	s.db.KeepUndoInMemory(t.small)
	var topics []Topic
	err := s.db.Write(true, func(tx *sqldb.Tx) error {
		common := &shared{memo: s.memo}
		for w := range s.take(t) {
			batch = append(batch, w)
			if t.writes == 1 {
				w.err = w.run(tx, common)
				tx.Fail(w.err)
			} else {
				w.err = tx.Try(func(part *sqldb.Tx) error { return w.run(part, common) })
			}
			if w.err == nil {
				topics = append(topics, w.topics...)
			}
		}
		if common.storeRev {
			tx.Exec(`UPDATE meta SET rev = $1`, common.rev)
		}
		if s.post != nil {
			s.post.ring(tx, topics)
		}
		return nil
	})
	if len(batch) == 0 { // the transaction did not begin
		batch = slices.Collect(s.take(t))
	}
	s.latest.Store(nil)
	if err == nil && len(batch) == 1 && len(batch[0].added) <= maxLatest {
		s.latest.Store(&batch[0].added)
	}
	if err == nil || errors.Is(err, ErrUnavailable) { // which may have been committed
		s.Ring(topics...)
	}
	for _, w := range batch {
		w.err = cmp.Or(err, w.err)
	}
	return batch
}

func (w *write) run(sqlTx *sqldb.Tx, common *shared) (err error) {
	// A panic would otherwise leave every later write waiting for its turn.
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic in a write: %v", p)
		}
	}()
	tx := &Tx{Reader: Reader{sqlTx.Reader}, tx: sqlTx, batch: common}
	for err = w.fn(tx); err == nil && len(tx.last) > 0; {
		next := tx.last[0]
		tx.last = tx.last[1:]
		next.run()
	}
	w.topics, w.added, w.events = tx.topics, tx.added, tx.events
	return err
}

// measure tells of a commit that has ended.
func (s *Store) measure(batch []*write, start time.Time) {
	if s.Committed == nil {
		return
	}
	events := 0
	for _, w := range batch {
		if w.err == nil {
			events += w.events
		}
	}
	s.Committed(time.Since(start), events)
}
