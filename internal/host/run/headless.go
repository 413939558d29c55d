package run

import (
	"context"
	"time"

	"github.com/reins/reins/internal/keeper"
)

// headless is the [Process] of an agent that the host starts, under a keeper and with no terminal.
type headless struct{ *Kept }

// Headless makes that process.
func Headless(w *Worker) Process {
	if w.State.NoAgent {
		return agentless{w}
	}
	if w.Upstream.CanResume() {
		w.parking.allowed = true
		w.Turns.Guard(soleWriter{w.Conversation, w.Run.Keeper, w.Step, w.Agent, w.Turns, w.parking})
	}
	return headless{NewKept(w, func(context.Context) { w.Conversation.followReports() })}
}

func (h headless) Open(ctx context.Context) error {
	w := h.w
	if w.startup.replacing() && w.State.Driver != nil {
		if err := h.discard(ctx); err != nil {
			return err
		}
	}
	if w.State.Driver == nil {
		if w.State.IsEnding() { // it was stopped just as its set-up had ended
			return w.Finish(ctx, nil)
		}
		if err := w.Upstream.Start(ctx); err != nil || !w.State.HasProcess() {
			return err
		}
	}
	if w.State.NoAgent {
		w.Process = agentless{w}
		return nil
	}
	return h.Connect(ctx)
}

// discard ends the process that hung, and leaves the run as it was before that was started.
func (h headless) discard(ctx context.Context) error {
	w, cp := h.w, h.w.State
	if err := w.Run.Keeper.Reset(ctx); err != nil {
		return err
	}
	cp.Driver, cp.Journal, cp.Stderr = nil, keeper.Cursor{}, ""
	w.Step.written = cp.LastWrite // none is for the next process
	w.Step.Sync()                 // or a crash could discard that one too
	return w.Commit()
}

func (h headless) Tick() {
	h.w.startup.tick()
	if h.w.Run.Disowned() {
		h.w.State.End(nil)
	}
}

func (h headless) Settle(more bool) { h.w.parking.parkIfDue(more) }

func (h headless) Next(more bool) (time.Time, <-chan struct{}) {
	due, sooner := h.Kept.Next(more)
	return earliest(due, h.w.startup.due(), h.w.parking.due), sooner
}
