package ledger

import (
	"errors"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/store"
)

// rows are a session and its current run, open for change within a transaction. All parts of an [Edit] share them.
type rows struct {
	tx      *store.Tx
	s       *store.Session
	run     *store.Run
	now     time.Time
	listing store.Listing // as stored
	quiet   bool          // the change is no activity, so the session keeps its time
}

// Save stores the session and its run, with the status that they now come to.
func (rw *rows) Save() {
	rw.dialect().SendWaiting(rw.commanded())
	if rw.s.Failure == nil {
		rw.s.Retry, rw.s.CutOff = nil, false
	}
	rw.conclude()
	rw.s.Status = status(rw.s)
	if isAtRest(rw.s) || rw.s.Status == api.StatusStopped {
		rw.leaveBatch(false)
		rw.endAttempt()
	}
	if !rw.quiet {
		rw.s.UpdatedAt = rw.now
	}
	rw.tx.SaveRun(rw.run)
	rw.tx.SaveSession(rw.s)
	if listing := rw.s.Listing(); listing != rw.listing {
		rw.tx.SaveListing(rw.s.ID, listing)
		rw.listing = listing
	}
}

func status(s *store.Session) api.Status {
	switch {
	case s.Waiting != nil:
		return api.StatusStarting
	case len(s.Jobs) > 0 && s.OpenAsks == 0 && s.State != api.StateSpawning:
		return api.StatusWorking
	case len(s.Jobs) > 0 && s.OpenAsks > 0:
		return api.StatusNeedsYou
	case s.Retry != nil && s.OpenAsks == 0:
		return api.StatusWorking
	case s.State == api.StateEnded && s.QueuedPrompts > s.HeldPrompts: // they wait for the end of a run that did only a job
		return api.StatusStarting
	case s.State == api.StateEnded && (s.Stopped || s.Failure == nil):
		return api.StatusStopped
	case s.State == api.StateEnded:
		return api.StatusFailed
	case s.OpenAsks > 0 && !s.Interrupting:
		return api.StatusNeedsYou
	case s.State == api.StateSpawning:
		return api.StatusStarting
	case s.State == api.StateWorking || s.QueuedPrompts > s.HeldPrompts || s.BackgroundTasks > 0 || s.Winding || s.Member.Coming > 0:
		return api.StatusWorking
	case s.Failure != nil:
		return api.StatusFailed
	default:
		return api.StatusDone
	}
}

// live reports whether the run can still be given work for an agent.
func (rw *rows) live() bool { return !rw.run.Ended && !rw.run.Stopping && !rw.run.OnlyJob }

// log appends an event and returns its seq.
func (rw *rows) log(ev api.Event) int64 {
	rw.s.LastSeq++
	ev.Session, ev.Seq = rw.s.ID, rw.s.LastSeq
	ev.At = ev.At.UTC().Truncate(time.Millisecond)
	if ev.At.IsZero() {
		ev.At = rw.now
	}
	rw.tx.AddEvent(ev)
	return ev.Seq
}

func notice(level api.Level, code, message string) api.Event {
	return api.Event{Kind: api.EventNotice, Text: message, Notice: &api.Notice{Code: code, Level: level}}
}

// move logs a change of state that the hub makes itself.
func (rw *rows) move(to api.State, cause api.Cause) {
	from := rw.s.State
	rw.s.State, rw.s.Activity, rw.s.Interrupting = to, nil, false
	rw.log(api.Event{Kind: api.EventState, Transition: &api.Transition{From: from, To: to, Cause: cause}})
}

// busy reports whether ending the run would cut work short.
func (rw *rows) busy() bool {
	work := rw.s.Status
	if work == api.StatusNeedsYou {
		work = rw.workStatus()
	}
	return rw.s.Waiting != nil || rw.s.Retry != nil || len(rw.s.Jobs) > 0 && !rw.run.Stopping || rw.live() && work != api.StatusDone && work != api.StatusFailed
}

// workStatus is the status but for the asks about connections that have outlasted their turn. No agent waits for those.
func (rw *rows) workStatus() api.Status {
	if rw.s.OpenAsks == 0 || rw.s.State == api.StateWorking {
		return status(rw.s)
	}
	if slices.ContainsFunc(askList{rw}.inState(api.AskOpen), func(ask *store.Ask) bool { return !ask.ForConnection() }) {
		return status(rw.s)
	}
	rest := *rw.s
	rest.OpenAsks = 0
	return status(&rest)
}

func (rw *rows) found(err error) bool {
	if !errors.Is(err, store.ErrNotFound) {
		rw.tx.Fail(err)
	}
	return err == nil
}
