package protocol9

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/base/text"
	wire "github.com/reins/reins/wire/link"
)

// Capabilities are those of Claude Code on a host that knows only protocol 9.
func Capabilities() api.Capabilities {
	c := claude.Program().Capabilities
	c.Features = slices.DeleteFunc(c.Features, func(f api.Feature) bool {
		return f == api.FeatureSteer || f == api.FeatureImages || f == api.FeaturePDFs || f == api.FeatureSchema
	})
	c.Modes = []string{api.ModeDefault, api.ModeAcceptEdits, api.ModePlan, api.ModeBypass} // the hub answers for the mode
	c.Gate, c.GateMisses = api.GatePartial, "where symlinks lead, and files that a prompt names with @, as its host knows only protocol 9"
	c.Unstoppable = true
	return c
}

// Follower makes of such a host's updates for one session what a reins host would have reported.
type Follower struct {
	Prompt  string `json:"prompt,omitempty"`  // sent, and its turn has not begun; the hub sets it, like the next three
	Epoch   int64  `json:"epoch,omitempty"`   // of the first connection that could carry that prompt
	GapAt   int64  `json:"gap_at,omitempty"`  // the frame that a replay was last asked for
	Replays int    `json:"replays,omitempty"` // and how often

	Conversation string          `json:"conversation,omitempty"` // as transitions name it: a host drops an init that is too large
	Background   int             `json:"background,omitempty"`
	Started      bool            `json:"started,omitempty"`
	Cwd          string          `json:"cwd,omitempty"` // at the start, which is where it can be resumed
	Turn         bool            `json:"turn,omitempty"`
	Settling     bool            `json:"settling,omitempty"` // a turn has been ended, and its result is still to come
	Aborted      bool            `json:"aborted,omitempty"`  // by an interrupt
	Failed       bool            `json:"failed,omitempty"`   // and that has been reported
	Held         []string        `json:"held,omitempty"`     // calls that the host has said wait
	Driver       json.RawMessage `json:"driver,omitempty"`
}

// Take reads some bodies, and returns the last wire refusal among them, if any. A [agent.End] has no Taken.
func (f *Follower) Take(bodies []json.RawMessage, out *agent.Output) (refusal *Body, err error) {
	var driver agent.Driver
	for _, raw := range bodies {
		var body Body
		_ = json.Unmarshal(raw, &body) // what cannot be read is of no known kind
		switch {
		case body.Update == UpdateTransition && body.Transition != nil:
			f.transition(body.Transition, out)
		case body.Update == UpdateRefusal && body.Refusal != nil:
			refusal = &body
		case body.Update == UpdateMessage:
			if driver == nil && f.Driver == nil {
				driver = claude.Observer(f.Cwd)
			} else if driver == nil {
				if driver, err = claude.Restore(f.Driver, agent.Hooks{}); err != nil {
					return nil, err
				}
			}
			f.message(driver, body.Message, out)
		}
	}
	if driver != nil {
		f.Driver, err = driver.Checkpoint()
	}
	return refusal, err
}

// message keeps what the driver reads in one, but the state is the host's to say.
func (f *Follower) message(driver agent.Driver, line []byte, out *agent.Output) {
	m := read(line)
	if m == nil || m.lane() == noLane {
		return
	}
	if m.Type == "assistant" && f.Turn {
		f.Settling, f.Aborted = false, false
	}
	read := agent.Output{Now: out.Now, Blobs: out.Blobs}
	driver.Line(line, false, &read)
	out.Blobs, out.Deltas = read.Blobs, append(out.Deltas, read.Deltas...)
	if read.Spent != (api.Usage{}) {
		out.Report(agent.Report{Spent: &agent.Spent{At: out.Now, Usage: read.Spent}})
	}
	if read.Abort != nil {
		read.Report(agent.Report{Failure: read.Abort})
	}
	for _, r := range read.Reports {
		switch ev := r.Event; {
		case ev != nil && ev.Transition != nil, r.Failure != nil && (f.Aborted || f.Failed):
			continue
		case r.Failure != nil:
			f.Failed = true
		case r.Facts != nil:
			r.Facts.Winding, f.Background = false, r.Facts.Background
		case ev != nil && ev.Kind == api.EventToolResult:
			gaveUp := ev.Tool.Failed && (strings.Contains(ev.Text, "permission-decision-un") || strings.Contains(ev.Text, "hook_timed_out:"))
			f.settle(ev.Tool.ID, !gaveUp, out)
		}
		if r.Event != nil && m.Cut != nil {
			r.Event.Cut = true
		}
		out.Report(r)
	}
}

// settle says what became of a call's ask, if it had one.
func (f *Follower) settle(use string, heard bool, out *agent.Output) {
	f.Held = slices.DeleteFunc(f.Held, func(held string) bool { return held == use })
	outcome := agent.AskOutcome{Ref: use, State: api.AskDelivered}
	if !heard {
		outcome.State, outcome.Outcome = api.AskWithdrawn, GaveUp
	}
	out.Report(agent.Report{Ask: &outcome})
}

// GaveUp is the outcome of an ask whose request the host has dropped.
const GaveUp = "The host stopped waiting for it."

func (f *Follower) transition(t *Transition, out *agent.Output) {
	f.entry(t, out)
	if id := text.Head(Value(t.Conversation), 200); id != "" && id != f.Conversation {
		f.Conversation = id
		out.Report(agent.Report{Facts: &agent.Facts{Conversation: id, Background: f.Background}})
	}
	move := func(to api.State) {
		change := &api.Transition{From: t.From, To: to, Cause: api.Cause(t.Cause)}
		if a := t.Activity; a != nil && to == api.StateWorking {
			change.Activity = &api.Activity{Kind: text.Line(a.Kind, 100), Name: text.Line(Value(a.Name), 100)}
		}
		if f.Cwd != "" {
			change.Where = &api.Where{Cwd: f.Cwd, Worktree: Value(t.Where.Worktree), Branch: Value(t.Where.Branch)}
		}
		out.Event(api.Event{Kind: api.EventState, Transition: change})
	}
	if t.To == api.StateEnded {
		out.Report(agent.Report{End: f.end(t.Cause)})
		return
	}
	// The agent is silent until it is prompted, so this is as ready as it gets.
	if !f.Started {
		f.Started, f.Cwd = true, t.Where.Cwd
		move(api.StateReady)
	}
	opens := slices.Contains([]string{"UserPromptSubmit", "system/init"}, t.Cause.Event)
	event := strings.TrimPrefix(t.Cause.Event, "system/")
	// Of a turn that had no other word.
	if !f.Turn && !f.Settling && f.Prompt != "" && slices.Contains([]string{"Stop", "StopFailure", "result"}, event) {
		f.Turn, f.Failed = true, false
		move(api.StateWorking)
		f.deliver(out)
	}
	switch {
	case t.To == api.StateSpawning, slices.Contains(asides, event) && (!f.Turn || t.To != api.StateWorking): // the turn is as it was
	case t.To == api.StateWorking || t.To == api.StateReady:
		// A ready session says so anew as each turn starts, and a late word of the last turn starts none.
		if !f.Turn && f.Prompt == "" && t.To == api.StateReady || !f.Turn && f.Settling && !opens && t.Cause.Event != "prompt_submitted" {
			return
		}
		if opens {
			f.Settling, f.Aborted = false, false
		}
		if !f.Turn {
			f.Turn, f.Failed = true, false
		}
		move(api.StateWorking)
		f.deliver(out)
	case t.Cause.Event == "result" && f.Settling:
		f.Settling, f.Aborted = false, false
	case f.Turn && slices.Contains([]api.State{api.StateIdle, api.StateErrored, api.StateInterrupted}, t.To):
		f.Turn, f.Settling, f.Aborted = false, t.Cause.Event != "result", t.To == api.StateInterrupted
		if t.To == api.StateErrored && !f.Failed {
			f.Failed = true
			out.Report(agent.Report{Failure: &api.Failure{
				Code:    agent.CodeTurnFailed,
				Message: "The turn failed: " + text.Line(t.Cause.Detail, 2000),
			}})
		}
		move(t.To)
	}
}

// asides are the causes that neither start a turn nor end one, whatever state they name.
var asides = strings.Fields("task_updated task_notification compact_boundary CwdChanged SubagentStop PostToolUse PostToolUseFailure " +
	"PostToolBatch PostCompact ElicitationResult")

func (f *Follower) deliver(out *agent.Output) {
	if f.Prompt != "" {
		out.DeliverPrompt(f.Prompt)
		f.Prompt = ""
	}
}

// entry follows a call from its hold to its end.
func (f *Follower) entry(t *Transition, out *agent.Output) {
	use, hold := strings.CutPrefix(Value(t.Entry), permissionEntry)
	refused := t.Cause.Kind == "refusal" || t.Cause.Kind == "timeout"
	if t.Cause.Kind == "refusal" && t.To != api.StateEnded && !strings.HasPrefix(t.Cause.Event, "permission-decision") {
		out.Notice(api.LevelWarning, agent.NoticeGateDenied, text.Line("The host refused a call ("+t.Cause.Event+"). "+t.Cause.Detail, 2000))
	}
	switch {
	case use == "":
	case refused:
		f.settle(use, false, out)
	case hold && t.Cause.Event == "PreToolUse" && !slices.Contains(f.Held, use):
		const most = 100 // of a host that closes none
		f.Held = append(f.Held[max(0, len(f.Held)-most):], use)
	case hold, t.Cause.Event == "permission_denied", t.Cause.Event == "PostToolUse":
		f.settle(use, true, out)
	}
}

func (f *Follower) end(cause Cause) *agent.End {
	end := &agent.End{Cause: api.Cause(cause)}
	switch {
	case cause.Kind == "refusal":
		end.Failure = Failure(&wire.Refusal{
			Reason: wire.Reason(cause.Event),
			Detail: "The host did not open the session (" + cause.Event + "): " + cause.Detail,
		})
	case cause.Event != "stop_requested":
		end.Failure = &api.Failure{
			Code:    agent.CodeAgentExited,
			Message: "The agent ended: " + text.Line(cmp.Or(cause.Detail, cause.Event), 2000) + ". " + agent.ResumeAdvice,
		}
	}
	return end
}

// Failure names a refusal as the API does, where that has a code for it, and else by its reason. Of nil it is nil.
func Failure(r *wire.Refusal) *api.Failure {
	if r == nil {
		return nil
	}
	code, known := map[wire.Reason]string{
		"config-write-failed": api.CodeHostRefuses, "config-key-unknown": api.CodeInvalid, "config-value-invalid": api.CodeInvalid,
		"config-host-busy": api.CodeSessionBusy, "repository-path-escape": api.CodePathEscape, "transcript-path-escape": api.CodePathEscape,
		"credential-path-denied": api.CodePathProtected, "repository-read-failed": api.CodeFileUnreadable,
	}[r.Reason]
	if !known {
		code = strings.ReplaceAll(text.Line(string(r.Reason), 100), "-", "_")
	}
	return &api.Failure{Code: code, Message: text.Line(r.Detail, 2000)}
}
