package hub

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/hub/httpapi"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/wire/interaction"
)

func choices(prompt string, kind api.QuestionKind, labels ...string) api.Question {
	q := api.Question{Prompt: prompt, Kind: kind, AllowText: kind != api.QuestionConfirm}
	for _, label := range labels {
		q.Options = append(q.Options, api.Option{Label: label})
	}
	return q
}

// raise opens a question, and returns its id.
func (s *stage) raise(ask api.Ask, questions ...api.Question) string {
	agent.Number(questions)
	ask.ID, ask.Kind, ask.Questions = fmt.Sprint(s.seq), api.AskQuestion, questions
	s.report(agent.Report{Event: &api.Event{Kind: api.EventAsk, Ask: &ask}})
	return ids.From(s.run, ask.ID)
}

func (s *stage) fetch(method, path string, body []byte, into any) int {
	req := testkit.Must(http.NewRequestWithContext(s.ctx, method, s.URL+httpapi.Prefix+path, bytes.NewReader(body)))
	req.Header.Set("Authorization", "Bearer "+s.token)
	resp, err := http.DefaultClient.Do(req)
	testkit.Must(0, err)
	defer resp.Body.Close()
	testkit.Must(0, json.NewDecoder(resp.Body).Decode(into))
	return resp.StatusCode
}

func pick(ids ...string) interaction.Answer { return interaction.Answer{SelectedOptionIDs: ids} }

func refusal(err error) string {
	if p, ok := errors.AsType[*api.Problem](err); ok {
		return fmt.Sprint(p.Status, " ", p.Code, " ", p.Path)
	}
	return fmt.Sprint(err)
}

func TestInteractions_OneStepAtATime(t *testing.T) {
	t.Parallel()
	s := newStage(t, api.Terminal{Origin: api.OriginStarted})
	long := strings.Repeat("😀", 40)
	first := choices("Colour?\x1b"+strings.Repeat("語", 5000), api.QuestionSingle, long+"a", long+"b")
	first.Header = "A very long header"
	s.raise(api.Ask{}, choices("Not on a terminal", api.QuestionSingle, "a", "b"))
	id := s.raise(api.Ask{Dialog: &api.Dialog{}}, first, choices("Languages?", api.QuestionMulti, "o2", "Go"), choices("Sure?", api.QuestionConfirm, "Yes", "No"))

	// A client of version 1 reads the public form, and answers in it.
	var public api.Page[json.RawMessage]
	s.fetch(http.MethodGet, "/interactions", nil, &public)
	testkit.Same(t, "how many are listed", len(public.Items), 1)
	p := testkit.Must(interaction.ParseProjection(public.Items[0]))
	testkit.Same(t, "the first step", []any{p.Version, p.TurnID, p.Step, p.Questions[0].Header}, []any{1, id, interaction.Step{Index: 1, Total: 3}, "A very long…"})
	var fault api.Problem
	for body, want := range map[string]string{
		"{":                                   "422 invalid_type $",
		`{"secret":true}`:                     "422 secret_not_allowed $.secret",
		`"` + strings.Repeat(long, 300) + `"`: "422 limit_exceeded $response",
		string(testkit.Must(json.Marshal(p.Response(pick(long + "b"))))): "422 invalid_value $.answers[0].selected_option_ids[0]",
		string(testkit.Must(json.Marshal(p.Response(pick("o3"))))):       "422 unknown_option $.answers[0].selected_option_ids",
	} {
		s.fetch(http.MethodPost, "/interactions/"+p.InteractionID+"/respond", []byte(body), &fault)
		testkit.Same(t, "a refusal", refusal(&fault), want)
	}
	next := testkit.Must(s.client.Respond(s.ctx, p.Response(pick("o2")), api.WithKey("k"))).Next
	testkit.Same(t, "a repeat", testkit.Must(s.client.Respond(s.ctx, p.Response(pick("o2")), api.WithKey("k"))).Next.InteractionID, next.InteractionID)
	_, err := s.client.Respond(s.ctx, p.Response(pick("o1")))
	testkit.Same(t, "a second response to the step", refusal(err), "409 interaction_mismatch $.interaction_id")

	typing := testkit.Must(s.client.Respond(s.ctx, next.Response(pick("o1", "other")))).Next
	s.stop()
	s.start(s.opts.DB)
	s.dial()
	p = testkit.Must(s.client.Interaction(s.ctx, id))
	testkit.Same(t, "the step after a restart", []any{p.InteractionID, p.Step.Index, p.Questions[0].ResponseKind}, []any{typing.InteractionID, 2, interaction.FreeText})
	last := testkit.Must(s.client.Respond(s.ctx, p.Response(interaction.Answer{Text: "o1"}))).Next
	done := testkit.Must(s.client.Respond(s.ctx, last.Response(interaction.Answer{Confirm: new(false)})))
	testkit.Same(t, "the end", []any{done.Ask.State, done.Next == nil}, []any{api.AskAnswered, true})
	testkit.Same(t, "what the host gets", await[*link.Answer](s).Answer.Answers, map[string][]string{"q1": {long + "b"}, "q2": {"o2", "o1"}, "q3": {"No"}})

	testkit.Same(t, "until the agent has it", testkit.Must(s.client.Interaction(s.ctx, last.InteractionID)).State, interaction.ResponseUncertain)
	s.report(agent.Report{Ask: &agent.AskOutcome{Ref: "1", State: api.AskDelivered}})
	testkit.Same(t, "afterwards", len(testkit.Must(s.client.Interactions(s.ctx, s.session))), 0)
}

func TestInteractions_StatesOfAWatch(t *testing.T) {
	t.Parallel()
	s := newStage(t, api.Terminal{Origin: api.OriginWatch})
	two := func() api.Question { return choices("Which?", api.QuestionSingle, "a", "b") }
	for name, c := range map[string]struct {
		id, state, refused string
	}{
		"notify only":     {s.raise(api.Ask{Dialog: &api.Dialog{Manual: "notify_only"}}, two()), "pending", "$.capabilities.respond"},
		"a secret":        {s.raise(api.Ask{Dialog: &api.Dialog{Manual: "secret_input"}}, two()), "manual_required", "$.state"},
		"an unread shape": {s.raise(api.Ask{Dialog: &api.Dialog{Manual: "changed_shape"}}), "manual_required", "$.state"},
		"six options":     {s.raise(api.Ask{Dialog: &api.Dialog{}}, choices("Which?", api.QuestionSingle, strings.Split("abcdef", "")...)), "manual_required", "$.state"},
	} {
		var raw json.RawMessage
		s.fetch(http.MethodGet, "/interactions/"+c.id, nil, &raw)
		p := testkit.Must(interaction.ParseProjection(raw))
		_, err := s.client.Respond(s.ctx, p.Response(pick("o1")))
		testkit.Same(t, name, []any{p.Subject.WatchID, string(p.State), p.ResponseAuthority, refusal(err)}, []any{c.id, c.state, interaction.NotifyOnly, "409 response_not_allowed " + c.refused})
	}

	// An ordinary answer wins over steps that were begun.
	id := s.raise(api.Ask{Dialog: &api.Dialog{}}, two(), two())
	second := testkit.Must(s.client.Respond(s.ctx, testkit.Must(s.client.Interaction(s.ctx, id)).Response(pick("o1")))).Next
	testkit.Must(s.client.Answer(s.ctx, id, api.Answer{Answers: map[string][]string{"q1": {"b"}, "q2": {"b"}}}))
	testkit.Same(t, "the answer", await[*link.Answer](s).Answer.Answers["q1"], []string{"b"})
	s.report(agent.Report{Ask: &agent.AskOutcome{Ref: "4", State: api.AskUncertain}})
	testkit.Same(t, "an unproven answer", testkit.Must(s.client.Interaction(s.ctx, id)).State, interaction.ResponseUncertain)

	async := testkit.Must(s.client.Interaction(s.ctx, s.raise(api.Ask{Async: true, Dialog: &api.Dialog{Step: 2, Steps: 3}}, two())))
	_, err := s.client.Interaction(s.ctx, id)
	testkit.Same(t, "that one, once the session has asked again", refusal(err), "404 not_found ")
	_, err = s.client.Respond(s.ctx, second.Response(pick("o1")))
	late, _ := errors.AsType[*api.Problem](err)
	testkit.Same(t, "a late response", []any{refusal(err), late.Ask.AnsweredBy}, []any{"409 response_not_allowed $.state", "owner (test)"})

	queued := async.Response(pick("o1"))
	queued.DeliveryMode = interaction.QueueNextTurn
	testkit.Same(t, "an async step", []any{async.Step, testkit.Must(s.client.Respond(s.ctx, queued)).Ask.Answer.Delivery}, []any{interaction.Step{Index: 2, Total: 3}, api.DeliveryQueue})
}
