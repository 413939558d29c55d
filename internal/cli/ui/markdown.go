package ui

import (
	"strings"

	"github.com/reins/reins/internal/base/lazy"
)

var spans = lazy.MustCompile("`[^`]+`|\\*\\*[^*`\\s][^*`]*\\*\\*")

// markdown highlights prose a line at a time, as it streams. Without colour the text is left as written.
type markdown struct{ fenced bool }

func (m *markdown) paint(s Style, line string) string {
	switch {
	case !s.Color:
		return line
	case strings.HasPrefix(strings.TrimSpace(line), "```"):
		m.fenced = !m.fenced
		return s.Paint(Dim, line)
	case m.fenced:
		return s.Paint(Cyan, line)
	case strings.HasPrefix(line, "#") && strings.HasPrefix(strings.TrimLeft(line, "#"), " "):
		return s.Paint(Bold, line)
	}
	return spans().ReplaceAllStringFunc(line, func(span string) string {
		if span[0] == '`' {
			return s.Paint(Cyan, span[1:len(span)-1])
		}
		return s.Paint(Bold, span[2:len(span)-2])
	})
}
