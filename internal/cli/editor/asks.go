package editor

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/ui"
)

// pending is an ask that is open, or answered and not yet delivered.
type pending struct {
	api.Ask
	withdraw context.CancelFunc // set once the editor has been asked
	answered atomic.Bool        // in the editor
}

// choice is an option of a request for permission, and what it answers.
type choice struct {
	ID     string `json:"optionId"`
	Name   string `json:"name"`
	Kind   string `json:"kind"`
	answer api.Answer
}

func callID(ask api.Ask) string { return cmp.Or(cmp.Or(ask.Tool, &api.Tool{}).ID, ask.ID) }

// track follows an ask through its states, and takes it from the editor when it is settled elsewhere.
func (t *thread) track(ask api.Ask) {
	i := slices.IndexFunc(t.asks, func(p *pending) bool { return p.ID == ask.ID })
	if i < 0 && ask.State == api.AskOpen {
		t.asks = append(t.asks, &pending{Ask: ask})
	}
	if i < 0 || ask.State == api.AskOpen {
		return
	}
	p := t.asks[i]
	if p.State = ask.State; ask.State != api.AskAnswered {
		t.asks = slices.Delete(t.asks, i, i+1)
	}
	if p.withdraw == nil || ask.State == api.AskDelivered {
		return
	}
	p.withdraw()
	allowed := ask.State == api.AskAnswered && ask.Answer != nil && ask.Answer.Decision == api.Allow
	// An editor that does not know $/cancel_request drops its buttons when the call moves on.
	if _, shown := t.calls[callID(p.Ask)]; shown {
		if callID(p.Ask) == ask.ID {
			t.finishCall(ask.ID, !allowed, nil) // no result will come
		} else {
			t.update("tool_call_update", object{"toolCallId": callID(p.Ask), "status": map[bool]string{true: "in_progress", false: "failed"}[allowed]})
		}
	}
	switch {
	case ask.State != api.AskAnswered:
		t.say("The request is " + string(ask.State) + ". " + ask.Outcome)
	case p.answered.Load():
	case !allowed:
		t.say("Denied by " + ask.AnsweredBy + ".")
	case ask.Kind == api.AskQuestion:
		t.say("Answered by " + ask.AnsweredBy + ".")
	default:
		t.say("Allowed by " + ask.AnsweredBy + ".")
	}
}

// pose puts an open ask to the editor, once.
func (t *thread) pose(p *pending) {
	if p.withdraw != nil || p.State != api.AskOpen {
		return
	}
	var ctx context.Context
	ctx, p.withdraw = context.WithCancel(t.ctx)
	ask := p.Ask
	switch {
	case ask.Kind == api.AskPermission || ask.Kind == api.AskPlan:
		call, choices := t.card(ask)
		t.announce(callID(ask), ask.Subagent, maps.Clone(call))
		t.s.tasks.Go(func() { t.settle(ctx, p, func() (*api.Answer, error) { return t.permit(ctx, call, choices) }) })
	case ask.Kind == api.AskQuestion && t.s.forms.Load():
		t.s.tasks.Go(func() { t.settle(ctx, p, func() (*api.Answer, error) { return t.elicit(ctx, ask.Questions) }) })
	default:
		t.remark(listing(ask))
	}
}

// card holds all that a person needs to decide.
func (t *thread) card(ask api.Ask) (object, []choice) {
	tool := cmp.Or(ask.Tool, &api.Tool{Name: "Permission"})
	call, content := t.describe(callID(ask), tool)
	allow, deny := api.Answer{Decision: api.Allow}, api.Answer{Decision: api.Deny}
	choices := []choice{{"allow", "Allow", "allow_once", allow}, {"deny", "Deny", "reject_once", deny}}
	switch {
	case ask.Kind == api.AskPlan:
		call["title"], call["kind"], content = "Carry out this plan?", "switch_mode", []object{prose(ask.Plan)}
		choices = []choice{
			{api.ModeDefault, "Yes, and ask before edits", "allow_once", api.Answer{Decision: api.Allow, Mode: api.ModeDefault}},
			{api.ModeAcceptEdits, "Yes, and accept edits", "allow_always", api.Answer{Decision: api.Allow, Mode: api.ModeAcceptEdits}},
			{"deny", "No, keep planning", "reject_once", deny},
		}
	case tool.Command != "":
		content = append(content, prose(fence("sh", ui.Reveal(tool.Command))))
	case ui.Reveal(tool.Diff) != tool.Diff: // an editor's diff may hide these characters
		content = append(content, prose(fence("diff", ui.Reveal(tool.Diff))))
	case tool.Diff == "" && tool.Input != nil:
		content = append(content, prose(fence("json", ui.Reveal(string(tool.Input)))))
	}
	if tool.InputBlob != nil {
		content = append(content, prose("**This is only the start of the call.** `reins inbox` shows all of it."))
	}
	if ask.Reason != "" {
		content = append(content, prose(escape(ask.Reason)))
	}
	if ask.Similar != nil {
		var covers []string
		for _, match := range ask.Similar.Covers {
			covers = append(covers, ui.Cover(match))
		}
		content = append(content, prose("Similar calls are:\n"+fence("", strings.Join(covers, "\n"))))
		allow.Similar = api.ScopeSession
		choices = slices.Insert(choices, 1, choice{"similar", "Allow similar calls in this session", "allow_always", allow})
	}
	if call["status"] = "pending"; content != nil {
		call["content"] = content
	}
	return call, choices
}

// permit returns no answer if the editor cancels the request, as it does with the turn.
func (t *thread) permit(ctx context.Context, call object, choices []choice) (*api.Answer, error) {
	var result struct {
		Outcome struct{ Outcome, OptionID string }
	}
	err := t.s.call(ctx, "session/request_permission", object{"sessionId": t.id, "toolCall": call, "options": choices}, &result)
	if err != nil || result.Outcome.Outcome == "cancelled" {
		return nil, err
	}
	for _, c := range choices {
		if result.Outcome.Outcome == "selected" && c.ID == result.Outcome.OptionID {
			return &c.answer, nil
		}
	}
	return nil, errors.New("the editor chose none of the options")
}

// maxTries bounds how often a form comes back after an answer that the hub refuses.
const maxTries = 3

// settle gives the hub the editor's answer, or says where else the ask can be answered.
func (t *thread) settle(ctx context.Context, p *pending, get func() (*api.Answer, error)) {
	for try := 1; ; try++ {
		answer, err := get()
		if answer != nil {
			p.answered.Store(true)
			// Not under ctx, which ends with the first answer: the person has to hear if that was not theirs.
			_, err = patiently(t.ctx, t.s, func(key api.WriteOption) (api.Ask, error) { return t.s.hub.Answer(t.ctx, p.ID, *answer, key) })
			p.answered.Store(err == nil)
		}
		problem, refused := errors.AsType[*api.Problem](err)
		switch {
		case err == nil, !refused && ctx.Err() != nil:
		case refused && problem.Code == api.CodeAskSettled:
			t.say("Your answer was not used. " + problem.Detail)
		case refused && problem.Code == api.CodeInvalidAnswer && try < maxTries:
			t.say(problem.Detail)
			continue
		default:
			t.remark("No answer was given: " + escape(strings.TrimSuffix(err.Error(), ".")) + ". " + elsewhere)
		}
		return
	}
}

const elsewhere = "Answer in the reins app, or see `reins inbox`."
