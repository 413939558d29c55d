package claude

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/gate"
)

// toolUse is a PreToolUse callback that has not been answered.
type toolUse struct {
	Request  string          `json:"request"`
	ID       string          `json:"id"`
	Name     string          `json:"name"`
	Input    json.RawMessage `json:"input"`
	Cwd      string          `json:"cwd"`
	Subagent bool            `json:"subagent,omitempty"`
}

func (d *Driver) callback(f *frame, out *agent.Output) {
	var in struct {
		Event     string          `json:"hook_event_name"`
		Cwd       string          `json:"cwd"`
		AgentID   string          `json:"agent_id"`
		ToolName  string          `json:"tool_name"`
		ToolInput json.RawMessage `json:"tool_input"`
	}
	err := json.Unmarshal(f.Request.Input, &in)
	if d.s.Hooked = true; in.AgentID == "" {
		d.s.Here = cmp.Or(in.Cwd, d.s.Here)
	}
	if err == nil && in.Event == "UserPromptSubmit" {
		if in.AgentID == "" {
			d.begin(out, api.Cause{Kind: "hook", Event: in.Event})
		}
		respond(out, f.RequestID, object{})
		return
	}
	if err == nil && in.Event == "PostToolBatch" {
		d.betweenCalls(f.RequestID, in.AgentID != "", out)
		return
	}
	if err != nil || in.Event != "PreToolUse" || in.ToolName == "" {
		respond(out, f.RequestID, decision(api.Deny, "reins could not read this tool call."))
		return
	}
	use := toolUse{f.RequestID, f.Request.ToolUseID, in.ToolName, in.ToolInput, cmp.Or(in.Cwd, d.s.Cwd), in.AgentID != ""}
	// Even a call that would be denied waits, or a turn made of those would never end.
	if d.hooks.Paused != nil && d.hooks.Paused() {
		d.s.Deferred = append(d.s.Deferred, use)
		return
	}
	d.decide(use, out)
}

func (d *Driver) decide(use toolUse, out *agent.Output) {
	call := gateCall(use.Name, use.Input, use.Cwd)
	verdict := Judge(d.hooks, call, out)
	switch verdict.Action {
	case gate.Agent:
		respond(out, use.Request, object{})
	case gate.Allow:
		respond(out, use.Request, decision(api.Allow, verdict.Reason))
	case gate.Ask:
		// Replying "ask" would hand the call to Claude's own prompt, which a hook in the settings can approve.
		d.open(out, &held{Kind: api.AskPermission, Hook: true, Call: agent.Kept(call), Use: use.ID, Seal: Seal(use.Input)}, api.Ask{
			ID: use.Request, Tool: describe(use.ID, use.Name, use.Input, d.s.Cwd),
			Reason: verdict.Reason, Rule: verdict.Rule, Subagent: use.Subagent,
		})
	default:
		respond(out, use.Request, decision(api.Deny, verdict.Reason))
		out.Denied(&api.Tool{ID: use.ID, Name: use.Name, Kind: KindOf(use.Name)}, verdict)
	}
}

// Judge returns the gate's verdict on a call that is about to run, and reports it.
func Judge(hooks agent.Hooks, call gate.Call, out *agent.Output) gate.Verdict {
	verdict := hooks.Judge(call)
	if verdict.Action == gate.Allow && AsksPerson(call.Tool) {
		verdict = gate.Verdict{Action: gate.Agent, Reason: "No rule answers for a person."}
	}
	out.Judged(call, verdict)
	return verdict
}

// AsksPerson reports whether a tool is itself an ask.
func AsksPerson(tool string) bool { return tool == "AskUserQuestion" || tool == "ExitPlanMode" }

// Seal identifies an input, however its JSON is laid out.
func Seal(input json.RawMessage) string {
	var value any
	_ = json.Unmarshal(input, &value) // it has been read once already
	canonical, _ := json.Marshal(value)
	return fmt.Sprintf("%x", sha256.Sum256(canonical))
}

func decision(d api.Decision, reason string) object {
	return object{"hookSpecificOutput": object{"hookEventName": "PreToolUse", "permissionDecision": d, "permissionDecisionReason": reason}}
}

// Deferred reports whether tool calls wait because the run was paused. They have not been judged.
func (d *Driver) Deferred() bool { return len(d.s.Deferred) > 0 }

// Proceed lets the calls that wait go on to the gate.
func (d *Driver) Proceed(out *agent.Output) {
	deferred := d.s.Deferred
	d.s.Deferred = nil
	for _, use := range deferred {
		d.decide(use, out)
	}
}

// Halt interrupts the turn, and refuses the calls that wait.
func (d *Driver) Halt(why string, out *agent.Output) {
	d.Cancel(out)
	for _, use := range d.s.Deferred {
		respond(out, use.Request, decision(api.Deny, why))
	}
	d.s.Deferred = nil
}

func (d *Driver) withdrawn(request string, out *agent.Output) {
	d.s.Deferred = slices.DeleteFunc(d.s.Deferred, func(use toolUse) bool { return use.Request == request })
	d.carried(request, false, out)
	d.closeAsk(out, request, api.AskWithdrawn, "The agent stopped waiting for it.")
}
