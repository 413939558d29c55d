package protocol9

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
	"sync"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/host/run"
	p9 "github.com/reins/reins/internal/link/protocol9"
)

const maxDecisionBytes = 16 << 20

// decision is a tool call that waits for the controller's answer.
type decision struct {
	Use   string    `json:"use"`
	Tool  string    `json:"tool"`
	Since time.Time `json:"since"`
	Held  bool      `json:"held,omitempty"` // the controller has been told that it waits

	call  *p9.Call // until it is posted
	abort func()   // from then on; a restart leaves neither
}

// decisions asks the controller about each tool call, over HTTP. Only a recognised allow lets one run.
type decisions struct {
	host    *Host
	w       *run.Worker
	state   *State
	posting sync.WaitGroup
}

// leaveToController turns the host's verdict on a call into one that asks, but for what the host
// refuses. A request cannot be marked, so a write outside the workspace is refused too.
func leaveToController(call gate.Call, v gate.Verdict) gate.Verdict {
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

func (ds *decisions) tellIfDenied(use string, v api.Verdict) {
	if v.Action == gate.Deny {
		ds.state.Story.Denied(use, p9.Cause{Kind: "refusal", Event: v.Rule, Detail: v.Reason})
	}
}

// seek notes a call that is to be posted once it is committed.
func (ds *decisions) seek(ref string, call *p9.Call) {
	call.Key = ds.state.Key
	if ds.state.Pending == nil {
		ds.state.Pending = map[string]*decision{}
	}
	ds.state.Pending[ref] = &decision{Use: call.Use, Tool: call.Tool, Since: time.Now(), call: call}
}

// post asks about the calls that have been committed, each once. Its goroutines end with ctx.
func (ds *decisions) post(ctx context.Context) {
	for ref, d := range ds.state.Pending {
		if d.call == nil {
			continue
		}
		call := d.call
		ctx, abort := context.WithCancel(ctx)
		d.call, d.abort = nil, abort
		ds.posting.Go(func() {
			defer abort()
			answer, cause := ds.ask(ctx, call)
			if ctx.Err() != nil {
				return
			}
			// The worker waits for this goroutine before it ends. If the step fails, the next worker denies the call.
			_, _ = ds.w.Run.Do(ctx, func(*run.Worker) {
				if cause != nil {
					ds.fail(ref, cause)
				} else {
					ds.answer(ref, answer)
				}
			})
		})
	}
}

// ask returns the controller's answer, or the cause of there being none.
func (ds *decisions) ask(ctx context.Context, call *p9.Call) (p9.Decision, *p9.Cause) {
	data, err := ds.send(ctx, call)
	if err != nil {
		return p9.Decision{}, p9.Unavailable(text.Line(err.Error(), 500))
	}
	return p9.ReadDecision(data)
}

func (ds *decisions) send(ctx context.Context, call *p9.Call) ([]byte, error) {
	address := ds.host.Settings.Current().DecisionURL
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
	resp, err := ds.host.Hub.Post(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return io.ReadAll(io.LimitReader(resp.Body, maxDecisionBytes))
}

// take stops waiting for a call, and returns it with the driver that holds it. It returns nil if that is too late.
func (ds *decisions) take(ref string) (*decision, *claude.Driver) {
	d := ds.state.Pending[ref]
	driver, ok := ds.w.Agent.Piped.(*claude.Driver)
	if d == nil || !ok || ds.w.State.Phase() == run.Ended {
		return nil, nil
	}
	delete(ds.state.Pending, ref)
	if d.abort != nil {
		d.abort()
	}
	return d, driver
}

// fail denies a call for want of an answer.
func (ds *decisions) fail(ref string, cause *p9.Cause) {
	if d, driver := ds.take(ref); d != nil {
		driver.Answer(ref, api.Answer{Decision: api.Deny, Message: cause.Event + ": " + cause.Detail}, &ds.w.Step.Output)
		ds.state.Story.Denied(d.Use, *cause)
	}
}

// answer settles a call. It does not run if the host's rules deny it as the controller has amended it.
func (ds *decisions) answer(ref string, answer p9.Decision) {
	d, driver := ds.take(ref)
	out, story := &ds.w.Step.Output, &ds.state.Story
	switch from := len(out.Reports); {
	case d == nil:
	case answer.Behavior != api.Allow:
		driver.Answer(ref, api.Answer{Decision: api.Deny, Message: answer.Message}, out)
		story.Denied(d.Use, p9.Cause{Kind: "control", Event: "permission_denied", Detail: answer.Message})
	case driver.Allow(ref, answer.Input, out):
		story.Allowed(d.Use)
	default:
		for _, report := range out.Reports[from:] {
			if report.Judged != nil {
				ds.tellIfDenied(d.Use, report.Judged.Verdict)
			}
		}
	}
}

// expire lets time pass for the calls that wait.
func (ds *decisions) expire() {
	timing := ds.state.Timing
	for _, ref := range slices.Sorted(maps.Keys(ds.state.Pending)) {
		switch d := ds.state.Pending[ref]; {
		case d.call == nil && d.abort == nil:
			ds.fail(ref, p9.Unavailable("the host restarted while it waited for the answer"))
		case time.Since(d.Since) >= timing.Decision:
			ds.fail(ref, &p9.Cause{Kind: "timeout", Event: "hook_timed_out", Detail: fmt.Sprintf("no decision came within %s", timing.Decision)})
		case time.Since(d.Since) >= timing.Hold && !d.Held:
			d.Held = true
			ds.state.Story.Held(d.Use, d.Tool)
		}
	}
}

// due returns when expire next has work, or the zero time.
func (ds *decisions) due() (first time.Time) {
	for _, d := range ds.state.Pending {
		wait := ds.state.Timing.Decision
		if !d.Held {
			wait = min(wait, ds.state.Timing.Hold)
		}
		if at := d.Since.Add(wait); first.IsZero() || at.Before(first) {
			first = at
		}
	}
	return first
}
