package hub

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

// deltas passes text as it is written to those who follow a session, and drops it for any who lag.
type deltas struct {
	mu        sync.Mutex
	followers map[string]map[*subscription]bool
	drafts    drafts

	unshared map[string][]api.Delta // with the other replicas
	bytes    int
}

// subscription holds the deltas that one follower has yet to send.
type subscription struct {
	arrived chan struct{}

	mu      sync.Mutex
	waiting []api.Delta
	bytes   int
}

func sizeOf(delta api.Delta) int {
	const fixed = 80 // of the struct
	return fixed + len(delta.Kind) + len(delta.Block) + len(delta.Text) + len(delta.Parent)
}

func (s *subscription) add(batch []api.Delta) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, delta := range batch {
		if delta.Offset != endOfBlock && s.bytes+sizeOf(delta) <= maxWaitingBytes {
			s.waiting, s.bytes = append(s.waiting, delta), s.bytes+sizeOf(delta)
		}
	}
	link.Signal(s.arrived)
}

func (s *subscription) take() []api.Delta {
	s.mu.Lock()
	defer s.mu.Unlock()
	batch := s.waiting
	s.waiting, s.bytes = nil, 0
	return batch
}

// subscribe starts with the text so far, if that is wanted.
func (d *deltas) subscribe(session string, soFar bool) (*subscription, func()) {
	c := &subscription{arrived: make(chan struct{}, 1)}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.followers == nil {
		d.followers = map[string]map[*subscription]bool{}
	}
	if d.followers[session] == nil {
		d.followers[session] = map[*subscription]bool{}
	}
	d.followers[session][c] = true
	if draft := d.drafts.of(session); soFar && draft != nil {
		c.add(draft)
	}
	return c, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if delete(d.followers[session], c); len(d.followers[session]) == 0 {
			delete(d.followers, session)
		}
	}
}

func (d *deltas) publish(session string, batch []api.Delta) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.drafts == nil {
		d.drafts = drafts{}
	}
	for _, delta := range batch {
		d.drafts.add(session, delta)
	}
	for c := range d.followers[session] {
		c.add(batch)
	}
}

// publish passes on what a host has just sent.
func (h *Hub) publish(session string, batch []api.Delta) {
	d := &h.deltas
	if d.publish(session, batch); !h.store.Shared() {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.unshared == nil {
		d.unshared = map[string][]api.Delta{}
	}
	for _, delta := range batch {
		if d.bytes += sizeOf(delta); d.bytes <= maxShareBytes {
			d.unshared[session] = append(d.unshared[session], delta)
		}
	}
}

// shareDeltas sends them in few notes, as each takes a lock that commits take too.
func (h *Hub) shareDeltas(ctx context.Context) {
	for d := &h.deltas; ; {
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
			h.sendNote("", note{Deltas: batches})
		}
	}
}
