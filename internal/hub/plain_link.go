package hub

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

const (
	gapTime  = 2 * time.Second // for a replay to fill a gap: a plain host may write new frames ahead of it
	listTime = 5 * time.Second
)

// greetPlain welcomes a host that knows only protocol 9.
func (l *hostLink) greetPlain(ctx context.Context, host string, hello *wire.Hello) (err error) {
	l.conn.Plain = true
	welcome := &wire.Welcome{ProtocolVersion: wire.Version, Capabilities: []string{"bulk-post"}}
	if l.peer, welcome.Cursors, l.missing, err = l.hub.ledger.ConnectPlain(host, hello.Cursors, settingsOf(hello.Configuration)); err != nil {
		return err
	}
	if i := slices.IndexFunc(hello.Cursors, func(c wire.Cursor) bool { return c.SessionID == l.serviceKey() }); i >= 0 {
		l.services.sent = hello.Cursors[i].Seq
	}
	return l.conn.Send(ctx, welcome)
}

// endMissing ends the runs that the hello left out. The answer to a
// request comes after the replay, so by then their last frames are here.
func (l *hostLink) endMissing(ctx context.Context) error {
	if len(l.missing) == 0 {
		return nil
	}
	if _, _ = l.request(ctx, new(wire.SessionList), listTime); ctx.Err() != nil { // without an answer, the time will do
		return ctx.Err()
	}
	return l.hub.ledger.Forgotten(l.peer, l.missing)
}

func (l *hostLink) commitPlain(ctx context.Context, frames []wire.Frame) error {
	got, err := l.hub.ledger.ReceivePlain(l.peer, frames)
	if err != nil {
		return storeError{err}
	}
	l.closeLanes(slices.Concat(got.Ended, got.Resend))
	if len(got.Resend) > 0 {
		l.hub.store.Ring(store.TopicCommands(l.peer.Host))
	}
	for session, deltas := range got.Deltas {
		if len(deltas) > 0 {
			l.hub.publish(session, deltas)
		}
	}
	for _, gap := range got.Gaps {
		l.mu.Lock()
		l.dropped[gap.SessionID] = max(l.dropped[gap.SessionID], gap.Seq)
		l.mu.Unlock()
		link.Signal(l.gapped)
	}
	return l.acknowledge(ctx, got.Acks)
}

// watchGaps hangs up, so that the host replays, if a frame that came too early has not come again.
func (l *hostLink) watchGaps(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-l.gapped:
		}
		l.mu.Lock()
		dropped := l.dropped
		l.dropped = map[string]int64{}
		l.mu.Unlock()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(gapTime):
		}
		var gap error
		for key, seq := range dropped {
			if expected, err := l.hub.ledger.Gap(l.peer, wire.Cursor{SessionID: key, Seq: seq}); err != nil {
				return err
			} else if expected > 0 {
				gap = &link.Violation{Reason: fmt.Sprintf("seq gap on %s: expected %d, received %d", key, expected, seq)}
			}
		}
		if gap != nil {
			return gap
		}
	}
}
