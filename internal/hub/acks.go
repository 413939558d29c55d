package hub

import (
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

// A host sends on without waiting for an acknowledgement, so a busy hub saves them up, as TCP does.
const (
	ackFrames = 8
	ackBytes  = link.Window / 2 // a lane whose window is full does wait
)

var ackDelay = 250 * time.Millisecond // a test makes it endless

// owed is what a connection has stored and not yet acknowledged. It is the intake's alone.
type owed struct {
	cursors []wire.Cursor
	frames  int
	bytes   int
	due     <-chan time.Time // nil while nothing is
}

// owe acknowledges some frames, now or by the time that l.owed.due names.
func (l *hostLink) owe(ctx context.Context, acks []wire.Cursor, frames, bytes int) error {
	o := &l.owed
	for _, ack := range acks {
		o.cursors = slices.DeleteFunc(o.cursors, func(c wire.Cursor) bool { return c.SessionID == ack.SessionID })
	}
	o.cursors, o.frames, o.bytes = append(o.cursors, acks...), o.frames+frames, o.bytes+bytes
	if o.frames >= ackFrames || o.bytes >= ackBytes || !l.hub.store.Busy() {
		runtime.Gosched() // those who watch go first
		return l.payOwed(ctx)
	}
	if o.due == nil {
		o.due = time.After(ackDelay)
	}
	return nil
}

func (l *hostLink) payOwed(ctx context.Context) error {
	acks := l.owed.cursors
	l.owed = owed{}
	return l.acknowledge(ctx, acks)
}

func (l *hostLink) acknowledge(ctx context.Context, acks []wire.Cursor) error {
	if len(acks) == 0 {
		return nil
	}
	return l.conn.Send(ctx, &wire.Ack{Cursors: acks})
}
