package screen

import (
	"slices"
	"strconv"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/lazy"
)

var (
	codexQuestionHints = lazy.MustCompile(`^(tab to add notes|tab or esc to clear notes|option \d+/\d+).* enter to submit`)
	codexFieldRule     = lazy.MustCompile(`^  ─{20,}$`)
	codexStep          = lazy.MustCompile(`^  Question (\d+)/(\d+)`)
	codexGoBackHints   = lazy.MustCompile(`^Press enter to confirm or esc to go back$`)
	codexUnanswered    = lazy.MustCompile(`^  Submit with unanswered questions\?$`)
	codexAsyncHints    = lazy.MustCompile(`^enter submit +\^\] skip`)
	codexAsyncStep     = lazy.MustCompile(`^  (\d+) of (\d+)$`)
)

func (r *Reading) setStep(m []string) {
	r.Step, _ = strconv.Atoi(m[1])
	r.Steps, _ = strconv.Atoi(m[2])
}

// codexQuestion reads a step of the questions that a turn waits for.
func codexQuestion(p page) (Reading, bool) {
	rows, ok := footer(p.rows, 2, codexQuestionHints)
	if !ok {
		return Reading{}, false
	}
	r := Reading{State: Question, Kind: KindQuestionnaire, Form: api.QuestionSingle, Manual: AmbiguousSurface}
	hints := prose(p.rows[len(rows):])
	if r.Editing = strings.Contains(hints, "to clear notes"); r.Editing {
		field := last(rows, func(r row) bool { return strings.HasPrefix(r.text, "  ›") })
		if field < 0 {
			return r, true
		}
		if field > 0 && codexFieldRule.MatchString(rows[field-1].text) && codexFieldRule.MatchString(rows[len(rows)-1].text) {
			rows, field = slices.Concat(rows[:field-1], rows[field:len(rows)-1]), field-1
		}
		first := rows[field].from(len("  › "))
		if !first.hint() && (p.painted || first.text != "Add notes") {
			r.Text = prose(append([]row{first}, rows[field+1:]...))
		}
		rows = trim(rows[:field])
	}
	rows, items, focus, listed := listAtEnd(rows, flush+2)
	rows, titled := codexTitle(rows, codexStep)
	if !listed || !titled || len(rows) < 2 {
		return r, true
	}
	r.setStep(codexStep.FindStringSubmatch(rows[0].text))
	r.Question, r.Options, r.Focus = paragraphs(rows[1:]), codexOptions(items), focus
	if r.Options[len(items)-1].Label == "None of the above" {
		r.Other = len(items)
	}
	if !strings.HasPrefix(hints, "option ") { // which counts them only if some are hidden
		r.Manual = ""
	}
	return r, true
}

func codexConfirm(p page) (Reading, bool) {
	rows, footed := footer(p.rows, 2, codexGoBackHints)
	rows, items, focus, listed := listAtEnd(rows, flush+2)
	rows, titled := codexTitle(rows, codexUnanswered)
	if !footed || !listed || !titled {
		return Reading{}, false
	}
	return Reading{
		State: Question, Kind: KindQuestionnaire, Form: api.QuestionConfirm,
		Question: rows[0].trimmed(), Subject: prose(rows[1:]), Options: codexOptions(items), Focus: focus,
	}, true
}

// codexAsync reads a question that the turn does not wait for, once it is opened.
func codexAsync(p page) (Reading, bool) {
	rows, ok := footer(p.rows, 2, codexAsyncHints)
	if !ok {
		return Reading{}, false
	}
	r := Reading{State: Question, Kind: KindAsync, Form: api.QuestionSingle, Step: 1, Steps: 1}
	top := last(rows, outdented)
	if top < 0 || rows[top].text != "• Queued follow-up inputs" {
		r.Manual = AmbiguousSurface
		return r, true
	}
	_, rows = firstBlock(rows[top:]) // what else is queued comes first
	if i := slices.IndexFunc(rows, matches(codexAsyncStep)); i == 0 {
		r.setStep(codexAsyncStep.FindStringSubmatch(rows[0].text))
		rows = rows[1:]
	}
	if question, items, focus, ok := listAtEnd(rows, flush+2); ok {
		r.Question, r.Options, r.Focus = paragraphs(question), labels(items), focus
		r.Other, r.Editing = len(items), focus == len(items)
		if label := r.Options[r.Other-1].Label; label != "Other" {
			r.Text = label
		}
	} else {
		question, field := lastBlock(rows)
		r.Question, r.Form, r.Editing = paragraphs(question), api.QuestionText, true
		if prose(field) != "Type your answer" {
			r.Text = prose(field)
		}
	}
	if r.Question == "" {
		r.Manual = AmbiguousSurface
	}
	return r, true
}
