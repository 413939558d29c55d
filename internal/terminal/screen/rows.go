package screen

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/displaywidth"

	"github.com/reins/reins/internal/base/lazy"
)

// style is how a character is drawn. It helps to read a dialog, and never proves that there is one.
type style struct {
	dim, inverse, filled bool
	colour               string
}

// row is one row of a screen, with no space at its end.
type row struct {
	text   string
	styles []*style // of each byte
}

// page is a screen, down to its last row with text.
type page struct {
	rows    []row
	painted bool // it came with its colours
}

var escape = lazy.MustCompile(`^\x1b(?:\[([0-?]*)[ -/]*([@-~])|\][^\a\x1b\n]*(?:\a|\x1b\\)?)`)

// parse carries a style from row to row, as tmux writes only its changes.
func parse(capture string) page {
	var p page
	now := &style{}
	for line := range strings.Lines(strings.ToValidUTF8(capture, "\uFFFD")) {
		var text strings.Builder
		var styles []*style
		for line != "" {
			c, size := utf8.DecodeRuneInString(line)
			if c == '\x1b' {
				if m := escape.FindStringSubmatch(line); m != nil {
					size = len(m[0])
					if m[2] == "m" {
						now, p.painted = now.with(m[1]), true
					}
				}
			} else if c == '\t' || !unicode.IsControl(c) {
				text.WriteRune(c)
				for range size {
					styles = append(styles, now)
				}
			}
			line = line[size:]
		}
		p.rows = append(p.rows, row{strings.TrimRight(text.String(), " \t"), styles})
	}
	p.rows = trim(p.rows)
	return p
}

// with returns the style after an SGR sequence.
func (s style) with(parameters string) *style {
	codes := strings.Split(parameters, ";")
	for i := 0; i < len(codes); i++ {
		first, _, _ := strings.Cut(codes[i], ":")
		code, _ := strconv.Atoi(first)
		start := i
		if (code == 38 || code == 48 || code == 58) && first == codes[i] && i+1 < len(codes) {
			i += 2
			if codes[start+1] == "2" {
				i += 2
			}
		}
		switch {
		case code == 0:
			s = style{}
		case code == 2, code == 22:
			s.dim = code == 2
		case code == 7, code == 27:
			s.inverse = code == 7
		case code == 39:
			s.colour = ""
		case code >= 30 && code <= 38, code >= 90 && code <= 97:
			s.colour = strings.Join(codes[start:min(i+1, len(codes))], ";")
		case code >= 40 && code <= 49, code >= 100 && code <= 107:
			s.filled = code != 49
		}
	}
	return &s
}

func (r row) blank() bool { return r.text == "" }

func (r row) indent() int { return len(r.text) - len(strings.TrimLeft(r.text, " ")) }

func (r row) trimmed() string { return strings.TrimSpace(r.text) }

func (r row) width() int { return displaywidth.String(r.text) }

// from returns the row from a byte on.
func (r row) from(i int) row {
	i = min(i, len(r.text))
	return row{r.text[i:], r.styles[i:]}
}

// style returns that of the first character.
func (r row) style() style {
	if r.blank() {
		return style{}
	}
	return *r.styles[r.indent()]
}

// hint reports whether the row is a placeholder: dim, apart from a cursor that is drawn on it.
func (r row) hint() bool {
	dim := false
	for i, c := range r.text {
		if s := r.styles[i]; c != ' ' && !s.dim && !s.inverse {
			return false
		}
		dim = dim || r.styles[i].dim
	}
	return dim
}

// outdented reports whether a row starts in the first column.
func outdented(r row) bool { return !r.blank() && r.indent() == 0 }

// trim drops blank rows at both ends.
func trim(rows []row) []row {
	for len(rows) > 0 && rows[0].blank() {
		rows = rows[1:]
	}
	for len(rows) > 0 && rows[len(rows)-1].blank() {
		rows = rows[:len(rows)-1]
	}
	return rows
}

// dedent returns rows less a margin.
func dedent(rows []row, margin int) []row {
	out := make([]row, len(rows))
	for i, r := range rows {
		out[i] = r.from(min(margin, r.indent()))
	}
	return out
}

// last returns the index of the last row that fits, or -1.
func last(rows []row, fits func(row) bool) int {
	for i, r := range slices.Backward(rows) {
		if fits(r) {
			return i
		}
	}
	return -1
}

// matches makes a pattern a test of rows.
func matches(pattern lazy.Regexp) func(row) bool {
	return func(r row) bool { return pattern.MatchString(r.text) }
}

// firstBlock splits rows at their first gap.
func firstBlock(rows []row) (block, rest []row) {
	rows = trim(rows)
	if i := slices.IndexFunc(rows, row.blank); i >= 0 {
		return rows[:i], trim(rows[i:])
	}
	return rows, nil
}

// lastBlock splits rows at their last gap.
func lastBlock(rows []row) (rest, block []row) {
	rows = trim(rows)
	i := last(rows, row.blank)
	return trim(rows[:i+1]), rows[i+1:]
}

func texts(rows []row) []string {
	out := make([]string, len(rows))
	for i, r := range rows {
		out[i] = r.text
	}
	return out
}

// lines returns rows as they are, less a margin.
func lines(rows []row, margin int) string {
	out := texts(rows)
	for i, r := range rows {
		out[i] = r.text[min(margin, r.indent()):]
	}
	return strings.Join(out, "\n")
}

// prose joins the rows of one paragraph.
func prose(rows []row) string {
	var b strings.Builder
	for _, r := range rows {
		next := r.trimmed()
		if b.Len() > 0 && next != "" && !unspaced(b.String(), next) {
			b.WriteByte(' ')
		}
		b.WriteString(next)
	}
	return b.String()
}

// unspaced reports whether a wrap fell within a script that has no spaces.
func unspaced(before, after string) bool {
	a, _ := utf8.DecodeLastRuneInString(before)
	b, _ := utf8.DecodeRuneInString(after)
	wide := func(c rune) bool {
		return unicode.In(c, unicode.Han, unicode.Hiragana, unicode.Katakana) || c >= 0x3000 && c <= 0x30ff || c >= 0xff00 && c <= 0xff60
	}
	return wide(a) && wide(b)
}

// wrapped reports whether next's first word had no room after a row that may reach the column limit.
func wrapped(before, next row, limit int) bool {
	word, _, _ := strings.Cut(next.trimmed(), " ")
	size := displaywidth.String(word)
	if r, _ := utf8.DecodeRuneInString(word); size > limit-before.indent()-8 || unspaced(string(r), string(r)) && next.width() >= limit-2 {
		size = 2 // such a word is broken anywhere
	}
	return before.width()+1+size > limit
}
