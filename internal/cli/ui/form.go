package ui

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/reins/reins/api"
)

// Form turns keys into the answer to one ask.
//
// Nothing is chosen at first, and typed text chooses only when it is a choice's
// whole name. So neither a stray Enter nor a sentence meant for elsewhere is a yes.
type Form struct {
	Ask api.Ask

	choices []choice
	cursor  int // -1 for none
	input   Editor
	why     bool       // asking for the reason of a no
	answers [][]string // to the questions so far
}

type choice struct {
	label, detail, preview string // as the agent wrote them
	names                  []string
	answer                 *api.Answer // nil for a question's option
	why, ticked            bool
}

// NewForm starts on an ask.
func NewForm(ask api.Ask) *Form {
	f := &Form{Ask: ask}
	f.load()
	return f
}

func (f *Form) question() *api.Question {
	if len(f.answers) < len(f.Ask.Questions) {
		return &f.Ask.Questions[len(f.answers)]
	}
	return nil
}

// choosingDelivery reports whether all that is left to say is when the agent reads the answers.
func (f *Form) choosingDelivery() bool {
	return f.Ask.Async && len(f.answers) > 0 && f.question() == nil
}

func (f *Form) answer(answers [][]string, delivery api.Delivery) *api.Answer {
	answer := &api.Answer{Answers: map[string][]string{}, Delivery: delivery}
	for i, values := range answers {
		answer.Answers[f.Ask.Questions[i].ID] = values
	}
	return answer
}

func (f *Form) load() {
	f.cursor, f.input, f.why, f.choices = -1, Editor{}, false, nil
	deny := &api.Answer{Decision: api.Deny}
	switch q := f.question(); {
	case q != nil:
		for i, option := range q.Options {
			f.choices = append(f.choices, choice{
				label: option.Label, detail: option.Description, preview: option.Preview,
				names: []string{strconv.Itoa(i + 1)},
			})
		}
		f.choices = append(f.choices, choice{label: "Decline to answer", answer: deny})
	case f.choosingDelivery():
		f.cursor, f.choices = 0, []choice{
			{
				label: "Steer this turn", detail: "it reads the answer at its next step", names: []string{"s"},
				answer: f.answer(f.answers, api.DeliverySteer),
			},
			{
				label: "Queue for the next", detail: "it finishes this turn first", names: []string{"q"},
				answer: f.answer(f.answers, api.DeliveryQueue),
			},
		}
	case f.Ask.Kind == api.AskPlan:
		f.choices = []choice{
			{label: "Yes, and ask before edits", names: []string{"y", "yes"}, answer: &api.Answer{Decision: api.Allow, Mode: api.ModeDefault}},
			{label: "Yes, and accept edits", names: []string{"a"}, answer: &api.Answer{Decision: api.Allow, Mode: api.ModeAcceptEdits}},
			{label: "No, keep planning", names: []string{"n", "no"}, answer: deny, why: true},
		}
	case f.Ask.OverBudget():
		yes := "Yes, allow as much again"
		if f.Ask.Rule == api.RuleUncountedBudget {
			yes = "Yes, let it run uncounted"
		}
		f.choices = []choice{
			{label: yes, names: []string{"y", "yes"}, answer: &api.Answer{Decision: api.Allow}},
			{label: "No, end the turn", names: []string{"n", "no"}, answer: deny},
		}
	default:
		f.choices = []choice{
			{label: "Yes", names: []string{"y", "yes"}, answer: &api.Answer{Decision: api.Allow}},
			{label: "No", names: []string{"n", "no"}, answer: deny},
			{label: "No, and say why", names: []string{"w"}, answer: deny, why: true},
		}
		if offer := f.Ask.Similar; offer != nil {
			f.choices = append(f.choices,
				similar(api.ScopeSession, "in this session", ""),
				similar(api.ScopeRepo, "in this repository", offer.Repo),
				similar(api.ScopeToday, "today", "in every session on this host"))
		}
	}
}

func similar(scope api.Scope, where, detail string) choice {
	return choice{
		label: "Yes, and similar calls " + where, detail: detail, names: []string{string(scope[:1])},
		answer: &api.Answer{Decision: api.Allow, Similar: scope},
	}
}

func (f *Form) multi() bool { q := f.question(); return q != nil && q.Kind == api.QuestionMulti }

func (f *Form) takesText() bool {
	q := f.question()
	return q != nil && (q.AllowText || q.Kind == api.QuestionText || len(q.Options) == 0)
}

// named returns the choices that the typed text names, or nil if it is other text.
func (f *Form) named() []int {
	text := strings.TrimSpace(f.input.String())
	// A label goes first: among the options 2, 4 and 8, typing 2 means 2.
	hasLabel := func(c choice) bool { return c.answer == nil && text != "" && strings.EqualFold(c.label, text) }
	if i := slices.IndexFunc(f.choices, hasLabel); i >= 0 {
		return []int{i}
	}
	words := []string{text}
	if f.multi() {
		words = strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
	}
	var found []int
	for _, word := range words {
		i := slices.IndexFunc(f.choices, func(c choice) bool { return slices.Contains(c.names, strings.ToLower(word)) })
		if i < 0 {
			return nil
		}
		found = append(found, i)
	}
	return found
}

// Press takes a key, and returns the answer once it is complete.
func (f *Form) Press(key Key) *api.Answer {
	switch {
	case key.Name == KeyEscape:
		if !f.why && f.input.String() == "" && len(f.answers) > 0 {
			f.answers = f.answers[:len(f.answers)-1]
		}
		f.load()
	case f.why && key.Name == KeyEnter:
		return &api.Answer{Decision: api.Deny, Message: strings.TrimSpace(f.input.String())}
	case f.why:
		f.input.Press(key)
	case key.Name == KeyEnter:
		return f.confirm()
	case key.Name == KeyDown:
		f.move((f.cursor + 1) % len(f.choices))
	case key.Name == KeyUp:
		f.move((max(f.cursor, 0) + len(f.choices) - 1) % len(f.choices))
	case key.Text == " " && f.multi() && f.cursor >= 0:
		c := &f.choices[f.cursor]
		c.ticked = !c.ticked && c.answer == nil
	default:
		f.cursor = -1
		f.input.Press(key)
	}
	return nil
}

func (f *Form) move(to int) {
	f.cursor = to
	if !f.multi() {
		f.input = Editor{}
	}
}

func (f *Form) confirm() *api.Answer {
	picked := f.named()
	text := strings.TrimSpace(f.input.String())
	if picked != nil {
		text = ""
	} else if text != "" && !f.takesText() {
		f.input = Editor{}
		return nil
	}
	for i, c := range f.choices {
		if c.ticked {
			picked = append(picked, i)
		}
	}
	if f.cursor >= 0 && (picked == nil && text == "" || f.choices[f.cursor].answer != nil) {
		picked = []int{f.cursor}
	}
	var values []string
	for i, c := range f.choices {
		switch {
		case !slices.Contains(picked, i):
		case c.why:
			f.why, f.input = true, Editor{}
			return nil
		case c.answer != nil:
			return c.answer
		default:
			values = append(values, c.label)
		}
	}
	if text != "" {
		values = append(values, text)
	}
	if values == nil {
		return nil
	}
	if len(f.answers)+1 < len(f.Ask.Questions) || f.Ask.Async {
		f.answers = append(f.answers, values)
		f.load()
		return nil
	}
	// The form stays on its last question, in case the hub refuses the answer.
	return f.answer(append(slices.Clip(f.answers), values), "")
}

// View draws the form in about height rows.
func (f *Form) View(s Style, height int) []string {
	if f.why {
		title := s.Paint(Bold, "What should the agent do instead?")
		return append([]string{title}, f.input.View(s, "Enter sends, with or without a reason · Esc goes back")...)
	}
	title, hint := "Allow this?", "y, n or ↑↓, then Enter"
	switch {
	case f.choosingDelivery():
		title, hint = "When should the agent read this?", "s, q or ↑↓, then Enter · Esc goes back"
	case f.Ask.Kind == api.AskPlan:
		title, hint = "Go ahead with this plan?", "y, a, n or ↑↓, then Enter"
	case f.Ask.OverBudget():
		title = Line(f.Ask.Tool.Summary) + "?"
	case f.Ask.Similar != nil:
		hint = "a letter or ↑↓, then Enter"
	}
	if q := f.question(); q != nil {
		title, hint = Clean(q.Prompt), f.hint()
		if len(f.Ask.Questions) > 1 {
			title = fmt.Sprintf("%d/%d %s", len(f.answers)+1, len(f.Ask.Questions), title)
		}
	}
	head, foot := s.block("", "", Bold, title), f.input.View(s, hint)

	named, focus := f.named(), f.cursor
	if focus < 0 && named != nil {
		focus = named[len(named)-1]
	}
	var rows []string
	focusRow := 0
	for i, c := range f.choices {
		if i == focus {
			focusRow = len(rows)
		}
		rows = append(rows, f.viewChoice(s, c, i == focus, c.ticked || slices.Contains(named, i))...)
	}
	if room := max(height-len(head)-len(foot), 3); len(rows) > room {
		from := min(max(focusRow-room/2, 0), len(rows)-room)
		rows = rows[from : from+room]
	}
	return slices.Concat(head, rows, foot)
}

func (f *Form) hint() string {
	hint := "a number or ↑↓"
	switch {
	case len(f.question().Options) == 0:
		return "type your answer, then Enter"
	case f.multi():
		hint = "numbers, or ↑↓ and Space"
	}
	if f.takesText() {
		hint += ", or your own words"
	}
	hint += ", then Enter"
	if len(f.answers) > 0 {
		hint += " · Esc goes back"
	}
	return hint
}

func (f *Form) viewChoice(s Style, c choice, focused, ticked bool) []string {
	pointer, ink, name := "  ", NoInk, " "
	if c.names == nil {
		ink = Dim
	} else {
		name = c.names[0]
	}
	if focused {
		pointer, ink = s.Paint(Chosen, "❯ "), Chosen
	}
	prefix := pointer + s.Paint(Dim, name) + " "
	if f.multi() && c.answer == nil {
		box := "[ ] "
		if ticked {
			box = s.Paint(Green, "[x] ")
		}
		prefix += box
	}
	line := s.Paint(ink, Line(c.label))
	if c.detail != "" {
		line += "  " + s.Paint(Dim, Line(c.detail))
	}
	indent := strings.Repeat(" ", Width(prefix))
	rows := s.wrap(prefix, indent, line)
	if focused && c.preview != "" {
		gutter := indent + s.Paint(Dim, "│ ")
		rows = append(rows, s.block(gutter, gutter, NoInk, Clean(c.preview))...)
	}
	return rows
}
