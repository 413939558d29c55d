package hooked

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/gate"
)

// maxCalls bounds those that are remembered, of an agent that reports no results.
const maxCalls = 200

// Event is what a hook of Claude Code's gets on stdin.
type Event struct {
	Name         string `json:"hook_event_name"`
	Conversation string `json:"session_id"`
	Transcript   string `json:"transcript_path"`
	Cwd          string `json:"cwd"`
	Mode         string `json:"permission_mode"`
	Subagent     string `json:"agent_id"`
	Source       string `json:"source"`

	Command    string            `json:"command_name"`
	Args       string            `json:"command_args"`
	Prompt     string            `json:"prompt"`
	Tool       string            `json:"tool_name"`
	Input      json.RawMessage   `json:"tool_input"`
	Use        string            `json:"tool_use_id"`
	Last       string            `json:"last_assistant_message"`
	Background []json.RawMessage `json:"background_tasks"`
}

// call is a tool call that has no result yet.
type call struct {
	Use      string      `json:"use"`
	Name     string      `json:"name"`
	Seal     string      `json:"seal"` // of its input, by which a request for leave is matched to it
	Subagent bool        `json:"subagent,omitempty"`
	Verdict  api.Verdict `json:"verdict,omitzero"`
	Done     bool        `json:"done,omitempty"` // a hook has said so
	Logged   bool        `json:"logged,omitempty"`
}

var nothing = json.RawMessage("{}")

// Hook takes an event from the hook process relay. Each gets one reply, now or when its ask is settled.
func (d *Driver) Hook(relay string, again bool, e Event, out *agent.Output) {
	settled := !d.s.Hooked || e.Name == "SessionStart" && e.Source == "resume" || e.Name == "PostToolUse" && claude.Moves(e.Tool)
	if d.s.Hooked = true; settled && e.Subagent == "" && d.hooks.Moved != nil {
		d.s.Cwd = d.hooks.Moved(e.Cwd)
	}
	if e.Subagent == "" && e.Mode != "" && e.Mode != d.s.Mode {
		d.s.Mode = text.Line(e.Mode, 100)
		out.TakeSettings(api.Settings{Mode: d.s.Mode})
	}
	reply := nothing
	switch t := cmp.Or(d.s.Turn, new(turn)); e.Name {
	case "SessionStart":
		if e.Source == "resume" || e.Source == "fork" {
			d.s.Resumed = out.Now
		}
	case "UserPromptSubmit":
		if d.Barred() {
			reply = block(d.s.Barred)
			break
		}
		d.begin(out, e.Name)
		d.received(e.Prompt, out)
		d.s.Turn.Prompted = true
		reply = d.mail(relay, e)
	case "UserPromptExpansion":
		reply = d.command(e, out)
	case "PreToolUse":
		if e.Subagent == "" {
			t.Stopped = false // another hook has kept the turn going
			d.begin(out, e.Name)
		}
		reply = d.judge(e, out)
	case "PermissionRequest":
		d.early = append(d.early, request{relay, again, e, out.Now})
		return
	case "PostToolUse", "PostToolUseFailure":
		d.ran(e, out)
		reply = d.mail(relay, e)
	case "Stop":
		t.Stopped, t.Last, d.s.Facts.Background = true, opening(e.Last), len(e.Background)
	case "StopFailure":
		t.Stopped, t.Failure = true, cmp.Or(text.Line(e.Last, 2000), "Claude Code gave no reason.")
	}
	d.effects = append(d.effects, Effect{Ref: relay, Reply: reply})
}

// judge never holds a call: while this hook waits, the person at the terminal has no dialog to answer.
func (d *Driver) judge(e Event, out *agent.Output) json.RawMessage {
	c, ask := claude.AskAbout(e.Use, e.Tool, e.Input, d.s.Cwd)
	c.Cwd = cmp.Or(e.Cwd, c.Cwd)
	verdict, _ := claude.Judge(d.hooks, c, out)
	d.called(call{Use: e.Use, Name: ask.Tool.Name, Seal: claude.Seal(e.Input), Subagent: e.Subagent != "", Verdict: api.Verdict(verdict), Done: verdict.Action == gate.Deny}, out)
	if verdict.Action == gate.Agent {
		return nothing
	}
	return output("PreToolUse", object{"permissionDecision": verdict.Action, "permissionDecisionReason": verdict.Reason})
}

// command blocks a /command that would run or read what a rule denies. What a rule only asks about, the person has just asked for.
func (d *Driver) command(e Event, out *agent.Output) json.RawMessage {
	c, _ := claude.AskAbout("", claude.SkillTool, claude.CommandInput(e.Command, e.Args), cmp.Or(e.Cwd, d.s.Cwd))
	verdict, _ := claude.JudgeInline(d.hooks, c, out)
	if verdict.Action != gate.Deny {
		return nothing
	}
	out.Denied(&api.Tool{Name: "/" + e.Command, Kind: api.ToolOther}, verdict)
	return block(verdict.Reason)
}

// called notes a call, of which the transcript and a hook tell in either order. A denial follows its call in the log.
func (d *Driver) called(c call, out *agent.Output) {
	switch i := slices.IndexFunc(d.s.Calls, func(known call) bool { return known.Use == c.Use }); {
	case i < 0:
		d.s.Calls = append(d.s.Calls[max(0, len(d.s.Calls)-maxCalls):], c)
	case c.Logged:
		d.s.Calls[i].Logged = true
		c = d.s.Calls[i]
	default:
		c.Logged = d.s.Calls[i].Logged
		d.s.Calls[i] = c
	}
	if c.Verdict.Action == gate.Deny && (c.Logged || c.Subagent) {
		out.Denied(&api.Tool{ID: c.Use, Name: c.Name, Kind: claude.KindOf(c.Name)}, gate.Verdict(c.Verdict))
	}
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

// decision words an answer for the hook of a request for leave.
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
