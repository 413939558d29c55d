package claude

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
)

// When the last background task ends, Claude starts a turn to read its result,
// but says so only a moment later. The session must not look done in between.
const windTime = 3 * time.Second

const loginAdvice = "Run `claude` on the host and log in"

// call is a tool call that has no result yet.
type call struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Nested bool   `json:"nested,omitempty"`

	Workflow   string `json:"workflow,omitempty"`   // the call that started the workflow that it is a step of
	Subagent   string `json:"subagent,omitempty"`   // that made such a step
	Transcript string `json:"transcript,omitempty"` // of that subagent, once it has stopped
}

// task is work that Claude runs beside its turns.
type task struct {
	Type    string `json:"task_type"`
	Ambient bool   `json:"ambient"` // Claude's own housekeeping, which nobody waits for
}

// system has the members of the frames of that type.
type system struct {
	SessionID      string `json:"session_id"`
	Model          string `json:"model"`
	Status         string `json:"status"`
	PermissionMode string `json:"permissionMode"`
	Tasks          []task `json:"tasks"`
	Attempt        int    `json:"attempt"`
	Text           string `json:"content"`
	RateLimit      struct {
		Status   string `json:"status"`
		ResetsAt int64  `json:"resetsAt"`
	} `json:"rate_limit_info"`

	PreventContinuation bool `json:"prevent_continuation"`
	SubmitOutcome       struct {
		Reason string `json:"reason"`
	} `json:"prompt_submit_outcome"`

	DeniedTool string `json:"tool_name"`
	Use        string `json:"tool_use_id"` // that was denied, or has started a task

	TaskID   string `json:"task_id"`
	TaskType string `json:"task_type"`
}

// result has the members of the frame that ends a turn.
type result struct {
	IsError        bool     `json:"is_error"`
	TerminalReason string   `json:"terminal_reason"`
	Result         string   `json:"result"`
	Errors         []string `json:"errors"`
	Usage          tokens   `json:"usage"`
	APIStatus      int      `json:"api_error_status"`
	// A resume restores the totals, unless the last run was killed, so a turn's cost is not their difference.
	Spent  bill `json:"model_usage_since_last_result"`
	Totals bill `json:"modelUsage"`
}

// move reports a change of state.
func (d *Driver) move(out *agent.Output, to api.State, cause api.Cause) {
	if to != api.StateWorking {
		d.s.Activity = nil
	}
	out.Event(api.Event{Kind: api.EventState, Transition: &api.Transition{From: d.s.Phase, To: to, Activity: d.s.Activity, Cause: cause}})
	d.s.Phase = to
}

// act reports what a turn is busy with: the newest open call, else fallback.
func (d *Driver) act(out *agent.Output, cause api.Cause, fallback string) {
	if d.s.Phase != api.StateWorking {
		return
	}
	now := api.Activity{Kind: fallback}
	if len(d.s.Asks) > 0 {
		now.Kind = "permission"
	} else if n := len(d.s.Calls); n > 0 {
		now = api.Activity{Kind: "tool", Name: d.s.Calls[n-1].Name}
		if KindOf(now.Name) == api.ToolAgent {
			now.Kind = "subagent"
		}
	}
	if now == *cmp.Or(d.s.Activity, &api.Activity{}) {
		return
	}
	if d.s.Activity = &now; now.Kind == "" {
		d.s.Activity = nil
	}
	d.move(out, api.StateWorking, cause)
}

// begin notes that a turn runs. Not every turn has a prompt: a finished background task starts one too.
func (d *Driver) begin(out *agent.Output, cause api.Cause) {
	if d.s.Turn || !d.Ready() {
		return
	}
	d.s.Turn, d.s.Rejected, d.s.WindUntil = true, false, time.Time{}
	d.move(out, api.StateWorking, cause)
}

func (d *Driver) finish(out *agent.Output, to api.State, cause api.Cause) {
	if d.s.HushUntil = (time.Time{}); d.s.Doomed {
		return
	}
	d.cutBlock(out)
	d.reportTip(out)
	d.s.Turn, d.s.Interrupted, d.s.Compacted, d.s.Reply = false, false, false, ""
	// A background subagent's calls outlive the turn.
	d.s.Calls = slices.DeleteFunc(d.s.Calls, func(c call) bool { return c.Workflow == "" && (!c.Nested || d.s.Facts.Background == 0) })
	d.loaded(typedCommand, out)
	if d.s.Facts.Background == 0 { // a subagent that is interrupted calls no hook
		clear(d.s.Guards.Loading)
		d.guard(nil, out)
	}
	// The facts go first, or the session would look done for a moment.
	d.reportFacts(out)
	d.move(out, to, cause)
}

// system reports whether it knew the subtype.
func (d *Driver) system(f *frame, out *agent.Output) bool {
	cause := api.Cause{Kind: "sdk-message", Event: "system/" + f.Subtype}
	switch f.Subtype {
	case "init": // repeated every turn; /clear changes the id
		d.s.Facts.Conversation, d.s.Facts.Model = f.SessionID, f.Model
	case "status":
		d.status(f, cause, out)
	case "session_state_changed":
		if d.s.Running = f.State != "idle"; !d.s.Running && d.s.Turn {
			d.finish(out, d.restingState(), cause) // a turn that ended with no readable result
		}
	case "background_tasks_changed":
		tasks := slices.DeleteFunc(f.Tasks, func(t task) bool { return t.Ambient })
		if len(tasks) < d.s.Facts.Background && !d.s.Turn {
			d.s.WindUntil = out.Now.Add(windTime)
		}
		d.s.Facts.Background = len(tasks)
		d.s.Shells = slices.ContainsFunc(tasks, func(t task) bool { return t.Type == "local_bash" })
	case "api_retry":
		out.Notice(api.LevelWarning, "api_retry", fmt.Sprintf("The model's API failed (%s). Claude Code is trying again, attempt %d.", f.Error, f.Attempt))
	case "compact_boundary":
		d.s.Compacted = true
		out.Notice(api.LevelInfo, "compacted", "The conversation was compacted.")
	case "informational", "local_command_output":
		if f.Text == "" {
			return false
		}
		out.Notice(api.LevelInfo, "agent_notice", f.Text)
	case "permission_denied": // by a rule or a mode of Claude's; not by the gate or an answer
		name := text.Line(f.DeniedTool, 100)
		out.Event(api.Event{
			Kind: api.EventNotice, Text: "Claude Code's own settings denied " + name + ".",
			Notice: &api.Notice{Code: agent.NoticeAgentDenied, Level: api.LevelWarning},
			Tool:   &api.Tool{ID: f.Use, Name: name, Kind: KindOf(name), Failed: true},
		})
	case "task_started", "task_notification":
		d.noteTask(f, out)
	case "task_updated", "task_progress", "thinking_tokens", "ui_invalidate",
		"hook_started", "hook_progress", "hook_response", "control_request_progress", "files_persisted",
		"commands_changed":
	default:
		return false
	}
	return true
}

func (d *Driver) status(f *frame, cause api.Cause, out *agent.Output) {
	if f.PermissionMode != "" {
		d.adopt(api.Settings{Mode: f.PermissionMode}, out)
	}
	if f.Status == "requesting" && !d.s.Hooked && !d.s.Slashed {
		d.abort(out, agent.CodeGateNotInForce, bareAdvice)
	}
	if f.Status == "requesting" {
		d.loaded(typedCommand, out)
	}
	d.act(out, cause, f.Status)
}

func (d *Driver) restingState() api.State {
	if d.s.Interrupted {
		return api.StateInterrupted
	}
	return api.StateIdle
}

func (d *Driver) result(f *frame, out *agent.Output) {
	why := text.Head(strings.TrimSpace(f.Result+"\n"+strings.Join(f.Errors, "\n")), 4<<10)
	if !d.Ready() {
		if d.s.Copying && !f.IsError {
			return // of the fork's note
		}
		if strings.HasPrefix(why, "No conversation found") {
			out.End(agent.CodeConversationMissing, why+". Claude Code no longer has it; the next prompt starts a new conversation in this session.")
		}
		out.End(api.CodeAgentFailed, "Claude Code could not start: "+why)
		return
	}
	d.settle(&f.result, out)
	cause := api.Cause{Kind: "sdk-message", Event: "result", Detail: f.TerminalReason}
	switch {
	case strings.HasPrefix(f.TerminalReason, "aborted"):
		d.finish(out, api.StateInterrupted, cause)
	case !f.IsError: // an API failure has the subtype success too
		d.finish(out, api.StateIdle, cause)
	case d.s.Rejected:
		// A login is read at start, so only a new process can use a mended one.
		d.abort(out, agent.CodeNotLoggedIn, "Claude Code is not logged in ("+why+"). "+loginAdvice+", then resume the session.")
	case f.APIStatus == http.StatusTooManyRequests:
		out.Report(agent.Report{Failure: agent.RateLimited(why, d.s.ResetsAt)})
		d.finish(out, api.StateErrored, cause)
	default:
		why = cmp.Or(why, f.TerminalReason, f.Subtype)
		out.Fail(agent.CodeTurnFailed, "The turn failed: "+why)
		d.finish(out, api.StateErrored, cause)
	}
}
