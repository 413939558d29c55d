package ui

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
)

// Unconfined warns of what a yes to a command outside the sandbox means.
const Unconfined = "It runs unconfined, as the host's user."

// AskTitle says in one line what an ask wants.
func AskTitle(ask api.Ask) string {
	switch {
	case showsScreen(ask):
		return "The terminal needs you"
	case ask.Kind == api.AskPlan:
		return "Plan to approve"
	case len(ask.Questions) == 1:
		return "Question"
	case len(ask.Questions) > 1:
		return fmt.Sprintf("%d questions", len(ask.Questions))
	case ask.OverBudget() && ask.Rule == api.RuleDayBudget:
		return "The day's budget is reached"
	case ask.OverBudget() && ask.Rule == api.RuleUncountedBudget:
		return "The budget cannot count this session"
	case ask.OverBudget():
		return "The session's budget is reached"
	case ask.Rule == api.RulePrivateAddress && ask.ForConnection():
		return "Permission to connect to a private address"
	case ask.ForConnection():
		return "Permission to connect"
	case ask.RunsOutside():
		return "Permission to run a command outside the sandbox"
	case ask.Tool != nil:
		return "Permission to use " + Line(ask.Tool.Name)
	}
	return Line(string(ask.Kind))
}

// Ask lays out all that a person needs to decide, with nothing cut. Each row of
// the agent's text starts with a gutter, so it cannot pass for reins' own.
func (s Style) Ask(ask api.Ask) []string {
	title := AskTitle(ask)
	if ask.Subagent {
		title += ", from a subagent"
	}
	if ask.Dialog != nil && ask.Dialog.Steps > 1 {
		title += fmt.Sprintf(", step %d of %d", ask.Dialog.Step, ask.Dialog.Steps)
	}
	if ask.Async {
		title += ", which the agent does not wait for"
	}
	note := "ask " + Line(ask.ID)
	if ask.Rule != "" && !ask.OverBudget() {
		note += ", rule " + Line(ask.Rule)
	}
	if ask.ExpiresAt != nil && ask.State == api.AskOpen {
		note += ", denied at " + ask.ExpiresAt.Local().Format(time.TimeOnly) + " unless answered"
	}
	rows := s.wrap(s.Paint(Alert, "? "), "  ", s.Paint(Alert, title)+" "+s.Paint(Dim, "("+note+")"))
	gutter := "  " + s.Paint(Yellow, s.mark("│ ", "| "))
	add := func(ink Ink, text string) { rows = append(rows, s.block(gutter, gutter, ink, text)...) }
	switch {
	case showsScreen(ask):
		add(NoInk, blankLines.ReplaceAllString(Clean(ask.Dialog.Screen), "\n\n"))
	case ask.Kind == api.AskPlan:
		var md markdown
		for line := range strings.SplitSeq(strings.TrimSpace(Clean(ask.Plan)), "\n") {
			rows = append(rows, s.wrap(gutter, gutter, md.paint(s, line))...)
		}
	case len(ask.Questions) > 0:
		for _, q := range ask.Questions {
			add(NoInk, Line(q.ID)+": "+Clean(q.Prompt)+answerHint(q))
			for _, option := range q.Options {
				add(NoInk, strings.TrimSuffix("    "+Line(option.Label)+": "+Line(option.Description), ": "))
			}
		}
	case ask.OverBudget():
		return append(rows, s.wrap("  ", "  ", Line(ask.Reason))...)
	case ask.ForConnection():
		add(Bold, Reveal(ask.Tool.Summary))
	case ask.Tool != nil:
		rows = append(rows, s.toolInFull(gutter, *ask.Tool)...)
	}
	if ask.RunsOutside() {
		rows = append(rows, s.wrap("  ", "  ", s.Paint(Alert, Unconfined))...)
	}
	if ask.Reason != "" {
		rows = append(rows, s.wrap("  ", "  ", s.Paint(Dim, Line(ask.Reason)))...)
	}
	if why := ManualReason(ask); why != "" {
		rows = append(rows, s.wrap("  ", "  ", s.Paint(Alert, why))...)
	}
	return rows
}

// InGutter reports whether a row of [Style.Ask] on a terminal holds the agent's text.
func InGutter(row string) bool { return strings.HasPrefix(Clean(row), "  │") }

func answerHint(q api.Question) string {
	switch {
	case len(q.Options) == 0:
		return ""
	case q.Kind == api.QuestionMulti && q.AllowText:
		return " (any of these, or your own words)"
	case q.Kind == api.QuestionMulti:
		return " (any of these)"
	case q.AllowText:
		return " (one of these, or your own words)"
	}
	return " (one of these)"
}

// toolInFull shows the command or the diff, then every argument that those do not cover.
func (s Style) toolInFull(gutter string, tool api.Tool) []string {
	var rows []string
	add := func(ink Ink, text string) { rows = append(rows, s.block(gutter, gutter, ink, Reveal(text))...) }
	if tool.InputBlob != nil && tool.Input != nil { // the whole input was fetched; these are only its start
		tool.Command, tool.Diff = "", ""
	}
	files := splitDiff(tool.Diff)
	if tool.Path != "" && (len(files) == 0 || files[0].name == "") {
		add(Bold, tool.Path)
	}
	if tool.Command != "" {
		add(Bold, tool.Command)
	}
	for _, file := range files {
		if file.name != "" {
			add(Bold, file.name)
		}
		for _, line := range file.lines {
			add(diffInk(line), line)
		}
	}
	var args map[string]json.RawMessage
	if json.Unmarshal(tool.Input, &args) != nil && tool.Input != nil {
		add(NoInk, string(tool.Input))
	}
	ink := NoInk
	if tool.Command != "" || tool.Diff != "" {
		ink = Dim
	}
	for _, name := range slices.Sorted(maps.Keys(args)) {
		var text string
		if json.Unmarshal(args[name], &text) != nil {
			var compact bytes.Buffer
			_ = json.Compact(&compact, args[name]) // it was parsed above
			text = compact.String()
			madeTheDiff := name == "changes" || name == "files"
			if tool.Diff != "" && (text == "false" || madeTheDiff) {
				continue
			}
		} else {
			inDiff := tool.Diff != "" && name != "title" && name != "details"
			if inDiff || text != "" && (text == tool.Command || text == tool.Path) {
				continue
			}
		}
		add(ink, name+": "+text)
	}
	if tool.InputBlob != nil && tool.Input == nil {
		rows = append(rows, s.wrap("  ", "  ", s.Paint(Alert, "This is only the start of "+Size(tool.InputBlob.Size)+" of input."))...)
	}
	return rows
}

// AskCommands lists the commands that settle an ask. They are never wrapped, and
// hold none of the agent's text, so they are safe to paste.
func (s Style) AskCommands(ask api.Ask) []string {
	if ManualReason(ask) != "" {
		return nil
	}
	id := Line(ask.ID)
	yes := "reins approve " + id
	if len(ask.Questions) > 0 {
		var b strings.Builder
		for _, q := range ask.Questions {
			b.WriteString(" " + Line(q.ID) + "=ANSWER")
		}
		yes = "reins answer " + id + b.String()
	}
	rows := []string{"  " + s.Paint(Cyan, yes)}
	if ask.Async {
		rows = []string{
			rows[0] + s.Paint(Dim, "          # joins this turn"),
			"  " + s.Paint(Cyan, yes+" --queue") + s.Paint(Dim, "  # starts the next"),
		}
	}
	if ask.Similar != nil {
		rows = append(rows, "  "+s.Paint(Cyan, yes+" --similar session")+s.Paint(Dim, "  # or repo, or today"))
	}
	return append(rows, "  "+s.Paint(Cyan, "reins deny "+id))
}

// Verdict says in one line how an ask was answered, and by whom.
func Verdict(ask api.Ask) string {
	by := ""
	if ask.AnsweredBy != "" {
		by = " by " + ask.AnsweredBy
	}
	answer := cmp.Or(ask.Answer, &api.Answer{})
	switch {
	case answer.Decision == api.Deny:
		return Line(strings.TrimSuffix("Denied"+by+": "+answer.Message, ": "))
	case len(answer.Answers) > 0:
		var parts []string
		for _, q := range ask.Questions {
			parts = append(parts, cmp.Or(q.Header, q.ID)+" = "+strings.Join(answer.Answers[q.ID], ", "))
		}
		if answer.Delivery == api.DeliveryQueue {
			by += ", for the next turn"
		}
		return Line("Answered" + by + ": " + strings.Join(parts, "; "))
	case answer.Decision == api.Allow && answer.Mode != "":
		return Line("Approved" + by + ", in mode " + answer.Mode)
	case answer.Decision == api.Allow && answer.Similar != "":
		return Line("Approved" + by + ", with similar calls (" + string(answer.Similar) + ")")
	case answer.Decision == api.Allow:
		return Line("Approved" + by)
	}
	return Line("Settled" + by)
}
