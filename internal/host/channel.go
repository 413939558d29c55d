package host

import (
	"context"
	"fmt"
	"sync"

	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/link/protocol9"
	wire "github.com/reins/reins/wire/link"
)

const maxChannels = 100_000 // keys on one connection

// channel is a session key on one connection, whether or not a run has it. A
// key without a run is not stored: whoever asks on it asks again after a cut.
type channel struct {
	key     string
	last    int64       // the last frame read; the reader's alone, like the next two
	stalled wire.Reason // the refusal that has been sent since
	spent   bool        // a session has had this key

	mu   sync.Mutex // held while sending, to keep the order
	run  *run       // a plain one, which numbers what is sent while it lasts
	sent int64
}

func (c *connection) channel(key string) (ch *channel, fresh bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if ch = c.channels[key]; ch == nil {
		ch, fresh = &channel{key: key}, true
		c.channels[key] = ch
	}
	return ch, fresh
}

// leave takes over the numbering from a run that is forgotten. The caller holds mu.
func (ch *channel) leave() {
	if ch.run != nil {
		ch.sent, ch.run = ch.run.sent.Load(), nil
	}
}

// say sends a payload on a key.
func (c *connection) say(ctx context.Context, ch *channel, payload wire.Payload) error {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	if ch.run != nil {
		if taken, err := ch.run.hand(ctx, command{say: payload}); taken || err != nil {
			return err
		}
		ch.leave()
	}
	frame, err := protocol9.Encode(ch.key, ch.sent+1, payload)
	if err != nil {
		c.host.Log.Error("an answer cannot be sent", "kind", payload.Kind(), "error", err)
		return nil
	}
	ch.sent++
	return c.conn.Write(ctx, frame)
}

// answer serves a request apart, so that a slow one holds up nothing else.
func (c *connection) answer(ctx context.Context, ch *channel, request wire.Payload) error {
	if err := c.inHand.take(ctx); err != nil {
		return err
	}
	c.group.Go(func() error {
		defer c.inHand.free()
		var result wire.Payload
		if err := c.host.inTurn(ctx, func() { result = c.host.serve(ctx, request) }); err != nil {
			return ctx.Err() // after a panic, whoever asked runs out of patience
		}
		*link.RequestID(result) = *link.RequestID(request)
		if err := c.say(ctx, ch, result); err != nil {
			return fmt.Errorf("answer %s: %w", request.Kind(), err)
		}
		return nil
	})
	return nil
}
