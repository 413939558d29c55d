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

// tell stores an occasion to tell people of. It goes to other parties and to lock screens, so it holds no secret.
func (e *edit) tell(kind api.AlertKind, body, ask string) {
	// Before it is cut to length, which could take away what marks a secret as one.
	body = secret.Redact(text.Head(body, 2<<10))
	alert := api.Alert{
		ID: ids.New(), Kind: kind, Title: cmp.Or(Name(secret.Redact(e.s.Title)), "Session "+e.s.ID), Body: printable(body, alertLength),
		Session: e.s.ID, Ask: ask, Route: "#/s/" + e.s.ID, At: e.now,
	}
	if ask != "" {
		alert.Route = "#/ask/" + ask
	}
	e.tx.AddOccasion(alert)
}

func (e *edit) tellAsk(ask *api.Ask) {
	body := "Needs you."
	switch {
	case len(ask.Questions) > 0:
		body = "Asks: " + ask.Questions[0].Prompt
	case ask.Kind == api.AskPlan:
		body = "Has a plan: " + strings.TrimLeft(ask.Plan, "# \n")
	case ask.OverBudget() && ask.Rule == api.RuleUncountedBudget:
		body = ask.Reason
	case ask.OverBudget():
		body = "Reached a budget. " + ask.Reason
	case ask.Tool != nil:
		body = "Allow " + ask.Tool.Name + "? " + cmp.Or(ask.Tool.Command, ask.Tool.Path, ask.Tool.Summary)
	}
	e.tell(api.AlertAsk, body, ask.ID)
}

// fail records why a turn did not finish. Whoever stopped the run need not be told.
func (e *edit) fail(f *api.Failure) {
	e.s.Failure, e.s.Worked = f, false
	e.log(notice(api.LevelError, f.Code, f.Message))
	if !e.run.Stopping {
		e.s.Unread = true
		e.tell(api.AlertFailed, "Failed: "+f.Message, "")
	}
}

// conclude tells of work once nothing is left of it.
func (e *edit) conclude() {
	if !e.s.Worked || !e.live() || status(e.s) != api.StatusDone {
		return
	}
	e.s.Worked, e.s.Concluded, e.s.Unread = false, true, true
	e.tell(api.AlertFinished, strings.TrimSuffix(finishedText(e.s.DeniedCalls)+": "+e.s.LastMessage, ": "), "")
}

// busy reports whether ending the run would cut work short.
func (e *edit) busy() bool {
	return e.live() && e.s.Status != api.StatusDone && e.s.Status != api.StatusFailed
}

// mark sets whether a session is unread and whether it is archived.
func (e *edit) mark(c Caller, req api.SessionUpdate) error {
	e.s.Unread = *cmp.Or(req.Unread, &e.s.Unread)
	e.s.Archived = *cmp.Or(req.Archived, &e.s.Archived)
	if req.Archived == nil || !*req.Archived {
		return nil
	}
	if e.busy() {
		return problem.New(api.CodeSessionBusy, "Session %s is in the middle of a turn. Stop it first, or wait for it.", e.s.ID)
	}
	if e.live() {
		e.log(notice(api.LevelInfo, "stop_requested", c.Name()+" archived the session."))
	}
	e.stop()
	e.s.Unread = false
	return nil
}
