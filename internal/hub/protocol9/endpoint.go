package protocol9

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reins/reins/internal/hub/hostlink"
	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

const (
	gapTime  = 2 * time.Second // for a replay to fill a gap: the host may write new frames ahead of it
	listTime = 5 * time.Second
)

// endpoint implements [hostlink.Endpoint].
type endpoint struct {
	link    hostlink.Link
	runs    hostRuns
	missing []string // the runs that the hello left out

	gapped  chan struct{} // dropped has grown
	mu      sync.Mutex
	dropped map[string]int64 // by run, the last frame that came ahead of its turn
}

func (e *endpoint) Start(ctx context.Context, group *errgroup.Group) {
	group.Go(func() error { return e.endMissing(ctx) })
	group.Go(func() error { return e.link.Conn.Refuse(e.watchGaps(ctx)) })
}

// Brief has nothing to send, as the hub keeps the host's gate.
func (*endpoint) Brief(context.Context) error { return nil }

func (e *endpoint) Withholds(run string) bool { return slices.Contains(e.missing, run) }

func (*endpoint) AcksCommands() bool { return false }

func (e *endpoint) Store(frames []wire.Frame) (hostlink.Stored, error) {
	got, err := e.runs.receive(frames)
	if err != nil {
		return hostlink.Stored{}, err
	}
	for _, gap := range got.gaps {
		e.mu.Lock()
		e.dropped[gap.SessionID] = max(e.dropped[gap.SessionID], gap.Seq)
		e.mu.Unlock()
		link.Signal(e.gapped)
	}
	got.AckNow = true
	return got.Stored, nil
}

// Disown acknowledges the frame. The host cannot be told, so all that follows is acknowledged too.
func (e *endpoint) Disown(ctx context.Context, refused wire.Frame, _ string) error {
	return e.link.Conn.Send(ctx, &wire.Ack{Cursors: []wire.Cursor{{SessionID: refused.SessionID, Seq: refused.Seq}}})
}

func (*endpoint) Disowned(string) bool { return false }

// endMissing ends the runs that the hello left out. The answer to a
// request comes after the replay, so by then their last frames are here.
func (e *endpoint) endMissing(ctx context.Context) error {
	if len(e.missing) == 0 {
		return nil
	}
	_, _ = e.link.Requests.Send(ctx, new(wire.SessionList), listTime) // without an answer, the time will do
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return e.runs.endForgotten(e.missing)
}

// watchGaps hangs up, so that the host replays, if a frame that came too early has not come again.
func (e *endpoint) watchGaps(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-e.gapped:
		}
		e.mu.Lock()
		dropped := e.dropped
		e.dropped = map[string]int64{}
		e.mu.Unlock()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(gapTime):
		}
		var gap error
		for key, seq := range dropped {
			if expected, err := e.runs.checkGap(wire.Cursor{SessionID: key, Seq: seq}); err != nil {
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
