package ledger

import (
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/schema"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

func checkSchema(text string) error {
	if text == "" {
		return nil
	}
	if _, err := schema.Compile([]byte(text)); err != nil {
		return problem.New(api.CodeInvalid, "The schema cannot be used: %v.", err)
	}
	return nil
}

// ResultOf returns a session's last answer. It never takes that of an earlier turn, or the start of one that was cut short.
func ResultOf(db store.Reader, s *store.Session) (api.Result, error) {
	result := api.Result{Session: s.ID}
	switch {
	case s.Status == api.StatusStarting || s.Status == api.StatusWorking || s.State == api.StateWorking:
		return result, problem.New(api.CodeSessionBusy, "Session %s has not finished. `reins wait %[1]s` waits for it.", s.ID)
	case s.Failure != nil && s.Failure.Code != api.CodeCheckFailed: // a check follows a turn that has finished
		return result, noResult(s, "it did not finish ("+s.Failure.Code+")")
	}
	message, err := lastMessage(db, s)
	if err != nil {
		return result, err
	}
	result.Seq, result.Text = message.Seq, message.Text
	if message.Blob != nil {
		var whole strings.Builder
		if err := db.CopyBlob(&whole, *message.Blob); err != nil {
			return result, err
		}
		result.Text = whole.String()
	}
	instructions, err := db.Instructions(s.ID)
	if err != nil || instructions.Schema == "" {
		return result, err
	}
	// The host has done so too. But a turn in a terminal has no schema, a cancel clears a failure, and masking changes the text.
	compiled, err := schema.Compile([]byte(instructions.Schema))
	if err == nil {
		err = compiled.Validate([]byte(result.Text))
	}
	if err != nil {
		return result, problem.Of(agent.SchemaMismatch(err.Error()))
	}
	result.Validated = true
	return result, nil
}

func noResult(s *store.Session, why string) error {
	return problem.New(api.CodeNoResult, "Session %s has no answer: %s. `reins logs %[1]s` shows what happened.", s.ID, why)
}

// lastMessage reads the log backwards, to the start of the last turn at most. If that has no message, the event is empty.
func lastMessage(db store.Reader, s *store.Session) (api.Event, error) {
	redone := 0 // the undos further back that a redo has made up for
	for before := s.LastSeq + 1; ; {
		page, err := db.EventsBefore(s.ID, before, 100, false)
		if err != nil {
			return api.Event{}, err
		} else if len(page) == 0 {
			return api.Event{}, noResult(s, "it has had no turn")
		}
		for _, stored := range page {
			ev, err := stored.Decode()
			before = stored.Seq
			switch {
			case err != nil:
				return ev, err
			case ev.Kind == api.EventMessage && ev.Parent == "" && ev.Cut:
				return ev, noResult(s, "it was too long to be kept whole")
			case ev.Kind == api.EventMessage && ev.Parent == "":
				return ev, nil
			case beginsTurn(ev):
				return api.Event{}, nil
			case cutsTurnShort(ev):
				return ev, noResult(s, "its last turn did not finish")
			case succeeded(ev.Job, api.JobRedo):
				redone++
			case succeeded(ev.Job, api.JobUndo):
				if redone--; redone < 0 {
					return ev, noResult(s, "its last turn was undone")
				}
			}
		}
	}
}

// beginsTurn goes by the prompt for a turn that was imported, as that has no changes of state.
func beginsTurn(ev api.Event) bool {
	return ev.Transition != nil && ev.Transition.To == api.StateWorking || ev.Kind == api.EventPrompt && ev.Prompt != nil && ev.Prompt.By == importedBy
}

func cutsTurnShort(ev api.Event) bool {
	t := ev.Transition
	return t != nil && t.From == api.StateWorking && slices.Contains([]api.State{api.StateInterrupted, api.StateErrored, api.StateEnded}, t.To)
}

func succeeded(job *api.Job, kind api.JobKind) bool {
	return job != nil && job.Kind == kind && job.State == api.JobSucceeded
}
