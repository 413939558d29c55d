package link

import (
	"context"
	"sync"
	"sync/atomic"
)

// Window is how many bytes of a lane may be unacknowledged, so that one run's
// replay cannot hold up another run's cancel for long.
const Window = 1 << 20

// Stored is a frame in a sender's outbox.
type Stored struct {
	Seq   int64
	Frame []byte
}

// Lane sends one run's frames over one connection.
type Lane struct {
	acked   atomic.Int64
	more    chan struct{}
	room    chan struct{}
	closed  chan struct{}
	closing sync.Once
}

// NewLane returns a lane that starts after the receiver's cursor.
func NewLane(cursor int64) *Lane {
	l := &Lane{more: make(chan struct{}, 1), room: make(chan struct{}, 1), closed: make(chan struct{})}
	l.acked.Store(cursor)
	return l
}

// Wake says that the outbox has grown. It never blocks.
func (l *Lane) Wake() { Signal(l.more) }

// Ack says that the receiver has stored everything up to seq. Calls must not overlap.
func (l *Lane) Ack(seq int64) {
	if seq > l.acked.Load() {
		l.acked.Store(seq)
		Signal(l.room)
	}
}

// Close makes Run return nil, and leaves the connection alone.
func (l *Lane) Close() { l.closing.Do(func() { close(l.closed) }) }

// Run sends until the lane is closed or the connection fails. next returns
// some of the frames that follow a seq, in order, and whether more do.
func (l *Lane) Run(ctx context.Context, c *Conn, next func(after int64) ([]Stored, bool, error)) error {
	type flight struct {
		seq  int64
		size int
	}
	var (
		sent     = l.acked.Load()
		flights  []flight
		inFlight int
	)
	full := func() bool {
		for len(flights) > 0 && flights[0].seq <= l.acked.Load() {
			inFlight -= flights[0].size
			flights = flights[1:]
		}
		return inFlight >= Window
	}
	for {
		frames, more, err := next(sent)
		if err != nil {
			return err
		}
		for _, f := range frames {
			for full() {
				if !l.await(ctx, l.room) {
					return ctx.Err()
				}
			}
			if err := c.Write(ctx, f.Frame); err != nil {
				return err
			}
			sent = f.Seq
			flights = append(flights, flight{f.Seq, len(f.Frame)})
			inFlight += len(f.Frame)
		}
		if !more && !l.await(ctx, l.more) {
			return ctx.Err()
		}
	}
}

func (l *Lane) await(ctx context.Context, signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	case <-l.closed:
	case <-ctx.Done():
	}
	return false
}

// Signal fills a one-slot channel without blocking.
func Signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
