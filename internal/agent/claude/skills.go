package claude

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/gate"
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
	if found.Doubt != "" && !hooks.WallsSuffice("") {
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

// onCommand takes a /command before Claude expands it, and says why if it is denied.
// No rule about tools applies to it, only to what it runs and reads.
func (g *gatekeeper) onCommand(request string, in callbackInput, out *agent.Output) (denial string) {
	input := CommandInput(in.CommandName, in.CommandArgs)
	call := gateCall(SkillTool, input, cmp.Or(in.Cwd, g.folders.Cwd))
	verdict, found := JudgeInline(g.hooks, call, out)
	tool := ShowInline(describe("", SkillTool, input, g.folders.Cwd), found)
	if verdict.Action == gate.Deny {
		respond(out, request, blockPrompt(verdict.Reason))
		tool.Name = "/" + in.CommandName
		out.Denied(tool, verdict)
		return "The gate denied " + text.Line(tool.Name, 100) + ". " + verdict.Reason
	}
	g.guards.load(typedCommand, found.Read)
	if verdict.Action != gate.Ask {
		g.guards.sync(&hookReply{request, object{}}, out)
		return ""
	}
	g.guards.sync(nil, out)
	h := &held{Kind: api.AskPermission, Command: true, Inline: kept(found.Calls)}
	g.asks.open(out, h, api.Ask{ID: request, Tool: tool, Reason: verdict.Reason, Rule: verdict.Rule})
	return ""
}

func blockPrompt(why string) object { return object{"decision": "block", "reason": why} }

func kept(calls []gate.Call) (all []gate.Call) {
	for _, c := range calls {
		all = append(all, *agent.Kept(c))
	}
	return all
}

// onSubagentStart judges the skills that a subagent is about to be given. Its
// start can be neither held nor refused, so it gets them without their shell lines instead.
func (g *gatekeeper) onSubagentStart(request string, in callbackInput, out *agent.Output) {
	input, _ := json.Marshal(object{"subagent_type": in.AgentType}) // a string
	verdict, found := JudgeInline(g.hooks, gateCall("Agent", input, cmp.Or(in.Cwd, g.folders.Cwd)), out)
	if verdict.Holds() {
		out.Notice(api.LevelWarning, agent.NoticeGateDenied,
			"The subagent "+text.Line(in.AgentType, 100)+" got its skills without running their shell lines. "+verdict.Reason)
	}
	g.guards.load(in.AgentID, found.Read && !verdict.Holds())
	g.guards.sync(&hookReply{request, object{}}, out)
}
