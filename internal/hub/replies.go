package hub

import (
	"context"
	"sync"
	"time"
)

// replies hands each to whoever waits for it. They come in any order, and a late one is dropped.
type replies[T any] struct{ waiting sync.Map }

func (r *replies[T]) expect(id string) (replied <-chan T, forget func()) {
	c := make(chan T, 1)
	r.waiting.Store(id, c)
	return c, func() { r.waiting.Delete(id) }
}

// deliver never waits.
func (r *replies[T]) deliver(id string, reply T) {
	if c, ok := r.waiting.LoadAndDelete(id); ok {
		c.(chan T) <- reply
	}
}

// awaitReply fails with [errNoReply] once the link or the patience has ended.
func awaitReply[T any](ctx context.Context, l *hostLink, replied <-chan T, patience time.Duration) (reply T, err error) {
	select {
	case reply = <-replied:
		return reply, nil
	case <-ctx.Done():
		return reply, ctx.Err()
	case <-l.done:
	case <-time.After(patience):
	}
	return reply, errNoReply
}
