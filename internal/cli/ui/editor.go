package ui

import (
	"slices"
	"strings"
	"unicode"
)

// Editor holds a line that is being typed. Its zero value is empty.
type Editor struct {
	text   []rune
	cursor int
}

func (e *Editor) String() string { return string(e.text) }

// Press edits the line. Keys that mean nothing to it are ignored.
func (e *Editor) Press(key Key) {
	switch key.Name {
	case KeyNewline:
		e.Press(Key{Text: "\n"})
	case KeyText:
		typed := []rune(key.Text)
		e.text = slices.Insert(e.text, e.cursor, typed...)
		e.cursor += len(typed)
	case KeyLeft:
		e.cursor = max(e.cursor-1, 0)
	case KeyRight:
		e.cursor = min(e.cursor+1, len(e.text))
	case KeyHome:
		e.cursor = 0
	case KeyEnd:
		e.cursor = len(e.text)
	case KeyBackspace:
		e.cut(max(e.cursor-1, 0), e.cursor)
	case KeyDelete, KeyEOF:
		e.cut(e.cursor, min(e.cursor+1, len(e.text)))
	case KeyDeleteToStart:
		e.cut(0, e.cursor)
	case KeyDeleteToEnd:
		e.cut(e.cursor, len(e.text))
	case KeyDeleteWord:
		from := e.cursor
		for from > 0 && unicode.IsSpace(e.text[from-1]) {
			from--
		}
		for from > 0 && !unicode.IsSpace(e.text[from-1]) {
			from--
		}
		e.cut(from, e.cursor)
	}
}

func (e *Editor) cut(from, to int) { e.text, e.cursor = slices.Delete(e.text, from, to), from }

// View draws the line around its cursor in a few rows, or hint while it is empty.
func (e *Editor) View(s Style, hint string) []string {
	prompt := s.Paint(Chosen, "› ")
	// The cursor is drawn even under NO_COLOR: reverse video is no colour.
	cursor := func(under string) string { return "\x1b[7m" + under + reset }
	if len(e.text) == 0 {
		return []string{prompt + cursor(" ") + s.Paint(Dim, hint)}
	}
	from, to := max(e.cursor-3*s.Width, 0), min(e.cursor+s.Width, len(e.text))
	show := func(text []rune) string { return strings.ReplaceAll(string(text), "\n", "↵") }
	line := show(e.text[from:e.cursor])
	if from > 0 {
		line = "…" + line
	}
	if e.cursor == len(e.text) {
		line += cursor(" ")
	} else {
		line += cursor(show(e.text[e.cursor:e.cursor+1])) + show(e.text[e.cursor+1:to])
	}
	if to < len(e.text) {
		line += "…"
	}
	return s.wrap(prompt, "  ", line)
}
