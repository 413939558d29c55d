package hooked

import (
	"cmp"
	"encoding/json"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/gate"
)

// Event is what a hook of Claude Code's gets on stdin.
type Event struct {
	Name         string `json:"hook_event_name"`
	Conversation string `json:"session_id"`
	Transcript   string `json:"transcript_path"`
	Cwd          string `json:"cwd"`
	Mode         string `json:"permission_mode"`
	Subagent     string `json:"agent_id"`
	Source       string `json:"source"`

	Command    string          `json:"command_name"`
	Args       string          `json:"command_args"`
	Prompt     string          `json:"prompt"`
	Tool       string          `json:"tool_name"`
	Input      json.RawMessage `json:"tool_input"`
	Use        string          `json:"tool_use_id"`
	Last       string          `json:"last_assistant_message"`
	Background []task          `json:"background_tasks"`
}

var nothing = json.RawMessage("{}")

// Hook takes an event from the hook process relay. Each gets one reply, now or when its ask is settled.
func (d *Driver) Hook(relay string, again bool, e Event, out *agent.Output) {
	mayHaveMoved := !d.terminal.Hooked || e.Name == "SessionStart" && e.Source == "resume" || e.Name == "PostToolUse" && claude.Moves(e.Tool)
	d.terminal.Hooked = true
	if mayHaveMoved && e.Subagent == "" && d.hooks.Moved != nil {
		d.terminal.Cwd = d.hooks.Moved(e.Cwd)
	}
	if e.Subagent == "" && e.Mode != "" && e.Mode != d.terminal.Mode {
		d.terminal.Mode = text.Line(e.Mode, 100)
		out.TakeSettings(api.Settings{Mode: d.terminal.Mode})
	}
	reply := nothing
	switch t := cmp.Or(d.turns.Current, new(turn)); e.Name {
	case "SessionStart":
		if e.Source == "resume" || e.Source == "fork" {
			d.conversation.ResumedAt = out.Now
		}
	case "UserPromptSubmit":
		if d.Barred() {
			reply = block(d.conversation.Barred)
			break
		}
		d.turns.begin(out, e.Name)
		d.prompts.onReceipt(e.Prompt, out)
		d.turns.Current.Prompted = true
		reply = d.replyWithMail(relay, e)
	case "UserPromptExpansion":
		reply = d.judgeCommand(e, out)
	case "PreToolUse":
		if e.Subagent == "" {
			t.Stopped = false // another hook has kept the turn going
			d.turns.begin(out, e.Name)
		}
		reply = d.judgeCall(e, out)
	case "PermissionRequest":
		d.requests = append(d.requests, request{relay, again, e, out.Now})
		return
	case "PostToolUse", "PostToolUseFailure":
		d.onCallRan(e, out)
		reply = d.replyWithMail(relay, e)
	case "Stop":
		t.Stopped, t.Last, d.turns.Facts.Background = true, startOf(e.Last), len(e.Background)
		d.turns.Shells = shellsOf(e.Background)
	case "StopFailure":
		t.Stopped, t.Failure = true, cmp.Or(text.Line(e.Last, 2000), "Claude Code gave no reason.")
	}
	d.effects.add(Effect{Ref: relay, Reply: reply})
}

// judgeCall never holds a call: while this hook waits, the person at the terminal has no dialog to answer.
func (d *Driver) judgeCall(e Event, out *agent.Output) json.RawMessage {
	c, ask := claude.AskAbout(e.Use, e.Tool, e.Input, d.terminal.Cwd)
	c.Cwd = cmp.Or(e.Cwd, c.Cwd)
	verdict, _ := claude.Judge(d.hooks, c, out)
	d.calls.note(call{
		Use: e.Use, Name: ask.Tool.Name, Seal: claude.Seal(e.Input), Subagent: e.Subagent != "",
		Verdict: api.Verdict(verdict), Done: verdict.Action == gate.Deny,
	}, out)
	if verdict.Action == gate.Agent {
		return nothing
	}
	return output("PreToolUse", object{"permissionDecision": verdict.Action, "permissionDecisionReason": verdict.Reason})
}

// judgeCommand blocks a /command that would run or read what a rule denies.
// What a rule only asks about, the person has just asked for.
func (d *Driver) judgeCommand(e Event, out *agent.Output) json.RawMessage {
	c, _ := claude.AskAbout("", claude.SkillTool, claude.CommandInput(e.Command, e.Args), cmp.Or(e.Cwd, d.terminal.Cwd))
	verdict, _ := claude.JudgeInline(d.hooks, c, out)
	if verdict.Action != gate.Deny {
		return nothing
	}
	out.Denied(&api.Tool{Name: "/" + e.Command, Kind: api.ToolOther}, verdict)
	return block(verdict.Reason)
}

type object = map[string]any

func output(event string, members object) json.RawMessage {
	members["hookEventName"] = event
	data, err := json.Marshal(object{"hookSpecificOutput": members})
	if err != nil {
		return nothing // which decides nothing
	}
	return data
}

// decision words an answer for the hook of a permission request.
func decision(h *held, answer api.Answer) json.RawMessage {
	d := object{"behavior": answer.Decision}
	switch {
	case answer.Decision != api.Allow:
		d["message"] = claude.Denial(h.Kind, answer)
	case h.Kind == api.AskQuestion:
		d["updatedInput"] = claude.WithAnswers(h.Input, answer)
	case h.Kind == api.AskPlan: // a bare yes is passed over, and one with no mode accepts edits
		d["updatedInput"] = h.Input
		d["updatedPermissions"] = []object{{"type": "setMode", "mode": cmp.Or(answer.Mode, api.ModeDefault), "destination": "session"}}
	}
	return output("PermissionRequest", object{"decision": d})
}
