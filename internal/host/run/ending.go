package run

import (
	"cmp"
	"context"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/home"
)

// Finish makes sure that no process of the run is left, and commits the run's end, or that it is parked.
// A cause that was found earlier stands before this one.
func (w *Worker) Finish(ctx context.Context, failure *api.Failure) error {
	if w.Env.HomeGone() { // a keeper and its journal then only seem to be lost
		return home.ErrGone
	}
	s, cp := w.Step, w.State
	cp.End(cmp.Or(s.Abort, failure))
	if err := w.Env.Launcher.End(ctx, w.Run.Dir); err != nil {
		return err
	}
	if left := w.Sandbox.close(); left != nil {
		s.Report(agent.Report{Failure: left})
	}
	w.History.runEnds()
	if err := w.Jobs.windUp(ctx); err != nil {
		return err
	}
	if w.Agent.started() {
		idle := w.Agent.idle() || cp.History.Replacing // else it began a turn by itself at the last moment
		w.Agent.Gone(&s.Output)
		if idle && cp.enter(Parked) {
			s.Report(agent.Report{Facts: &agent.Facts{Parked: true}})
			return w.Commit()
		}
	}
	w.Turns.tellWatchers()
	s.Report(agent.Report{End: w.describeEnd()})
	cp.enter(Ended)
	return w.Commit()
}

func (w *Worker) describeEnd() *agent.End {
	cp := w.State
	end := &agent.End{Cause: api.Cause{Kind: "control", Event: "stop_requested"}, Taken: cp.Taken, Unread: cp.queuedPrompts()}
	if cp.Failure == nil {
		end.Parked = cp.Phase() == Parked && w.Run.staysParked()
		return end
	}
	end.Failure = new(*cp.Failure)
	if stderr := strings.TrimSpace(cp.Stderr); !strings.Contains(end.Failure.Message, stderr) {
		end.Failure.Message += "\nThe agent's stderr:\n" + stderr
	}
	end.Cause = api.Cause{Kind: "process", Event: "process_failed", Detail: end.Failure.Code}
	if end.Failure.Code == agent.CodeStartTimedOut {
		end.Cause.Kind, end.Cause.Event = "timeout", "start_timed_out"
	}
	return end
}

// waitWhileParked holds a parked run until it is wanted or stopped, and then ends it.
func (w *Worker) waitWhileParked(ctx context.Context) error {
	*w.Agent = Agent{}
	if err := w.takeLateWhile(ctx, func() bool { return !w.State.Wanted && w.Run.staysParked() }); err != nil {
		return err
	}
	w.Begin()
	return w.Finish(ctx, nil)
}

// waitForHub keeps an ended run until the hub has all of it, and then forgets it.
func (w *Worker) waitForHub(ctx context.Context) error {
	r := w.Run
	if !r.HasEnded() { // an earlier worker may have got this far
		close(r.ended)
	}
	if err := w.takeLateWhile(ctx, func() bool { return r.Outbox.acked.Load() < w.State.Sent && !r.Disowned() }); err != nil {
		return err
	}
	return w.Runs.forget(ctx, r)
}
