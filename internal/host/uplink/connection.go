package uplink

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/link"
	p9 "github.com/reins/reins/internal/link/protocol9"
	wire "github.com/reins/reins/wire/link"
)

// maxInHand bounds the requests that are worked on or wait their turn.
const maxInHand = 512

// Peer is what depends on the kind of the other end: a reins hub, or a controller of protocol 9. There is one for each connection.
type Peer interface {
	// Resume takes the welcome. It moves the runs that carry on out of runs, which is by key, and
	// returns each with the other end's cursor. The rest are disowned. With outOfStep the host dials again.
	Resume(runs map[string]*run.Run, welcome *wire.Welcome) (cursors map[*run.Run]int64, outOfStep bool)
	// Start is called once their lanes are open.
	Start(ctx context.Context)
	// Receive takes any frame but an acknowledgement, and Unreadable one that breaks the protocol. An error ends the connection.
	Receive(ctx context.Context, frame wire.Frame) error
	Unreadable(ctx context.Context, bad *link.Violation) error
	// Delivered follows each command that a run has stored.
	Delivered(ctx context.Context, r *run.Run) error
	// Closed follows the end of a run's lane.
	Closed(r *run.Run)
}

// Connection is one stay on the link. All its goroutines end with it.
type Connection struct {
	*link.Conn
	// Unmasked is for a [Peer] to set as it is made: see [Uplink.Unmasked].
	Unmasked bool

	uplink  *Uplink
	peer    Peer
	group   *errgroup.Group
	cursors map[*run.Run]int64 // from the welcome
	inHand  *semaphore.Weighted
	mirrors *mirrors
	deltas  chan *link.Deltas
	newRun  chan struct{} // the host has made a run itself
	oldHub  bool          // it cannot say whose conversation a terminal has entered
	carried bool          // the other end has acknowledged something; the reader's, until it ends

	mu    sync.Mutex
	lanes map[string]*Lane // by the run's key
}

func newConnection(u *Uplink, conn *link.Conn) *Connection {
	c := &Connection{
		Conn: conn, uplink: u, lanes: map[string]*Lane{}, inHand: semaphore.NewWeighted(maxInHand),
		deltas: make(chan *link.Deltas, 256), newRun: make(chan struct{}, 1),
	}
	c.mirrors = newMirrors(c)
	return c
}

// handshake exchanges cursors with the other end, and chooses the peer.
func (c *Connection) handshake(ctx context.Context) error {
	u := c.uplink
	hello := &wire.Hello{
		ProtocolVersion: wire.Version, ProtocolRange: wire.Range{Min: wire.Version, Max: wire.Version}, HostID: u.Hub.HostID,
		Capabilities: slices.Concat(link.Capabilities(u.Generation), u.Settings.Capabilities(), []string{link.CapabilityDisown}),
	}
	hello.Configuration, hello.PendingRestart = u.Settings.Wire()
	runs := map[string]*run.Run{}
	for _, r := range u.Runs.All() {
		if !r.Disowned() {
			runs[r.Key] = r
			hello.Cursors = append(hello.Cursors, wire.Cursor{SessionID: r.Key, Seq: r.Standing().Received})
		}
	}
	if err := c.Send(ctx, hello); err != nil {
		return err
	}
	frame, err := c.Read(ctx)
	if err != nil {
		return err
	}
	welcome, ok := frame.Payload.(*wire.Welcome)
	if !ok || welcome.ProtocolVersion != wire.Version {
		return &link.Violation{Reason: fmt.Sprintf("expected a welcome to protocol %d", wire.Version)}
	}

	if _, isReins := link.Generation(welcome.Capabilities); isReins {
		c.peer = newHubPeer(c)
	} else {
		c.peer = u.OtherPeer(c)
	}
	var outOfStep bool
	c.cursors, outOfStep = c.peer.Resume(runs, welcome)
	for _, r := range runs {
		r.Disown()
	}
	if outOfStep {
		return errors.New("a run is out of step with the hub, which ends it on finding it missing from the next hello")
	}
	return nil
}

func (c *Connection) serve(ctx context.Context) error {
	defer c.Close()
	c.group, ctx = errgroup.WithContext(ctx)
	c.uplink.current.Store(c)
	defer c.uplink.current.Store(nil)
	c.uplink.Runs.SetLink(c)
	defer c.uplink.Runs.SetLink(nil)

	for r, cursor := range c.cursors {
		c.OpenLane(ctx, r, cursor)
	}
	c.peer.Start(ctx)
	c.Go(func() error { return c.Heartbeat(ctx) })
	c.Go(func() error { return c.Refuse(c.readAll(ctx)) })
	return c.group.Wait()
}

// Go runs fn until the connection ends. An error from it ends the connection.
func (c *Connection) Go(fn func() error) { c.group.Go(fn) }

func (c *Connection) readAll(ctx context.Context) error {
	for read := c.Reader(ctx); ; {
		frame, err := read()
		if bad, ok := errors.AsType[*link.Violation](err); ok {
			err = c.peer.Unreadable(ctx, bad)
		} else if ack, ok := frame.Payload.(*wire.Ack); ok {
			c.takeAck(ack)
		} else if err == nil {
			err = c.peer.Receive(ctx, frame)
		}
		if err != nil {
			return err
		}
	}
}

func (c *Connection) takeAck(ack *wire.Ack) {
	c.carried = true
	for _, cursor := range ack.Cursors {
		if l := c.Lane(cursor.SessionID); l != nil {
			l.acknowledge(cursor.Seq)
		}
	}
}

// Serve answers one of protocol 9's requests beside the reader, so that a slow one holds up nothing else.
// With too many in hand it makes the reader wait.
func (c *Connection) Serve(ctx context.Context, request wire.Payload, send func(wire.Payload) error) error {
	if err := c.inHand.Acquire(ctx, 1); err != nil {
		return err
	}
	c.Go(func() error {
		defer c.inHand.Release(1)
		answer := c.uplink.Requests.Serve(ctx, request)
		if answer == nil {
			return ctx.Err() // after a panic, whoever asked runs out of patience
		}
		if err := send(answer); err != nil {
			return fmt.Errorf("answer %s: %w", request.Kind(), err)
		}
		return nil
	})
	return nil
}

// IsService reports whether a payload is for [Connection.Serve].
func (c *Connection) IsService(payload wire.Payload) bool {
	return c.uplink.Requests.IsService(payload)
}

// SendNext sends a frame on a key that no run numbers, after the one that sent names. Calls for one key must not overlap.
func (c *Connection) SendNext(ctx context.Context, key string, sent *int64, payload wire.Payload) error {
	frame, err := p9.Encode(key, *sent+1, payload)
	if err != nil {
		c.uplink.Log.Error("an answer cannot be sent", "kind", payload.Kind(), "error", err)
		return nil
	}
	*sent++
	return c.Write(ctx, frame)
}

// Wake implements [run.Link].
func (c *Connection) Wake(r *run.Run) {
	if l := c.Lane(r.Key); l != nil {
		l.out.Wake()
	} else if r.Unannounced() {
		link.Signal(c.newRun)
	}
}

// SendDeltas implements [run.Link].
func (c *Connection) SendDeltas(deltas *link.Deltas) {
	select {
	case c.deltas <- deltas:
	default:
	}
}

// PlacesTerminals implements [run.Link].
func (c *Connection) PlacesTerminals() bool { return !c.oldHub }
