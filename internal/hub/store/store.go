// Package store is the hub's database.
//
// When [Store.Write] returns nil, all that its function wrote is on disk, and
// everyone who watches what it touched has been woken, or on another
// replica soon will be. Writes that arrive together share one commit, and each
// can fail alone. A watcher is only woken and then reads past its own cursor, so
// a slow one holds nobody up.
package store

import (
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

	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/sqldb"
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
		tx.Fail(err)
		if err != nil {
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
