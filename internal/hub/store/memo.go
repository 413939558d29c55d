package store

import (
	"errors"
	"math/rand/v2"
)

// errStale fails a write that went by a memo which no longer held.
var errStale = errors.New("a row has changed since it was remembered")

// memo spares the writer reading a run and its session for each of their events. It is only
// a guess: saving what came from it succeeds only if the row still has the same
// stamp, so neither a rollback nor another replica can make it do harm.
// A change of a host empties its part.
type memo struct {
	runs   map[string]map[string]remembered // by host and run
	epochs map[string]int64                 // for [Tx.Newest]
}

func newMemo() memo { return memo{map[string]map[string]remembered{}, map[string]int64{}} }

type remembered struct {
	run     *Run
	session *Session
}

// Recall returns a live run and its session as they were last left with [Tx.Remember], or nil.
// The caller must save what it acts on. Should its write then fail
// for any reason, it must try again without Recall.
func (tx *Tx) Recall(host, run string) (*Run, *Session) {
	r, ok := tx.batch.memo.runs[host][run]
	if ok {
		tx.forget(host, run)
		r.run.guessed, r.session.guessed = true, true
	}
	return r.run, r.session
}

// Remember takes over a live run and its session that have just been saved. The caller must not use them again.
func (tx *Tx) Remember(run *Run, s *Session) {
	if tx.batch.memo.runs[run.Host] == nil {
		tx.batch.memo.runs[run.Host] = map[string]remembered{}
	}
	tx.batch.memo.runs[run.Host][run.ID] = remembered{run, s}
}

func (tx *Tx) forget(host, run string) { delete(tx.batch.memo.runs[host], run) }

// version is how a run or a session was last saved.
type version struct {
	stamp   int64 // random, as a count could repeat after a rollback
	guessed bool  // it is from the memo, and the row has yet to bear it out
}

// update runs a query whose last argument, after args, is a new stamp. guard is the added condition
// that the row's stamp is the argument after that.
func (tx *Tx) update(v *version, query, guard string, args ...any) {
	stamp := rand.Int64()
	args = append(args, stamp)
	if !v.guessed {
		tx.tx.Send(query, args...)
	} else {
		tx.tx.SendOr(errStale, query+guard, append(args, v.stamp)...)
	}
	*v = version{stamp: stamp}
}
