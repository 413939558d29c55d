package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/keeper"
)

// keeperStays reports whether a keeper that has hung up lives on. One that dies closes its socket a moment before its lock is freed.
func (k *Kept) keeperStays(ctx context.Context) bool {
	for deadline := time.Now().Add(time.Second); k.w.Run.Keeper.Alive(); time.Sleep(2 * time.Millisecond) {
		if ctx.Err() != nil || !time.Now().Before(deadline) {
			return true
		}
	}
	return false
}

// readRest reads what a keeper that is gone has left in its journal, and finishes the run.
func (k *Kept) readRest(ctx context.Context) error {
	w := k.w
	for {
		w.Begin()
		more, exit, err := k.readJournal(ctx)
		switch {
		case err != nil:
			return k.finishIfUnreadable(ctx, err)
		case exit != nil:
			return w.Finish(ctx, k.failureOf(exit))
		case !more && w.Run.Keeper.Finished():
			return k.finishIfUnreadable(ctx, fmt.Errorf("%w: it lacks its end", keeper.ErrCorrupt))
		case !more:
			return w.Finish(ctx, &api.Failure{
				Code: agent.CodeKeeperLost,
				Message: "The process that kept the agent is gone: it was killed, or the machine restarted. The log may lack its last output. " +
					agent.ResumeAdvice,
			})
		}
		if err := w.Commit(); err != nil {
			return err
		}
	}
}

// finishIfUnreadable ends a run whose keeper will never be understood. Other errors may pass, and are returned.
func (k *Kept) finishIfUnreadable(ctx context.Context, err error) error {
	if !errors.Is(err, keeper.ErrCorrupt) && !errors.Is(err, keeper.ErrJournalVersion) && !errors.Is(err, keeper.ErrProtocolVersion) {
		return err
	}
	w := k.w
	failure := &api.Failure{Code: agent.CodeKeeperLost, Message: "The agent's output cannot be read (" + err.Error() + "). " + holeAdvice}
	if w.State.IsEnding() || w.Step.Abort != nil { // it ends with the earlier cause
		w.Step.Notice(api.LevelWarning, failure.Code, failure.Message)
	}
	return w.Finish(ctx, failure)
}

// failureOf returns nil for an exit that was asked for.
func (k *Kept) failureOf(exit *keeper.Status) *api.Failure {
	how := fmt.Sprintf("exited with status %d", exit.Code)
	if exit.Signal != "" {
		how = "was killed by " + exit.Signal
	}
	switch refusal := k.w.Sandbox.box.Failure(); {
	case refusal != nil:
		return refusal
	case exit.Stopped, k.MayExit && exit.Code == 0:
		return nil
	case exit.Error != "":
		return &api.Failure{Code: api.CodeAgentFailed, Message: "The agent could not be started: " + exit.Error}
	case !k.w.Agent.ready():
		return &api.Failure{
			Code:    api.CodeAgentFailed,
			Message: "The agent " + how + " while starting. Check that `" + k.w.State.Agent + "` works on the host.",
		}
	}
	return &api.Failure{Code: agent.CodeAgentExited, Message: "The agent " + how + ". " + agent.ResumeAdvice}
}
