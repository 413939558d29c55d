package ledger

import (
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/problem"
)

func wrong(format string, args ...any) error {
	return problem.New(api.CodeInvalidAnswer, format+" The ask is still open.", args...)
}

// normalise checks an answer against its ask, and returns it with a decision and with labels for option ids.
func normalise(ask *api.Ask, a api.Answer) (api.Answer, error) {
	size := len(a.Message)
	for id, values := range a.Answers {
		for _, value := range values {
			size += len(id) + len(value)
		}
	}
	if size > api.MaxAnswerBytes {
		return a, problem.New(api.CodeTooLarge, "The answer has %d bytes, and the limit is %d. The ask is still open.", size, api.MaxAnswerBytes)
	}

	if err := checkSimilar(ask, a); err != nil {
		return a, err
	}
	questions := ask.Kind == api.AskQuestion && a.Decision != api.Deny
	switch {
	case a.Mode != "" && (ask.Kind != api.AskPlan || a.Decision != api.Allow):
		return a, wrong("A mode goes only with the approval of a plan.")
	case a.Mode != "" && a.Mode != api.ModeDefault && a.Mode != api.ModeAcceptEdits:
		return a, wrong("A plan is carried out in the mode default or acceptEdits.")
	case a.Delivery != "" && !ask.Async:
		return a, wrong("The agent waits for this answer, so it cannot be queued or steered.")
	case a.Message != "" && a.Decision != api.Deny:
		return a, wrong("A message goes only with a denial.")
	case questions && len(a.Answers) == 0:
		return a, wrong("This ask has questions: answer them, as in `reins answer %s q1=VALUE`, or deny it.", ask.ID)
	case questions:
		answers, err := normaliseAll(ask.Questions, a.Answers)
		return api.Answer{Decision: api.Allow, Answers: answers, Delivery: a.Delivery}, err
	case ask.Kind == api.AskQuestion && len(a.Answers) > 0:
		return a, wrong("Either answer the questions or deny them, not both.")
	case len(a.Answers) > 0 || a.Decision != api.Allow && a.Decision != api.Deny:
		return a, wrong("This ask is a %s, with no questions: approve or deny it.", ask.Kind)
	}
	return a, nil
}

func normaliseAll(questions []api.Question, given map[string][]string) (map[string][]string, error) {
	var known []string
	for _, q := range questions {
		known = append(known, q.ID)
	}
	for id := range given {
		if !slices.Contains(known, id) {
			return nil, wrong("There is no question %q, only %s.", text.Line(id, 40), strings.Join(known, ", "))
		}
	}
	answers := map[string][]string{}
	for _, q := range questions {
		seen := map[string]bool{}
		for _, value := range given[q.ID] {
			value, err := choose(q, value)
			if err != nil {
				return nil, err
			}
			if !seen[value] {
				seen[value], answers[q.ID] = true, append(answers[q.ID], value)
			}
		}
		if len(seen) == 0 {
			return nil, wrong("%s (%s) has no answer.", q.ID, text.Line(q.Prompt, 80))
		}
		if len(seen) > 1 && q.Kind != api.QuestionMulti {
			return nil, wrong("%s takes one answer, not %d.", q.ID, len(seen))
		}
	}
	return answers, nil
}

// choose returns the label that value names, else value as free text. A label
// comes first, as it is what the person saw.
func choose(q api.Question, value string) (string, error) {
	trimmed := strings.TrimSpace(value)
	if trimmed == "" {
		return "", wrong("The answer to %s is empty.", q.ID)
	}
	for _, fits := range []func(api.Option) bool{
		func(o api.Option) bool { return o.Label == value },
		func(o api.Option) bool { return o.ID == trimmed },
		func(o api.Option) bool { return strings.EqualFold(strings.TrimSpace(o.Label), trimmed) },
	} {
		if i := slices.IndexFunc(q.Options, fits); i >= 0 {
			return q.Options[i].Label, nil
		}
	}
	if q.AllowText || q.Kind == api.QuestionText {
		return trimmed, nil
	}
	var labels []string
	for _, o := range q.Options {
		labels = append(labels, o.Label)
	}
	return "", wrong("%q is not an option of %s. Choose from: %s.", text.Line(value, 40), q.ID, strings.Join(labels, ", "))
}

// summarise says in one line what the answer was.
func summarise(ask *api.Ask) string {
	a := ask.Answer
	var parts []string
	for _, q := range ask.Questions {
		if values := a.Answers[q.ID]; len(values) > 0 {
			parts = append(parts, strings.Join(values, ", "))
		}
	}
	switch {
	case len(parts) > 0:
		return text.Line(strings.Join(parts, "; "), 500)
	case a.Similar != "":
		return "allowed, with similar calls (" + string(a.Similar) + ")"
	case a.Decision == api.Allow:
		return "allowed"
	case a.Message != "":
		return "denied: " + text.Line(a.Message, 500)
	}
	return "denied"
}
