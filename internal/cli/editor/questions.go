package editor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/reins/reins/api"
)

// freeTextSuffix ends the name of the field that takes text beside a question's options.
const freeTextSuffix = "_text"

// form is the schema of an elicitation. Its values are the options' ids.
func form(questions []api.Question) object {
	fields, required := object{}, []string{}
	for _, q := range questions {
		var options []object
		for _, o := range q.Options {
			options = append(options, object{"const": o.ID, "title": o.Label, "description": o.Description})
		}
		field := object{"type": "string", "title": q.Prompt}
		if q.Kind == api.QuestionMulti && options != nil {
			field["type"], field["items"] = "array", object{"anyOf": options}
		} else if options != nil {
			field["oneOf"] = options
		}
		fields[q.ID] = field
		if options != nil && q.AllowText {
			fields[q.ID+freeTextSuffix] = object{"type": "string", "title": "Or in your own words"}
		} else {
			required = append(required, q.ID)
		}
	}
	return object{"type": "object", "properties": fields, "required": required}
}

func (a *askSet) elicit(ctx context.Context, questions []api.Question) (*api.Answer, error) {
	var result struct {
		Action  string
		Content map[string]any
	}
	request := object{"mode": "form", "sessionId": a.sessionID, "message": "The agent asks:", "requestedSchema": form(questions)}
	switch err := a.s.call(ctx, "elicitation/create", request, &result); {
	case err != nil:
		return nil, err
	case result.Action == "decline":
		return &api.Answer{Decision: api.Deny}, nil
	case result.Action != "accept":
		return nil, errors.New("the form was closed")
	}
	answers := map[string][]string{}
	for _, q := range questions {
		chosen, own := nonBlankValues(result.Content[q.ID]), nonBlankValues(result.Content[q.ID+freeTextSuffix])
		if own != nil && q.Kind != api.QuestionMulti {
			chosen = nil // a choice cannot be taken back in every form
		}
		answers[q.ID] = append(append([]string{}, chosen...), own...)
	}
	return &api.Answer{Answers: answers}, nil
}

// nonBlankValues returns the strings in a field that are not blank.
func nonBlankValues(field any) (values []string) {
	switch v := field.(type) {
	case string:
		if strings.TrimSpace(v) != "" {
			return []string{v}
		}
	case []any:
		for _, item := range v {
			values = append(values, nonBlankValues(item)...)
		}
	}
	return values
}

// questionsAsText is for an editor without forms. Options are not offered as permissions,
// since an editor that approves by itself would then choose the first.
func questionsAsText(ask api.Ask) string {
	var b strings.Builder
	b.WriteString("The agent asks something that this editor cannot show as a form.\n")
	command := []string{"reins answer", ask.ID}
	for _, q := range ask.Questions {
		fmt.Fprintf(&b, "\n%s: %s\n", escape(q.ID), escape(q.Prompt))
		for _, o := range q.Options {
			fmt.Fprintf(&b, "- %s\n", escape(o.Label))
		}
		command = append(command, q.ID+"=…")
	}
	if len(ask.Questions) == 0 {
		return b.String() + answerElsewhere
	}
	return b.String() + "\nAnswer in the reins app, or with `" + strings.Join(command, " ") + "`."
}
