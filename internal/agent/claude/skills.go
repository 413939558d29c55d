package claude

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/text"
)

// SkillTool is the tool by which the model loads a skill. A person's /command is judged as a call of it.
const SkillTool = "Skill"

// CommandInput returns the input of that call.
func CommandInput(name, args string) json.RawMessage {
	input, _ := json.Marshal(object{"skill": name, "args": args}) // strings
	return input
}

// JudgeInline returns the strictest verdict on what Claude would do by itself after a call, and reports each.
func JudgeInline(hooks agent.Hooks, call gate.Call, out *agent.Output) (gate.Verdict, agent.Inline) {
	verdict, found := gate.Verdict{Action: gate.Agent}, agent.Inline{}
	if hooks.Inline != nil {
		found = hooks.Inline(call)
	}
	if len(found.Calls) > agent.MaxInlineCalls {
		found.Doubt = "it has too many shell lines to check"
	}
	if found.Doubt != "" {
		verdict = gate.Verdict{Action: gate.Ask, Rule: gate.RuleUnclear, Reason: "reins cannot tell what this would do: " + found.Doubt + "."}
	}
	for _, c := range found.Calls {
		v := hooks.Judge(c)
		if v.Holds() || c.Command != "" { // most of what looks like an @file is none
			out.Judged(c, v)
		}
		if v.Holds() {
			v.Reason = "Claude Code would do this for " + c.Via + ". " + v.Reason
			verdict = verdict.Stricter(v)
		}
	}
	return verdict, found
}

// ShowInline puts a skill's shell lines on its card.
func ShowInline(tool *api.Tool, found agent.Inline) *api.Tool {
	var lines []string
	for _, c := range found.Calls {
		if c.Command != "" {
			lines = append(lines, c.Command)
		}
	}
	tool.Command = cmp.Or(tool.Command, strings.Join(lines, "\n"))
	return tool
}

// skillShell is Claude's switch for the shell lines of skills, which call no hook. It
// is off, except while every skill that is being loaded has been read and judged.
type skillShell struct {
	Loading map[string]bool `json:"loading,omitempty"` // by the id of a call or a subagent, or typedCommand: whether its lines may run
	Told    *bool           `json:"told,omitempty"`    // as Claude was last told: whether they run
}

// typedCommand is the id of a person's /command, of which a turn has one.
const typedCommand = "command"

func (s *skillShell) load(id string, mayRun bool) {
	if s.Loading == nil {
		s.Loading = map[string]bool{}
	}
	s.Loading[id] = mayRun
}

// hookReply answers a callback.
type hookReply struct {
	Request  string `json:"request"`
	Response object `json:"response"`
}

// switchShell tells Claude if its switch has to move. It gives a reply, if there is one, once the switch is right.
func (d *Driver) switchShell(reply *hookReply, out *agent.Output) {
	s := &d.s.SkillShell
	run := len(s.Loading) > 0 && !slices.Contains(slices.Collect(maps.Values(s.Loading)), false)
	// A reply could overtake a move of the switch that Claude has yet to confirm.
	moving := reply != nil && slices.ContainsFunc(slices.Collect(maps.Values(d.s.Requests)), func(r request) bool { return r.Switch })
	if d.hooks.Inline == nil || s.Told != nil && *s.Told == run && !moving {
		if reply != nil {
			respond(out, reply.Request, reply.Response)
		}
		return
	}
	var stop any = true
	if s.Told = &run; run {
		stop = nil // not false, which would overrule a user who has turned them off
	}
	d.request(out, request{Subtype: "apply_flag_settings", Switch: true, Then: reply}, object{"settings": object{"disableSkillShellExecution": stop}})
}

func (d *Driver) shellSwitched(asked request, r *response, out *agent.Output) {
	if r.Subtype != "success" {
		d.abort(out, agent.CodeGateNotInForce, "Claude Code would not leave the shell lines of skills to the gate: "+r.Error+". Update it with `claude update`.")
	} else if asked.Then != nil {
		respond(out, asked.Then.Request, asked.Then.Response)
	}
}

// loaded notes that a skill's shell lines are over.
func (d *Driver) loaded(id string, out *agent.Output) {
	if _, was := d.s.SkillShell.Loading[id]; was {
		delete(d.s.SkillShell.Loading, id)
		d.switchShell(nil, out)
	}
}

// command takes a /command before Claude expands it. No rule about tools applies to it, only to what it runs and reads.
func (d *Driver) command(request string, in callbackInput, out *agent.Output) {
	input := CommandInput(in.CommandName, in.CommandArgs)
	call := gateCall(SkillTool, input, cmp.Or(in.Cwd, d.s.Cwd))
	verdict, found := JudgeInline(d.hooks, call, out)
	tool := ShowInline(describe("", SkillTool, input, d.s.Cwd), found)
	if verdict.Action == gate.Deny {
		respond(out, request, blockPrompt(verdict.Reason))
		tool.Name = "/" + in.CommandName
		out.Denied(tool, verdict)
		out.Fail(api.NoticePromptFailed, "The gate denied "+text.Line(tool.Name, 100)+". "+verdict.Reason)
		return
	}
	d.s.SkillShell.load(typedCommand, found.Read)
	if verdict.Action != gate.Ask {
		d.switchShell(&hookReply{request, object{}}, out)
		return
	}
	d.switchShell(nil, out)
	d.open(out, &held{Kind: api.AskPermission, Command: true, Inline: kept(found.Calls)}, api.Ask{ID: request, Tool: tool, Reason: verdict.Reason, Rule: verdict.Rule})
}

func blockPrompt(why string) object { return object{"decision": "block", "reason": why} }

func kept(calls []gate.Call) (all []gate.Call) {
	for _, c := range calls {
		all = append(all, *agent.Kept(c))
	}
	return all
}

// subagentStarts judges the skills that a subagent is about to be given. Its
// start can be neither held nor refused, so it gets them without their shell lines instead.
func (d *Driver) subagentStarts(request string, in callbackInput, out *agent.Output) {
	input, _ := json.Marshal(object{"subagent_type": in.AgentType}) // a string
	verdict, found := JudgeInline(d.hooks, gateCall("Agent", input, cmp.Or(in.Cwd, d.s.Cwd)), out)
	if verdict.Holds() {
		out.Notice(api.LevelWarning, agent.NoticeGateDenied, "The subagent "+text.Line(in.AgentType, 100)+" got its skills without running their shell lines. "+verdict.Reason)
	}
	d.s.SkillShell.load(in.AgentID, found.Read && !verdict.Holds())
	d.switchShell(&hookReply{request, object{}}, out)
}
