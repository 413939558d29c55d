// Package dialog shows a terminal's ask as projections of the interaction
// protocol, one step at a time, and gathers the responses into one answer.
//
// Only display text is shortened: an answer is made of the ask's own labels.
// A step keeps its id for as long as it is the next, and no other step has that id.
package dialog

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/wire/interaction"
)

const (
	profile = "reins/ask-v1"
	other   = "other" // the option that opens a step of free text
)

// Step is the next one of an ask.
type Step struct {
	interaction.Projection // in version 2
	ask                    *store.Ask
	question               api.Question
}

// Next returns an ask's step, or nil if it is not one that the protocol describes.
func Next(s *store.Session, ask *store.Ask, now time.Time) *Step {
	d := ask.Dialog
	if d == nil || ask.Kind != api.AskQuestion || s.Terminal == nil || s.Run != ask.Run || ask.Async && d.Manual == "secret_input" {
		return nil
	}
	questions := ask.Questions
	if len(questions) == 0 { // a screen that could not be read
		questions = []api.Question{{ID: "q1", Prompt: ask.Reason}}
	}
	at := min(ask.Partial.Done, len(questions)-1)
	q, fits := present(questions[at], ask.Partial.Typing)
	p := interaction.Projection{
		Schema: interaction.Schema, Version: 2, Agent: s.Agent, Kind: interaction.Questionnaire, State: interaction.Pending,
		Questions: []interaction.Question{q}, ExpiresAt: interaction.Expiry(now),
	}
	before := max(d.Step-1, 0)
	p.Step.Total = min(max(d.Steps, before+len(questions)), interaction.MaxSteps)
	p.Step.Index = min(before+at+1, p.Step.Total)
	if ask.Async {
		p.Kind, p.DeliveryModes = interaction.AsyncQuestion, []interaction.DeliveryMode{interaction.SteerCurrentTurn, interaction.QueueNextTurn}
	}

	p.ResponseAuthority = interaction.NotifyOnly
	switch {
	case ask.State == api.AskAnswered || ask.State == api.AskUncertain:
		p.State = interaction.ResponseUncertain
	case ask.State != api.AskOpen:
		return nil
	case d.Manual == string(interaction.NotifyOnly):
	case d.Manual != "" || !fits || len(ask.Questions) == 0:
		p.State = interaction.ManualRequired
	default:
		p.ResponseAuthority, p.Capabilities.Respond = interaction.Executable, true
	}
	p.Capabilities.FreeText = q.ResponseKind == interaction.FreeText || slices.Contains(q.Options, otherOption)
	p.Capabilities.MultiSelect = q.ResponseKind == interaction.MultiSelect

	p.Subject = interaction.Subject{Kind: interaction.ManagedTurn, TurnID: ask.ID, MessageID: s.ID}
	if s.Terminal.Origin == api.OriginWatch {
		p.Subject = interaction.Subject{
			Kind: interaction.TerminalWatch, WatchID: ask.ID,
			AnchorFingerprint: interaction.Hash("reins-run", ask.Run),
		}
	}
	p.PromptFingerprint = interaction.Fingerprint(p.Kind, profile, p.Step, q)
	p.SurfaceID = interaction.Surface{
		Agent: s.Agent, Terminal: ask.Run, NativeTask: ask.ID, Profile: profile, Kind: p.Kind, Fingerprint: p.PromptFingerprint,
	}.ID()
	p.InteractionID = interaction.ID(p.Subject, p.SurfaceID)
	if _, err := p.Normalize(nil); err != nil { // such as an agent that the protocol does not name
		return nil
	}
	return &Step{Projection: p, ask: ask, question: questions[at]}
}

var otherOption = interaction.Option{OptionID: other, Label: "Other", Description: "Type an answer in the next step."}

// present reports whether the protocol can carry the question's choices. If not, only its prompt is shown.
func present(from api.Question, typing bool) (q interaction.Question, fits bool) {
	q = interaction.Question{
		QuestionID: from.ID, Header: interaction.Fit(from.Header, interaction.MaxHeader), Required: true, ResponseKind: interaction.FreeText,
		Prompt: cmp.Or(interaction.Fit(from.Prompt, interaction.MaxPrompt), "The terminal waits for an answer."),
	}
	var options []interaction.Option
	for _, o := range from.Options {
		options = append(options, interaction.Option{
			OptionID: o.ID, Label: cmp.Or(interaction.Fit(o.Label, interaction.MaxLabel), o.ID),
			Description: interaction.Fit(o.Description, interaction.MaxDescription),
		})
	}
	if from.AllowText && len(options) < interaction.MaxOptions {
		options = append(options, otherOption)
	}
	switch {
	case typing:
		q.QuestionID += "." + other
	case len(from.Options) == 0:
	case len(options) < interaction.MinOptions || len(options) > interaction.MaxOptions:
		return q, false
	case from.Kind == api.QuestionConfirm && len(options) == 2 && strings.EqualFold(options[0].Label+"/"+options[1].Label, "yes/no"):
		q.ResponseKind = interaction.Confirm
	case from.Kind == api.QuestionMulti:
		q.ResponseKind, q.Options = interaction.MultiSelect, options
	default:
		q.ResponseKind, q.Options = interaction.SingleSelect, options
	}
	return q, true
}

// Take adds a response that was checked against the step to the earlier ones. After the last it also returns the answer.
func (s *Step) Take(r interaction.Response) (store.Partial, *api.Answer) {
	given, q, was := r.Answers[0], s.question, s.ask.Partial
	values := slices.Clone(was.Answers[q.ID])
	for i, o := range q.Options {
		if slices.Contains(given.SelectedOptionIDs, o.ID) || given.Confirm != nil && *given.Confirm == (i == 0) {
			values = append(values, o.Label)
		}
	}
	if text := strings.TrimSpace(given.Text); text != "" && !slices.Contains(values, text) {
		values = append(values, text)
	}
	now := store.Partial{Done: was.Done, Typing: slices.Contains(given.SelectedOptionIDs, other), Answers: map[string][]string{}}
	maps.Copy(now.Answers, was.Answers)
	now.Answers[q.ID] = values
	if !now.Typing {
		now.Done++
	}
	if now.Done < len(s.ask.Questions) {
		return now, nil
	}
	answer := &api.Answer{Decision: api.Allow, Answers: now.Answers}
	if r.DeliveryMode == interaction.QueueNextTurn {
		answer.Delivery = api.DeliveryQueue
	}
	return was, answer // the last step keeps its id while its answer is in doubt
}
