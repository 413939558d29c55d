package hub

import (
	"context"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

const maxArrivals = 64 // frames that may share one commit

// arrival is a frame on its way from the reader to the store.
type arrival struct {
	wire.Frame
	size int
}

// intake commits whatever has arrived as one, and then acknowledges it.
func (l *hostLink) intake(ctx context.Context, arrivals <-chan arrival) error {
	for {
		var (
			frames, answers []wire.Frame
			deltas          []*link.Deltas
			size, all       int
		)
		for n := 0; n == 0 || n < maxArrivals && len(arrivals) > 0; n++ {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-l.owed.due:
				if err := l.payOwed(ctx); err != nil {
					return err
				}
			case frame := <-arrivals:
				all += frame.size
				if d, ok := frame.Payload.(*link.Deltas); ok {
					deltas = append(deltas, d)
				} else if frame.SessionID == l.serviceKey() {
					answers = append(answers, frame.Frame)
				} else {
					frames, size = append(frames, frame.Frame), size+frame.size
				}
			}
		}
		err := l.hub.withRoom(ctx, func() error {
			l.conn.Excuse() // while this waits, the reader soon does too
			return l.commitOrRefuse(ctx, frames, size)
		})
		l.backlog.Release(int64(all))
		if err != nil {
			return err
		}
		for _, d := range deltas {
			l.relay(d)
		}
		l.endDrafts(frames)
		// Last, so that whoever has an answer knows that all before it is stored.
		for _, frame := range answers {
			if err := l.answered(ctx, frame); err != nil {
				return err
			}
		}
	}
}

func (l *hostLink) commit(ctx context.Context, frames []wire.Frame, size int) error {
	if len(frames) == 0 {
		return nil
	}
	if l.conn.Plain {
		return l.commitPlain(ctx, frames)
	}
	acks, ended, err := l.hub.ledger.Receive(l.peer, frames)
	if err != nil {
		return storeError{err}
	}
	l.closeLanes(ended)
	return l.owe(ctx, acks, len(frames), size)
}

func (l *hostLink) relay(d *link.Deltas) {
	session, known := l.sessions[d.Run]
	if !known {
		run, err := l.hub.store.Run(d.Run)
		if err != nil || run.Host != l.peer.Host || run.Ended {
			return
		}
		session = run.Session
		l.sessions[d.Run] = session
	}
	l.hub.publish(session, d.Deltas)
}

// endDrafts tells of the blocks that stored frames have completed.
func (l *hostLink) endDrafts(frames []wire.Frame) {
	for _, frame := range frames {
		output, ok := frame.Payload.(*link.Output)
		if !ok {
			continue
		}
		for _, report := range output.Reports {
			if report.Entered != "" { // the run may be another session's now
				delete(l.sessions, frame.SessionID)
			} else if ev := report.Event; ev != nil && ev.Block != "" && ev.Parent == "" {
				l.relay(&link.Deltas{Run: frame.SessionID, Deltas: []api.Delta{{Block: ev.Block, Offset: endOfBlock}}})
			}
		}
	}
}
