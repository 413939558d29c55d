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

const stoppedWaiting = "The agent stopped waiting for it."

// asks holds Claude's requests while they wait for a person, and writes the answers.
type asks struct {
	Held     map[string]*held  `json:"asks"`                // by Claude's request id
	Approved map[string]string `json:"approved"`            // held calls that a person allowed, until their results: id to seal
	AskRules bool              `json:"ask_rules,omitempty"` // as in [agent.Findings]

	asksDeps
}

type asksDeps struct {
	hooks    agent.Hooks
	folders  *folders
	status   *status
	settings *settings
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

// onCanUseTool takes a question, a plan, or a call that Claude's own rules ask about.
func (a *asks) onCanUseTool(f *frame, lastReply string, out *agent.Output) {
	r := f.Request
	call, ask := AskAbout(r.ToolUseID, r.ToolName, r.Input, a.folders.Cwd)
	ask.ID, ask.Reason, ask.Subagent = f.RequestID, text.Line(r.Reason, 500), r.AgentID != ""
	h := &held{Kind: ask.Kind}
	switch ask.Kind {
	case "":
		respond(out, f.RequestID, object{"behavior": "deny", "message": Unshown})
		return
	case api.AskQuestion:
		h.Input = r.Input
	case api.AskPlan:
		ask.Plan = cmp.Or(ask.Plan, lastReply)
	default:
		// Plan mode asks again about a call that the gate held. The person has answered for this very one.
		if approved := a.Approved[r.ToolUseID]; approved != "" && approved == Seal(r.Input) {
			delete(a.Approved, r.ToolUseID)
			respond(out, f.RequestID, object{"behavior": "allow"})
			return
		}
		call.Cwd = a.folders.shell()
		if a.isMereCaution(r) && a.hooks.Judge(call).Action == gate.Allow {
			respond(out, f.RequestID, object{"behavior": "allow"})
			return
		}
		if r.ToolName == SkillTool && a.hooks.Inline != nil {
			found := a.hooks.Inline(call)
			ask.Tool, h.Inline = ShowInline(ask.Tool, found), kept(found.Calls)
		}
		h.Call = agent.Kept(call)
		if a.hooks.Offer != nil && !a.settings.planning() { // plan mode asks whatever a grant says
			ask.Similar = a.hooks.Offer(call)
		}
	}
	a.open(out, h, ask)
}

// isMereCaution reports whether Claude asks only for a safety check of its own, which a sandbox makes needless.
// For a command, such a check may hide that a person's rule says to ask too.
func (a *asks) isMereCaution(r incoming) bool {
	checked := r.ReasonType == "safetyCheck" || r.ReasonType == "subcommandResults" && r.Approvable != nil
	personal := r.HookAsked != nil || r.MatchedRule != nil || a.AskRules && KindOf(r.ToolName) != api.ToolEdit
	return a.hooks.InSandbox() && checked && !personal && !a.settings.planning()
}

func (a *asks) open(out *agent.Output, h *held, ask api.Ask) {
	a.Held[ask.ID] = h
	ask.Kind, ask.State = h.Kind, api.AskOpen
	out.Event(api.Event{Kind: api.EventAsk, Ask: &ask})
	a.status.updateActivity(out, api.Cause{Kind: "hook", Event: "PreToolUse"}, "")
}

func (a *asks) close(out *agent.Output, ref string, state api.AskState, outcome string) {
	if a.Held[ref] == nil {
		return
	}
	delete(a.Held, ref)
	out.CloseAsk(ref, state, outcome)
	a.status.updateActivity(out, api.Cause{Kind: "hook", Event: "PreToolUse"}, "")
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

func (a *asks) answer(ref string, answer api.Answer, out *agent.Output) bool {
	h := a.Held[ref]
	if h == nil || h.Answered {
		return false
	}
	// A held call is never judged again into a yes, but a yes does not beat a rule that denies it by now.
	calls := h.Inline
	if h.Call != nil {
		calls = append([]gate.Call{*h.Call}, calls...)
	}
	for i := 0; i < len(calls) && answer.Decision == api.Allow; i++ {
		if verdict := a.hooks.Judge(calls[i]); verdict.Action == gate.Deny {
			out.Judged(calls[i], verdict)
			respond(out, ref, h.reply(api.Answer{Decision: api.Deny, Message: verdict.Reason}))
			a.close(out, ref, api.AskWithdrawn, verdict.Reason)
			return false
		}
	}
	if answer.Decision == api.Allow && h.Use != "" {
		a.Approved[h.Use] = h.Seal
	}
	respond(out, ref, h.reply(answer))
	h.Answered, h.Input, h.Call, h.Inline = true, nil, nil, nil
	return true
}

// amend replaces the input of a held call, unless input is nil.
func (a *asks) amend(ref string, input json.RawMessage) {
	h := a.Held[ref]
	if h == nil || input == nil {
		return
	}
	h.amended, h.Seal = input, Seal(input)
	if h.Call != nil {
		h.Call = new(gateCall(h.Call.Tool, input, h.Call.Cwd))
	}
}

// onEcho takes Claude's echo of an answer, which shows that it has taken it.
func (a *asks) onEcho(ref string, out *agent.Output) {
	if h := a.Held[ref]; h != nil && h.Answered {
		a.close(out, ref, api.AskDelivered, "")
	}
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
