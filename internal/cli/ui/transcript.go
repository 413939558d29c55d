package ui

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/reins/reins/api"
)

const (
	resultLines = 3
	errorLines  = 6
	promptLines = 12
	diffLines   = 24
	maxDepth    = 4
)

// Transcript turns a session's events into rows to print, in order.
type Transcript struct {
	Style *Style
	Whole bool // print prompts, diffs and tool output in full, not as previews

	calls    map[string]*call // those without a result yet
	lastCall string           // the call that the last row belongs to
	started  bool
	stream
}

type call struct {
	api.Tool
	depth     int
	explained bool // an answer or a notice has already said what its result will say
}

// NewTranscript starts an empty transcript.
func NewTranscript(style *Style) *Transcript {
	return &Transcript{Style: style, calls: map[string]*call{}, stream: stream{blocks: map[string]*streamedText{}}}
}

// Event returns the rows for an event, without what its deltas have shown. An ask
// has none: the caller chooses when to show it, with [Transcript.Ask].
func (t *Transcript) Event(e api.Event) []string {
	s, depth := *t.Style, 0
	if e.Parent != "" {
		depth = 1
		if parent := t.calls[e.Parent]; parent != nil {
			depth = min(parent.depth+1, maxDepth)
		}
	}
	indent := strings.Repeat("    ", depth)
	var rows []string
	switch e.Kind {
	case api.EventMessage, api.EventThinking:
		rows = t.finish(e, indent)
	case api.EventPrompt:
		rows = t.prompt(e)
	case api.EventToolCall:
		if e.Tool != nil {
			t.calls[e.Tool.ID] = &call{Tool: *e.Tool, depth: depth}
			rows = t.toolCall(*e.Tool, indent)
			t.lastCall = e.Tool.ID
			return rows
		}
	case api.EventToolResult:
		if e.Tool != nil {
			rows = t.toolResult(e, indent)
		}
	case api.EventAnswer:
		if e.Ask != nil {
			ink, mark := Green, "✓ "
			denied := e.Ask.Answer != nil && e.Ask.Answer.Decision == api.Deny
			if denied {
				ink, mark = Red, "✗ "
			}
			if denied || e.Ask.Kind != api.AskPermission {
				t.markExplained(e.Ask.Tool)
			}
			return s.wrap("  "+s.Paint(ink, s.mark(mark, "= ")), "    ", s.Paint(ink, Verdict(*e.Ask)))
		}
	case api.EventNotice:
		rows = t.notice(e, indent)
		t.markExplained(e.Tool)
	case api.EventState:
		rows = t.state(e.Transition)
	case api.EventUsage:
		if t.Whole && e.Usage != nil && Usage(*e.Usage) != "" {
			rows = []string{s.Paint(Dim, "[usage] "+Usage(*e.Usage))}
		}
	case api.EventPeer:
		if m := e.Message; m != nil {
			head := Sender(m.From) + " to " + Line(m.To)
			if m.Repeat {
				head += ", perhaps again"
			}
			rows = append(t.gap(""), s.Fit(s.Paint(Chosen, s.mark("✉ ", "@ ")+head)))
			rows = append(rows, t.preview("  | ", "  | ", NoInk, e, promptLines)...)
		}
	case api.EventJob:
		if e.Job != nil {
			rows = t.job(*e.Job)
		}
	case api.EventJobOutput:
		if e.Output != nil {
			rows = t.jobOutput(e)
		}
	case api.EventAsk:
	default:
		if e.Text != "" && (t.Whole || e.Kind != api.EventRaw || e.Cut) {
			label := indent + s.Paint(Dim, "["+Line(string(e.Kind))+"] ")
			rows = t.preview(label, indent+"  ", NoInk, e, promptLines)
		}
	}
	if e.Cut {
		rows = append(rows, indent+s.Paint(Yellow, "  [cut: the agent's line was over 64 MiB]"))
	}
	if len(rows) > 0 {
		t.lastCall = ""
	}
	return rows
}

func (t *Transcript) markExplained(tool *api.Tool) {
	if tool != nil && t.calls[tool.ID] != nil {
		t.calls[tool.ID].explained = true
	}
}

// Ask returns the rows for an ask. Its diff is not shown again when the edit is made.
func (t *Transcript) Ask(ask api.Ask) []string {
	if ask.Tool != nil && t.calls[ask.Tool.ID] != nil {
		t.calls[ask.Tool.ID].Diff = ""
	}
	if ask.Tool != nil && ask.Tool.ID == t.lastCall && t.lastCall != "" {
		return t.Style.Ask(ask)
	}
	t.lastCall = ""
	return append(t.gap(""), t.Style.Ask(ask)...)
}

// gap sets a new paragraph apart on a terminal.
func (t *Transcript) gap(indent string) []string {
	started := t.started
	t.started = true
	if started && indent == "" && t.Style.Terminal() {
		return []string{""}
	}
	return nil
}

func (t *Transcript) prompt(e api.Event) []string {
	s := *t.Style
	rows := t.gap("")
	if text := Clean(e.Text); t.Whole || strings.Count(text, "\n") < promptLines && len(text) < 2000 {
		rows = append(rows, s.block(s.Paint(Chosen, s.mark("› ", "> ")), s.mark("  ", "> "), Bold, text)...)
	} else {
		rows = append(rows, t.preview(s.Paint(Chosen, s.mark("› ", "> ")), s.mark("  ", "> "), Bold, e, promptLines)...)
	}
	if e.Prompt != nil {
		for _, file := range e.Prompt.Attachments {
			rows = append(rows, s.Fit("  "+s.Paint(Dim, "attached "+Line(file.Name)+" ("+Size(file.Size)+")")))
		}
	}
	return rows
}

func (t *Transcript) toolCall(tool api.Tool, indent string) []string {
	s := *t.Style
	about := cmp.Or(tool.Command, tool.Summary, tool.Path)
	if !t.Whole {
		about = head(about, 400)
	}
	line := indent + s.Paint(Cyan, s.mark("● ", "* ")) + s.Paint(Bold, Line(tool.Name)) + " " + Line(about)
	rows := append(t.gap(indent), s.Fit(strings.TrimRight(line, " ")))
	if t.Whole && (tool.InputBlob != nil || strings.Contains(tool.Command, "\n")) {
		rows = append(rows, s.toolInFull(indent+"    ", tool)...)
	} else if t.Whole {
		rows = append(rows, t.diff(tool.Diff, indent)...)
	}
	return rows
}

func (t *Transcript) toolResult(e api.Event, indent string) []string {
	s, tool := *t.Style, *e.Tool
	started := cmp.Or(t.calls[tool.ID], &call{})
	delete(t.calls, tool.ID)
	first, rest := indent+"  "+s.Paint(Dim, s.mark("└ ", "| ")), indent+s.mark("    ", "  | ")
	var rows []string
	switch kind := cmp.Or(tool.Kind, started.Kind); {
	case !t.Whole && started.explained:
	case tool.Failed:
		e.Text = cmp.Or(e.Text, "failed")
		if !s.Color && e.Text != "failed" {
			e.Text = "failed: " + e.Text
		}
		rows = t.preview(first, rest, Red, e, errorLines)
	case !t.Whole && kind == api.ToolEdit:
		rows = t.diff(started.Diff, indent)
	// A subagent's own messages are shown, and its result wraps them for the model.
	case !t.Whole && (kind == api.ToolRead || kind == api.ToolAgent), strings.TrimSpace(e.Text) == "":
	default:
		rows = t.preview(first, rest, Dim, e, resultLines)
	}
	for _, image := range e.Images {
		rows = append(rows, rest+s.Paint(Dim, "[image, "+Size(image.Size)+"]"))
	}
	if len(rows) > 0 && t.lastCall != tool.ID { // calls ran side by side, so say whose result this is
		about := Line(head(cmp.Or(started.Command, started.Summary, started.Path), 400))
		name := strings.TrimRight("from "+Line(cmp.Or(tool.Name, started.Name, "a tool"))+" "+about, " ")
		rows = append([]string{s.Fit(indent + "  " + s.Paint(Dim, name))}, rows...)
	}
	return rows
}

// diff names every file, and in a preview shares the lines among them.
func (t *Transcript) diff(diff, indent string) []string {
	s, files := *t.Style, splitDiff(diff)
	var rows []string
	for _, file := range files {
		if file.name != "" {
			rows = append(rows, s.wrap(indent+"    ", indent+"    ", s.Paint(Bold, Line(file.name)))...)
		}
		for i, line := range file.lines {
			if i == max(diffLines/len(files), resultLines) && !t.Whole {
				rows = append(rows, indent+"    "+s.Paint(Dim, moreLines(len(file.lines)-i)))
				break
			}
			rows = append(rows, s.Fit(indent+"    "+s.Paint(diffInk(line), Clean(line))))
		}
	}
	return rows
}

// preview shows the first lines of an event's text, and says how much is left out.
func (t *Transcript) preview(first, rest string, ink Ink, e api.Event, limit int) []string {
	s, text := *t.Style, strings.Trim(Clean(e.Text), "\n")
	var rows []string
	left := 0
	if t.Whole {
		rows = s.block(first, rest, ink, text)
	} else {
		lines := strings.SplitN(text, "\n", limit+1)
		if len(lines) > limit {
			left, lines = strings.Count(lines[limit], "\n")+1, lines[:limit]
		}
		for _, line := range lines {
			if len(lines) == 1 { // a sentence, such as an error, is worth a few rows
				rows = s.wrap(first, rest, s.Paint(ink, head(line, 400)))
			} else {
				rows = append(rows, s.Fit(first+s.Paint(ink, head(line, 400))))
			}
			first = rest
		}
	}
	if e.Blob != nil {
		rows = append(rows, rest+s.Paint(Dim, "… "+Size(e.Blob.Size)+" in all"))
	} else if left > 0 {
		rows = append(rows, rest+s.Paint(Dim, moreLines(left)))
	}
	return rows
}

func (t *Transcript) notice(e api.Event, indent string) []string {
	s, notice := *t.Style, cmp.Or(e.Notice, &api.Notice{})
	text := cmp.Or(e.Text, notice.Code)
	ink, mark := Dim, s.mark("· ", "- ")
	switch notice.Level {
	case api.LevelDetail:
		// A prompt on screen that closes by itself needs its reason.
		if e.Ask == nil || e.Ask.State == api.AskDelivered {
			return nil
		}
	case api.LevelWarning:
		ink, mark = Yellow, "! "
	case api.LevelError:
		ink, mark = Red, "! "
	}
	return append(t.gap(indent), s.block(indent+s.Paint(ink, mark), indent+"  ", ink, Clean(text))...)
}

func (t *Transcript) state(change *api.Transition) []string {
	if change == nil || change.From == change.To {
		return nil
	}
	var rows []string
	if change.From == api.StateWorking {
		rows = t.Flush()
	}
	s := *t.Style
	switch change.To {
	case api.StateInterrupted, api.StateErrored, api.StateEnded:
		text := string(change.To)
		if t.Whole || change.To == api.StateEnded {
			text = strings.TrimSuffix(text+": "+change.Cause.Detail, ": ")
		}
		rows = append(rows, s.wrap(s.Paint(Dim, s.mark("· ", "- ")), "  ", s.Paint(Dim, Line(text)))...)
	}
	return rows
}

func moreLines(n int) string {
	if n == 1 {
		return "… 1 more line"
	}
	return fmt.Sprintf("… %d more lines", n)
}

// head keeps about the first n bytes of text.
func head(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return strings.ToValidUTF8(text[:n], "") + "…"
}
