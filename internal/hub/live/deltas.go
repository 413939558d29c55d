// Package live passes on what is happening now: the changes to all sessions, and text as agents write it.
//
// No reader holds up a writer or another reader. One that lags reads the changes from the store, and loses the text.
package live

import (
	"context"
	"sync"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/link"
)

const (
	shareEvery      = 100 * time.Millisecond
	maxShareBytes   = 1 << 20   // in that time; more is dropped
	maxWaitingBytes = 128 << 10 // for one follower; the same
)

// Deltas passes text as it is written to those who follow a session, and drops it for any who lag.
type Deltas struct {
	shared bool // there are other replicas

	mu        sync.Mutex
	followers map[string]map[*Subscription]bool
	drafts    drafts

	unshared map[string][]api.Delta // with the other replicas
	bytes    int
}

func NewDeltas(shared bool) *Deltas {
	return &Deltas{shared: shared, followers: map[string]map[*Subscription]bool{}, drafts: drafts{}}
}

// Subscription holds the deltas that one follower has yet to send.
type Subscription struct {
	arrived chan struct{}

	mu      sync.Mutex
	waiting []api.Delta
	bytes   int
}

func sizeOf(delta api.Delta) int {
	const fixed = 80 // of the struct
	return fixed + len(delta.Kind) + len(delta.Block) + len(delta.Text) + len(delta.Parent)
}

func (s *Subscription) add(batch []api.Delta) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, delta := range batch {
		if delta.Offset != EndOfBlock && s.bytes+sizeOf(delta) <= maxWaitingBytes {
			s.waiting, s.bytes = append(s.waiting, delta), s.bytes+sizeOf(delta)
		}
	}
	link.Signal(s.arrived)
}

// Arrived fills when there is something to take.
func (s *Subscription) Arrived() <-chan struct{} { return s.arrived }

func (s *Subscription) Take() []api.Delta {
	s.mu.Lock()
	defer s.mu.Unlock()
	batch := s.waiting
	s.waiting, s.bytes = nil, 0
	return batch
}

// Subscribe starts with the text so far, if that is wanted.
func (d *Deltas) Subscribe(session string, soFar bool) (*Subscription, func()) {
	c := &Subscription{arrived: make(chan struct{}, 1)}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.followers[session] == nil {
		d.followers[session] = map[*Subscription]bool{}
	}
	d.followers[session][c] = true
	if draft := d.drafts.of(session); soFar && draft != nil {
		c.add(draft)
	}
	return c, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.followers[session], c)
		if len(d.followers[session]) == 0 {
			delete(d.followers, session)
		}
	}
}

// PublishHere passes a batch to the followers on this replica.
func (d *Deltas) PublishHere(session string, batch []api.Delta) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, delta := range batch {
		d.drafts.add(session, delta)
	}
	for c := range d.followers[session] {
		c.add(batch)
	}
}

// Publish passes on what a host has just sent, to the other replicas too.
func (d *Deltas) Publish(session string, batch []api.Delta) {
	d.PublishHere(session, batch)
	if !d.shared {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.unshared == nil {
		d.unshared = map[string][]api.Delta{}
	}
	for _, delta := range batch {
		d.bytes += sizeOf(delta)
		if d.bytes <= maxShareBytes {
			d.unshared[session] = append(d.unshared[session], delta)
		}
	}
}

// Share hands send what is for the other replicas, until ctx ends. It makes few notes, as each takes a lock that commits take too.
func (d *Deltas) Share(ctx context.Context, send func(bySession map[string][]api.Delta)) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(shareEvery):
		}
		d.mu.Lock()
		batches := d.unshared
		d.unshared, d.bytes = nil, 0
		d.mu.Unlock()
		if len(batches) > 0 {
			send(batches)
		}
	}
}
