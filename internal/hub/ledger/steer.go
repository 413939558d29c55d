package ledger

import (
	"cmp"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/wire/steer"
)

// Steer carries out a frame, and returns the id of the prompt, the ask or, for a cancel, the session.
func (l Sessions) Steer(c Caller, session string, f steer.Frame) (string, error) {
	return write(l.Store, request{c, "steer", session, f, f.Kind == steer.Prompt}, func(tx *store.Tx) (string, error) {
		if f.Kind == steer.Permission {
			return permit(tx, c, session, f)
		}
		e, err := Open(tx, session)
		if err != nil {
			return "", err
		}
		id := session
		if f.Kind == steer.Cancel {
			e.life.cancel(c, *cmp.Or(f.Reason, new("")))
		} else if id, err = e.prompt(c, api.NewPrompt{Text: f.Text}); err != nil {
			return "", err
		}
		e.Save()
		return id, nil
	})
}

func permit(tx *store.Tx, c Caller, session string, f steer.Frame) (string, error) {
	id, err := Resolve(tx.Reader, store.KindAsk, f.RequestID)
	if err != nil {
		return "", err
	}
	ask, err := tx.Ask(id)
	if err != nil {
		return "", err
	}
	if ask.Session != session {
		return "", problem.New(api.CodeNotFound,
			"Session %s has no ask %s: that belongs to session %s. Nothing was answered.", session, id, ask.Session)
	}
	answer := api.Answer{Decision: api.Deny}
	if f.Outcome == steer.Granted {
		answer.Decision = api.Allow
	}
	return id, answerAsk(tx, c, ask, answer)
}
