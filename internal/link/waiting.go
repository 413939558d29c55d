package link

import (
	"errors"
	"sync"
)

// ErrNoReply says that a host is offline, or did not reply in time.
var ErrNoReply = errors.New("the host did not reply")

// Waiting hands each reply to whoever waits for it. They come in any order, and a late one is dropped.
type Waiting[T any] struct{ waiting sync.Map }

// Expect must come before the request is sent.
func (r *Waiting[T]) Expect(id string) (replied <-chan T, forget func()) {
	c := make(chan T, 1)
	r.waiting.Store(id, c)
	return c, func() { r.waiting.Delete(id) }
}

// Deliver never waits.
func (r *Waiting[T]) Deliver(id string, reply T) {
	if c, ok := r.waiting.LoadAndDelete(id); ok {
		c.(chan T) <- reply
	}
}
