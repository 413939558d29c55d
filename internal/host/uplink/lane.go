package uplink

import (
	"context"
	"errors"
	"sync"

	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

// Lane is one run's share of a connection. Each has its own goroutines, so that a slow run holds up no other.
type Lane struct {
	run     *run.Run
	out     *link.Lane
	last    int64 // the last command read; the reader's alone
	arrived chan struct{}

	mu    sync.Mutex
	inbox []wire.Frame // the hub's window bounds it
}

// Lane returns a run's by its key, or nil.
func (c *Connection) Lane(key string) *Lane {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lanes[key]
}

// OpenLane sends a run's frames from after the other end's cursor, and gives it its commands, until it is gone.
func (c *Connection) OpenLane(ctx context.Context, r *run.Run, cursor int64) {
	l := &Lane{run: r, out: link.NewLane(cursor), last: r.Standing().Received, arrived: make(chan struct{}, 1)}
	c.mu.Lock()
	c.lanes[r.Key] = l
	c.mu.Unlock()
	l.acknowledge(cursor)
	c.Go(func() error {
		err := l.out.Run(ctx, c.Conn, func(after int64) ([]link.Stored, bool, error) { return r.Outbox.Next(ctx, after) })
		if errors.Is(err, run.ErrGone) {
			return nil
		}
		return err
	})
	c.Go(func() error {
		defer c.closeLane(l)
		return l.deliver(ctx, c.peer)
	})
}

func (c *Connection) closeLane(l *Lane) {
	l.out.Close()
	c.mu.Lock()
	delete(c.lanes, l.run.Key)
	c.mu.Unlock()
	c.peer.Closed(l.run)
}

func (l *Lane) acknowledge(seq int64) {
	l.out.Ack(seq)
	l.run.Outbox.Acknowledge(seq)
}

// Push queues a command for the run, and returns how many wait.
func (l *Lane) Push(frame wire.Frame) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.inbox = append(l.inbox, frame)
	link.Signal(l.arrived)
	return len(l.inbox)
}

// deliver hands the run its commands one by one, until it is gone.
func (l *Lane) deliver(ctx context.Context, peer Peer) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-l.run.Gone():
			return nil
		case <-l.arrived:
		}
		l.mu.Lock()
		frames := l.inbox
		l.inbox = nil
		l.mu.Unlock()
		for _, frame := range frames {
			if err := l.run.Deliver(ctx, frame); err != nil {
				return err
			}
			if err := peer.Delivered(ctx, l.run); err != nil {
				return err
			}
		}
	}
}
