// Package mirror shows an agent's pane elsewhere, and passes keystrokes to it.
//
// The picture is drawn from tmux's own copy of the screen, so it costs the same
// however much the agent prints, and of the agent's escapes only colours are in
// it. Nothing is shown or typed unless the agent is the program in front, and
// nothing is shown that a shell may have written.
package mirror

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/terminal/tmux"
)

// Painter turns views into escapes. The zero Painter starts with a whole screen.
type Painter struct {
	width  int
	rows   []string
	cursor string
}

// Paint returns what makes the last view into this one, which may be nothing.
// A whole screen starts with its size, and depends on nothing before it.
func (p *Painter) Paint(v tmux.View) string {
	var out strings.Builder
	if v.Width != p.width || len(v.Rows) != len(p.rows) {
		*p = Painter{width: v.Width, rows: make([]string, len(v.Rows))}
		// No wrapping, as the two ends may differ on a character's width. Both agents take pastes in brackets.
		fmt.Fprintf(&out, "\x1b[8;%d;%dt\x1b[0m\x1b(B\x1b[2J\x1b[?7l\x1b[?2004h", len(v.Rows), v.Width)
	}
	var style pen
	for y, captured := range v.Rows {
		if row := style.draw(captured); row != p.rows[y] {
			p.rows[y] = row
			fmt.Fprintf(&out, "\x1b[%dH\x1b[0m\x1b(B\x1b[K%s", y+1, row)
		}
	}
	mode := map[bool]string{true: "h", false: "l"}
	cursor := fmt.Sprintf("\x1b[%d;%dH\x1b[?25%s\x1b[?1%s", v.CursorY+1, v.CursorX+1, mode[v.Cursor], mode[v.CursorKeys])
	if out.Len() > 0 || cursor != p.cursor {
		out.WriteString(cursor)
	}
	p.cursor = cursor
	return out.String()
}

// pen is the style in force, which a capture does not repeat at the start of a row.
type pen struct {
	attributes []string
	colours    [3]string // of the text, the ground and the underline
	lines      bool      // the set for drawing lines
}

// escape matches a style, a link, and any other control character.
var escape = lazy.MustCompile(`\x1b\[[\d;:]*m|\x1b\][^\a\x1b]*(?:\a|\x1b\\)|[\x00-\x08\x0a-\x1f\x7f-\x9f]`)

// draw returns a row that stands alone.
func (p *pen) draw(captured string) string {
	var start strings.Builder
	for _, code := range slices.Concat(p.attributes, p.colours[:]) {
		if code != "" {
			start.WriteString("\x1b[" + code + "m")
		}
	}
	if p.lines {
		start.WriteString("\x1b(0")
	}
	return start.String() + escape().ReplaceAllStringFunc(strings.ToValidUTF8(captured, "\ufffd"), func(found string) string {
		switch {
		case strings.HasPrefix(found, "\x1b["):
			p.set(strings.Split(found[2:len(found)-1], ";"))
			return found
		case found == "\x0e":
			p.lines = true
			return "\x1b(0"
		case found == "\x0f":
			p.lines = false
			return "\x1b(B"
		}
		return ""
	})
}

func (p *pen) set(codes []string) {
	for len(codes) > 0 {
		first, _, _ := strings.Cut(codes[0], ":")
		n, _ := strconv.Atoi(first)
		taken := 1
		if (codes[0] == "38" || codes[0] == "48" || codes[0] == "58") && len(codes) > 2 {
			taken = 3
			if codes[1] == "2" {
				taken = min(5, len(codes))
			}
		}
		code := strings.Join(codes[:taken], ";")
		codes = codes[taken:]
		switch {
		case n == 0:
			*p = pen{lines: p.lines}
		case n/10 == 3 || n/10 == 9:
			p.colours[0] = code
		case n/10 == 4 || n/10 == 10:
			p.colours[1] = code
		case n == 58 || n == 59:
			p.colours[2] = code
		case !slices.Contains(p.attributes, code): // tmux takes one away only by a reset
			p.attributes = append(p.attributes, code)
		}
	}
}
