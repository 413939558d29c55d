// Package store is the hub's database.
//
// When [Store.Write] returns nil, all that its function wrote is on disk, and
// everyone who watches what it touched has been woken, or on another
// replica soon will be. Writes that arrive
// together share one commit, and each can fail alone. A watcher is only woken
// and then reads past its own cursor, so a slow one holds nobody up.
package store

import (
	"cmp"
	"database/sql"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reins/reins/internal/ids"
	"github.com/reins/reins/internal/sqldb"
)

//go:embed migrations/*.sql
var migrations embed.FS

// ErrNotFound is returned for a row that is not there.
var ErrNotFound = sql.ErrNoRows

// ErrUnavailable is in the error of a database server that cannot be reached.
var ErrUnavailable = sqldb.ErrUnavailable

// Store is an open database.
type Store struct {
	Reader
	Bell
	Generation string // of this database; a restore must renew it

	Committed func(took time.Duration, events int) // if set, is told of each commit

	Replica string // names this process among those that have the database open

	db    *sqldb.DB
	locks sync.Map // a channel with room for one, by name
	post  *post    // nil on SQLite, which one process has to itself

	latest atomic.Pointer[[]added] // by the last commit
	memo   memo                    // the committing writer's

	mu      sync.Mutex
	waiting []*write // the first is committing, or about to
	taken   int      // of those, by that commit
}

// Reader has the queries, for the store and for a transaction.
type Reader struct{ sql sqldb.Reader }

// Tx is one write. Its methods that change rows return no error: the first
// failure is kept, and fails the write.
type Tx struct {
	Reader
	batch  *shared
	last   []chore
	tx     *sqldb.Tx
	topics []Topic
	added  []added
	events int
}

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

// Open opens or creates the database at a path or a PostgreSQL URL.
func Open(location string) (*Store, error) {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	db, err := sqldb.Open(location, files)
	if err != nil {
		return nil, err
	}
	s := &Store{Reader: Reader{db.Reader}, memo: newMemo(), Replica: ids.New(), db: db}
	err = s.Write(func(tx *Tx) error {
		tx.overwriteDeleted()
		tx.tx.Exec(`INSERT INTO meta SELECT $1, 0 WHERE NOT EXISTS (SELECT 1 FROM meta)`, ids.New())
		tx.ensureOwner()
		return tx.sql.Get([]any{&s.Generation}, `SELECT generation FROM meta`)
	})
	if err == nil && db.Postgres != nil {
		err = s.openPost()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the database: %w", err), db.Close())
	}
	return s, nil
}

// Close must follow the last write.
func (s *Store) Close() error {
	if s.post != nil {
		s.post.close()
	}
	return s.db.Close()
}

// commit runs the writes that the turn takes from the line, and returns them.
func (s *Store) commit(t turn) (batch []*write) {
	defer func(began time.Time) { s.measure(batch, began) }(time.Now())
	s.db.KeepUndoInMemory(t.small)
	var topics []Topic
	err := s.db.Write(true, func(tx *sqldb.Tx) error {
		common := &shared{memo: s.memo}
		for w := range s.take(t) {
			if batch = append(batch, w); t.writes == 1 {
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
	if s.latest.Store(nil); err == nil && len(batch) == 1 && len(batch[0].added) <= maxLatest {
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

type chore struct {
	key string
	run func()
}

// Last runs fn at the end of the write, unless one with the key waits already. It is for
// changes to rows of which the rest of the write may hold a copy that it has yet to save.
func (tx *Tx) Last(key string, fn func()) {
	if !slices.ContainsFunc(tx.last, func(c chore) bool { return c.key == key }) {
		tx.last = append(tx.last, chore{key, fn})
	}
}

// Fail makes the write fail with err, unless that is nil.
func (tx *Tx) Fail(err error) { tx.tx.Fail(err) }

func (tx *Tx) ring(topics ...Topic) { tx.topics = append(tx.topics, topics...) }

// nextRev numbers from a row and not a sequence, so that the numbers follow commit order.
func (tx *Tx) nextRev() int64 {
	tx.batch.storeRev = true
	return tx.takeRev()
}

// takeRev is nextRev for a session's row, where [Reader.Rev] looks too. That spares the commit a page.
func (tx *Tx) takeRev() int64 {
	if tx.batch.rev == 0 {
		rev, err := tx.Rev()
		if tx.Fail(err); err != nil {
			return 0
		}
		tx.batch.rev = rev
	}
	tx.batch.rev++
	return tx.batch.rev
}

func (tx *Tx) encode(v any) []byte {
	doc, err := json.Marshal(v)
	tx.Fail(err)
	return doc
}

// scanDoc reads a row whose one column is a doc.
func scanDoc[T any](row sqldb.Row) (*T, error) {
	var doc sql.RawBytes
	if err := row.Scan(&doc); err != nil {
		return nil, err
	}
	v := new(T)
	return v, json.Unmarshal(doc, v)
}

// one narrows the result of a query by a unique key.
func one[T any](rows []*T, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, ErrNotFound
	}
	return rows[0], nil
}

// Kind is a sort of row that people name by a prefix of its id.
type Kind string

// Each is its table's name without the s.
const (
	KindSession Kind = "session"
	KindAsk     Kind = "ask"
	KindToken   Kind = "token"
	KindGrant   Kind = "grant"
	KindRemoved Kind = "removed_session"
)

// Matches returns a few of the ids that start with prefix.
func (r Reader) Matches(kind Kind, prefix string) ([]string, error) {
	if !ids.Prefix(prefix) {
		return nil, nil
	}
	query := `SELECT id FROM ` + string(kind) + `s WHERE id >= $1 AND id <= $2 ORDER BY id LIMIT 5`
	return sqldb.All(r.sql, sqldb.Column[string], query, prefix, prefix+"zzzzzzzzzzzz")
}
