package store

import (
	"iter"
	"slices"
)

// The line of writes. Whoever is first commits for those who wait, so a lone write costs no hand-over.

const maxBatch = 512

// Write runs fn in a transaction. fn may run on another caller's goroutine.
func (s *Store) Write(fn func(*Tx) error) error { return s.join(&write{fn: fn}) }

// WriteSmall is a faster Write for one that changes no more than would fit in memory.
func (s *Store) WriteSmall(fn func(*Tx) error) error { return s.join(&write{fn: fn, small: true}) }

// WriteAhead is WriteSmall for a person who waits. It goes before all that have not begun, and its commit does not wait for them.
func (s *Store) WriteAhead(fn func(*Tx) error) error {
	return s.join(&write{fn: fn, small: true, ahead: true})
}

// Busy reports whether any write is in line.
func (s *Store) Busy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.waiting) > 0
}

// turn is one commit.
type turn struct {
	writes int  // that waited when it began
	small  bool // all of them
}

func (s *Store) join(w *write) error {
	w.turn = make(chan bool, 1)
	s.mu.Lock()
	at := len(s.waiting)
	if w.ahead && at > 0 {
		at = max(s.taken, 1)
	}
	s.waiting = slices.Insert(s.waiting, at, w)
	s.mu.Unlock()
	if at > 0 && !<-w.turn {
		return w.err
	}

	s.mu.Lock()
	t := turn{writes: min(len(s.waiting), maxBatch)}
	t.small = !slices.ContainsFunc(s.waiting[:t.writes], func(w *write) bool { return !w.small })
	s.mu.Unlock()
	batch := s.commit(t)
	for _, other := range batch[1:] {
		other.turn <- false
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.waiting[:s.taken])
	s.waiting, s.taken = s.waiting[s.taken:], 0
	if len(s.waiting) > 0 {
		s.waiting[0].turn <- true
	}
	return w.err
}

// take yields a turn's writes. It ends early after one that went ahead, but not before an
// ordinary one, so that no stream of the former can starve the latter.
func (s *Store) take(t turn) iter.Seq[*write] {
	var hurried, ordinary bool
	next := func() *write {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.taken == t.writes {
			return nil
		}
		w := s.waiting[s.taken]
		if hurried && ordinary && !w.ahead {
			return nil
		}
		s.taken++
		hurried, ordinary = hurried || w.ahead, ordinary || !w.ahead
		return w
	}
	return func(yield func(*write) bool) {
		for w := next(); w != nil && yield(w); {
			w = next()
		}
	}
}
