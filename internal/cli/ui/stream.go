package ui

import (
	"slices"
	"strings"

	"github.com/reins/reins/api"
)

// stream joins deltas with the events that replace them.
//
// Deltas may be dropped, repeated, or overtake the event of an earlier block.
// So only the oldest unfinished block is shown as it grows, a whole line at a
// time, and its event adds just the rest.
type stream struct {
	blocks map[string]*streamedText // nil once the block's event has come
	queue  []*streamedText
}

// streamedText is a message or a thought.
type streamedText struct {
	kind    api.EventKind
	indent  string
	text    strings.Builder
	printed int // bytes of text
	opened  bool
	blanks  int // empty lines held back, in case they are the last
	md      markdown
}

// Delta returns the rows that a delta completes. A subagent's text waits for
// its event, since several may write at once.
func (t *Transcript) Delta(d api.Delta) []string {
	p, known := t.blocks[d.Block]
	if !known && d.Offset == 0 && d.Parent == "" && d.Block != "" {
		p = &streamedText{kind: d.Kind}
		t.blocks[d.Block], t.queue = p, append(t.queue, p)
	}
	if p == nil || d.Offset < 0 || d.Offset > p.text.Len() || d.Offset+len(d.Text) <= p.text.Len() {
		return nil
	}
	p.text.WriteString(d.Text[p.text.Len()-d.Offset:])
	if len(t.queue) == 0 || t.queue[0] != p || !strings.Contains(d.Text, "\n") {
		return nil
	}
	return t.advance(p, strings.LastIndexByte(p.text.String(), '\n')+1)
}

// Partial returns the rows of the line that is being written, to be redrawn.
func (t *Transcript) Partial() []string {
	if len(t.queue) == 0 {
		return nil
	}
	p, ahead := t.queue[0], *t
	draft := &streamedText{kind: p.kind, opened: p.opened, blanks: p.blanks, md: p.md}
	text := p.text.String()[p.printed:]
	return ahead.lines(draft, strings.ToValidUTF8(text[max(len(text)-4096, 0):], ""))
}

// Flush returns the rows of blocks that were broken off before their event.
func (t *Transcript) Flush() []string { return t.flushOldest(len(t.queue)) }

func (t *Transcript) flushOldest(n int) []string {
	var rows []string
	for _, p := range t.queue[:n] {
		rows = append(rows, t.advance(p, p.text.Len())...)
	}
	t.queue = t.queue[n:]
	return rows
}

func (t *Transcript) advance(p *streamedText, to int) []string {
	text := p.text.String()[p.printed:to]
	p.printed = to
	return t.lines(p, text)
}

func (t *Transcript) finish(e api.Event, indent string) []string {
	var rows []string
	p := t.blocks[e.Block]
	if e.Block != "" {
		t.blocks[e.Block] = nil
	}
	if i := slices.Index(t.queue, p); i >= 0 {
		rows = t.flushOldest(i)
		t.queue = t.queue[1:]
	}
	text := e.Text
	if p != nil && e.Blob != nil && strings.HasPrefix(p.text.String(), text) {
		text = p.text.String() // the deltas went further than the preview
	}
	if p == nil || !strings.HasPrefix(text, p.text.String()[:p.printed]) {
		p = &streamedText{kind: e.Kind, indent: indent}
	}
	rows = append(rows, t.lines(p, text[p.printed:])...)
	if e.Blob != nil && int64(len(text)) < e.Blob.Size {
		rows = append(rows, indent+t.Style.Paint(Dim, "… "+Size(e.Blob.Size)+" in all; `reins logs "+Line(e.Session)+" | less` has the rest"))
	}
	return rows
}

func (t *Transcript) lines(p *streamedText, text string) []string {
	s := *t.Style
	var rows []string
	for line := range strings.Lines(Clean(text)) {
		line = strings.TrimSuffix(line, "\n")
		if strings.TrimSpace(line) == "" {
			p.blanks++
			continue
		}
		if p.opened {
			rows = append(rows, make([]string, p.blanks)...)
		} else {
			rows = t.gap(p.indent)
		}
		p.opened, p.blanks, t.lastCall = true, 0, ""
		switch {
		case p.kind != api.EventThinking:
			line = p.md.paint(s, line)
		case s.Color:
			line = s.Paint(Aside, line)
		default:
			line = "[thinking] " + line
		}
		rows = append(rows, s.wrap(p.indent, p.indent, line)...)
	}
	return rows
}
