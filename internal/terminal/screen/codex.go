package screen

import (
	"slices"
	"strconv"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/lazy"
)

var (
	codexBusyTitle     = lazy.MustCompile(`^([\x{2800}-\x{28ff}]|\[ . \] Action Required)`)
	codexBusy          = lazy.MustCompile(`^[•◦] (.*\(\d[\dhms ]* • esc|Queued follow-up inputs$|Messages to be submitted)`)
	codexPending       = lazy.MustCompile(`^  \? (\d+) questions?`)
	codexPrompt        = lazy.MustCompile(`^([›!])( |$)`)
	codexMenuHint      = lazy.MustCompile(`(^|[·|] |  )(Press )?(enter|esc|enter/esc)\b`)
	codexInterruptHint = lazy.MustCompile(`(^|· )esc to interrupt($|  )`)
	codexKey           = lazy.MustCompile(` \((\w|esc)\)$`)
	codexMore          = lazy.MustCompile(`^ *\[… \d+ lines?\]`)
	codexApproval      = lazy.MustCompile(`^  (Would you like to |Do you want to )`)
	codexRule          = lazy.MustCompile(`^─{20,}$`)
	codexField         = lazy.MustCompile(`^  Field 1/1`)
)

// readCodex goes by the hints at the foot of the screen, below which no model's text can be.
func readCodex(p page, title string) Reading {
	for _, read := range []func(page) (Reading, bool){codexPermission, codexMCP, codexQuestion, codexConfirm, codexAsync, codexStartup} {
		if r, ok := read(p); ok {
			return r
		}
	}
	if r, ok := codexComposer(p, title); ok {
		return r
	}
	if rest, foot := lastBlock(p.rows); codexMenuHint.MatchString(lines(foot, 2)) {
		if _, _, _, ok := listAtEnd(rest, flush); ok {
			return Reading{State: Overlay, Kind: "menu"}
		}
	}
	return Reading{State: Unknown}
}

// codexBox splits a screen into the rows that end with the composer's, from top, and the footer.
// It is wary, as one mark stands for the composer, a past prompt and a menu's focus.
func codexBox(p page) (rows []row, top int, foot []row, ok bool) {
	if top = last(p.rows, outdented); top < 0 {
		return nil, 0, nil, false
	}
	if bottom := top; codexRule.MatchString(p.rows[bottom].text) { // newer releases draw a rule above it and one below
		if top = last(p.rows[:bottom], outdented); top < 1 || !codexRule.MatchString(p.rows[top-1].text) {
			return nil, 0, nil, false
		}
		if foot = p.rows[bottom+1:]; len(foot) > 1 {
			foot = foot[1:] // the hints are under a row that has the conversation's title, which may say anything
		}
		return slices.Concat(p.rows[:top-1], p.rows[top:bottom]), top - 1, foot, true
	}
	rows, foot = lastBlock(p.rows)
	// A tall draft pushes the footer off the screen, and then scrolls.
	if strings.HasSuffix(p.rows[top].text, " ↑") && !strings.Contains(prose(foot), " · ") || top >= len(rows) && len(foot) > 3 && !numbered.MatchString(p.rows[top].text) {
		rows, foot = p.rows, nil
	}
	halfRuled := top > 0 && codexRule.MatchString(p.rows[top-1].text)
	return rows, top, foot, top < len(rows) && len(foot) <= 3 && !halfRuled
}

func codexComposer(p page, title string) (Reading, bool) {
	rows, top, foot, ok := codexBox(p)
	if !ok {
		return Reading{}, false
	}
	mark := codexPrompt.FindStringSubmatch(rows[top].text)
	if mark == nil || rows[top].style().inverse || rows[top].style().dim {
		return Reading{}, false
	}
	first := rows[top].from(len(mark[0]))
	r := Reading{State: Idle, Rows: texts(rows[top:]), Draft: strings.TrimRight(strings.TrimSuffix(first.text, " ↑")+"\n"+lines(rows[top+1:], 2), "\n")}
	if first.hint() || !p.painted && r.Draft == "Ask Codex to do anything" {
		r.Draft = ""
	}
	under := lines(foot, 2)
	interruptible := codexInterruptHint.MatchString(under)
	if codexMenuHint.MatchString(under) && !strings.Contains(under, "esc again") && !interruptible {
		return Reading{}, false
	}
	if mark[1] == "!" {
		r.Kind = KindShellMode
	}
	// While text streams, only the title or a hint shows that a turn runs.
	status := last(rows[:top], outdented)
	if interruptible || codexBusyTitle.MatchString(title) || status >= 0 && codexBusy.MatchString(rows[status].text) {
		r.State = Working
	}
	if status >= 0 && rows[status].text == "• Queued follow-up inputs" {
		if i := last(rows[status:top], matches(codexPending)); i >= 0 {
			r.Pending, _ = strconv.Atoi(codexPending.FindStringSubmatch(rows[status+i].text)[1])
			r.Kind = KindAsync
		}
	}
	return r, true
}

// codexTitle returns rows from the one that opens the dialog. A dialog is drawn with the same margin
// as its content, so a command that holds a title of its own could hide its start: two titles are none.
func codexTitle(rows []row, title lazy.Regexp) ([]row, bool) {
	rows = rows[last(rows, outdented)+1:]
	i := slices.IndexFunc(rows, matches(title))
	if i < 0 || i != last(rows, matches(title)) {
		return nil, false
	}
	return trim(rows[i:]), true
}

var codexConfirmHints = lazy.MustCompile(`^Press enter to confirm or esc to cancel( or o to open thread)?$`)

func codexPermission(p page) (Reading, bool) {
	rows, footed := footer(p.rows, 2, codexConfirmHints)
	rows, items, focus, ok := listAtEnd(rows, flush)
	if !footed || !ok || !strings.HasPrefix(items[0].rows[0].text, "Yes") {
		return Reading{}, false
	}
	r := Reading{State: Permission, Kind: KindTool, Options: labels(items), Focus: focus}
	for i, o := range r.Options {
		r.Options[i].Label = codexKey.ReplaceAllString(o.Label, "")
	}
	if rows, ok = codexTitle(rows, codexApproval); !ok || scrolled(items) || slices.ContainsFunc(rows, matches(codexMore)) {
		r.Manual = AmbiguousSurface
	}
	question, rows := firstBlock(rows)
	r.Question = prose(question)
	switch r.Question {
	case "Would you like to run the following command?":
		// From the first on, so that a look-alike in the reason can only add to what is shown.
		r.Kind = KindCommand
		if i := slices.IndexFunc(rows, func(r row) bool { return strings.HasPrefix(r.text, "  $ ") }); i >= 0 {
			r.Note, r.Subject, r.exact = paragraphs(rows[:i]), lines(rows[i:], 2)[2:], i == len(rows)-1
			r.Note = strings.TrimPrefix(strings.TrimSpace(strings.TrimPrefix(r.Note, "Environment: local")), "Reason: ")
		}
	case "Would you like to make the following edits?":
		r.Kind = KindPatch
		if i := slices.IndexFunc(rows, func(r row) bool { return strings.HasPrefix(r.text, "  Destination:") }); i >= 0 {
			paths := strings.Split("\n"+lines(rows[i:], 2), "\nDestination:")[1:]
			for j := range paths {
				paths[j] = strings.TrimSpace(paths[j])
			}
			r.Note, r.Subject, r.exact = paragraphs(rows[:i]), strings.Join(paths, "\n"), len(paths) == len(rows)-i
		}
	default:
		r.Subject = strings.TrimSpace(r.Question + "\n" + lines(rows, 2))
	}
	if r.Subject == "" && r.Manual == "" {
		r.Manual = ChangedShape
	}
	return r, true
}

func paragraphs(rows []row) string {
	var out []string
	for block, rest := firstBlock(rows); len(block) > 0; block, rest = firstBlock(rest) {
		out = append(out, prose(block))
	}
	return strings.Join(out, "\n")
}

var codexFormHints = lazy.MustCompile(`^enter to submit( \|)? esc to cancel$`)

func codexMCP(p page) (Reading, bool) {
	rows, footed := footer(p.rows, 2, codexFormHints)
	rows, items, focus, ok := listAtEnd(rows, flush+2)
	if !footed || !ok {
		return Reading{}, false
	}
	r := Reading{State: Permission, Kind: KindMCP, Options: codexOptions(items), Focus: focus}
	if r.Options[0].Label != "Allow" {
		return Reading{}, false
	}
	if rows, ok = codexTitle(rows, codexField); !ok || len(rows) < 2 || r.Options[len(items)-1].Label != "Cancel" {
		r.Manual = AmbiguousSurface
		return r, true
	}
	question, rest := firstBlock(rows[1:])
	r.Question = prose(question)
	r.Subject = strings.TrimSpace(r.Question + "\n" + lines(rest, 2))
	return r, true
}

var codexStartups = []struct{ kind, question string }{
	{"folder_trust", "Trust this folder?"},
	{"folder_trust", "Folder access"},
	{"hooks_review", "Hooks need review"},
	{"model_notice", "Meet "},
}

// codexStartup reads a list that is alone on the screen, with no conversation above it.
func codexStartup(p page) (Reading, bool) {
	rows, foot := lastBlock(p.rows)
	rows, items, focus, ok := listAtEnd(rows, flush)
	if !ok || !strings.HasPrefix(prose(foot), "enter") || slices.ContainsFunc(rows, outdented) {
		return Reading{}, false
	}
	for _, known := range codexStartups {
		if i := slices.IndexFunc(rows, func(r row) bool { return strings.HasPrefix(r.trimmed(), known.question) }); i >= 0 {
			r := Reading{State: Startup, Kind: known.kind, Question: known.question, Options: labels(items), Focus: focus}
			if known.kind == "model_notice" {
				r.Question = rows[i].trimmed()
			}
			return r, true
		}
	}
	return Reading{}, false
}

var codexGap = lazy.MustCompile(` {2,}`)

// codexOptions reads labels and descriptions, which stand in two columns.
func codexOptions(items []item) []api.Option {
	options := make([]api.Option, len(items))
	for i, it := range items {
		var label, description []row
		start := it.whole.width() - it.rows[0].width()
		for j, r := range it.rows {
			if j > 0 && r.indent() > start {
				description = append(description, r)
				continue
			}
			r = r.from(r.indent())
			if gap := codexGap().FindStringIndex(r.text); gap != nil {
				description, r.text = append(description, r.from(gap[1])), r.text[:gap[0]]
			}
			label = append(label, r)
		}
		options[i] = api.Option{Label: prose(label), Description: prose(description)}
	}
	return options
}
