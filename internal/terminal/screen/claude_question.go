package screen

import (
	"slices"
	"strings"

	"github.com/clipperhouse/displaywidth"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/lazy"
)

var (
	claudeQuestionHints = lazy.MustCompile(`^Enter to select · .*Esc to cancel$`)
	claudeTabs          = lazy.MustCompile(`^(← +| )[☐☒]`)
	claudeTab           = lazy.MustCompile(`([☐☒]) ?([^☐☒✔]*)`)
	claudeChat          = lazy.MustCompile(`^[ ❯] (\d+\. )?Chat about this$`)
	claudeBox           = lazy.MustCompile(`^\[([ ✔])\]( |$)`)
	claudeUnwritten     = lazy.MustCompile(`^Type something( else|\.)?$`)
	claudeSubmit        = lazy.MustCompile(`^([ ❯]) {4}(Submit|Next)$`)
)

// claudeQuestion reads a question as Claude Code 2.1.328 draws it: a rule, tabs, the question, its options, a rule, "Chat about this" and hints.
func claudeQuestion(p page) (Reading, bool) {
	bottom := last(p.rows, matches(claudeRule))
	under, footed := footer(p.rows[bottom+1:], 0, claudeQuestionHints)
	if bottom < 0 || !footed || len(under) != 1 || !claudeChat.MatchString(under[0].text) {
		return Reading{}, false
	}
	width, top := p.rows[bottom].width(), last(p.rows[:bottom], matches(claudeRule))
	r := Reading{State: Question, Form: api.QuestionSingle, Preview: !strings.Contains(under[0].text, ".")}
	rows := trim(p.rows[top+1 : bottom])
	var tabs, question []row
	if top >= 0 && len(rows) > 0 && claudeTabs.MatchString(rows[0].text) {
		tabs, rows = firstBlock(rows)
		question, rows = firstBlock(rows)
		r.Question = claudeProse(question, width)
	} else {
		r.Manual = AmbiguousSurface
		rows = rows[max(slices.IndexFunc(rows, matches(numbered)), 0):]
	}
	if r.Preview {
		rows = withoutPreview(rows)
	}
	count := r.readOptions(rows, p.painted, width)
	if strings.HasPrefix(under[0].text, "❯") {
		r.Focus = count + 1
	}
	// Notes are written in a field that takes every key.
	if r.Preview && r.Manual == "" && !strings.Contains(prose(p.rows[top+1:bottom]), "Notes: press n") {
		r.Manual = UnprovenTextEdit
	}
	r.Header, r.Step, r.Steps = claudeStep(tabs, len(r.Checked) > 0)
	return r, true
}

// readOptions reads the rows of a question's list, and returns how many are numbered.
func (r *Reading) readOptions(rows []row, painted bool, width int) int {
	if n := len(rows) - 1; n > 0 && claudeSubmit.MatchString(rows[n].text) && claudeBox.MatchString(numbered.ReplaceAllString(rows[0].text, "")) {
		r.Form = api.QuestionMulti
		if strings.HasPrefix(rows[n].text, "❯") {
			r.Focus = FocusSubmit
		}
		rows = rows[:n]
	}
	r.Kind = string(r.Form)
	items, focus, ok := list(rows, flush)
	if !ok || scrolled(items) {
		r.Manual = AmbiguousSurface
	}
	r.Focus += focus
	for i, it := range items {
		if box := claudeBox.FindStringSubmatch(it.rows[0].text); r.Form == api.QuestionMulti && box != nil {
			it.rows[0] = it.rows[0].from(len(box[0]))
			if box[1] == "✔" {
				r.Checked = append(r.Checked, i+1)
			}
		}
		if i < len(items)-1 || r.Preview || scrolled(items) {
			r.Options = append(r.Options, claudeOption(it, painted, r.Preview, width))
			continue
		}
		r.Other, r.Editing = i+1, it.focused
		if text := prose(it.rows); !claudeUnwritten.MatchString(text) {
			r.Text = text
		}
		if r.Editing && r.Form == api.QuestionSingle {
			r.Kind = string(api.QuestionText)
		}
	}
	return len(items)
}

// withoutPreview cuts off the box beside the options, and the notes under it.
func withoutPreview(rows []row) []row {
	if len(rows) == 0 {
		return nil
	}
	left, _, beside := strings.Cut(rows[0].text, "┌")
	if !beside {
		block, _ := firstBlock(rows)
		return block
	}
	var out []row
	for _, r := range rows {
		text := displaywidth.TruncateString(r.text, displaywidth.String(left), "")
		out = append(out, row{strings.TrimRight(text, " │└"), r.styles})
	}
	return trim(out)
}

// claudeOption tells a label from its description, which has the number's colour.
// Without colours, a row belongs to the label if the row before had no room for it.
func claudeOption(it item, painted, preview bool, width int) api.Option {
	n, before := 1, it.whole
	for ; n < len(it.rows); n++ {
		next := it.rows[n]
		label := wrapped(before, next, width) && n < len(it.rows)-1
		if painted && it.number.colour != "" {
			label = next.style().colour != it.number.colour
		}
		if !label && !preview {
			break
		}
		before = next
	}
	return api.Option{Label: prose(it.rows[:n]), Description: prose(it.rows[n:])}
}

// claudeProse joins a question's rows. A long one is behind a gutter, and keeps the breaks that are no wraps.
func claudeProse(rows []row, width int) string {
	var paragraphs []string
	var open []row
	for i, r := range rows {
		if rest, ok := strings.CutPrefix(r.text, "│"); ok {
			r = r.from(len(r.text) - len(strings.TrimPrefix(rest, " ")))
		}
		open = append(open, r)
		if i == len(rows)-1 || strings.HasPrefix(rows[i+1].text, "│") && !wrapped(rows[i], rows[i+1].from(len("│")), width) {
			paragraphs, open = append(paragraphs, open[0].text[:open[0].indent()]+prose(open)), nil
		}
	}
	return strings.Join(paragraphs, "\n")
}

// claudeStep reads tabs that each start with a box.
func claudeStep(rows []row, ticked bool) (header string, step, steps int) {
	var tabs []tab
	for _, r := range rows {
		for _, m := range claudeTab().FindAllStringSubmatchIndex(r.text, -1) {
			style := r.styles[m[0]]
			tabs = append(tabs, tab{strings.TrimSpace(r.text[m[4]:m[5]]), r.text[m[2]:m[3]] == "☒", style.filled || style.inverse})
		}
	}
	return currentTab(tabs, ticked)
}

// tab stands for one question of several.
type tab struct {
	header        string
	answered, lit bool
}

// currentTab finds the tab that is lit. Without colours it takes the first unanswered one; a tick counts as an answer.
func currentTab(tabs []tab, ticked bool) (header string, step, steps int) {
	step = slices.IndexFunc(tabs, func(t tab) bool { return t.lit }) + 1
	open := slices.IndexFunc(tabs, func(t tab) bool { return !t.answered }) + 1
	switch {
	case len(tabs) == 0:
		return "", 0, 0
	case step > 0:
	case open == 0:
		step = len(tabs)
	case ticked:
		step = max(open-1, 1)
	default:
		step = open
	}
	return tabs[step-1].header, step, len(tabs)
}

// claudeReview reads that release's last step, which submits the answers. It counts as one more.
func claudeReview(p page) (Reading, bool) {
	top := last(p.rows, matches(claudeRule))
	rows, block := lastBlock(p.rows[top+1:])
	items, focus, ok := list(block, flush)
	if !ok || len(items) != 2 || prose(items[0].rows) != "Submit answers" || prose(items[1].rows) != "Cancel" {
		return Reading{}, false
	}
	r := Reading{State: Question, Kind: string(api.QuestionConfirm), Form: api.QuestionConfirm, Options: labels(items), Focus: focus}
	tabs, rows := firstBlock(rows)
	title, rows := firstBlock(rows)
	if top < 0 || len(tabs) == 0 || !claudeTabs.MatchString(tabs[0].text) || prose(title) != "Review your answers" {
		r.Manual = AmbiguousSurface
		return r, true
	}
	r.Question = prose(title)
	r.Subject, _ = claudeSubject(rows)
	_, _, questions := claudeStep(tabs, false)
	r.Step, r.Steps = questions+1, questions+1
	return r, true
}
