package ui

import (
	"io"
	"os"
	"strings"

	"github.com/clipperhouse/displaywidth"
	xterm "golang.org/x/term"
)

// Style is how output looks. Its zero value is plain text for a pipe.
type Style struct {
	Width int // columns of the terminal; 0 in a pipe, where nothing is wrapped or cut
	Color bool
}

// StyleOf returns the style that suits w, given TERM and NO_COLOR.
func StyleOf(w io.Writer) Style {
	f, ok := w.(*os.File)
	if !ok || !xterm.IsTerminal(int(f.Fd())) || os.Getenv("TERM") == "dumb" || !enableEscapes(f) {
		return Style{}
	}
	width, _ := size(f)
	return Style{Width: width, Color: os.Getenv("NO_COLOR") == ""}
}

func size(f *os.File) (width, height int) {
	width, height, err := xterm.GetSize(int(f.Fd()))
	if err != nil || width == 0 || height == 0 {
		return 80, 24
	}
	return width, height
}

// Terminal reports whether a person is looking.
func (s Style) Terminal() bool { return s.Width > 0 }

// Ink is an SGR parameter. Only the basic colours are used, so the user's theme decides.
type Ink string

const (
	NoInk  Ink = ""
	Bold   Ink = "1"
	Dim    Ink = "2"
	Aside  Ink = "2;3"
	Red    Ink = "31"
	Green  Ink = "32"
	Yellow Ink = "33"
	Cyan   Ink = "36"
	Alert  Ink = "1;33"
	Chosen Ink = "1;36"

	reset = "\x1b[0m"
)

// Paint colours one line of clean text. Inks do not nest.
func (s Style) Paint(ink Ink, text string) string {
	if !s.Color || ink == NoInk || text == "" {
		return text
	}
	return "\x1b[" + string(ink) + "m" + text + reset
}

// mark picks a symbol for a terminal or its spelling for a pipe.
func (s Style) mark(symbol, plain string) string {
	if s.Terminal() {
		return symbol
	}
	return plain
}

var painted = displaywidth.Options{ControlSequences: true}

// Width counts the columns that a painted line takes.
func Width(line string) int { return painted.String(line) }

// Fit cuts a painted line to the terminal's width.
func (s Style) Fit(line string) string {
	if !s.Terminal() {
		return line
	}
	return painted.TruncateString(expandTabs(line), s.Width, "…")
}

func expandTabs(line string) string { return strings.ReplaceAll(line, "\t", "    ") }

// wrap lays out one painted line after a prefix, and the rows it wraps to after
// another of the same width. Rows break after a space where they can, and no
// character is dropped.
func (s Style) wrap(first, rest, line string) []string {
	if !s.Terminal() {
		return []string{first + line}
	}
	line = expandTabs(line)
	room := max(s.Width-Width(first), 2)
	var (
		rows                  []string
		start, pos, used      int
		ink, rowInk, spaceInk string // in force at pos, at start and at space
		space, spaceUsed      int    // just past the row's last space
	)
	for g := painted.StringGraphemes(line); g.Next(); pos += len(g.Value()) {
		if value := g.Value(); value[0] == '\x1b' {
			ink = value
			if value == reset {
				ink = ""
			}
			continue
		}
		for used > 0 && used+g.Width() > room {
			if space <= start || spaceUsed < room/3 {
				space, spaceUsed, spaceInk = pos, used, ink
			}
			row := first + rowInk + line[start:space]
			if spaceInk != "" {
				row += reset
			}
			rows = append(rows, row)
			first, start, used, rowInk = rest, space, used-spaceUsed, spaceInk
		}
		used += g.Width()
		if g.Value() == " " {
			space, spaceUsed, spaceInk = pos+1, used, ink
		}
	}
	return append(rows, first+rowInk+line[start:])
}

// block lays out clean text of any number of lines, in one ink.
func (s Style) block(first, rest string, ink Ink, text string) []string {
	var rows []string
	for line := range strings.SplitSeq(strings.TrimRight(text, "\n"), "\n") {
		rows = append(rows, s.wrap(first, rest, s.Paint(ink, line))...)
		first = rest
	}
	return rows
}

// Field lays out a value on one line after its label, and is nothing for an empty one.
func (s Style) Field(label string, ink Ink, value string) []string {
	value = Line(value)
	if value == "" {
		return nil
	}
	return s.wrap(s.Paint(Dim, label), strings.Repeat(" ", Width(label)), s.Paint(ink, value))
}

// Table aligns painted cells under a header. On a terminal, rows are cut to fit.
func (s Style) Table(header []string, rows [][]string) []string {
	head := make([]string, len(header))
	for i, name := range header {
		head[i] = s.Paint(Dim, name)
	}
	rows = append([][]string{head}, rows...)
	widths := make([]int, len(header))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], Width(cell))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		var b strings.Builder
		for i, cell := range row {
			b.WriteString(cell + strings.Repeat(" ", widths[i]-Width(cell)+2))
		}
		lines[n] = s.Fit(strings.TrimRight(b.String(), " "))
	}
	return lines
}
