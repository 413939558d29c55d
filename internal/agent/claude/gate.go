package claude

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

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

// callbackInput has the members that we read, of every hook.
type callbackInput struct {
	Event       string          `json:"hook_event_name"`
	Cwd         string          `json:"cwd"`
	AgentID     string          `json:"agent_id"`
	AgentType   string          `json:"agent_type"`
	ToolName    string          `json:"tool_name"`
	ToolInput   json.RawMessage `json:"tool_input"`
	Transcript  string          `json:"agent_transcript_path"`
	CommandName string          `json:"command_name"`
	CommandArgs string          `json:"command_args"`
}

func (d *Driver) callback(f *frame, out *agent.Output) {
	var in callbackInput
	err := json.Unmarshal(f.Request.Input, &in)
	if in.AgentID == "" && in.Cwd != "" {
		// A resume may go straight back into a worktree.
		if d.s.Here = in.Cwd; d.hooks.Moved != nil && (!d.s.Hooked || in.Event == "PostToolUse" && Moves(in.ToolName)) {
			d.s.Cwd = d.hooks.Moved(in.Cwd)
		}
	}
	d.s.Hooked = true
	switch {
	case err != nil, in.Event == "PreToolUse" && in.ToolName == "":
		respond(out, f.RequestID, unreadableCall())
	case in.Event == "PreToolUse":
		d.loaded(in.AgentID, out)
		d.toolUse(f, in, out)
	case in.Event == "UserPromptSubmit":
		if in.AgentID == "" {
			d.begin(out, api.Cause{Kind: "hook", Event: in.Event})
		}
		d.guard(&hookReply{f.RequestID, object{}}, out)
	case in.Event == "UserPromptExpansion":
		d.command(f.RequestID, in, out)
	case in.Event == "SubagentStart":
		d.subagentStarts(f.RequestID, in, out)
	case in.Event == "SubagentStop":
		d.workflowResults(in.AgentID, in.Transcript, out)
		d.loaded(in.AgentID, out)
		respond(out, f.RequestID, object{})
	case in.Event == "PostToolBatch":
		d.betweenCalls(f.RequestID, in.AgentID != "", out)
	case in.Event == "PostToolUse": // it has told where Claude is now
		d.guard(&hookReply{f.RequestID, object{}}, out)
	default:
		respond(out, f.RequestID, unreadableCall())
	}
}

// movingTools change the folder that Claude works in, where a cd only moves its shell.
const movingTools = "EnterWorktree|ExitWorktree"

// Moves reports whether a tool is one of those.
func Moves(tool string) bool { return slices.Contains(strings.Split(movingTools, "|"), tool) }

func unreadableCall() object { return decision(api.Deny, "reins could not read this tool call.") }

func (d *Driver) toolUse(f *frame, in callbackInput, out *agent.Output) {
	use := toolUse{f.RequestID, f.Request.ToolUseID, in.ToolName, in.ToolInput, cmp.Or(in.Cwd, d.s.Cwd), in.AgentID != ""}
	d.workflowCall(in.AgentID, use, out)
	// Even a call that would be denied waits, or a turn made of those would never end.
	if d.hooks.Paused != nil && d.hooks.Paused() {
		d.s.Deferred = append(d.s.Deferred, use)
		return
	}
	d.decide(use, out)
}

func (d *Driver) decide(use toolUse, out *agent.Output) {
	call, hooks := gateCall(use.Name, use.Input, use.Cwd), d.hooks
	if KindOf(use.Name) == api.ToolAgent {
		hooks.Inline = nil // its skills are judged when it starts, as are those of a workflow's subagents
	}
	verdict, found := Judge(hooks, call, out)
	reply := &hookReply{use.Request, object{}}
	switch verdict.Action {
	case gate.Agent:
	case gate.Allow:
		reply.Response = decision(api.Allow, verdict.Reason)
	case gate.Ask:
		// Replying "ask" would hand the call to Claude's own prompt, which a hook in the settings can approve.
		reply = nil
		d.open(out, &held{Kind: api.AskPermission, Hook: true, Call: agent.Kept(call), Inline: kept(found.Calls), Use: use.ID, Seal: Seal(use.Input)}, api.Ask{
			ID: use.Request, Tool: ShowInline(describe(use.ID, use.Name, use.Input, d.s.Cwd), found),
			Reason: verdict.Reason, Rule: verdict.Rule, Subagent: use.Subagent,
		})
	default:
		respond(out, use.Request, decision(api.Deny, verdict.Reason))
		out.Denied(&api.Tool{ID: use.ID, Name: use.Name, Kind: KindOf(use.Name)}, verdict)
		return
	}
	if use.Name == SkillTool {
		d.s.Guards.load(use.ID, found.Read)
	}
	d.guard(reply, out)
}

// Judge returns the gate's verdict on a call that is about to run, with all that Claude would do by itself after it, and reports it.
func Judge(hooks agent.Hooks, call gate.Call, out *agent.Output) (verdict gate.Verdict, found agent.Inline) {
	verdict = hooks.Judge(call)
	if verdict.Action == gate.Allow && AsksPerson(call.Tool) {
		verdict = gate.Verdict{Action: gate.Agent, Reason: "No rule answers for a person."}
	}
	if verdict.Action != gate.Deny {
		var inline gate.Verdict
		inline, found = JudgeInline(hooks, call, out)
		verdict = verdict.Stricter(inline)
	}
	out.Judged(call, verdict)
	return verdict, found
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
