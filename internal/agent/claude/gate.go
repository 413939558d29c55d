package claude

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/gate"
)

// gatekeeper takes to the gate all that Claude is about to run or read: tool calls, /commands, skills and @files.
type gatekeeper struct {
	CalledBack bool      `json:"hooked,omitempty"`   // a callback has arrived
	Deferred   []toolUse `json:"deferred,omitempty"` // unjudged, while the run is paused

	gatekeeperDeps
}

type gatekeeperDeps struct {
	hooks   agent.Hooks
	folders *folders
	guards  *guards
	asks    *asks
}

// toolUse is a PreToolUse callback that has not been answered.
type toolUse struct {
	Request  string          `json:"request"`
	ID       string          `json:"id"`
	Name     string          `json:"name"`
	Input    json.RawMessage `json:"input"`
	Cwd      string          `json:"cwd"`
	Subagent bool            `json:"subagent,omitempty"`
}

// noteCallback takes from any callback that the hooks work, and where Claude is.
func (g *gatekeeper) noteCallback(in callbackInput) {
	if in.AgentID == "" && in.Cwd != "" {
		g.folders.Shell = in.Cwd
		// The first callback counts too, as a resume may go straight back into a worktree.
		if g.hooks.Moved != nil && (!g.CalledBack || in.Event == "PostToolUse" && Moves(in.ToolName)) {
			g.folders.Cwd = g.hooks.Moved(in.Cwd)
		}
	}
	g.CalledBack = true
}

// movingTools change the folder that Claude works in, where a cd only moves its shell.
const movingTools = "EnterWorktree|ExitWorktree"

// Moves reports whether a tool is one of those.
func Moves(tool string) bool { return slices.Contains(strings.Split(movingTools, "|"), tool) }

func unreadableCall() object { return decision(api.Deny, "reins could not read this tool call.") }

func (g *gatekeeper) onToolUse(use toolUse, out *agent.Output) {
	// Even a call that would be denied waits, or a turn made of those would never end.
	if g.hooks.Paused != nil && g.hooks.Paused() {
		g.Deferred = append(g.Deferred, use)
		return
	}
	g.decide(use, out)
}

func (g *gatekeeper) decide(use toolUse, out *agent.Output) {
	call, hooks := gateCall(use.Name, use.Input, use.Cwd), g.hooks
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
		h := &held{Kind: api.AskPermission, Hook: true, Call: agent.Kept(call), Inline: kept(found.Calls), Use: use.ID, Seal: Seal(use.Input)}
		g.asks.open(out, h, api.Ask{
			ID: use.Request, Tool: ShowInline(describe(use.ID, use.Name, use.Input, g.folders.Cwd), found),
			Reason: verdict.Reason, Rule: verdict.Rule, Subagent: use.Subagent,
		})
	default:
		respond(out, use.Request, decision(api.Deny, verdict.Reason))
		out.Denied(&api.Tool{ID: use.ID, Name: use.Name, Kind: KindOf(use.Name)}, verdict)
		return
	}
	if use.Name == SkillTool {
		g.guards.load(use.ID, found.Read)
	}
	g.guards.sync(reply, out)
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

func (g *gatekeeper) judgeDeferred(out *agent.Output) {
	deferred := g.Deferred
	g.Deferred = nil
	for _, use := range deferred {
		g.decide(use, out)
	}
}

func (g *gatekeeper) refuseDeferred(why string, out *agent.Output) {
	for _, use := range g.Deferred {
		respond(out, use.Request, decision(api.Deny, why))
	}
	g.Deferred = nil
}

func (g *gatekeeper) dropDeferred(request string) {
	g.Deferred = slices.DeleteFunc(g.Deferred, func(use toolUse) bool { return use.Request == request })
}
