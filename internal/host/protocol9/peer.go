package protocol9

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/host/uplink"
	"github.com/reins/reins/internal/link"
	p9 "github.com/reins/reins/internal/link/protocol9"
	wire "github.com/reins/reins/wire/link"
)

const (
	maxKeys  = 100_000 // on one connection
	maxInbox = 2048    // commands that wait for one run: this stands in for the window that a controller does not keep
)

// peer is the [uplink.Peer] of a controller.
type peer struct {
	host *Host
	conn *uplink.Connection

	mu       sync.Mutex
	channels map[string]*channel // by session key
}

// channel is a session key on one connection, whether or not a run has it. A
// key without a run is not stored: whoever asks on it asks again after a cut.
type channel struct {
	key     string
	last    int64       // the last frame read; the reader's alone, like the next two
	stalled wire.Reason // the refusal that has been sent since
	used    bool        // a session has had this key

	mu   sync.Mutex // held while sending, to keep the order
	run  *run.Run   // which numbers what is sent while it lasts
	sent int64
}

// NewPeer takes over a connection whose welcome has come from a controller.
func (h *Host) NewPeer(conn *uplink.Connection) uplink.Peer {
	conn.Decode, conn.Unmasked = wire.Decode, true
	return &peer{host: h, conn: conn, channels: map[string]*channel{}}
}

// channel returns a key's, and how many there are.
func (p *peer) channel(key string) (*channel, int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.channels[key] == nil {
		p.channels[key] = &channel{key: key}
	}
	return p.channels[key], len(p.channels)
}

// Resume takes a key that the welcome leaves out for one that the controller has had no frame of.
func (p *peer) Resume(runs map[string]*run.Run, welcome *wire.Welcome) (cursors map[*run.Run]int64, outOfStep bool) {
	stored := map[string]int64{}
	for _, cursor := range welcome.Cursors {
		stored[cursor.SessionID] = cursor.Seq
		ch, _ := p.channel(cursor.SessionID)
		ch.sent = cursor.Seq
	}
	cursors = map[*run.Run]int64{}
	for key, r := range runs {
		if r.ForHub() {
			continue
		}
		first, last := r.Outbox.Span()
		cursor, listed := stored[key]
		if !listed {
			cursor = first
		}
		if cursor < first || cursor > last {
			outOfStep = true
			continue
		}
		cursors[r] = cursor
		delete(runs, key)
		ch, _ := p.channel(key)
		ch.run, ch.last, ch.used = r, r.Standing().Received, true
	}
	return cursors, outOfStep
}

// Start has nothing to start, as a controller is told nothing unasked about the host.
func (*peer) Start(context.Context) {}

// Delivered acknowledges nothing: a controller learns from the next hello.
func (*peer) Delivered(context.Context, *run.Run) error { return nil }

func (p *peer) Closed(r *run.Run) {
	ch, _ := p.channel(r.Key)
	ch.mu.Lock()
	defer ch.mu.Unlock()
	ch.takeOverNumbering()
}

// takeOverNumbering goes on from a run that is gone. The caller holds mu.
func (ch *channel) takeOverNumbering() {
	if ch.run != nil {
		_, ch.sent = ch.run.Outbox.Span()
		ch.run = nil
	}
}

// channelFor returns the channel of a frame. One whose session is over carries on from
// whichever frame comes: told to start from 1, a controller would send its old prompts again.
func (p *peer) channelFor(key string, seq int64) (*channel, error) {
	ch, count := p.channel(key)
	if count > maxKeys {
		return nil, &link.Violation{Reason: fmt.Sprintf("more than %d session keys on one connection", maxKeys)}
	}
	if ch.last > 0 {
		return ch, nil
	}
	used, err := p.host.DB.KeyUsed(key)
	if used {
		ch.last, ch.used = seq-1, true
	}
	return ch, err
}

func (p *peer) Receive(ctx context.Context, frame wire.Frame) error {
	if frame.SessionID == "" {
		return nil
	} else if len(frame.SessionID) > p9.MaxKeyBytes {
		p.host.Log.Warn("a frame is passed over, as its session key is too long", "limit", p9.MaxKeyBytes)
		return nil
	}
	ch, err := p.channelFor(frame.SessionID, frame.Seq)
	switch {
	case err != nil || frame.Seq <= ch.last:
		return err
	case frame.Seq > ch.last+1:
		p.stall(ctx, ch, frame.Seq, *p9.Refusal(wire.SeqGap, "expected %d, received %d", ch.last+1, frame.Seq))
		return nil
	}
	ch.last, ch.stalled = frame.Seq, ""
	if l := p.conn.Lane(ch.key); l != nil {
		if l.Push(frame) > maxInbox { // whatever it is, so that the run counts it
			return fmt.Errorf("more than %d commands wait for one run", maxInbox)
		}
	} else if request, ok := frame.Payload.(*wire.SessionNew); ok && !ch.used {
		return p.startRun(ctx, ch, request)
	}
	if p.conn.IsService(frame.Payload) {
		return p.conn.Serve(ctx, frame.Payload, func(answer wire.Payload) error { return p.send(ctx, ch, answer) })
	}
	return nil
}

// Unreadable names a bad frame on its own lane, if it has one, and keeps the link for the others.
func (p *peer) Unreadable(ctx context.Context, bad *link.Violation) error {
	p.host.Log.Warn("the controller sent a frame that cannot be read", "error", text.Line(bad.Reason, 300))
	var head struct {
		Key string `json:"sessionId"`
		Seq uint32 `json:"seq"`
	}
	if json.Unmarshal(bad.Frame, &head) != nil || head.Key == "" || len(head.Key) > p9.MaxKeyBytes || head.Seq == 0 {
		return nil
	}
	ch, err := p.channelFor(head.Key, int64(head.Seq))
	if err == nil && int64(head.Seq) > ch.last {
		p.stall(ctx, ch, int64(head.Seq), wire.Refusal(*bad.Cause))
	}
	return err
}

// stall tells the controller, once, why a lane stands still.
func (p *peer) stall(ctx context.Context, ch *channel, received int64, why wire.Refusal) {
	if ch.stalled != why.Reason {
		ch.stalled = why.Reason
		refusal := p9.Refuse(why, ch.last+1, received)
		p.conn.Go(func() error { return p.send(ctx, ch, refusal) })
	}
}

// send goes through the outbox of the key's run, if it has one.
func (p *peer) send(ctx context.Context, ch *channel, payload wire.Payload) error {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	if ch.run != nil {
		taken, err := ch.run.Do(ctx, func(w *run.Worker) { w.Upstream.(*upstream).story.Say(payload) })
		if taken || err != nil {
			return err
		}
		ch.takeOverNumbering()
	}
	return p.conn.SendNext(ctx, ch.key, &ch.sent, payload)
}

func (p *peer) startRun(ctx context.Context, ch *channel, request *wire.SessionNew) error {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	partials := p9.Value(request.Request).IncludePartialMessages
	state := State{Key: ch.key, Story: p9.Story{Correlation: ch.key, NoPartials: partials != nil && !*partials}}
	if request.CorrelationID != nil {
		state.Story.Correlation = text.Head(*request.CorrelationID, 4<<10)
	}
	stored, err := json.Marshal(state)
	if err != nil {
		return err
	}
	id := ids.New()
	r, err := p.host.Runs.Add(id, run.Checkpoint{
		Session: id, Agent: claude.Name, Upstream: stored,
		Cursors: run.Cursors{Received: ch.last, Taken: ch.last, Sent: ch.sent, Pruned: ch.sent},
	}, request)
	if err != nil {
		return err
	}
	ch.run, ch.used = r, true
	p.conn.OpenLane(ctx, r, ch.sent)
	return nil
}
