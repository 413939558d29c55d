package hub

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link/protocol9"
)

const (
	maxDecisionBytes = 8 << 20
	// HTTP clients and proxies give up on silence within minutes, and JSON may start with spaces.
	decisionPulse = 25 * time.Second
)

// decide answers a plain host's request to run a tool, when the gate or a person has.
func (h *Hub) decide(w http.ResponseWriter, r *http.Request, host *store.Host) error {
	var call protocol9.Call
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxDecisionBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return tooLarge("A call", maxDecisionBytes)
	} else if err != nil || json.Unmarshal(data, &call) != nil || call.Tool == "" || len(call.Use)+len(call.Cwd) > 8<<10 {
		return problem.New(api.CodeInvalid, "That is not a decision request of protocol 9.")
	}
	decision, ask, err := h.ledger.Decide(host.ID, call)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	if decision == nil {
		if err = h.awaitAnswer(r.Context(), w, ask); err == nil {
			decision, err = h.ledger.Collect(host.ID, call, ask.ID)
		}
	}
	if err != nil {
		// Whatever is written now is no decision, so the host denies.
		return errors.Join(problem.New(api.CodeUnavailable, "No decision was made."), h.ledger.Abandon(ask.ID))
	}
	_ = json.NewEncoder(w).Encode(decision) // the host's transitions say whether it arrived
	return nil
}

// awaitAnswer returns nil once the ask is no longer open, or its time is up.
func (h *Hub) awaitAnswer(ctx context.Context, w http.ResponseWriter, ask *store.Ask) error {
	changed, stop := h.store.Watch(store.TopicSession(ask.Session))
	defer stop()
	expired, pulse := time.After(time.Until(*ask.ExpiresAt)), time.Tick(decisionPulse)
	for {
		if now, err := h.store.Ask(ask.ID); errors.Is(err, store.ErrNotFound) || err == nil && now.State != api.AskOpen {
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
