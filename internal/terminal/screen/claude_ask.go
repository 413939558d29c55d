package screen

import (
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/lazy"
)

var (
	claudeAskHints = lazy.MustCompile(`^(.* · )?(enter to (select|submit|confirm)|space to toggle) · (.* · )?esc to cancel$`)
	claudeAskTitle = lazy.MustCompile(`^Ask( ·|  |$)`)
	claudeAskTab   = lazy.MustCompile(`\S+( \S+)*`)
)

// claudeAsk reads a step of Claude's questions: a rule, and two columns in, "Ask" with the tabs, the question, its options and hints.
// The last step of several has the answers in place of a question, and counts as one more.
func claudeAsk(p page) (Reading, bool) {
	top := last(p.rows, outdented)
	rows, footed := footer(p.rows[top+1:], 2, claudeAskHints)
	if !footed || top >= 0 && !claudeRule.MatchString(p.rows[top].text) {
		return Reading{}, false
	}
	rows = dedent(rows, 2)
	question, items, focus, listed := listAtEnd(rows, flush)
	review := listed && len(items) == 2 && prose(items[0].rows) == "Submit answers" && prose(items[1].rows) == "Cancel"
	if top < 0 { // it is taller than the pane
		return Reading{State: Question, Kind: string(api.QuestionSingle), Form: api.QuestionSingle, Manual: AmbiguousSurface}, listed
	}
	tabs, rest := firstBlock(rows)
	if len(tabs) == 0 || !claudeAskTitle.MatchString(tabs[0].text) {
		return Reading{}, false
	}
	r, width := Reading{State: Question, Form: api.QuestionSingle}, p.rows[top].width()-4
	if review && len(question) > len(tabs) {
		r.Kind, r.Form, r.Options, r.Focus = string(api.QuestionConfirm), api.QuestionConfirm, labels(items), focus
		r.Question, r.Subject = "Review your answers", lines(trim(question[len(tabs):]), 0)
		_, _, questions := claudeAskStep(tabs, false)
		r.Step, r.Steps = questions+1, questions+1
		return r, true
	}
	// No gap is under the question. One of several rows is behind a gutter, so that none can pass for an option.
	first := max(slices.IndexFunc(rest, func(r row) bool { return !strings.HasPrefix(r.text, "│") }), min(1, len(rest)))
	r.Question = claudeProse(rest[:first], width)
	r.readOptions(trim(rest[first:]), p.painted, width)
	if r.Other == 0 || r.Focus == 0 || r.Question == "" {
		r.Manual = AmbiguousSurface
	}
	r.Header, r.Step, r.Steps = claudeAskStep(tabs, len(r.Checked) > 0)
	return r, true
}

// claudeAskStep is [claudeStep] for tabs that are bare words, with a mark after those that are answered.
func claudeAskStep(rows []row, ticked bool) (header string, step, steps int) {
	if header, alone := strings.CutPrefix(prose(rows), "Ask ·"); alone {
		return strings.TrimSpace(header), 1, 1
	}
	var tabs []tab
	for _, r := range rows {
		for _, m := range claudeAskTab().FindAllStringIndex(r.text, -1) {
			header, answered := strings.CutSuffix(r.text[m[0]:m[1]], " ✔")
			tabs = append(tabs, tab{header, answered, r.styles[m[0]].inverse})
		}
	}
	return currentTab(tabs[1:max(len(tabs)-1, 1)], ticked) // between "Ask" and "Submit"
}
