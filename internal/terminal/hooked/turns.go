package hooked

import (
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
)

const (
	// staleTime is how long Claude's list may lag behind a hook.
	staleTime = 3 * time.Second
	// flushTime is how long the transcript may lag behind the end of a turn.
	flushTime = time.Second
)

// turns works out when a turn begins and ends, and reports that after all else that the turn has brought.
type turns struct {
	Phase   api.State    `json:"phase"`
	Current *turn        `json:"turn,omitempty"`
	Tip     string       `json:"tip,omitempty"` // the transcript's last entry, until it is reported
	Facts   agent.Facts  `json:"facts"`
	Shells  []agent.Task `json:"shell_tasks,omitempty"` // as of the last turn's end

	reported agent.Facts
	turnsDeps
}

type turnsDeps struct {
	terminal *terminal
	view     *view
	calls    *calls
	asks     *asks
}

// turn is one that runs, or that has ended and is not all in the log yet.
type turn struct {
	Since       time.Time `json:"since"`
	Prompted    bool      `json:"prompted,omitempty"` // a hook has said that it began, so one is due at its end
	Stopped     bool      `json:"stopped,omitempty"`  // a hook has said that it finished
	Failure     string    `json:"failure,omitempty"`
	Interrupted bool      `json:"interrupted,omitempty"`
	Last        string    `json:"last,omitempty"` // the start of its last message, as the hook and as the transcript have it
	Logged      string    `json:"logged,omitempty"`
	Reply       string    `json:"reply,omitempty"` // all of that message, in plan mode
	Usage       api.Usage `json:"usage,omitzero"`

	restingSince time.Time
}

func (ts *turns) move(out *agent.Output, to api.State, cause api.Cause) {
	out.Event(api.Event{Kind: api.EventState, Transition: &api.Transition{From: ts.Phase, To: to, Cause: cause}})
	ts.Phase = to
}

func (ts *turns) begin(out *agent.Output, event string) {
	if ts.Current != nil && ts.Current.Stopped { // the next has come before this one was seen to rest
		ts.finish(out)
	}
	if ts.Current == nil {
		ts.Current = &turn{Since: out.Now}
		ts.move(out, api.StateWorking, api.Cause{Kind: "hook", Event: event})
	}
}

// running reports whether the agent is in a turn, going by its list, else its hooks, else its screen. No hook tells of an interrupt.
func (ts *turns) running(now time.Time) bool {
	s, t := ts.view.status, ts.Current
	switch {
	case s.State != "":
		return s.State == "busy" || s.waitsForAnswer() || t != nil && !t.Stopped && ts.terminal.Hooked && !s.newerThan(t.Since, now)
	case ts.terminal.Hooked:
		return t != nil && !t.Stopped && !t.Interrupted
	}
	return ts.view.sight.Working || t != nil && !ts.view.sight.Idle
}

func (ts *turns) tick(out *agent.Output) {
	if s := ts.view.status; s.State == "idle" && (ts.Current == nil || s.newerThan(ts.Current.Since, out.Now)) {
		ts.Facts.Background = 0
	} else if s.State == "shell" {
		ts.Facts.Background = max(1, ts.Facts.Background)
	}
	switch t := ts.Current; {
	case t == nil && ts.running(out.Now):
		ts.begin(out, "UserPromptSubmit")
	case t == nil:
	case ts.running(out.Now):
		t.restingSince = time.Time{}
	case t.Stopped && t.Last == t.Logged, !t.restingSince.IsZero() && out.Now.Sub(t.restingSince) >= flushTime:
		ts.finish(out)
	case t.restingSince.IsZero():
		t.restingSince = out.Now
	}
}

func (ts *turns) finish(out *agent.Output) {
	t := ts.Current
	for _, h := range slices.Clone(ts.asks.Held) {
		if h.Seal != "" && !h.Subagent {
			ts.asks.closeUnexplained(out, h)
		}
	}
	ts.Current, ts.calls.Open = nil, slices.DeleteFunc(ts.calls.Open, func(c call) bool { return !c.Subagent })
	if t.Usage != (api.Usage{}) {
		out.Event(api.Event{Kind: api.EventUsage, Usage: &t.Usage})
	}
	ts.reportTip(out)
	ts.reportFacts(out) // first, or the session would look done for a moment
	switch {
	case t.Failure != "":
		out.Fail(agent.CodeTurnFailed, "The turn failed: "+t.Failure)
		ts.move(out, api.StateErrored, api.Cause{Kind: "hook", Event: "StopFailure"})
	case (t.Interrupted || t.Prompted) && !t.Stopped: // Escape before any output leaves no mark
		ts.move(out, api.StateInterrupted, api.Cause{Kind: "control", Event: "interrupt_requested"})
	default:
		ts.move(out, api.StateIdle, api.Cause{Kind: "hook", Event: "Stop"})
	}
}

// startOf returns enough of a message to tell it from another.
func startOf(message string) string { return text.Head(strings.TrimSpace(message), 100) }

func (ts *turns) reportFacts(out *agent.Output) {
	if facts := ts.Facts; facts != ts.reported {
		ts.reported = facts
		out.Report(agent.Report{Facts: &facts})
	}
}

// reportTip says how far the log has the transcript.
func (ts *turns) reportTip(out *agent.Output) {
	if ts.Tip != "" {
		out.Report(agent.Report{Tip: ts.Tip})
		ts.Tip = ""
	}
}
