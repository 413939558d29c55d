package ledger

import (
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/store"
)

// edit is a session and its current run, open for change within a transaction.
type edit struct {
	tx      *store.Tx
	s       *store.Session
	run     *store.Run
	now     time.Time
	listing store.Listing // as stored
	quiet   bool          // the change is no activity, so the session keeps its time
}

func newEdit(tx *store.Tx, s *store.Session, run *store.Run) *edit {
	return &edit{tx: tx, s: s, run: run, now: now(), listing: s.Listing()}
}

func open(tx *store.Tx, id string) (*edit, error) {
	s, err := tx.Session(id)
	if err != nil {
		return nil, err
	} else if s.Expiring {
		return nil, store.ErrNotFound
	}
	if s.Run == "" { // it was imported
		return newEdit(tx, s, &store.Run{Ended: true}), nil
	}
	run, err := tx.Run(s.Run)
	if err != nil {
		return nil, err
	}
	return newEdit(tx, s, run), nil
}

// change applies fn to the session that the request targets, and returns its id.
func (l Ledger) change(r request, fn func(*edit) error) (string, error) {
	return l.write(r, func(tx *store.Tx) (string, error) {
		e, err := open(tx, r.target)
		if err != nil {
			return "", err
		}
		if err := fn(e); err != nil {
			return "", err
		}
		e.save()
		return e.s.ID, nil
	})
}

func (e *edit) save() {
	e.releasePrompt()
	e.conclude()
	if e.s.Status = status(e.s); !e.quiet {
		e.s.UpdatedAt = e.now
	}
	e.tx.SaveRun(e.run)
	e.tx.SaveSession(e.s)
	if listing := e.s.Listing(); listing != e.listing {
		e.tx.SaveListing(e.s.ID, listing)
		e.listing = listing
	}
}

func status(s *store.Session) api.Status {
	switch {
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

// live reports whether the run can still be given commands.
func (e *edit) live() bool { return !e.run.Ended && !e.run.Stopping }

// log appends an event and returns its seq.
func (e *edit) log(ev api.Event) int64 {
	e.s.LastSeq++
	ev.Session, ev.Seq = e.s.ID, e.s.LastSeq
	if ev.At = ev.At.UTC().Truncate(time.Millisecond); ev.At.IsZero() {
		ev.At = e.now
	}
	e.tx.AddEvent(ev)
	return ev.Seq
}

func notice(level api.Level, code, message string) api.Event {
	return api.Event{Kind: api.EventNotice, Text: message, Notice: &api.Notice{Code: code, Level: level}}
}

// move logs a change of state that the hub makes itself.
func (e *edit) move(to api.State, cause api.Cause) {
	from := e.s.State
	e.s.State, e.s.Activity, e.s.Interrupting = to, nil, false
	e.log(api.Event{Kind: api.EventState, Transition: &api.Transition{From: from, To: to, Cause: cause}})
}
