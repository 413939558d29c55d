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

// incoming is a control request of Claude's.
type incoming struct {
	Subtype   string          `json:"subtype"`
	ToolName  string          `json:"tool_name"`
	ToolUseID string          `json:"tool_use_id"`
	AgentID   string          `json:"agent_id"`
	Reason    string          `json:"decision_reason"`
	Input     json.RawMessage `json:"input"`
}

// held is a request that waits for a person.
type held struct {
	Kind     api.AskKind     `json:"kind"`
	Hook     bool            `json:"hook,omitempty"`    // the gate's callback, not Claude's own question
	Input    json.RawMessage `json:"input,omitempty"`   // of questions, which an answer must repeat
	Call     *gate.Call      `json:"call,omitempty"`    // of a permission, which a rule may come to deny while it waits
	Inline   []gate.Call     `json:"inline,omitempty"`  // that would follow from it, likewise
	Command  bool            `json:"command,omitempty"` // it is a person's /command, and not a call
	Use      string          `json:"use,omitempty"`     // the held call's id, and its input's seal
	Seal     string          `json:"seal,omitempty"`
	Answered bool            `json:"answered,omitempty"`

	amended json.RawMessage // the input that an answer puts in the place of Claude's
}

func (d *Driver) requested(f *frame, out *agent.Output) {
	if d.s.Asks[f.RequestID] != nil {
		return
	}
	switch f.Request.Subtype {
	case "hook_callback":
		d.callback(f, out)
	case "can_use_tool":
		d.canUseTool(f, out)
	default:
		name := text.Line(cmp.Or(f.Request.Subtype, "(none)"), 100)
		refuse(out, f.RequestID, "reins does not support the control request "+name)
		out.Notice(api.LevelWarning, "request_refused", "Claude Code made a request that reins does not know, and was refused: "+name)
	}
}

func (d *Driver) canUseTool(f *frame, out *agent.Output) {
	r := f.Request
	call, ask := AskAbout(r.ToolUseID, r.ToolName, r.Input, d.s.Cwd)
	ask.ID, ask.Reason, ask.Subagent = f.RequestID, text.Line(r.Reason, 500), r.AgentID != ""
	h := &held{Kind: ask.Kind}
	switch ask.Kind {
	case "":
		respond(out, f.RequestID, object{"behavior": "deny", "message": Unshown})
		return
	case api.AskQuestion:
		h.Input = r.Input
	case api.AskPlan:
		ask.Plan = cmp.Or(ask.Plan, d.s.Reply)
	default:
		// Plan mode asks again about a call that the gate held. The person has answered for this very one.
		if approved := d.s.Approved[r.ToolUseID]; approved != "" && approved == Seal(r.Input) {
			delete(d.s.Approved, r.ToolUseID)
			respond(out, f.RequestID, object{"behavior": "allow"})
			return
		}
		call.Cwd = cmp.Or(d.s.Here, d.s.Cwd)
		if r.ToolName == SkillTool && d.hooks.Inline != nil {
			found := d.hooks.Inline(call)
			ask.Tool, h.Inline = ShowInline(ask.Tool, found), kept(found.Calls)
		}
		// Plan mode asks whatever a grant says.
		if h.Call = agent.Kept(call); d.hooks.Offer != nil && d.s.Settings.Mode != api.ModePlan {
			ask.Similar = d.hooks.Offer(call)
		}
	}
	d.open(out, h, ask)
}

func (d *Driver) open(out *agent.Output, h *held, ask api.Ask) {
	d.s.Asks[ask.ID] = h
	ask.Kind, ask.State = h.Kind, api.AskOpen
	out.Event(api.Event{Kind: api.EventAsk, Ask: &ask})
	d.act(out, api.Cause{Kind: "hook", Event: "PreToolUse"}, "")
}

func (d *Driver) closeAsk(out *agent.Output, ref string, state api.AskState, outcome string) {
	if d.s.Asks[ref] == nil {
		return
	}
	delete(d.s.Asks, ref)
	out.CloseAsk(ref, state, outcome)
	d.act(out, api.Cause{Kind: "hook", Event: "PreToolUse"}, "")
}

func questions(input json.RawMessage) []api.Question {
	var in struct {
		Questions []struct {
			Question    string       `json:"question"`
			Header      string       `json:"header"`
			MultiSelect bool         `json:"multiSelect"`
			Options     []api.Option `json:"options"`
		} `json:"questions"`
	}
	if json.Unmarshal(input, &in) != nil {
		return nil
	}
	list := make([]api.Question, 0, len(in.Questions))
	for _, q := range in.Questions {
		question := api.Question{Header: q.Header, Prompt: q.Question, Options: q.Options, AllowText: true}
		if q.MultiSelect {
			question.Kind = api.QuestionMulti
		}
		list = append(list, question)
	}
	if !agent.Number(list) {
		return nil
	}
	return list
}

// Answer writes the answer to an ask, and reports whether it did. It writes at
// most one, and none once Claude has withdrawn the request.
func (d *Driver) Answer(ref string, answer api.Answer, out *agent.Output) bool {
	h := d.s.Asks[ref]
	if h == nil || h.Answered {
		return false
	}
	// A held call is never judged again into a yes, but a yes does not beat a rule that denies it by now.
	calls := h.Inline
	if h.Call != nil {
		calls = append([]gate.Call{*h.Call}, calls...)
	}
	for i := 0; i < len(calls) && answer.Decision == api.Allow; i++ {
		if verdict := d.hooks.Judge(calls[i]); verdict.Action == gate.Deny {
			out.Judged(calls[i], verdict)
			respond(out, ref, h.reply(api.Answer{Decision: api.Deny, Message: verdict.Reason}))
			d.closeAsk(out, ref, api.AskWithdrawn, verdict.Reason)
			return false
		}
	}
	if answer.Decision == api.Allow && h.Use != "" {
		d.s.Approved[h.Use] = h.Seal
	}
	respond(out, ref, h.reply(answer))
	h.Answered, h.Input, h.Call, h.Inline = true, nil, nil, nil
	return true
}

// Allow is [Driver.Answer] with a yes that may replace the call's input. The gate then judges the new one.
func (d *Driver) Allow(ref string, input json.RawMessage, out *agent.Output) bool {
	if h := d.s.Asks[ref]; h != nil && input != nil {
		if h.amended, h.Seal = input, Seal(input); h.Call != nil {
			h.Call = new(gateCall(h.Call.Tool, input, h.Call.Cwd))
		}
	}
	return d.Answer(ref, api.Answer{Decision: api.Allow}, out)
}

func (h *held) reply(answer api.Answer) object {
	if h.Command && answer.Decision == api.Allow {
		return object{}
	} else if h.Command {
		return blockPrompt(Denial(h.Kind, answer))
	}
	if answer.Decision != api.Allow {
		why := Denial(h.Kind, answer)
		if h.Hook {
			return decision(api.Deny, why)
		}
		return object{"behavior": "deny", "message": why}
	}
	if h.Hook {
		reply := decision(api.Allow, "The user allowed this.")
		if output, ok := reply["hookSpecificOutput"].(object); ok && h.amended != nil {
			output["updatedInput"] = h.amended
		}
		return reply
	}
	reply := object{"behavior": "allow"}
	if h.amended != nil {
		reply["updatedInput"] = h.amended
	} else if h.Kind == api.AskQuestion {
		reply["updatedInput"] = WithAnswers(h.Input, answer)
	}
	if h.Kind == api.AskPlan && answer.Mode != "" {
		reply["updatedPermissions"] = []object{{"type": "setMode", "mode": answer.Mode, "destination": "session"}}
	}
	return reply
}

// Denial is what the model hears of a no.
func Denial(kind api.AskKind, answer api.Answer) string {
	if kind == api.AskQuestion {
		return cmp.Or(answer.Message, agent.Declined)
	}
	return cmp.Or(answer.Message, "The user denied this.")
}

// WithAnswers returns the input of AskUserQuestion that carries a person's answers.
func WithAnswers(input json.RawMessage, answer api.Answer) map[string]any {
	// Claude looks answers up by the question's exact text, and ignores other keys in silence.
	answers := object{}
	for _, q := range questions(input) {
		answers[q.Prompt] = strings.Join(answer.Answers[q.ID], ", ")
	}
	updated := object{}
	for name, value := range agent.ArgsOf(input) {
		updated[name] = value
	}
	// The model may not answer its own questions, and a response would hide the answers.
	delete(updated, "response")
	delete(updated, "annotations")
	updated["answers"] = answers
	return updated
}
