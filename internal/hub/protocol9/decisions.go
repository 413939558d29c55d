package protocol9

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link/protocol9"
)

const (
	maxDecisionBytes = 8 << 20
	// HTTP clients and proxies give up on silence within minutes, and JSON may start with spaces.
	decisionPulse = 25 * time.Second
)

// Decisions answers the hosts' requests to run a tool.
type Decisions struct{ Store *store.Store }

// Serve answers one, when the gate or a person has.
func (d Decisions) Serve(w http.ResponseWriter, r *http.Request, host *store.Host) error {
	var call protocol9.Call
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxDecisionBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return problem.TooLarge("A call", maxDecisionBytes)
	} else if err != nil || json.Unmarshal(data, &call) != nil || call.Tool == "" || len(call.Use)+len(call.Cwd) > 8<<10 {
		return problem.New(api.CodeInvalid, "That is not a decision request of protocol 9.")
	}
	decision, ask, err := d.decide(host.ID, call)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	if decision == nil {
		if err = d.awaitAnswer(r.Context(), w, ask); err == nil {
			decision, err = d.collect(host.ID, call, ask.ID)
		}
	}
	if err != nil {
		// Whatever is written now is no decision, so the host denies.
		return errors.Join(problem.New(api.CodeUnavailable, "No decision was made."), d.abandon(ask.ID))
	}
	_ = json.NewEncoder(w).Encode(decision) // the host's transitions say whether it arrived
	return nil
}

// awaitAnswer returns nil once the ask is no longer open, or its time is up.
func (d Decisions) awaitAnswer(ctx context.Context, w http.ResponseWriter, ask *store.Ask) error {
	changed, stop := d.Store.Watch(store.TopicSession(ask.Session))
	defer stop()
	expired, pulse := time.After(time.Until(*ask.ExpiresAt)), time.Tick(decisionPulse)
	for {
		if now, err := d.Store.Ask(ask.ID); errors.Is(err, store.ErrNotFound) || err == nil && now.State != api.AskOpen {
			return ctx.Err()
		} else if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-expired:
			return nil
		case <-changed:
		case <-pulse:
			_, _ = io.WriteString(w, " ")
			_ = http.NewResponseController(w).Flush() // a host that has left cancels ctx
		}
	}
}

// decide judges a call. It returns the decision, or else the ask that a person is to answer.
func (d Decisions) decide(host string, request protocol9.Call) (decision *protocol9.Decision, ask *store.Ask, err error) {
	err = d.Store.Write(func(tx *store.Tx) error {
		pr, err := openRequest(tx, host, request)
		if pr == nil || err != nil {
			decision = deny("The session has ended.")
			return err
		}
		pr.ask.ID, pr.ask.Subagent = cmp.Or(request.Use, ids.New()), request.Subagent != nil
		id := ledger.AskID(pr.run.ID, pr.ask.ID)
		// One answer is for one request: a second could bring another input under the same id.
		if _, err := tx.Ask(id); !errors.Is(err, store.ErrNotFound) {
			decision = deny("This call has been asked about already.")
			return err
		}
		tx.AckCommands(pr.run, 1) // whatever becomes of its frames, it has started
		if decision, err = pr.judge(); err != nil {
			return err
		}
		pr.record()
		if decision == nil {
			ask, err = tx.Ask(id)
		}
		return err
	})
	return decision, ask, err
}

// collect takes the answer to an ask that is no longer open, for the request that waits. An ask
// that is still open has expired. It is stored as taken first, so that it is never sent twice.
func (d Decisions) collect(host string, request protocol9.Call, id string) (decision *protocol9.Decision, err error) {
	err = d.Store.Write(func(tx *store.Tx) error {
		pr, err := openRequest(tx, host, request)
		decision = deny("The session has ended.")
		if pr == nil || err != nil {
			return err
		}
		ask, err := tx.Ask(id)
		if err != nil {
			return err
		}
		switch verdict := pr.gate.Judge(pr.call); {
		case ask.State == api.AskOpen:
			decision = deny(agent.Unanswered(ask.Kind))
			pr.edit.CloseAsk(ask, api.AskExpired, fmt.Sprintf("Nobody answered within %s, so it was denied.", ask.ExpiresAt.Sub(ask.CreatedAt)))
		case ask.State != api.AskAnswered:
			decision = deny(cmp.Or(ask.Outcome, "Nobody allowed this."))
		case ask.Answer.Decision == api.Allow && verdict.Action == gate.Deny:
			decision = deny(verdict.Reason)
			pr.out.Judged(pr.call, verdict)
			pr.edit.CloseAsk(ask, api.AskWithdrawn, verdict.Reason)
		default:
			ask.Command = 0
			tx.SaveAsk(ask)
			decision, err = pr.decisionOf(ask, request.Input)
		}
		pr.record()
		return err
	})
	return decision, err
}

// abandon withdraws an ask whose request has gone.
func (d Decisions) abandon(id string) error {
	return d.Store.Write(func(tx *store.Tx) error {
		ask, err := tx.Ask(id)
		if err != nil {
			return err
		}
		e, err := ledger.Open(tx, ask.Session)
		if err == nil {
			e.CloseAsk(ask, api.AskWithdrawn, protocol9.GaveUp)
			e.Save()
		}
		return err
	})
}
