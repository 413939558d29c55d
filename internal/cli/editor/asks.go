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

// askSet shows a thread's asks in the editor, and gives the hub its answers. The thread's mu guards pending.
type askSet struct {
	s         *server
	ctx       context.Context // the thread's
	sessionID string          // as the editor knows it
	out       *output
	calls     *toolCalls

	pending []*pendingAsk
}

// pendingAsk is an ask that is open, or answered and not yet delivered.
type pendingAsk struct {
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
func (a *askSet) track(ask api.Ask) {
	i := slices.IndexFunc(a.pending, func(p *pendingAsk) bool { return p.ID == ask.ID })
	if i < 0 && ask.State == api.AskOpen {
		a.pending = append(a.pending, &pendingAsk{Ask: ask})
	}
	if i < 0 || ask.State == api.AskOpen {
		return
	}
	p := a.pending[i]
	p.State = ask.State
	if ask.State != api.AskAnswered {
		a.pending = slices.Delete(a.pending, i, i+1)
	}
	if p.withdraw == nil || ask.State == api.AskDelivered {
		return
	}
	p.withdraw()
	allowed := ask.State == api.AskAnswered && ask.Answer != nil && ask.Answer.Decision == api.Allow
	// An editor that does not know $/cancel_request drops its buttons when the call moves on.
	if a.calls.shown(callID(p.Ask)) {
		if callID(p.Ask) == ask.ID {
			a.calls.finish(ask.ID, !allowed, nil) // no result will come
		} else {
			status := "failed"
			if allowed {
				status = "in_progress"
			}
			a.out.update("tool_call_update", object{"toolCallId": callID(p.Ask), "status": status})
		}
	}
	switch {
	case ask.State != api.AskAnswered:
		a.out.note("The request is " + string(ask.State) + ". " + ask.Outcome)
	case p.answered.Load():
	case !allowed:
		a.out.note("Denied by " + ask.AnsweredBy + ".")
	case ask.Kind == api.AskQuestion:
		a.out.note("Answered by " + ask.AnsweredBy + ".")
	default:
		a.out.note("Allowed by " + ask.AnsweredBy + ".")
	}
}

func (a *askSet) presentAll() {
	for _, p := range a.pending {
		a.present(p)
	}
}

// present shows an open ask in the editor, once.
func (a *askSet) present(p *pendingAsk) {
	if p.withdraw != nil || p.State != api.AskOpen {
		return
	}
	var ctx context.Context
	ctx, p.withdraw = context.WithCancel(a.ctx)
	ask := p.Ask
	switch {
	case ask.Kind == api.AskPermission || ask.Kind == api.AskPlan:
		call, choices := a.permissionRequest(ask)
		a.calls.announce(callID(ask), ask.Subagent, maps.Clone(call))
		a.s.tasks.Go(func() {
			a.submitAnswer(ctx, p, func() (*api.Answer, error) { return a.requestPermission(ctx, call, choices) })
		})
	case ask.Kind == api.AskQuestion && a.s.forms.Load():
		a.s.tasks.Go(func() { a.submitAnswer(ctx, p, func() (*api.Answer, error) { return a.elicit(ctx, ask.Questions) }) })
	default:
		a.out.noteMarkdown(questionsAsText(ask))
	}
}

// permissionRequest returns the tool call and the options that the editor shows for an ask: all that a person needs to decide.
func (a *askSet) permissionRequest(ask api.Ask) (object, []choice) {
	tool := cmp.Or(ask.Tool, &api.Tool{Name: "Permission"})
	call, content := a.calls.describe(callID(ask), tool)
	allow, deny := api.Answer{Decision: api.Allow}, api.Answer{Decision: api.Deny}
	choices := []choice{{"allow", "Allow", "allow_once", allow}, {"deny", "Deny", "reject_once", deny}}
	switch {
	case ask.Kind == api.AskPlan:
		call["title"], call["kind"], content = "Carry out this plan?", "switch_mode", []object{markdownContent(ask.Plan)}
		choices = []choice{
			{api.ModeDefault, "Yes, and ask before edits", "allow_once", api.Answer{Decision: api.Allow, Mode: api.ModeDefault}},
			{api.ModeAcceptEdits, "Yes, and accept edits", "allow_always", api.Answer{Decision: api.Allow, Mode: api.ModeAcceptEdits}},
			{"deny", "No, keep planning", "reject_once", deny},
		}
	case tool.Command != "":
		content = append(content, markdownContent(fence("sh", ui.Reveal(tool.Command))))
	case ui.Reveal(tool.Diff) != tool.Diff: // an editor's diff may hide these characters
		content = append(content, markdownContent(fence("diff", ui.Reveal(tool.Diff))))
	case tool.Diff == "" && tool.Input != nil:
		content = append(content, markdownContent(fence("json", ui.Reveal(string(tool.Input)))))
	}
	if tool.InputBlob != nil {
		content = append(content, markdownContent("**This is only the start of the call.** `reins inbox` shows all of it."))
	}
	if ask.RunsOutside() {
		content = append(content, markdownContent("**Outside the sandbox.** "+ui.Unconfined))
	}
	if ask.Reason != "" {
		content = append(content, markdownContent(escape(ask.Reason)))
	}
	if ask.Similar != nil {
		var covers []string
		for _, match := range ask.Similar.Covers {
			covers = append(covers, ui.Cover(match))
		}
		content = append(content, markdownContent("Similar calls are:\n"+fence("", strings.Join(covers, "\n"))))
		allow.Similar = api.ScopeSession
		choices = slices.Insert(choices, 1, choice{"similar", "Allow similar calls in this session", "allow_always", allow})
	}
	call["status"] = "pending"
	if content != nil {
		call["content"] = content
	}
	return call, choices
}

// requestPermission returns no answer if the editor cancels the request, as it does with the turn.
func (a *askSet) requestPermission(ctx context.Context, call object, choices []choice) (*api.Answer, error) {
	var result struct {
		Outcome struct{ Outcome, OptionID string }
	}
	err := a.s.call(ctx, "session/request_permission", object{"sessionId": a.sessionID, "toolCall": call, "options": choices}, &result)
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

// submitAnswer gives the hub the editor's answer, or says where else the ask can be answered.
func (a *askSet) submitAnswer(ctx context.Context, p *pendingAsk, get func() (*api.Answer, error)) {
	for try := 1; ; try++ {
		answer, err := get()
		if answer != nil {
			p.answered.Store(true)
			// Not under ctx, which ends with the first answer: the person has to hear if that was not theirs.
			_, err = retryWhileAway(a.ctx, a.s,
				func(key api.WriteOption) (api.Ask, error) { return a.s.hub.Answer(a.ctx, p.ID, *answer, key) })
			p.answered.Store(err == nil)
		}
		problem, refused := errors.AsType[*api.Problem](err)
		switch {
		case err == nil, !refused && ctx.Err() != nil:
		case refused && problem.Code == api.CodeAskSettled:
			a.out.note("Your answer was not used. " + problem.Detail)
		case refused && problem.Code == api.CodeInvalidAnswer && try < maxTries:
			a.out.note(problem.Detail)
			continue
		default:
			a.out.noteMarkdown("No answer was given: " + escape(strings.TrimSuffix(err.Error(), ".")) + ". " + answerElsewhere)
		}
		return
	}
}

const answerElsewhere = "Answer in the reins app, or see `reins inbox`."
