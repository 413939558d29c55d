package host

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/mesh"
	"github.com/reins/reins/internal/terminal/control"
)

const (
	inboxCarrier = agent.MailCarrier + "inbox-"
	hubPatience  = 12 * time.Second // for a hub that restarts
	toolTime     = 58 * time.Second
)

// carrying is the inbox tool's business with a run: to take letters, and then to say whether it has passed them on.
type carrying struct {
	carrier   string
	block     *string
	delivered bool
}

func (r *run) carry(c *carrying) {
	switch {
	case c.block != nil:
		*c.block = r.pin(c.carrier, r.cp.Received+1)
	case c.delivered:
		r.step.DeliverPrompt(c.carrier)
	default:
		r.step.FailPrompt(c.carrier, "The inbox tool sent no receipt.")
	}
	r.step.command = true
}

// meshCommand starts the MCP server of a member.
func (h *Host) meshCommand(member *api.Join) ([]string, error) {
	if member == nil {
		return nil, nil
	}
	exe, err := h.exe()
	return control.MeshCommand(exe, h.Home, member.CanSpawn), err
}

// ownerOf returns the run that a process belongs to. The kernel names the caller, so no agent can speak as another.
func (h *Host) ownerOf(pid int) *run {
	agents := map[proc.ID]*run{}
	for _, r := range h.liveRuns() {
		if id, err := keeper.Agent(r.dir); err == nil && id.PID != 0 {
			agents[id] = r
		} else {
			agents[r.process] = r
		}
	}
	for p, err := proc.Find(pid); err == nil; p, err = proc.Find(p.Parent) {
		if r := agents[p.ID]; r != nil {
			return r
		}
	}
	return nil
}

// useTool passes a tool's call to the hub.
func (h *Host) useTool(ctx, runCtx context.Context, call control.Call) (any, func(bool)) {
	fail := func(err error) (any, func(bool)) { return control.ToolResult{Error: err.Error()}, nil }
	r := h.ownerOf(call.Peer)
	if r == nil {
		return fail(errors.New("this process is in no session of reins; `reins run --name NAME` gives an agent these tools"))
	}
	ctx, cancel := context.WithTimeout(ctx, toolTime)
	defer cancel()
	var request mesh.Request
	if err := json.Unmarshal(call.Event, &request); err != nil {
		return fail(fmt.Errorf("read the call: %w", err))
	}
	budget := h.rules.budget()
	request.MustBePriced = request.Op == mesh.OpSpawn && budget.SessionTokens == 0 && (budget.SessionUSD > 0 || budget.DayUSD > 0 && budget.DayTokens == 0)
	body, _ := json.Marshal(request) // it came as JSON
	body = []byte(r.secrets.set.Load().MaskJSON(string(body)))
	var reply mesh.Reply
	data, err := h.askHub(ctx, body, hubPatience, r.id)
	if err == nil {
		err = json.Unmarshal(data, &reply)
	}
	if err != nil {
		return fail(err)
	} else if reply.After == 0 {
		return control.ToolResult{Text: reply.Text}, nil
	}

	for r.received.Load() < reply.After && ctx.Err() == nil && h.connection() != nil {
		time.Sleep(2 * time.Millisecond)
	}
	carrier, block := inboxCarrier+ids.New(), ""
	if _, err := r.hand(ctx, command{carrying: &carrying{carrier: carrier, block: &block}}); err != nil {
		return fail(err)
	} else if block == "" {
		return control.ToolResult{Text: reply.Text}, nil
	}
	return control.ToolResult{Text: block}, func(delivered bool) {
		_, _ = r.hand(runCtx, command{carrying: &carrying{carrier: carrier, delivered: delivered}}) // a run that fails starts over, and gives these back
	}
}

// askHub tries again while the hub is away. A request's key keeps that from doing anything twice.
func (h *Host) askHub(ctx context.Context, body []byte, patience time.Duration, path ...string) ([]byte, error) {
	c := h.Credential
	for start := time.Now(); ; time.Sleep(250 * time.Millisecond) {
		data, err := request(ctx, http.MethodPost, c.Hub, slices.Insert(slices.Clone(path), 0, link.PathMesh), c.Credential, bytes.NewReader(body))
		if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Code != "" && problem.Status < http.StatusInternalServerError {
			return nil, problem
		} else if err == nil {
			return data, nil
		} else if time.Since(start) >= patience || ctx.Err() != nil {
			return nil, fmt.Errorf("the hub did not answer, so this may not have been done: %w", err)
		}
	}
}

// checkMember refuses a terminal's name if the hub says so. One that is away says so later, in the session's log.
func (h *Host) checkMember(ctx context.Context, member *api.Join) error {
	if member == nil {
		return nil
	}
	if _, err := mesh.CheckJoin(*member); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	body, _ := json.Marshal(member) // strings and a flag
	if _, err := h.askHub(ctx, body, 0); err != nil {
		if refusal, ok := errors.AsType[*api.Problem](err); ok && refusal.Code == api.CodeNameTaken {
			return refusal
		}
	}
	return nil
}
