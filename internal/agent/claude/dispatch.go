package claude

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
)

// Line takes one line of stdout.
func (d *Driver) Line(line []byte, cut bool, out *agent.Output) bool {
	if len(bytes.TrimSpace(line)) == 0 {
		return true
	}
	var f frame
	// A member of an unexpected type is left unset and the rest is still read.
	var mistyped *json.UnmarshalTypeError
	if cut {
		unreadable(line, cut, out)
		return true
	} else if err := json.Unmarshal(line, &f); err != nil && !errors.As(err, &mistyped) {
		unreadable(line, cut, out)
		return false
	}

	d.prompts.settleStarted(&f, out)
	out.From(line)
	if !d.dispatch(&f, out) {
		out.From(nil)
		out.Event(api.Event{Kind: api.EventRaw, Text: string(line), Parent: f.Parent})
	}
	out.From(nil)
	d.billing.Meter.report(out)
	d.turn.reportFacts(out)
	return true
}

// dispatch reports whether it knew the frame.
func (d *Driver) dispatch(f *frame, out *agent.Output) bool {
	switch f.Type {
	case "assistant":
		if d.turn.Compacted && f.Local.Command != "" && f.Local.Command != "compact" {
			return true // a compaction keeps the last few messages, and prints the output of their commands again
		}
		if f.Error == "authentication_failed" && f.Parent == "" {
			d.turn.LoginRefused = true
		}
		return d.messages.onAssistant(f, out)
	case "user": // it brings tool results; its other uses echo what is already in the log
		if !f.IsReplay {
			for _, c := range f.Message.Content {
				d.calls.end(c, f.Parent, out)
			}
		}
	case "stream_event":
		d.messages.onStreamEvent(f, out)
	case "system":
		return d.onSystem(f, out)
	case "result":
		if d.Ready() {
			d.billing.onResult(&f.result, out)
			d.turn.onResult(f, d.billing.ResetsAt, out)
		} else {
			d.handshake.onResult(f, out)
		}
	case "command_lifecycle":
		d.handshake.onLifecycle(f, out)
		d.prompts.onLifecycle(f, out)
	case "control_request":
		d.onRequest(f, out)
	case "control_cancel_request":
		d.gate.dropDeferred(f.RequestID)
		d.mail.confirm(f.RequestID, false, out)
		d.asks.close(out, f.RequestID, api.AskWithdrawn, stoppedWaiting)
	case "control_response":
		if f.Response != nil {
			d.onResponse(f.Response, out)
		}
	case "conversation_reset":
		out.Notice(api.LevelInfo, "conversation_reset", "The conversation was cleared: the agent remembers nothing above.")
	case "rate_limit_event":
		d.billing.onRateLimit(f, out)
	case "keep_alive", "tool_progress", "tool_use_summary", "prompt_suggestion":
	default:
		return false
	}
	return true
}

func (d *Driver) onResponse(r *response, out *agent.Output) {
	asked, ours := d.control.answered(r.RequestID)
	switch {
	case !ours: // the echo of a response of ours
		d.mail.confirm(r.RequestID, true, out)
		d.asks.onEcho(r.RequestID, out)
	case asked.Guards && r.Subtype != "success":
		d.turn.abort(out, agent.CodeGateNotInForce,
			"Claude Code refused the settings that the gate needs: "+r.Error+". Update it with `claude update`.")
	case asked.Guards:
		asked.Then.send(out)
	case asked.Subtype == "initialize":
		d.handshake.onInitialized(r, out)
	case asked.Subtype == "get_hooks_listing":
		d.handshake.onHooksListed(r, out)
	case asked.Subtype == "get_usage":
		d.billing.onPrice(asked, r, out)
	case asked.Subtype == "interrupt":
		d.prompts.onInterrupted(r, out)
	case asked.Subtype == stopTask: // if Claude has refused, the host ends the processes
	default:
		d.settings.onChanged(asked.Settings, r, out)
	}
}

func (d *Driver) onRequest(f *frame, out *agent.Output) {
	if d.asks.Held[f.RequestID] != nil {
		return
	}
	switch f.Request.Subtype {
	case "hook_callback":
		d.onCallback(f, out)
	case "can_use_tool":
		d.asks.onCanUseTool(f, d.messages.PlanReply, out)
	default:
		name := text.Line(cmp.Or(f.Request.Subtype, "(none)"), 100)
		refuse(out, f.RequestID, "reins does not support the control request "+name)
		out.Notice(api.LevelWarning, "request_refused", "Claude Code made a request that reins does not know, and was refused: "+name)
	}
}

// onCallback takes one of the hooks that the handshake has registered.
func (d *Driver) onCallback(f *frame, out *agent.Output) {
	var in callbackInput
	err := json.Unmarshal(f.Request.Input, &in)
	d.gate.noteCallback(in)
	switch {
	case err != nil, in.Event == "PreToolUse" && in.ToolName == "":
		respond(out, f.RequestID, unreadableCall())
	case in.Event == "PreToolUse":
		d.guards.loaded(in.AgentID, out)
		use := toolUse{f.RequestID, f.Request.ToolUseID, in.ToolName, in.ToolInput, cmp.Or(in.Cwd, d.folders.Cwd), in.AgentID != ""}
		d.workflows.logCall(in.AgentID, use, out)
		d.gate.onToolUse(use, out)
	case in.Event == "UserPromptSubmit":
		if in.AgentID == "" {
			d.turn.begin(out, api.Cause{Kind: "hook", Event: in.Event})
		}
		d.guards.sync(&hookReply{f.RequestID, object{}}, out)
	case in.Event == "UserPromptExpansion":
		if denial := d.gate.onCommand(f.RequestID, in, out); denial != "" {
			d.prompts.failStarted(denial, out)
		}
	case in.Event == "SubagentStart":
		d.gate.onSubagentStart(f.RequestID, in, out)
	case in.Event == "SubagentStop":
		d.workflows.logResults(in.AgentID, in.Transcript, out)
		d.guards.loaded(in.AgentID, out)
		respond(out, f.RequestID, object{})
	case in.Event == "PostToolBatch" && (in.AgentID != "" || d.turn.Interrupted):
		respond(out, f.RequestID, object{})
	case in.Event == "PostToolBatch":
		d.mail.deliver(f.RequestID, out)
	case in.Event == "PostToolUse": // it has told where Claude is now
		d.guards.sync(&hookReply{f.RequestID, object{}}, out)
	default:
		respond(out, f.RequestID, unreadableCall())
	}
}

// onSystem reports whether it knew the subtype.
func (d *Driver) onSystem(f *frame, out *agent.Output) bool {
	cause := api.Cause{Kind: "sdk-message", Event: "system/" + f.Subtype}
	switch f.Subtype {
	case "init": // repeated every turn; /clear changes the id
		d.turn.Facts.Conversation, d.turn.Facts.Model = f.SessionID, f.Model
		d.checkSchemaTaken(f.Tools, out)
	case "status":
		d.onStatus(f, cause, out)
	case "session_state_changed":
		d.turn.onSessionState(f.State, cause, out)
	case "background_tasks_changed":
		d.turn.onTasks(f.Tasks, out)
	case "api_retry":
		out.Notice(api.LevelWarning, "api_retry",
			fmt.Sprintf("The model's API failed (%s). Claude Code is trying again, attempt %d.", f.Error, f.Attempt))
	case "compact_boundary":
		d.turn.Compacted = true
		out.Notice(api.LevelInfo, agent.NoticeCompacted, "The conversation was compacted.")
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
		d.workflows.onTask(f, out)
	case "task_updated", "task_progress", "thinking_tokens", "ui_invalidate",
		"hook_started", "hook_progress", "hook_response", "control_request_progress", "files_persisted",
		"commands_changed":
	default:
		return false
	}
	return true
}

func (d *Driver) onStatus(f *frame, cause api.Cause, out *agent.Output) {
	if f.PermissionMode != "" {
		d.settings.adopt(api.Settings{Mode: f.PermissionMode}, out)
	}
	if f.Status == "requesting" { // it calls the model, so the prompt has been through its hooks
		if !d.gate.CalledBack && !d.prompts.SentCommand {
			d.turn.abort(out, agent.CodeGateNotInForce, bareAdvice)
		}
		d.guards.loaded(typedCommand, out)
	}
	d.status.updateActivity(out, cause, f.Status)
}
