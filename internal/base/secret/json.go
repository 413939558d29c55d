package secret

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// MaskJSON is [Set.Mask] for the strings of a JSON text, however they are escaped. All other bytes stay as they are.
func (set *Set) MaskJSON(doc string) string { return replace(doc, set.findInJSON(doc), named) }

// MaskLine masks a line of JSON, and keeps its length by putting spaces at its end.
func (set *Set) MaskLine(line []byte) []byte {
	content := string(bytes.TrimRight(line, "\r\n"))
	spans := set.findInJSON(content)
	if len(spans) == 0 {
		return line
	}
	masked := replace(content, spans, func(sp span) string {
		if sp.to-sp.from < len(Mark) { // what is left of one that overlaps the span before
			return ""
		}
		return Mark
	})
	return append([]byte(masked+strings.Repeat(" ", len(content)-len(masked))), line[len(content):]...)
}

func (set *Set) findInJSON(doc string) (spans []span) {
	for at := 0; set != nil && at < len(doc); {
		quote := strings.IndexByte(doc[at:], '"')
		if quote < 0 {
			break
		}
		start := at + quote + 1
		end := endOfString(doc, start)
		if end-start >= MinBytes {
			for _, sp := range set.findEscaped(doc[start:end]) {
				spans = append(spans, span{start + sp.from, start + sp.to, sp.value})
			}
		}
		at = end + 1
	}
	return spans
}

// endOfString returns the position of the closing quote, or the end of a text that was cut.
func endOfString(doc string, at int) int {
	for ; at < len(doc) && doc[at] != '"'; at++ {
		if doc[at] == '\\' {
			at++
		}
	}
	return min(at, len(doc))
}

// findEscaped looks at what the inside of a JSON string means, and returns spans of how it is written.
func (set *Set) findEscaped(written string) []span {
	if !strings.Contains(written, `\`) {
		return set.find(written, MinBytes)
	}
	meant := make([]byte, 0, len(written))
	for at := 0; at < len(written); {
		var size int
		meant, size = unescapeNext(meant, written[at:])
		at += size
	}
	spans := set.find(string(meant), MinBytes)
	meant, at := meant[:0], 0
	reach := func(position int) int {
		for len(meant) < position {
			var size int
			meant, size = unescapeNext(meant, written[at:])
			at += size
		}
		return at
	}
	for i := range spans {
		spans[i].from = reach(spans[i].from)
		spans[i].to = reach(spans[i].to)
	}
	return spans
}

// unescapeNext appends the first byte or escape of s, and returns how long that is in s.
func unescapeNext(meant []byte, s string) ([]byte, int) {
	if s[0] != '\\' || len(s) < 2 {
		return append(meant, s[0]), 1
	}
	if i := strings.IndexByte("bfnrt", s[1]); i >= 0 {
		return append(meant, "\b\f\n\r\t"[i]), 2
	}
	first, ok := codeUnit(s)
	if !ok {
		return append(meant, s[1]), 2
	}
	if second, ok := codeUnit(s[6:]); ok && utf16.DecodeRune(first, second) != utf8.RuneError {
		return utf8.AppendRune(meant, utf16.DecodeRune(first, second)), 12
	}
	return utf8.AppendRune(meant, first), 6
}

func codeUnit(s string) (rune, bool) {
	if len(s) < 6 || !strings.HasPrefix(s, `\u`) {
		return 0, false
	}
	unit, err := strconv.ParseUint(s[2:6], 16, 16)
	return rune(unit), err == nil
}
