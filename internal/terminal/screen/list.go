package screen

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/reins/reins/internal/base/lazy"
)

// item is one numbered row of a list, with the rows under it.
type item struct {
	whole   row // the first row
	number  style
	rows    []row // the first starts after the number
	focused bool
}

var numbered = lazy.MustCompile(`^( *(?:([❯›])|[↑↓])? *)(\d{1,2})\.(?: +|$)`)

// flush is the column of the full stop in "❯ 1." at the screen's edge.
const flush = 3

// list reads rows as items 1, 2, 3 and so on, of which at most one has the focus.
// Their full stops are in one column. A row that only looks like an item, as a label's or a description's may, is further in.
func list(rows []row, column int) (items []item, focus int, ok bool) {
	for _, r := range rows {
		m := numbered.FindStringSubmatch(r.text)
		at := 0
		if m != nil {
			at = utf8.RuneCountInString(m[1] + m[3])
		}
		switch {
		case m != nil && (at == column || at == column+1 && len(items) >= 9):
			if m[3] != strconv.Itoa(len(items)+1) || m[2] != "" && focus != 0 {
				return nil, 0, false
			}
			items = append(items, item{r, *r.styles[len(m[1])], []row{r.from(len(m[0]))}, m[2] != ""})
			if m[2] != "" {
				focus = len(items)
			}
		case len(items) > 0 && (r.blank() || r.indent() > column):
			it := &items[len(items)-1]
			it.rows = append(it.rows, r)
		default:
			return nil, 0, false
		}
	}
	return items, focus, len(items) > 0
}

// listAtEnd splits rows before the list that they end with.
func listAtEnd(rows []row, column int) (before []row, items []item, focus int, ok bool) {
	start := last(rows, func(r row) bool {
		m := numbered.FindStringSubmatch(r.text)
		return m != nil && m[3] == "1" && utf8.RuneCountInString(m[1]+m[3]) == column
	})
	if items, focus, ok = list(rows[max(start, 0):], column); !ok || focus == 0 {
		return rows, nil, 0, false
	}
	return rows[:start], items, focus, true
}

// footer splits off the hints that rows end with, which must match as a whole. In a full pane no gap is above them.
func footer(rows []row, indent int, hints lazy.Regexp) ([]row, bool) {
	for i := max(len(rows)-5, 0); i < len(rows); i++ {
		if !slices.ContainsFunc(rows[i:], func(r row) bool { return r.blank() || r.indent() < indent }) && rows[i].indent() == indent && hints.MatchString(prose(rows[i:])) {
			return trim(rows[:i]), true
		}
	}
	return rows, false
}

// scrolled reports whether a list's marks say that it goes on off the screen.
func scrolled(items []item) bool {
	for _, it := range items {
		if t := it.whole.trimmed(); strings.HasPrefix(t, "↑") || strings.HasPrefix(t, "↓") {
			return true
		}
	}
	return false
}
