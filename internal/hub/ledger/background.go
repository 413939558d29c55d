package ledger

import (
	"cmp"
	"errors"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/store"
)

// stopInput is what the audit has of the stop of a command in the background: the request or, in a second row, its outcome.
type stopInput struct {
	ID      string `json:"id"`
	Command string `json:"command,omitempty"`
	Error   string `json:"error,omitempty"`
}

func (in stopInput) summary() string { return cmp.Or(in.Error, in.Command, "command "+in.ID) }

// StopCommand audits stop, which asks a session's host to end the command whose id starts with prefix.
// The request is stored first, so that no crash hides who made it.
func StopCommand(db *store.Store, c Caller, s *store.Session, prefix string, stop func() (api.BackgroundCommand, error)) (api.BackgroundCommand, error) {
	add := func(tx *store.Tx, action string, input stopInput) error {
		if _, err := tx.Session(s.ID); err != nil { // once it is removed, nothing would erase the input
			return err
		}
		record(tx, c.actor(), api.AuditRow{Kind: api.AuditBackground, Action: action, Host: s.Host, Session: s.ID}, input)
		return nil
	}
	if _, err := write(db, request{Caller: c}, func(tx *store.Tx) (string, error) { return s.ID, add(tx, "stop", stopInput{ID: prefix}) }); err != nil {
		return api.BackgroundCommand{}, err
	}
	stopped, failure := stop()
	action, outcome := "succeeded", stopInput{ID: stopped.ID, Command: stopped.Command}
	if failure != nil {
		action, outcome = "failed", stopInput{ID: prefix, Error: failure.Error()}
		if told, ok := errors.AsType[*api.Problem](failure); ok {
			outcome.Error = told.Detail
		}
	}
	if err := db.Write(func(tx *store.Tx) error { return add(tx, action, outcome) }); err != nil && !errors.Is(err, store.ErrNotFound) {
		return stopped, cmp.Or(failure, err)
	}
	return stopped, failure
}
