package relay

import (
	"slices"
	"sync"

	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/wire/steer"
)

// MaxStreams is how many one consumer may subscribe to.
const MaxStreams = 16

// Consumer is one connection's subscriptions and credit.
type Consumer struct {
	More chan struct{} // fills when Next may have something

	mu      sync.Mutex // taken before a stream's
	control []steer.Message
	credit  int64
	cursors []*cursor // the one served last is last
}

type cursor struct {
	*Stream
	offset int64
	told   steer.Message // of the state
}

// NewConsumer returns one with no credit.
func NewConsumer() *Consumer { return &Consumer{More: make(chan struct{}, 1)} }

// Subscribe follows a stream from an offset, or moves there. It reports false if that is one stream too many.
func (c *Consumer) Subscribe(s *Stream, from int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cursors = slices.DeleteFunc(c.cursors, func(old *cursor) bool { return old.Stream == s })
	if len(c.cursors) == MaxStreams {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.consumers[c] = true
	c.cursors = append(c.cursors, &cursor{Stream: s, offset: min(max(from, s.oldest()), s.next)})
	c.control = append(c.control, steer.Message{Op: steer.OpSubscribed, Stream: s.Name, Gap: from < s.oldest(), NextOffset: s.next})
	// Always, as an offset from before a restart of the hub can look like one of ours.
	link.Signal(s.Joined)
	link.Signal(c.More)
	return true
}

// Grant adds credit.
func (c *Consumer) Grant(credit int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.credit = min(c.credit+credit, steer.MaxNumber)
	link.Signal(c.More)
}

// Tell queues a control message.
func (c *Consumer) Tell(m steer.Message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.control = append(c.control, m)
	link.Signal(c.More)
}

// Backlog is how many control messages wait.
func (c *Consumer) Backlog() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.control)
}

// Next returns the message to send now, if there is one.
func (c *Consumer) Next() (m steer.Message, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.control) > 0 {
		m, c.control = c.control[0], c.control[1:]
		return m, true
	}
	for _, at := range c.cursors {
		if m, ok = at.news(); ok {
			return m, true
		}
	}
	for i := 0; i < len(c.cursors) && c.credit > 0; i++ {
		at := c.cursors[i]
		if m, ok = at.chunk(); ok {
			c.credit, c.cursors = c.credit-1, append(slices.Delete(c.cursors, i, i+1), at)
			return m, true
		}
	}
	return m, false
}

func (at *cursor) news() (steer.Message, bool) {
	at.mu.Lock()
	defer at.mu.Unlock()
	changed := at.told != at.state
	at.told = at.state
	return at.state, changed
}

func (at *cursor) chunk() (steer.Message, bool) {
	at.mu.Lock()
	defer at.mu.Unlock()
	at.offset = max(at.offset, at.oldest())
	if at.offset == at.next {
		return steer.Message{}, false
	}
	m := steer.Message{Stream: at.Name, Offset: at.offset, Chunk: at.chunks[at.offset-at.oldest()]}
	at.offset++
	return m, true
}

// Close ends its subscriptions.
func (c *Consumer) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, at := range c.cursors {
		at.mu.Lock()
		delete(at.consumers, c)
		at.mu.Unlock()
		link.Signal(at.Left)
	}
	c.cursors = nil
}
