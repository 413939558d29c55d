package hostlink

import (
	"context"
	"log/slog"

	"golang.org/x/sync/semaphore"

	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/hub/trouble"
	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

const maxArrivals = 64 // frames that may share one commit

// arrival is a frame on its way from the reader to the store.
type arrival struct {
	wire.Frame
	size int
}

// intake stores a connection's frames. The reader calls add, and all else belongs to the goroutine of run.
type intake struct {
	ledger  ledger.Links
	trouble *trouble.Monitor
	log     *slog.Logger

	conn       *link.Conn
	peer       ledger.Peer
	endpoint   Endpoint
	lanes      *lanes
	requests   *Requests
	serviceKey string
	acks       acks
	text       textFeed

	arrivals chan arrival
	backlog  *semaphore.Weighted // bytes of frames that are read and not stored
}

// add waits while too much has been read and not yet stored.
func (in *intake) add(ctx context.Context, frame wire.Frame, size int) error {
	if err := in.backlog.Acquire(ctx, int64(size)); err != nil {
		return err
	}
	select {
	case in.arrivals <- arrival{frame, size}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// run commits whatever has arrived as one, and then acknowledges it.
func (in *intake) run(ctx context.Context) error {
	for {
		var (
			frames, answers []wire.Frame
			deltas          []*link.Deltas
			size, all       int
		)
		for n := 0; n == 0 || n < maxArrivals && len(in.arrivals) > 0; n++ {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-in.acks.due:
				if err := in.acks.flush(ctx); err != nil {
					return err
				}
			case frame := <-in.arrivals:
				all += frame.size
				if d, ok := frame.Payload.(*link.Deltas); ok {
					deltas = append(deltas, d)
				} else if frame.SessionID == in.serviceKey {
					answers = append(answers, frame.Frame)
				} else {
					frames, size = append(frames, frame.Frame), size+frame.size
				}
			}
		}
		err := in.trouble.WithRoom(ctx, func() error {
			in.conn.Excuse() // while this waits, the reader soon does too
			return in.commitOrRefuse(ctx, frames, size)
		})
		in.backlog.Release(int64(all))
		if err != nil {
			return err
		}
		for _, d := range deltas {
			in.text.publish(d)
		}
		in.text.endBlocks(frames)
		// Last, so that whoever has an answer knows that all before it is stored.
		for _, frame := range answers {
			if err := in.answered(ctx, frame); err != nil {
				return err
			}
		}
	}
}

func (in *intake) commit(ctx context.Context, frames []wire.Frame, size int) error {
	if len(frames) == 0 {
		return nil
	}
	stored, err := in.endpoint.Store(frames)
	if err != nil {
		return storeError{err}
	}
	in.forget(stored.Ended...)
	if len(stored.Resend) > 0 {
		in.forget(stored.Resend...)
		in.ledger.Store.Ring(store.TopicCommands(in.peer.Host))
	}
	for session, deltas := range stored.Deltas {
		if len(deltas) > 0 {
			in.text.deltas.Publish(session, deltas)
		}
	}
	if stored.AckNow {
		return in.acks.sendNow(ctx, stored.Acks)
	}
	return in.acks.add(ctx, stored.Acks, len(frames), size)
}

// forget drops what the connection has of some runs.
func (in *intake) forget(runs ...string) {
	for _, run := range runs {
		in.lanes.close(run)
		delete(in.text.sessions, run)
	}
}

// answered hands the answer to one of protocol 9's requests to whoever waits for it.
func (in *intake) answered(ctx context.Context, frame wire.Frame) error {
	if id := link.RequestID(frame.Payload); id != nil {
		in.requests.answers.Deliver(*id, frame.Payload)
	}
	return in.acks.sendNow(ctx, []wire.Cursor{{SessionID: frame.SessionID, Seq: frame.Seq}})
}
