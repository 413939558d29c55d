package host

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/link/protocol9"
)

const maxDecisionBytes = 16 << 20

// decision is a call that waits for a plain controller's answer.
type decision struct {
	Use   string    `json:"use"`
	Tool  string    `json:"tool"`
	Since time.Time `json:"since"`
	Held  bool      `json:"held,omitempty"` // the controller has been told that it waits

	call  *protocol9.Call // until it is posted
	abort func()          // from then on; a restart leaves neither
}

// decided is the controller's answer, or the cause of there being none.
type decided struct {
	ref    string
	answer protocol9.Decision
	cause  *protocol9.Cause
}

// judgePlain leaves every call to the controller, but for what the host
// refuses. A request cannot be marked, so a write outside the workspace is refused too.
func (r *run) judgePlain(call gate.Call) gate.Verdict {
	v := r.host.rules.current().Judge(r.place(call))
	refuse := func(reason, detail string) gate.Verdict {
		return gate.Verdict{Action: gate.Deny, Rule: reason, Reason: reason + ": " + detail}
	}
	byPath := call.Kind == string(api.ToolRead) || call.Kind == string(api.ToolEdit)
	switch {
	case call.Via != "" && v.Holds(): // no call of it comes to the controller, so nobody could be asked
		return refuse("gate-cannot-grant", v.Reason)
	case call.Via != "":
		return v
	case byPath && len(call.Paths) == 0:
		return refuse("path-input-missing", "The call names no file.")
	case call.Tool == "Bash" && call.Command == "":
		return refuse("shell-command-missing", "The call has no command.")
	case v.Action == gate.Deny && slices.Contains([]string{gate.RuleHome, gate.RuleCredentials, gate.RuleSettings}, v.Rule):
		return refuse("credential-path-denied", v.Reason)
	case v.Action == gate.Deny:
		return refuse("gate-cannot-grant", v.Reason)
	case byPath && v.Action == gate.Ask && v.Rule == gate.RuleOutside:
		return refuse("path-escapes-root", v.Reason)
	case claude.AsksPerson(call.Tool): // Claude's own request follows, and only that takes the answers
		return gate.Verdict{Action: gate.Agent}
	}
	return gate.Verdict{Action: gate.Ask, Reason: "The controller decides every call."}
}

func (r *run) refusedHere(use string, v api.Verdict) {
	if v.Action == gate.Deny {
		r.story().Denied(use, protocol9.Cause{Kind: "refusal", Event: v.Rule, Detail: v.Reason})
	}
}

func (r *run) seekDecision(ref string, call *protocol9.Call) {
	p := r.cp.Plain
	if call.Key = r.key; p.Pending == nil {
		p.Pending = map[string]*decision{}
	}
	p.Pending[ref] = &decision{Use: call.Use, Tool: call.Tool, Since: time.Now(), call: call}
}

// postDecisions asks about the calls that have been committed, each once. Its goroutines end with ctx.
func (r *run) postDecisions(ctx context.Context) {
	for ref, d := range r.cp.Plain.Pending {
		if d.call == nil {
			continue
		}
		call := d.call
		ctx, abort := context.WithCancel(ctx)
		d.call, d.abort = nil, abort
		r.posts.Go(func() {
			defer abort()
			result := decided{ref: ref}
			if data, err := r.host.postDecision(ctx, call); err != nil {
				result.cause = protocol9.Unavailable(text.Line(err.Error(), 500))
			} else {
				result.answer, result.cause = protocol9.ReadDecision(data)
			}
			if ctx.Err() == nil {
				_, _ = r.hand(ctx, command{decided: &result}) // if that fails, the run starts over and denies the call
			}
		})
	}
}

func (h *Host) postDecision(ctx context.Context, call *protocol9.Call) ([]byte, error) {
	address := h.settings().DecisionURL
	if address == "" {
		return nil, errors.New("this host has no decision URL")
	}
	body, err := json.Marshal(call)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := h.post(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return io.ReadAll(io.LimitReader(resp.Body, maxDecisionBytes))
}

// post sends a request with the credential, and fails unless the answer is 2xx. It follows no redirect, which could lead anywhere.
func (h *Host) post(req *http.Request) (*http.Response, error) {
	req.Header.Set("Authorization", "Bearer "+h.Credential.Credential)
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if err == nil && resp.StatusCode/100 != 2 {
		_ = resp.Body.Close()
		return nil, fmt.Errorf("the controller answered with the status %d", resp.StatusCode)
	}
	return resp, err
}

// decide settles a call. Only a recognised allow lets it run, and not if the host's rules deny it as amended.
func (r *run) decide(result decided) {
	d, out := r.cp.Plain.Pending[result.ref], &r.step.Output
	driver, ok := r.driver.(*claude.Driver)
	if d == nil || !ok || r.cp.Ended {
		return
	}
	if delete(r.cp.Plain.Pending, result.ref); d.abort != nil {
		d.abort()
	}
	switch from := len(out.Reports); {
	case result.cause != nil:
		driver.Answer(result.ref, api.Answer{Decision: api.Deny, Message: result.cause.Event + ": " + result.cause.Detail}, out)
		r.story().Denied(d.Use, *result.cause)
	case result.answer.Behavior != api.Allow:
		driver.Answer(result.ref, api.Answer{Decision: api.Deny, Message: result.answer.Message}, out)
		r.story().Denied(d.Use, protocol9.Cause{Kind: "control", Event: "permission_denied", Detail: result.answer.Message})
	case driver.Allow(result.ref, result.answer.Input, out):
		r.story().Allowed(d.Use)
	default:
		for _, report := range out.Reports[from:] {
			if report.Judged != nil {
				r.refusedHere(d.Use, report.Judged.Verdict)
			}
		}
	}
}

// expirePlain lets time pass for the calls that wait.
func (r *run) expirePlain() {
	p := r.cp.Plain
	for _, ref := range slices.Sorted(maps.Keys(p.Pending)) {
		switch d := p.Pending[ref]; {
		case d.call == nil && d.abort == nil:
			r.decide(decided{ref: ref, cause: protocol9.Unavailable("the host restarted while it waited for the answer")})
		case time.Since(d.Since) >= p.Timing.Decision:
			r.decide(decided{ref: ref, cause: &protocol9.Cause{Kind: "timeout", Event: "hook_timed_out", Detail: fmt.Sprintf("no decision came within %s", p.Timing.Decision)}})
		case time.Since(d.Since) >= p.Timing.Hold && !d.Held:
			d.Held = true
			r.story().Held(d.Use, d.Tool)
		}
	}
	// No person is there to let it go on.
	if ask := r.cp.BudgetAsk; ask != nil {
		r.story().Denied("", protocol9.Cause{Kind: "refusal", Event: "gate-cannot-grant", Detail: ask.How})
		r.answer(ask.Ref, api.Answer{Decision: api.Deny})
		if !r.driver.Busy() {
			r.story().Cancelled(false)
		}
	}
}

func (p *plainRun) due() (times []time.Time) {
	for _, d := range p.Pending {
		if times = append(times, d.Since.Add(p.Timing.Decision)); !d.Held {
			times = append(times, d.Since.Add(p.Timing.Hold))
		}
	}
	return times
}
