package uplink

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

// describeTime is how often the host is looked at for a new agent, a change of policy or a full disk.
const describeTime = 2 * time.Second

// hubPeer is the [Peer] of a reins hub.
type hubPeer struct {
	*Options
	conn    *Connection
	changed chan struct{} // the host may have a new description
	skipped atomic.Bool   // the start of a run, for want of room

	answering sync.Mutex        // held while sending an answer, to keep their order
	answered  map[string]*int64 // the last seq on each key that requests come by; the map is the reader's
}

func newHubPeer(c *Connection) *hubPeer {
	return &hubPeer{Options: &c.uplink.Options, conn: c, changed: make(chan struct{}, 1), answered: map[string]*int64{}}
}

// Resume relies on the hub's listing every run that it holds to be live.
func (h *hubPeer) Resume(runs map[string]*run.Run, welcome *wire.Welcome) (cursors map[*run.Run]int64, outOfStep bool) {
	h.conn.oldHub = !slices.Contains(welcome.Capabilities, link.CapabilityPlaces)
	cursors = map[*run.Run]int64{}
	for _, cursor := range welcome.Cursors {
		if r := runs[cursor.SessionID]; r != nil && r.ForHub() && inStep(r, cursor.Seq) {
			cursors[r] = cursor.Seq
			delete(runs, r.Key)
		} else {
			outOfStep = true
		}
	}
	maps.DeleteFunc(runs, func(_ string, r *run.Run) bool { return r.Unannounced() })
	return cursors, outOfStep
}

// inStep reports whether a run's outbox can carry on from the hub's cursor. It
// cannot after one of the two databases has lost its latest writes.
func inStep(r *run.Run, cursor int64) bool {
	ended := r.HasEnded() // first, so that the last frame of a run that has ended is its end
	first, last := r.Outbox.Span()
	if ended {
		last-- // a hub that had the end would not list the run
	}
	return first <= cursor && cursor <= last
}

func (h *hubPeer) Start(ctx context.Context) {
	h.conn.Go(func() error { return h.sendDeltas(ctx) })
	h.conn.Go(func() error { return h.keepDescribed(ctx) })
	h.conn.Go(func() error { return h.openNewRuns(ctx) })
}

func (h *hubPeer) Receive(ctx context.Context, frame wire.Frame) error {
	switch p := frame.Payload.(type) {
	case *link.Policy:
		// The reader does this itself, so that the policy is in force before the commands that follow it.
		if err := h.unlessFull(h.Rules.SetHub(*p)); err != nil {
			return err
		}
		link.Signal(h.changed)
		h.PolicyChanged()
	case *link.Spent:
		return h.unlessFull(h.Rules.SetCalendar(*p))
	case *link.Watch:
		h.conn.mirrors.watch(ctx, p)
	case *link.Credit:
		h.conn.mirrors.grant(p.Credit)
	case *link.Call:
		return h.answerCall(ctx, p)
	case *link.Disown:
		if r := h.Runs.Get(p.Run); r != nil {
			r.Disown()
		}
	default:
		if frame.SessionID == "" {
			return nil
		} else if h.conn.IsService(p) {
			return h.answerService(ctx, frame)
		}
		return h.takeCommand(ctx, frame)
	}
	return nil
}

// unlessFull passes over a full disk. The rules are in force all the same, and are stored once there is room.
func (h *hubPeer) unlessFull(err error) error {
	if h.Disk.Caused(err) {
		return nil
	}
	return err
}

// Unreadable fails only the frame's run, if it names one.
func (h *hubPeer) Unreadable(ctx context.Context, bad *link.Violation) error {
	if standIn, named := bad.StandIn(); named {
		return h.takeCommand(ctx, standIn)
	}
	return bad
}

func (h *hubPeer) takeCommand(ctx context.Context, frame wire.Frame) error {
	l := h.conn.Lane(frame.SessionID)
	if l == nil {
		return h.startRun(ctx, frame)
	}
	if fresh, err := link.Fresh(frame.SessionID, l.last, frame.Seq); !fresh {
		return err
	}
	l.last = frame.Seq
	l.Push(frame)
	return nil
}

func (h *hubPeer) startRun(ctx context.Context, frame wire.Frame) error {
	id := frame.SessionID
	start, ok := frame.Payload.(*link.Start)
	if _, unreadable := frame.Payload.(*link.Unreadable); unreadable {
		start, ok = new(link.Start), true // its run fails by name, for want of an agent
	}
	if !ok || frame.Seq != run.StartSeq || h.Runs.Get(id) != nil {
		return nil // for a run that has just ended, as the hub knows by now
	}
	if !ids.Valid(id) { // it names a folder
		return &link.Violation{Reason: "a run's id must be twelve lower-case letters or digits"}
	}
	r, err := h.Runs.Add(id, run.Starting(start), start)
	if h.Disk.Caused(err) {
		h.skipped.Store(true)
		return nil
	} else if err != nil {
		return err
	}
	h.conn.OpenLane(ctx, r, 0)
	return h.Delivered(ctx, r)
}

func (h *hubPeer) Delivered(ctx context.Context, r *run.Run) error {
	return h.conn.Send(ctx, &wire.Ack{Cursors: []wire.Cursor{{SessionID: r.ID, Seq: r.Standing().Received}}})
}

func (*hubPeer) Closed(*run.Run) {}

// answerCall works beside the reader, so that a slow call holds up nothing else.
func (h *hubPeer) answerCall(ctx context.Context, call *link.Call) error {
	c := h.conn
	if !c.inHand.TryAcquire(1) {
		return c.Send(ctx, h.Requests.Refusal(call, api.CodeRateLimited, "has too many requests in hand. Try again in a moment."))
	}
	c.Go(func() error {
		defer c.inHand.Release(1)
		frame, err := link.Encode("", 0, h.Requests.Answer(ctx, call))
		if err != nil {
			return c.Send(ctx, h.Requests.Refusal(call, api.CodeTooLarge, "cannot send its answer ("+err.Error()+")."))
		}
		return c.Write(ctx, frame)
	})
	return nil
}

func (h *hubPeer) answerService(ctx context.Context, frame wire.Frame) error {
	sent := cmp.Or(h.answered[frame.SessionID], new(int64))
	h.answered[frame.SessionID] = sent
	return h.conn.Serve(ctx, frame.Payload, func(answer wire.Payload) error {
		h.answering.Lock()
		defer h.answering.Unlock()
		return h.conn.SendNext(ctx, frame.SessionID, sent, answer)
	})
}

func (h *hubPeer) sendDeltas(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case deltas := <-h.conn.deltas:
			// One that is too large is dropped like any other, and a broken link fails the reader too.
			_ = h.conn.Send(ctx, deltas)
		}
	}
}

// keepDescribed tells the hub of the host, and then of each change.
func (h *hubPeer) keepDescribed(ctx context.Context) error {
	ticker := time.NewTicker(describeTime)
	defer ticker.Stop()
	for told := (*link.Describe)(nil); ; {
		if err := h.recoverFromFullDisk(); err != nil {
			return err
		}
		if now := h.Describe(); !reflect.DeepEqual(now, told) {
			if err := h.conn.Send(ctx, now); err != nil {
				return err
			}
			told = now
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		case <-h.changed:
		}
	}
}

// recoverFromFullDisk makes good, once there is room, what the reader could not wait to store.
func (h *hubPeer) recoverFromFullDisk() error {
	if err := h.unlessFull(h.Rules.Flush()); err != nil {
		return err
	}
	if h.skipped.Load() && h.Disk.Trouble() == nil {
		return errors.New("the disk has room again, so the hub is to repeat what was passed over")
	}
	return nil
}

// openNewRuns gives a lane to each run that the host has made itself, and of which the hub has heard nothing.
func (h *hubPeer) openNewRuns(ctx context.Context) error {
	for {
		for _, r := range h.Runs.All() {
			if r.Unannounced() && !r.Disowned() && h.conn.Lane(r.Key) == nil {
				h.conn.OpenLane(ctx, r, 0)
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-h.conn.newRun:
		}
	}
}
