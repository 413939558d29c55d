package ledger

import (
	"cmp"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/secret"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/problem"
)

// alertLength keeps an alert within the 4 KB of a push message, even if every character needs an escape.
const alertLength = 300

// alert stores an occasion to tell people of. It goes to other parties and to lock screens, so it holds no secret.
func (rw *rows) alert(kind api.AlertKind, body, ask string) {
	// Before it is cut to length, which could take away what marks a secret as one.
	body = secret.Redact(text.Head(body, 2<<10))
	alert := api.Alert{
		ID: ids.New(), Kind: kind, Title: cmp.Or(Name(secret.Redact(rw.s.Title)), "Session "+rw.s.ID), Body: printable(body, alertLength),
		Session: rw.s.ID, Ask: ask, Route: "#/s/" + rw.s.ID, At: rw.now,
	}
	if ask != "" {
		alert.Route = "#/ask/" + ask
	}
	rw.tx.AddOccasion(alert)
}

// fail records why a turn did not finish. Whoever stopped the run need not be told.
func (rw *rows) fail(f *api.Failure) {
	rw.s.Failure, rw.s.Worked = f, false
	rw.log(notice(api.LevelError, f.Code, f.Message))
	if !rw.willRetry() && !rw.run.Stopping {
		rw.tellOfFailure()
	}
}

func (rw *rows) tellOfFailure() {
	rw.s.Unread = true
	f, failed := rw.s.Failure, "Failed"
	if c := rw.s.Check; f.Code == api.CodeCheckFailed && c != nil && c.Changes != nil {
		failed += " (" + c.Changes.String() + ")"
	}
	rw.alert(api.AlertFailed, failed+": "+f.Message, "")
}

// conclude tells of work once nothing is left of it.
func (rw *rows) conclude() {
	if !rw.s.Worked || !rw.live() || rw.workStatus() != api.StatusDone {
		return
	}
	rw.s.Worked, rw.s.Concluded, rw.s.Unread, rw.s.Retries = false, true, true, 0
	if rw.hasCompany() && rw.s.OpenAsks == 0 {
		return
	}
	finished := finishedText(rw.s.DeniedCalls) + checkText(rw.s.Check)
	if rw.s.OpenAsks > 0 {
		finished += ", but a connection still waits for your answer"
	}
	rw.alert(api.AlertFinished, strings.TrimSuffix(finished+": "+rw.s.LastMessage, ": "), "")
}

// mark sets whether a session is unread and whether it is archived.
func (e *Edit) mark(c Caller, req api.SessionUpdate) error {
	e.s.Unread = *cmp.Or(req.Unread, &e.s.Unread)
	e.s.Archived = *cmp.Or(req.Archived, &e.s.Archived)
	if req.Archived == nil || !*req.Archived {
		return nil
	}
	if e.giveUpRetry(); e.busy() {
		return problem.New(api.CodeSessionBusy, "Session %s is in the middle of a turn. Stop it first, or wait for it.", e.s.ID)
	}
	if e.live() {
		e.log(notice(api.LevelInfo, "stop_requested", c.Name()+" archived the session."))
	}
	e.life.stop()
	e.s.Unread = false
	return nil
}
