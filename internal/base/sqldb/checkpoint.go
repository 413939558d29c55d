package sqldb

import (
	"sync"
	"sync/atomic"
	"time"
)

// Left to itself, SQLite empties its write-ahead log within a commit, and every write
// behind that one waits for megabytes to be copied and synced. This does it beside them.

const (
	lookEvery   = 256  // statements
	logPages    = 4000 // are worth a checkpoint
	restPages   = 64   // may be left for the last pass, which holds up writes
	maxPasses   = 4
	inlinePages = "12000" // at which SQLite does it after all: a few statements can fill many

	// A log that begins anew is written over, and that is synced in two thirds of the time of one that grows.
	lullTime  = 250 * time.Millisecond
	lullPages = 128 // are worth a checkpoint when nobody writes
)

type checkpointer struct {
	due     chan struct{}
	stop    func()
	running sync.Mutex // a second checkpoint would fail at once; taken before the database's mu
	since   int        // statements since the last look; under the database's mu
	active  atomic.Bool
}

func (db *DB) startCheckpoints() {
	c, quit, done := &db.checkpoints, make(chan struct{}), make(chan struct{})
	c.due, c.stop = make(chan struct{}, 1), sync.OnceFunc(func() { close(quit); <-done })
	go func() {
		defer close(done)
		var lull <-chan time.Time
		for {
			select {
			case <-quit:
				return
			case <-c.due:
				db.shortenLog(logPages)
				lull = time.After(lullTime)
			case <-lull:
				lull = nil
				if c.active.Swap(false) {
					lull = time.After(lullTime)
				} else {
					db.shortenLog(lullPages)
				}
			}
		}
	}()
}

func (c *checkpointer) wrote(statements int) {
	c.active.Store(true)
	c.since += statements
	if c.since >= lookEvery {
		c.since = 0
		select {
		case c.due <- struct{}{}:
		default:
		}
	}
}

// shortenLog drops its errors, as a log that stays long does no harm and the writer meets the same trouble.
func (db *DB) shortenLog(least int) {
	log, err := db.Checkpoint("NOOP")
	if err != nil || log.Pages < least {
		return
	}
	for pass := 0; pass < maxPasses && log.Pages-log.Moved > restPages; pass++ {
		before := log.Moved
		if log, err = db.Checkpoint("PASSIVE"); err != nil || log.Moved == before { // a long reader is in the way
			return
		}
		// SQLite syncs the file only in a pass that reaches the log's end, which would leave it all to the last.
		if db.file.Sync() != nil {
			return
		}
		if log, err = db.Checkpoint("NOOP"); err != nil {
			return
		}
	}
	db.lastPass()
}

// lastPass keeps writes out, as the log begins anew only with one that finds all of it moved.
// It uses their connection, since slow queries may have all the others.
func (db *DB) lastPass() {
	db.checkpoints.running.Lock()
	defer db.checkpoints.running.Unlock()
	db.mu.Lock()
	defer db.mu.Unlock()
	_, _ = checkpoint(db.writer, "PASSIVE")
}

// Log is the state of SQLite's write-ahead log.
type Log struct {
	Busy         bool // the checkpoint was kept from its work
	Pages, Moved int
}

// Checkpoint runs one of SQLite's modes of checkpoint.
func (db *DB) Checkpoint(mode string) (Log, error) {
	db.checkpoints.running.Lock()
	defer db.checkpoints.running.Unlock()
	return checkpoint(db.Reader, mode)
}

func checkpoint(on Reader, mode string) (log Log, err error) {
	err = on.Get([]any{&log.Busy, &log.Pages, &log.Moved}, `PRAGMA wal_checkpoint(`+mode+`)`)
	return log, err
}
