// Package meshtool passes the calls of the mesh's tools from an agent to the hub.
package meshtool

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/host/pairing"
	"github.com/reins/reins/internal/host/rules"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/mesh"
	"github.com/reins/reins/internal/terminal/control"
)

const (
	hubPatience = 12 * time.Second // for a hub that restarts
	toolTime    = 58 * time.Second
)

// Tools is safe for concurrent use.
type Tools struct {
	Life  context.Context // of the host's runs, which outlast a call
	Runs  *run.Registry
	Rules *rules.Rules
	Hub   pairing.Credential
}

// Answer is the control socket's handler of a tool's call.
func (t Tools) Answer(ctx context.Context, call control.Call) (any, func(bool)) {
	r := t.Runs.OwnerOf(call.Peer)
	if r == nil {
		return control.ToolResult{Error: "this process is in no session of reins; `reins run --name NAME` gives an agent these tools"}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, toolTime)
	defer cancel()
	reply, err := t.forward(ctx, r, call.Event)
	if err != nil {
		return control.ToolResult{Error: err.Error()}, nil
	} else if reply.After == 0 {
		return control.ToolResult{Text: reply.Text}, nil
	}

	// This is the inbox tool, and its letters come by the run's lane.
	for r.Standing().Received < reply.After && ctx.Err() == nil && t.Runs.Link() != nil {
		time.Sleep(2 * time.Millisecond)
	}
	carrier, letters := run.InboxCarrier+ids.New(), ""
	_, err = r.Do(ctx, func(w *run.Worker) {
		letters = w.Mail.Load(carrier, w.State.Received+1)
		w.Step.Sync()
	})
	if err != nil {
		return control.ToolResult{Error: err.Error()}, nil
	} else if letters == "" {
		return control.ToolResult{Text: reply.Text}, nil
	}
	return control.ToolResult{Text: letters}, func(delivered bool) { t.settle(r, carrier, delivered) }
}

func (t Tools) settle(r *run.Run, carrier string, delivered bool) {
	_, _ = r.Do(t.Life, func(w *run.Worker) { // a run that fails starts over, and gives these letters back
		if delivered {
			w.Step.DeliverPrompt(carrier)
		} else {
			w.Step.FailPrompt(carrier, "The inbox tool sent no receipt.")
		}
		w.Step.Sync()
	})
}

func (t Tools) forward(ctx context.Context, r *run.Run, call json.RawMessage) (reply mesh.Reply, err error) {
	var request mesh.Request
	if err := json.Unmarshal(call, &request); err != nil {
		return reply, fmt.Errorf("read the call: %w", err)
	}
	budget := t.Rules.Budget()
	request.MustBePriced = request.Op == mesh.OpSpawn && budget.SessionTokens == 0 &&
		(budget.SessionUSD > 0 || budget.DayUSD > 0 && budget.DayTokens == 0)
	body, _ := json.Marshal(request) // it came as JSON
	data, err := t.post(ctx, []string{link.PathMesh, r.ID}, []byte(r.Secrets.Known().MaskJSON(string(body))), hubPatience)
	if err == nil {
		err = json.Unmarshal(data, &reply)
	}
	return reply, err
}

// post tries again while the hub is away. A request's key keeps that from doing anything twice.
func (t Tools) post(ctx context.Context, path []string, body []byte, patience time.Duration) ([]byte, error) {
	for start := time.Now(); ; time.Sleep(250 * time.Millisecond) {
		data, err := t.Hub.Request(ctx, http.MethodPost, path, bytes.NewReader(body))
		if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Code != "" && problem.Status < http.StatusInternalServerError {
			return nil, problem
		} else if err == nil {
			return data, nil
		} else if time.Since(start) >= patience || ctx.Err() != nil {
			return nil, fmt.Errorf("the hub did not answer, so this may not have been done: %w", err)
		}
	}
}

// CheckMember refuses a terminal's name if the hub says so. One that is away says so later, in the session's log.
func (t Tools) CheckMember(ctx context.Context, member *api.Join) error {
	if member == nil {
		return nil
	}
	if _, err := mesh.CheckJoin(*member); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	body, _ := json.Marshal(member) // strings and a flag
	_, err := t.post(ctx, []string{link.PathMesh}, body, 0)
	if refusal, ok := errors.AsType[*api.Problem](err); ok && refusal.Code == api.CodeNameTaken {
		return refusal
	}
	return nil
}
