package host

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/link/protocol9"
	wire "github.com/reins/reins/wire/link"
)

// maxPlainInbox stands in for the window that a plain controller does not keep.
const maxPlainInbox = 2048

// greetPlain takes a plain controller's welcome. A key that it leaves out is one that it has had no frame of.
func (c *connection) greetPlain(runs map[string]*run, welcome *wire.Welcome) (outOfStep bool) {
	stored := map[string]int64{}
	for _, cursor := range welcome.Cursors {
		stored[cursor.SessionID] = cursor.Seq
		ch, _ := c.channel(cursor.SessionID)
		ch.sent = cursor.Seq
	}
	for key, r := range runs {
		cursor, listed := stored[key]
		if !listed {
			cursor = r.pruned.Load()
		}
		if r.plain && r.pruned.Load() <= cursor && cursor <= r.sent.Load() {
			c.cursors[r] = cursor
			delete(runs, key)
			ch, _ := c.channel(key)
			ch.run, ch.last, ch.spent = r, r.received.Load(), true
		} else {
			outOfStep = outOfStep || r.plain
		}
	}
	return outOfStep
}

// channelOf returns a key's channel. One whose session is over carries on from
// whichever frame comes: told to start from 1, a controller would send its old prompts again.
func (c *connection) channelOf(key string, seq int64) (*channel, error) {
	ch, _ := c.channel(key)
	if len(c.channels) > maxChannels {
		return nil, &link.Violation{Reason: fmt.Sprintf("more than %d session keys on one connection", maxChannels)}
	}
	if ch.last > 0 {
		return ch, nil
	}
	err := c.host.db.Get([]any{new(int)}, `SELECT 1 FROM spent_keys WHERE key = $1`, key)
	if errors.Is(err, sql.ErrNoRows) {
		return ch, nil
	}
	ch.last, ch.spent = seq-1, true
	return ch, err
}

func (c *connection) receivePlain(ctx, runCtx context.Context, frame wire.Frame) error {
	if len(frame.SessionID) > protocol9.MaxKeyBytes {
		c.host.Log.Warn("a frame is passed over, as its session key is too long", "limit", protocol9.MaxKeyBytes)
		return nil
	}
	ch, err := c.channelOf(frame.SessionID, frame.Seq)
	switch {
	case err != nil || frame.Seq <= ch.last:
		return err
	case frame.Seq > ch.last+1:
		return c.stall(ctx, ch, frame.Seq, *protocol9.Refusal(wire.SeqGap, "expected %d, received %d", ch.last+1, frame.Seq))
	}
	ch.last, ch.stalled = frame.Seq, ""
	if l := c.lane(ch.key); l != nil {
		if c.push(l, frame) > maxPlainInbox { // whatever it is, so that the run counts it
			return fmt.Errorf("more than %d commands wait for one run", maxPlainInbox)
		}
	} else if p, ok := frame.Payload.(*wire.SessionNew); ok && !ch.spent {
		return c.createPlain(ctx, runCtx, ch, p)
	}
	if link.IsService(frame.Payload) {
		return c.answer(ctx, ch, frame.Payload)
	}
	return nil
}

// stall tells the controller, once, why a lane stands still.
func (c *connection) stall(ctx context.Context, ch *channel, received int64, why wire.Refusal) error {
	if ch.stalled != why.Reason {
		ch.stalled = why.Reason
		refusal := protocol9.Refuse(why, ch.last+1, received)
		c.group.Go(func() error { return c.say(ctx, ch, refusal) })
	}
	return nil
}

// unreadable names a bad frame on its own lane, if it has one, and keeps the link for the others.
func (c *connection) unreadable(ctx context.Context, bad *link.Violation) error {
	c.host.Log.Warn("the controller sent a frame that cannot be read", "error", text.Line(bad.Reason, 300))
	var head struct {
		Key string `json:"sessionId"`
		Seq uint32 `json:"seq"`
	}
	if json.Unmarshal(bad.Frame, &head) != nil || head.Key == "" || len(head.Key) > protocol9.MaxKeyBytes || head.Seq == 0 {
		return nil
	}
	ch, err := c.channelOf(head.Key, int64(head.Seq))
	if err != nil || int64(head.Seq) <= ch.last {
		return err
	}
	return c.stall(ctx, ch, int64(head.Seq), wire.Refusal(*bad.Cause))
}

func (c *connection) createPlain(ctx, runCtx context.Context, ch *channel, p *wire.SessionNew) error {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	story := protocol9.Story{Correlation: ch.key, NoPartials: p.Request != nil && p.Request.IncludePartialMessages != nil && !*p.Request.IncludePartialMessages}
	if p.CorrelationID != nil {
		story.Correlation = text.Head(*p.CorrelationID, 4<<10)
	}
	id := ids.New()
	r, err := c.host.add(runCtx, id, p, checkpoint{
		Session: id, Agent: claude.Name, Received: ch.last, Taken: ch.last, Sent: ch.sent, Pruned: ch.sent,
		Plain: &plainRun{Key: ch.key, Story: story},
	})
	if err != nil {
		return err
	}
	ch.run, ch.spent = r, true
	c.open(ctx, r, ch.sent)
	return nil
}
