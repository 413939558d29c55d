package hostlink

import (
	"context"
	"errors"
	"slices"

	"github.com/reins/reins/internal/base/disk"
	"github.com/reins/reins/internal/base/sqldb"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

// A host sends a frame until it is acknowledged. So one that cannot be read or stored fails its run, and never the link.

// commitOrRefuse stores frames together, or else one by one to find the one at fault.
func (in *intake) commitOrRefuse(ctx context.Context, frames []wire.Frame, size int) error {
	passOver := func(f wire.Frame) bool { return in.endpoint.Disowned(f.SessionID) }
	unreadable := func(f wire.Frame) bool { return f.Payload.Kind() == new(link.Unreadable).Kind() }
	if !slices.ContainsFunc(frames, passOver) && !slices.ContainsFunc(frames, unreadable) {
		if err := in.commit(ctx, frames, size); !framesFault(err) {
			return err
		}
	}
	for _, frame := range frames {
		var err error
		if bad, ok := frame.Payload.(*link.Unreadable); ok && !passOver(frame) {
			err = in.refuse(ctx, frame, bad.Reason)
		} else if !passOver(frame) {
			err = in.commit(ctx, []wire.Frame{frame}, size/len(frames))
			if framesFault(err) && frame.SessionID != "" {
				err = in.refuse(ctx, frame, err.Error())
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// framesFault reports whether a commit failed for what its frames hold.
func framesFault(err error) bool {
	_, unstored := errors.AsType[storeError](err)
	_, violation := errors.AsType[*link.Violation](err)
	return unstored && !violation && !sqldb.Failing(err) && !disk.Full(err)
}

// storeError tells a failure to store frames from one to acknowledge them.
type storeError struct{ error }

func (e storeError) Unwrap() error { return e.error }

func (in *intake) refuse(ctx context.Context, frame wire.Frame, why string) error {
	run := frame.SessionID
	if err := in.ledger.Refuse(in.peer, run, frame.Seq, why); err != nil {
		return err
	}
	in.log.Error("a frame is refused, and its run is ended", "host", in.peer.Host, "run", text.Line(run, 40), "error", why)
	in.forget(run)
	return in.endpoint.Disown(ctx, frame, why)
}
