package host

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

// connection is one stay on the link. All its goroutines end with it.
type connection struct {
	host    *Host
	conn    *link.Conn
	cursors map[*run]int64 // from the welcome
	deltas  chan *link.Deltas
	changed chan struct{} // the host may have a new description
	found   chan struct{} // or a run of its own making
	inHand  slots         // of the hub's requests
	mirrors *mirrors
	group   *errgroup.Group
	useful  bool        // the hub has acknowledged something; the reader's, until it ends
	blind   atomic.Bool // the hub is too old to say whose conversation a terminal has entered
	skipped atomic.Bool // the start of a run, for want of room

	mu       sync.Mutex
	lanes    map[string]*lane // by session key, like the next
	channels map[string]*channel
}

// lane is one run's share of a connection.
type lane struct {
	*link.Lane
	run     *run
	arrived chan struct{}
	last    int64        // the last command read; the reader's alone
	inbox   []wire.Frame // under the connection's mu; the hub's window bounds it
}

func (c *connection) serve(ctx, runCtx context.Context) error {
	h := c.host
	defer c.conn.Close()
	c.group, ctx = errgroup.WithContext(ctx)
	c.mirrors = newMirrors()
	h.mu.Lock()
	h.conn = c
	h.mu.Unlock()
	defer func() {
		h.mu.Lock()
		h.conn = nil
		h.mu.Unlock()
	}()

	for r, cursor := range c.cursors {
		c.open(ctx, r, cursor)
	}
	c.group.Go(func() error { return c.conn.Heartbeat(ctx) })
	if !c.conn.Plain {
		c.group.Go(func() error { return c.sendDeltas(ctx) })
		c.group.Go(func() error { return c.keepDescribed(ctx) })
		c.group.Go(func() error { return c.openFound(ctx) })
	}
	c.group.Go(func() error { return c.conn.Refuse(c.read(ctx, runCtx)) })
	return c.group.Wait()
}

func (c *connection) lane(id string) *lane {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lanes[id]
}

func (c *connection) wake(id string) {
	if l := c.lane(id); l != nil {
		l.Wake()
	}
}

func (c *connection) open(ctx context.Context, r *run, cursor int64) *lane {
	l := &lane{Lane: link.NewLane(cursor), run: r, arrived: make(chan struct{}, 1), last: r.received.Load()}
	c.mu.Lock()
	c.lanes[r.key] = l
	c.mu.Unlock()
	l.acknowledge(cursor)
	c.group.Go(func() error {
		err := l.Run(ctx, c.conn, func(after int64) (frames []link.Stored, more bool, err error) {
			err = r.persist(ctx, "send its output", func() (err error) {
				frames, more, err = r.outbox(ctx, after)
				return err
			})
			return frames, more, err
		})
		if errors.Is(err, errForgotten) {
			return nil
		}
		return err
	})
	c.group.Go(func() error { return c.deliver(ctx, l) })
	return l
}

func (l *lane) acknowledge(seq int64) {
	l.Ack(seq)
	if seq > l.run.acked.Load() && seq <= l.run.sent.Load() {
		l.run.acked.Store(seq)
		link.Signal(l.run.poke)
	}
}

func (c *connection) read(ctx, runCtx context.Context) error {
	for read := c.conn.Reader(ctx); ; {
		frame, err := read()
		if bad, ok := errors.AsType[*link.Violation](err); ok && c.conn.Plain {
			err = c.unreadable(ctx, bad)
		} else if ok {
			if standIn, named := bad.StandIn(); named {
				frame, err = standIn, nil
			}
		}
		if err != nil {
			return err
		}
		switch p := frame.Payload.(type) {
		case *wire.Ack:
			c.useful = true
			for _, cursor := range p.Cursors {
				if l := c.lane(cursor.SessionID); l != nil {
					l.acknowledge(cursor.Seq)
				}
			}
		case *link.Policy:
			// Here and not apart, so that it is in force before the commands that follow it.
			if err := c.host.rules.setHub(*p); err != nil && !c.host.foundFull(err) {
				return err
			}
			link.Signal(c.changed)
			link.Signal(c.host.scrubDue) // the grants of a removed session have just gone
		case *link.Spent:
			if err := c.host.rules.setCalendar(*p); err != nil && !c.host.foundFull(err) {
				return err
			}
		case *link.Watch:
			c.watchTerminal(ctx, p)
		case *link.Credit:
			c.mirrors.grant(p.Credit)
		case *link.Call:
			if err := c.takeCall(ctx, p); err != nil {
				return err
			}
		case *link.Disown:
			if r := c.host.run(p.Run); r != nil {
				r.disown()
			}
		default:
			if frame.SessionID != "" {
				if err := c.receive(ctx, runCtx, frame); err != nil {
					return err
				}
			}
		}
	}
}

// receive queues a command for its run, so that a slow one holds up no other.
func (c *connection) receive(ctx, runCtx context.Context, frame wire.Frame) error {
	if c.conn.Plain {
		return c.receivePlain(ctx, runCtx, frame)
	}
	if link.IsService(frame.Payload) {
		ch, _ := c.channel(frame.SessionID)
		return c.answer(ctx, ch, frame.Payload)
	}
	l := c.lane(frame.SessionID)
	if l == nil {
		start, ok := frame.Payload.(*link.Start)
		if _, unreadable := frame.Payload.(*link.Unreadable); unreadable {
			start, ok = new(link.Start), true // its run fails by name, for want of an agent
		}
		if !ok || frame.Seq != startSeq || c.host.run(frame.SessionID) != nil {
			return nil // for a run that has just ended, as the hub knows by now
		}
		r, err := c.host.create(runCtx, frame.SessionID, start)
		if c.host.foundFull(err) {
			c.skipped.Store(true)
			return nil
		} else if err != nil {
			return err
		}
		c.open(ctx, r, 0)
		return c.ack(ctx, r)
	}
	if fresh, err := link.Fresh(frame.SessionID, l.last, frame.Seq); !fresh {
		return err
	}
	l.last = frame.Seq
	c.push(l, frame)
	return nil
}

// push returns how many frames wait.
func (c *connection) push(l *lane, frame wire.Frame) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	l.inbox = append(l.inbox, frame)
	link.Signal(l.arrived)
	return len(l.inbox)
}

// deliver hands a run its commands one by one, and closes the lane once the run is forgotten.
func (c *connection) deliver(ctx context.Context, l *lane) error {
	r := l.run
	defer func() {
		l.Close()
		c.mu.Lock()
		delete(c.lanes, r.key)
		ch := c.channels[r.key]
		c.mu.Unlock()
		if ch != nil {
			ch.mu.Lock()
			defer ch.mu.Unlock()
			ch.leave()
		}
	}()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-r.gone:
			return nil
		case <-l.arrived:
		}
		c.mu.Lock()
		frames := l.inbox
		l.inbox = nil
		c.mu.Unlock()
		for _, frame := range frames {
			err := r.persist(ctx, "take a command", func() error {
				_, err := r.hand(ctx, command{frame: frame})
				return err
			})
			if err != nil && !errors.Is(err, errForgotten) {
				return err
			}
			if err := c.ack(ctx, r); err != nil {
				return err
			}
		}
	}
}

func (c *connection) ack(ctx context.Context, r *run) error {
	if c.conn.Plain { // it learns from the next hello
		return nil
	}
	return c.conn.Send(ctx, &wire.Ack{Cursors: []wire.Cursor{{SessionID: r.id, Seq: r.received.Load()}}})
}

func (c *connection) sendDeltas(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case deltas := <-c.deltas:
			// One that is too large is dropped like any other, and a broken link fails the reader too.
			_ = c.conn.Send(ctx, deltas)
		}
	}
}
