package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/panics"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host/crash"
)

// retryTime is the pause after a failure of the disk or the database.
const retryTime = 2 * time.Second

const holeAdvice = "The log may have a hole here. " + agent.ResumeAdvice

// ErrGone means that the host has forgotten a run.
var ErrGone = errors.New("the run is forgotten")

// supervise is the run's goroutine. It treats a failure as a restart would: a new worker
// carries on from the checkpoint. A failure that would only come again ends the run.
func (r *Run) supervise(ctx context.Context) {
	env := r.runs.env
	defer env.Crashes.Enter(r.ID)()
	var fatal *api.Failure
	if crash.CausedBy(r.Dir) {
		env.Log.Error("a run has crashed the host, and is ended", "run", r.ID)
		fatal = &api.Failure{
			Code:    agent.CodeHostCrashed,
			Message: "Something that this agent printed crashed reins on its host, so it is not read again. " + holeAdvice,
		}
	}
	for {
		err := panics.Catch(func() error {
			if fatal != nil {
				return r.abandon(ctx, fatal)
			}
			return r.attempt(ctx)
		})
		if err == nil || ctx.Err() != nil {
			return
		}
		if fatal == nil {
			if fatal = r.fatalFailure(err); fatal != nil {
				continue
			}
		}
		if !env.Disk.Caused(err) && !errors.Is(err, home.ErrGone) {
			env.Log.Error("a run is held up, and will be tried again", "run", r.ID, "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(retryTime):
		}
	}
}

func (r *Run) attempt(ctx context.Context) error {
	for {
		if r.runs.env.HomeGone() {
			return home.ErrGone
		}
		w, err := r.loadWorker()
		if err != nil {
			return err
		}
		if again, err := w.work(ctx); !again {
			return err
		}
	}
}

func (r *Run) loadWorker() (*Worker, error) {
	var cp Checkpoint
	data, err := r.runs.env.DB.Checkpoint(r.ID)
	if err == nil {
		err = decode(data, &cp)
	}
	if err != nil {
		return nil, fmt.Errorf("load checkpoint: %w", err)
	}
	return newWorker(r, &cp)
}

// fatalFailure returns the failure that ends a run after err, or nil if err may pass.
func (r *Run) fatalFailure(err error) *api.Failure {
	log := r.runs.env.Log
	if p, ok := errors.AsType[*panics.Error](err); ok {
		log.Error("a run has panicked, and is ended", "run", r.ID, "error", err, "stack", p.Stack)
		return &api.Failure{Code: api.CodeInternal, Message: "reins failed on this run (" + p.Error() + "). The host's log has more. " + holeAdvice}
	}
	if errors.Is(err, errDamaged) {
		log.Error("a run cannot go on, and is ended", "run", r.ID, "error", err)
		return &api.Failure{Code: agent.CodeHostLostRun, Message: "The run cannot go on, as " + text.Line(err.Error(), 300) + ". " + holeAdvice}
	}
	return nil
}

// abandon ends a run without its driver or its journal, either of which may be what failed.
func (r *Run) abandon(ctx context.Context, failure *api.Failure) error {
	r.runs.abandoned.Store(r.TerminalProcess, true)
	w, err := r.loadWorker()
	if errors.Is(err, errDamaged) {
		last := r.Standing()
		w, err = newWorker(r, &Checkpoint{Session: last.Session, Cursors: Cursors{
			Received: last.Received, Taken: last.Received, Sent: r.Outbox.sent.Load(), Pruned: r.Outbox.pruned.Load(),
		}})
	}
	if err != nil {
		return err
	}
	if w.State.Phase() != Ended {
		w.State.Failure, w.State.Driver = failure, nil // whatever cause there was before
		if err := w.Finish(ctx, failure); err != nil {
			return err
		}
	}
	return w.waitForHub(ctx)
}

// persist repeats something that is done for one run until it works, ctx ends or the run is gone. Only that
// run waits meanwhile: hanging up would cost every other run its link, and bring the same step again.
func (r *Run) persist(ctx context.Context, what string, try func() error) error {
	const firstPause = 50 * time.Millisecond
	for pause := firstPause; ; pause = min(2*pause, retryTime) {
		err := try()
		if err == nil || ctx.Err() != nil {
			return err
		}
		if env := r.runs.env; !env.Disk.Caused(err) && pause == firstPause {
			env.Log.Warn("a run waits, as it cannot "+what+"; that is tried again", "run", r.ID, "error", err)
		}
		select {
		case <-ctx.Done():
			return err
		case <-r.gone:
			return ErrGone
		case <-time.After(pause):
		}
	}
}

// Until polls for a condition, until ctx ends.
func Until(ctx context.Context, holds func() bool) error {
	for !holds() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}
