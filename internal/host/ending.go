package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/sqldb"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/link"
)

// end makes the next commit stop the agent. A nil failure means that someone asked for it.
func (r *run) end(failure *api.Failure) {
	if !r.cp.Ending {
		r.cp.Ending, r.cp.Failure = true, failure
	}
}

// stopBegan takes the journal's word that the agent is being ended, which reins down does without the host.
func (r *run) stopBegan() {
	r.end(nil)
	if r.cp.Dying = !r.cp.Parking; r.cp.Dying && r.driver.Busy() {
		r.step.Notice(api.LevelDetail, agent.NoticeStopBegan, "The agent is being ended in the middle of a turn.")
	}
}

// dropLateEnds takes back the latest reports that a turn is over, if the agent is being ended. It may
// see its command killed and still say that it has finished, but the turn was cut off all the same.
func (r *run) dropLateEnds(from int) {
	if !r.cp.Dying {
		return
	}
	kept := slices.DeleteFunc(r.step.Reports[from:], func(report agent.Report) bool {
		ev := report.Event
		return report.Failure != nil || ev != nil && ev.Transition != nil && ev.Transition.To != api.StateWorking
	})
	r.step.Reports = r.step.Reports[:from+len(kept)]
}

// afterKeeper reads what a keeper that is gone left in its journal.
func (r *run) afterKeeper(ctx context.Context) error {
	for {
		r.begin()
		more, err := r.read()
		switch {
		case err != nil:
			return r.unreadable(ctx, err)
		case r.step.exit != nil:
			return r.exited(ctx)
		case !more && keeper.Finished(r.dir):
			return r.unreadable(ctx, fmt.Errorf("%w: it lacks its end", keeper.ErrCorrupt))
		case !more:
			return r.finish(ctx, &api.Failure{
				Code:    agent.CodeKeeperLost,
				Message: "The process that kept the agent is gone: it was killed, or the machine restarted. The log may lack its last output. Resume the session to carry on.",
			})
		}
		if err := r.commit(); err != nil {
			return err
		}
	}
}

// unreadable ends a run whose keeper will never be understood. Other errors may pass, and are returned.
func (r *run) unreadable(ctx context.Context, err error) error {
	if !errors.Is(err, keeper.ErrCorrupt) && !errors.Is(err, keeper.ErrJournalVersion) && !errors.Is(err, keeper.ErrProtocolVersion) {
		return err
	}
	failure := &api.Failure{Code: agent.CodeKeeperLost, Message: "The agent's output cannot be read (" + err.Error() + "). " + holeAdvice}
	if r.cp.Ending || r.step.Abort != nil { // it ends with the earlier cause
		r.step.Notice(api.LevelWarning, failure.Code, failure.Message)
	}
	return r.finish(ctx, failure)
}

func (r *run) exited(ctx context.Context) error {
	status := r.step.exit
	how := fmt.Sprintf("exited with status %d", status.Code)
	if status.Signal != "" {
		how = "was killed by " + status.Signal
	}
	switch {
	case status.Stopped, r.bridged() && status.Code == 0: // its terminal has gone
		return r.finish(ctx, nil)
	case status.Error != "":
		return r.finish(ctx, &api.Failure{Code: api.CodeAgentFailed, Message: "The agent could not be started: " + status.Error})
	case !r.driver.Ready():
		return r.finish(ctx, &api.Failure{Code: api.CodeAgentFailed, Message: "The agent " + how + " while starting. Check that `" + r.cp.Agent + "` works on the host."})
	default:
		return r.finish(ctx, &api.Failure{Code: agent.CodeAgentExited, Message: "The agent " + how + ". Resume the session to carry on."})
	}
}

// finish makes sure that no process of the run is left, and reports its end.
// A cause that was found earlier stands before this one.
func (r *run) finish(ctx context.Context, failure *api.Failure) error {
	if r.host.HomeGone() { // a keeper and its journal then only seem to be lost
		return home.ErrGone
	}
	if r.step.Abort != nil {
		r.end(r.step.Abort)
	}
	r.end(failure)
	if err := keeper.End(ctx, r.dir); err != nil {
		return err
	}
	if r.driver != nil {
		park := r.cp.Parking && r.driver.Idle() // else it began a turn by itself at the last moment
		if r.driver.Gone(&r.step.Output); park {
			return r.parked()
		}
	}
	r.holdQueue()
	end := agent.End{Cause: api.Cause{Kind: "control", Event: "stop_requested"}, Taken: r.cp.Taken, Unread: r.unread(), Parked: r.cp.Parked}
	if r.cp.Failure != nil {
		end.Failure = new(*r.cp.Failure)
		if stderr := strings.TrimSpace(r.cp.Stderr); !strings.Contains(end.Failure.Message, stderr) {
			end.Failure.Message += "\nThe agent's stderr:\n" + stderr
		}
		end.Cause = api.Cause{Kind: "process", Event: "process_failed", Detail: end.Failure.Code}
		if end.Failure.Code == agent.CodeStartTimedOut {
			end.Cause.Kind, end.Cause.Event = "timeout", "start_timed_out"
		}
	}
	r.step.Report(agent.Report{End: &end})
	r.cp.Ended = true
	return r.commit()
}

func (r *run) forget(ctx context.Context) error {
	h := r.host
	err := h.db.Write(false, func(tx *sqldb.Tx) error {
		tx.Exec(`DELETE FROM runs WHERE id = $1`, r.id)
		return nil
	})
	if err != nil {
		return fmt.Errorf("forget: %w", err)
	}
	h.mu.Lock()
	delete(h.runs, r.id)
	h.mu.Unlock()
	link.Signal(h.scrubDue)
	h.removeFolder(ctx, r.id)
	close(r.gone)
	return nil
}
