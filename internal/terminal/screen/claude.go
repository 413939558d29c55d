package screen

import (
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/lazy"
)

// Claude indents all that a model or a tool wrote, so a rule from column 0 is its own.
var (
	claudeRule            = lazy.MustCompile(`^─{20,}$`)
	claudeBorder          = lazy.MustCompile(`^─{3,}.*─$`) // a composer's may bear a label
	claudeSheet           = lazy.MustCompile(`^▔{3,}.*▔$`) // the top of what covers the conversation
	claudeDashes          = lazy.MustCompile(`^╌{20,}$`)
	claudePrompt          = lazy.MustCompile(`^([❯!])(\x{a0}|$)`)
	claudeSpinner         = lazy.MustCompile(`^[·✢✳✶✻✽*] [^·]*…|^[·✢✳✶✻✽*] .*[rR]etrying`)
	claudeHint            = lazy.MustCompile(`^(Try ".*["…]|Press up to edit queued.*)$`)
	claudeMore            = lazy.MustCompile(`^ ?[↑↓] \d+ more lines?`)
	claudeCount           = lazy.MustCompile(` {2,}\d+ of \d+$`)
	claudePermissionHints = lazy.MustCompile(`^([\w+/←→↑↓ -]+ · )*[Ee]sc to cancel( · [\w+/←→↑↓ -]+)*$`)
	claudeOfferHints      = lazy.MustCompile(`^enter to confirm · esc to decline$`)
	claudePlanQuestion    = lazy.MustCompile(`^Claude has written up a plan|^Would you like to proceed\?$`)
	claudeToolCall        = lazy.MustCompile(`^Read\((.+)\)$`)
)

func readClaude(p page) Reading {
	if r, ok := claudeComposer(p); ok {
		return r
	}
	clipped := slices.ContainsFunc(p.rows, matches(claudeMore))
	p.rows = slices.DeleteFunc(slices.Clone(p.rows), matches(claudeMore))
	for _, read := range []func(page) (Reading, bool){claudeAsk, claudeQuestion, claudeReview, claudePlan, claudePermission, claudeAutoMode, claudeOther} {
		if r, ok := read(p); ok {
			if clipped {
				r.Manual = AmbiguousSurface
			}
			return r
		}
	}
	return Reading{State: Unknown}
}

func claudeComposer(p page) (Reading, bool) {
	bottom := last(p.rows, matches(claudeBorder))
	top := last(p.rows[:max(bottom, 0)], matches(claudeBorder))
	if top < 0 || bottom == top+1 {
		return Reading{}, false
	}
	box, foot := p.rows[top+1:bottom], p.rows[bottom+1:]
	// The mark scrolls away with the start of a tall draft.
	mark := claudePrompt.FindStringSubmatch(box[0].text)
	offside := func(r row) bool { return !r.blank() && r.indent() < 2 }
	if mark == nil && (offside(box[0]) || !strings.Contains(p.rows[top].text, "↑")) ||
		slices.ContainsFunc(box[1:], offside) || slices.ContainsFunc(foot, offside) {
		return Reading{}, false
	}
	r, under := Reading{State: Idle, Draft: lines(box, 2), Rows: texts(box)}, prose(foot)
	if mark != nil {
		first := box[0].from(len(mark[0]))
		r.Draft = strings.TrimRight(first.text+"\n"+lines(box[1:], 2), "\n")
		if first.hint() || !p.painted && claudeHint.MatchString(prose(append([]row{first}, box[1:]...))) {
			r.Draft = ""
		}
	}
	if mark != nil && mark[1] == "!" || strings.Contains(under, "! for shell mode") {
		r.Kind = KindShellMode
	}
	above := p.rows[:top]
	r.Stashed = strings.Contains(prose(above[max(len(above)-2, 0):])+under, "draft stashed")
	// While text streams there is no spinner, and a draft hides the hint.
	status := last(above, outdented)
	if status >= 0 && claudeSpinner.MatchString(above[status].text) || strings.Contains(under, "esc to int") {
		r.State = Working
	}
	return r, true
}

func labels(items []item) []api.Option {
	options := make([]api.Option, len(items))
	for i, it := range items {
		options[i].Label = prose(it.rows)
	}
	return options
}

func claudePermission(p page) (Reading, bool) {
	top := last(p.rows, matches(claudeRule))
	rows, footed := footer(p.rows[top+1:], 1, claudePermissionHints) // which some tools lack
	size := len(rows)
	rows, items, focus, ok := listAtEnd(rows, flush+1)
	asks := last(rows, func(r row) bool { return strings.HasPrefix(r.text, " Do you want to ") })
	if !ok || asks < 0 || !strings.HasPrefix(items[0].rows[0].text, "Yes") {
		return Reading{}, false
	}
	r := Reading{State: Permission, Kind: KindTool, Question: prose(rows[asks:]), Options: labels(items), Focus: focus}
	// Tab makes the plain Yes or No a text field, and takes its own hint away.
	plain := r.Options[focus-1].Label == "Yes" || r.Options[focus-1].Label == "No"
	amends := footed && !strings.Contains(prose(p.rows[top+1+size:]), "enter to confirm")
	r.Editing = amends && !plain && (focus == 1 || focus == len(items)) && !strings.HasSuffix(r.Options[focus-1].Label, "(esc)")
	if r.Editing {
		_, r.Text, _ = strings.Cut(r.Options[focus-1].Label, ",")
		if r.Text = strings.TrimSpace(r.Text); strings.HasPrefix(r.Text, "and tell Claude") {
			r.Text = ""
		}
	}

	start, end := slices.IndexFunc(rows, matches(claudeDashes)), last(rows[:asks], matches(claudeDashes))
	if top < 0 || scrolled(items) {
		r.Manual = AmbiguousSurface
		return r, true
	}
	if start < 1 || end <= start {
		r.Manual = ChangedShape
		return r, true
	}
	head, body := trim(rows[1:start]), rows[start+1:end]
	r.Header = strings.TrimSpace(claudeCount.ReplaceAllString(rows[0].text, ""))
	if len(head) > 0 && strings.HasPrefix(head[0].text, " Tip: ") {
		head = head[slices.IndexFunc(head, func(r row) bool { return strings.HasSuffix(r.text, " below") })+1:]
	}
	r.Note = strings.TrimSpace(prose(head) + "\n" + prose(rows[end+1:asks]))
	r.Subject, r.exact = claudeSubject(body)
	switch title := r.Header; {
	case strings.HasPrefix(title, "Bash command"):
		r.Kind = KindBash
	case strings.HasPrefix(title, "Read file") && r.exact && claudeToolCall.MatchString(r.Subject):
		r.Kind, r.Subject = KindRead, claudeToolCall.FindStringSubmatch(r.Subject)[1]
	case strings.HasPrefix(title, "Edit file"), strings.HasPrefix(title, "Create file"), strings.HasPrefix(title, "Overwrite file"):
		r.Kind, r.Subject, r.exact = KindEdit, lines(head, 1), len(head) == 1
		r.Diff, r.Note = lines(body, 1), prose(rows[end+1:asks])
	}
	if r.Subject == "" {
		r.Manual = ChangedShape
	}
	return r, true
}

// claudeSubject takes off the gutter that text of several rows has. There, a wrap looks like a newline.
func claudeSubject(rows []row) (subject string, exact bool) {
	out := strings.Split(lines(rows, 1), "\n")
	if len(out) == 1 {
		return out[0], !strings.HasPrefix(out[0], "│")
	}
	for i, line := range out {
		if rest, ok := strings.CutPrefix(line, "│"); ok {
			out[i] = strings.TrimPrefix(rest, " ")
		}
	}
	return strings.Join(out, "\n"), false
}

func claudePlan(p page) (Reading, bool) {
	rows, sheet := p.rows, last(p.rows, outdented)
	// The default renderer draws it two columns in, on a sheet, whose edge may stand for the first rule.
	onSheet := sheet >= 0 && claudeSheet.MatchString(rows[sheet].text)
	if onSheet {
		rows = dedent(rows[sheet+1:], 2)
	}
	rule := last(rows, matches(claudeRule))
	question, rest := firstBlock(rows[rule+1:])
	if said, block := firstBlock(rest); (rule >= 0 || onSheet) && prose(question) == "Exit plan mode?" {
		block, footed := footer(block, 1, claudePermissionHints)
		column := flush + 2
		if footed {
			column = flush + 1
		}
		items, focus, ok := list(block, column)
		return Reading{State: Permission, Kind: KindPlan, Question: prose(question), Subject: prose(said), Options: labels(items), Focus: focus}, ok && focus > 0
	}
	if rule < 0 || !claudePlanQuestion.MatchString(prose(question)) {
		return Reading{}, false
	}
	block, hints := firstBlock(rest)
	r := Reading{State: Permission, Kind: KindPlan, Question: prose(question), Manual: AmbiguousSurface}
	items, focus, ok := list(block, flush+1)
	if !ok || focus == 0 || slices.ContainsFunc(hints, outdented) {
		return r, true
	}
	feedback := &items[len(items)-1]
	if hint := last(feedback.rows, func(r row) bool { return strings.HasPrefix(r.trimmed(), "shift+tab to approve") }); hint > 0 {
		feedback.rows, r.Other = feedback.rows[:hint], len(items)
	}
	r.Options, r.Focus, r.Editing = labels(items), focus, focus == r.Other
	if r.Other > 0 && prose(feedback.rows) != "Tell Claude what to change" {
		r.Text = prose(feedback.rows)
	}
	top := last(rows[:rule], matches(claudeRule))
	rows = trim(rows[top+1 : rule])
	start := slices.IndexFunc(rows, matches(claudeDashes))
	if (top >= 0 || onSheet) && start > 0 && start < len(rows)-2 && rows[0].trimmed() == "Ready to code?" && claudeDashes.MatchString(rows[len(rows)-1].text) && !scrolled(items) {
		r.Subject, r.Manual = lines(rows[start+1:len(rows)-1], 1), ""
	}
	return r, true
}

// claudeAutoMode reads the offer with which Claude may open. Its only option is to decline, as a yes would outlast the session.
func claudeAutoMode(p page) (Reading, bool) {
	top := last(p.rows, outdented)
	rows, footed := footer(p.rows[top+1:], 2, claudeOfferHints)
	rows, block := lastBlock(rows)
	title, rows := firstBlock(rows)
	no := last(block, func(r row) bool { return strings.HasPrefix(strings.TrimPrefix(r.trimmed(), "❯ "), "No, keep ") })
	if top < 0 || !claudeRule.MatchString(p.rows[top].text) || !footed || no < 0 || !strings.HasPrefix(prose(title), "Make auto mode your default") {
		return Reading{}, false
	}
	return Reading{
		State: Startup, Kind: KindAutoMode, Form: api.QuestionSingle, Question: prose(title), Subject: prose(rows),
		Options: []api.Option{{Label: strings.TrimPrefix(prose(block[no:]), "❯ ")}},
	}, true
}

// claudeOther names the screens that are known, and are not answered from afar.
func claudeOther(p page) (Reading, bool) {
	top := last(p.rows, func(r row) bool { return claudeRule.MatchString(r.text) || claudeSheet.MatchString(r.text) })
	rows := trim(p.rows[top+1:])
	if top < 0 || len(rows) == 0 {
		return Reading{}, false
	}
	rest, foot := lastBlock(rows)
	switch title := rows[0].trimmed(); {
	case title == "Accessing workspace:", title == "Trust this folder?":
		r := Reading{State: Startup, Kind: "trust", Question: title}
		_, block := lastBlock(rest)
		for i, line := range block {
			label, focused := strings.CutPrefix(line.trimmed(), "❯ ")
			r.Options = append(r.Options, api.Option{Label: label})
			if focused {
				r.Focus = i + 1
			}
		}
		return r, true
	case strings.HasPrefix(title, "Showing detailed"):
		return Reading{State: Overlay, Kind: "transcript_view"}, true
	case rows[0].indent() >= 2 && strings.Contains(strings.ToLower(prose(foot)), "esc to "):
		return Reading{State: Overlay, Kind: "menu"}, true
	}
	return Reading{}, false
}
