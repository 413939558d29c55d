package ledger

import (
	"errors"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/dialog"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/wire/interaction"
)

// Respond takes a response to an ask's next step. The last step answers the ask; until then it stays open to any answer.
func (l Asks) Respond(c Caller, id string, response []byte) (string, error) {
	return write(l.Store, request{Caller: c, operation: "respond", target: id, body: response}, func(tx *store.Tx) (string, error) {
		ask, err := tx.Ask(id)
		if err != nil {
			return "", err
		}
		if ask.State != api.AskOpen {
			p := problem.New(string(interaction.ResponseNotAllowed), "%v", settled(&ask.Ask))
			p.Path, p.Ask = "$.state", &ask.Ask
			return "", p
		}
		e, err := Open(tx, ask.Session)
		if err != nil {
			return "", err
		}
		if err := e.steeredBy(c); err != nil {
			return "", err
		}
		step := dialog.Next(e.s, ask, e.now)
		if step == nil {
			return "", problem.New(api.CodeNotFound, "Ask %s is no question on a terminal. Answer it as any other ask.", id)
		}
		// The projection is made anew, so the caller's copy may be of any age.
		r, err := interaction.NormalizeResponse(response, step.Projection, time.Time{})
		if fault, ok := errors.AsType[*interaction.Error](err); ok {
			p := problem.New(string(fault.Code), "The response was refused: %s. The ask is still open.", printable(fault.Error(), 300))
			p.Path = fault.Path
			return "", p
		} else if err != nil {
			return "", err
		}
		partial, answer := step.Take(r)
		if answer != nil {
			return id, acceptAnswer(tx, c, ask, *answer)
		}
		ask.Partial = partial
		tx.SaveAsk(ask)
		sofar := ask.Ask
		sofar.Answer = &api.Answer{Answers: partial.Answers}
		e.asks.recordAnswer(c.actor(), "step", &sofar)
		return id, nil
	})
}
