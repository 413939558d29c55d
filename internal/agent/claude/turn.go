package claude

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

const (
	// When the last background task ends, Claude starts a turn to read its result,
	// but says so only a moment later. The session must not look done in between.
	windTime = 3 * time.Second
	// hushTime is how long a stop waits for the reply that it has interrupted.
	hushTime = 2 * time.Second
)

const loginAdvice = "Run `claude` on the host and log in"

// turn takes the start and the end of turns, and works out when the session is done.
type turn struct {
	Active       bool `json:"turn,omitempty"`
	Interrupted  bool `json:"interrupted,omitempty"` // we asked to end this turn
	Compacted    bool `json:"compacted,omitempty"`   // in this turn
	LoginRefused bool `json:"rejected,omitempty"`    // by the model's API, in this turn
	RunEnding    bool `json:"doomed,omitempty"`      // the end of the run will settle the turn

	ClaudeBusy bool      `json:"running,omitempty"` // by its own word, which outlasts a turn
	HasShells  bool      `json:"shells,omitempty"`  // a command runs in the background
	WindUntil  time.Time `json:"wind_until,omitzero"`
	HushUntil  time.Time `json:"hush_until,omitzero"`

	Shells   []agent.Task `json:"shell_tasks,omitempty"`
	Facts    agent.Facts  `json:"facts"`
	reported agent.Facts

	turnDeps
}

type turnDeps struct {
	status    *status
	control   *control
	guards    *guards
	calls     *calls
	workflows *workflows
	messages  *messages
}

// begin notes that a turn runs. Not every turn has a prompt: a finished background task starts one too.
func (t *turn) begin(out *agent.Output, cause api.Cause) {
	if t.Active || !t.status.ready() {
		return
	}
	t.Active, t.LoginRefused, t.WindUntil = true, false, time.Time{}
	t.status.move(out, api.StateWorking, cause)
}

func (t *turn) finish(out *agent.Output, to api.State, cause api.Cause) {
	t.HushUntil = time.Time{}
	if t.RunEnding {
		return
	}
	t.messages.flush(out)
	t.Active, t.Interrupted, t.Compacted, t.messages.PlanReply = false, false, false, ""
	t.calls.afterTurn(t.Facts.Background > 0)
	t.guards.afterTurn(t.Facts.Background > 0, out)
	// The facts go first, or the session would look done for a moment.
	t.reportFacts(out)
	t.status.move(out, to, cause)
}

func (t *turn) onResult(f *frame, limitResetsAt *time.Time, out *agent.Output) {
	why, cause := f.explanation(), api.Cause{Kind: "sdk-message", Event: "result", Detail: f.TerminalReason}
	switch {
	case strings.HasPrefix(f.TerminalReason, "aborted"):
		t.finish(out, api.StateInterrupted, cause)
	case !f.IsError: // an API failure has the subtype success too
		if len(f.Structured) > 0 {
			out.Event(api.Event{Kind: api.EventMessage, Text: string(f.Structured)})
		}
		t.finish(out, api.StateIdle, cause)
	case f.Subtype == "error_max_structured_output_retries":
		out.Report(agent.Report{Failure: agent.SchemaMismatch(why)})
		t.finish(out, api.StateErrored, cause)
	case t.LoginRefused:
		// A login is read at start, so only a new process can use a mended one.
		t.abort(out, agent.CodeNotLoggedIn, "Claude Code is not logged in ("+why+"). "+loginAdvice+", then resume the session.")
	case f.APIStatus == http.StatusTooManyRequests:
		out.Report(agent.Report{Failure: agent.RateLimited(why, limitResetsAt)})
		t.finish(out, api.StateErrored, cause)
	default:
		out.Fail(agent.CodeTurnFailed, "The turn failed: "+cmp.Or(why, f.TerminalReason, f.Subtype))
		t.finish(out, api.StateErrored, cause)
	}
}

// onSessionState takes Claude's word on whether it is busy. That ends a turn that had no readable result.
func (t *turn) onSessionState(state string, cause api.Cause, out *agent.Output) {
	t.ClaudeBusy = state != "idle"
	switch {
	case t.ClaudeBusy || !t.Active:
	case t.Interrupted:
		t.finish(out, api.StateInterrupted, cause)
	default:
		t.finish(out, api.StateIdle, cause)
	}
}

// onTasks takes the list of what runs in the background.
func (t *turn) onTasks(tasks []task, out *agent.Output) {
	tasks = slices.DeleteFunc(tasks, func(one task) bool { return one.Ambient })
	if len(tasks) < t.Facts.Background && !t.Active {
		t.WindUntil = out.Now.Add(windTime)
	}
	t.Facts.Background = len(tasks)
	t.Shells = nil
	for _, one := range tasks {
		if one.Type == "local_bash" {
			t.Shells = append(t.Shells, ShellTask(one.ID, one.Description))
		}
	}
	t.HasShells = len(t.Shells) > 0
}

func (t *turn) cancel(out *agent.Output) {
	t.Interrupted = t.Active
	if t.HasShells {
		out.Notice(api.LevelInfo, "background_goes_on", "Commands in the background keep running. `reins background stop` ends one.")
	}
	t.interrupt(out)
}

func (t *turn) hush(out *agent.Output) {
	if t.Active && t.messages.unfinished() != nil {
		t.RunEnding, t.HushUntil = true, out.Now.Add(hushTime)
		t.interrupt(out)
	}
}

func (t *turn) interrupt(out *agent.Output) {
	t.control.send(out, request{Subtype: "interrupt"}, object{"cancel_queued": true})
}

// abort ends the run in the middle of a turn. Claude goes idle before it is
// gone, and the turn must not look done in between.
func (t *turn) abort(out *agent.Output, code, message string) {
	t.RunEnding = true
	out.End(code, message)
}

func (t *turn) tick(out *agent.Output) {
	if !out.Now.Before(t.HushUntil) {
		t.HushUntil = time.Time{}
	}
	if !t.WindUntil.IsZero() && !out.Now.Before(t.WindUntil) {
		t.WindUntil = time.Time{}
		t.reportFacts(out)
	}
}

// winding reports whether there is no turn, but more may come without a prompt.
func (t *turn) winding() bool {
	return !t.Active && (t.ClaudeBusy || !t.WindUntil.IsZero() || t.workflows.awaitsResults())
}

func (t *turn) reportFacts(out *agent.Output) {
	t.Facts.Winding = t.winding()
	if t.Facts != t.reported {
		t.reported = t.Facts
		out.Report(agent.Report{Facts: new(t.Facts)})
	}
}
