package host

import (
	"context"
	"errors"
	"fmt"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/panics"
	"github.com/reins/reins/internal/base/text"
)

// errDamaged marks a record of a run that cannot be read or written, however often that is tried.
var errDamaged = errors.New("the host's record of the run is damaged")

func damaged(what string, err error) error { return fmt.Errorf("%w: %s: %w", errDamaged, what, err) }

const holeAdvice = "The log may have a hole here. Resume the session to carry on."

var failureCrashed = api.Failure{
	Code:    agent.CodeHostCrashed,
	Message: "Something that this agent printed crashed reins on its host, so it is not read again. " + holeAdvice,
}

// hopeless returns the failure that ends a run after err, or nil if err may pass.
func (r *run) hopeless(err error) *api.Failure {
	if p, ok := errors.AsType[*panics.Error](err); ok {
		r.host.Log.Error("a run has panicked, and is ended", "run", r.id, "error", err, "stack", p.Stack)
		return &api.Failure{Code: api.CodeInternal, Message: "reins failed on this run (" + p.Error() + "). The host's log has more. " + holeAdvice}
	}
	if errors.Is(err, errDamaged) {
		r.host.Log.Error("a run cannot go on, and is ended", "run", r.id, "error", err)
		return &api.Failure{Code: agent.CodeHostLostRun, Message: "The run cannot go on, as " + text.Line(err.Error(), 300) + ". " + holeAdvice}
	}
	return nil
}

// abandon ends a run without its driver or its journal, either of which may be what failed.
func (r *run) abandon(ctx context.Context, failure *api.Failure) error {
	r.host.abandoned.Store(r.process, true)
	if err := r.reload(); errors.Is(err, errDamaged) {
		received := r.received.Load()
		r.cp = checkpoint{Session: r.session(), Received: received, Taken: received, Sent: r.sent.Load(), Pruned: r.pruned.Load()}
		if r.plain {
			r.cp.Plain = &plainRun{Key: r.key}
		}
	} else if err != nil {
		return err
	}
	if !r.cp.Ended {
		r.cp.Ending, r.cp.Failure, r.cp.Parked, r.cp.Driver = true, failure, false, nil
		if err := r.finish(ctx, failure); err != nil {
			return err
		}
	}
	r.markEnded()
	return r.linger(ctx)
}
