// Package ui shows sessions on a terminal or in a pipe, and reads keys.
//
// Text from agents and other people goes through [Clean], [Line] or [Reveal]
// before it is printed. What they return holds no control character but
// newline and tab, so it can neither move the cursor nor talk to the terminal.
package ui

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/reins/reins/internal/base/lazy"
)

// escapes matches whole CSI and OSC sequences, so that coloured program output
// reads well. Safety does not rest on it: any control character left is dropped.
var escapes = lazy.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)`)

// Clean drops escape sequences and control characters, and keeps newlines and tabs.
func Clean(s string) string {
	if strings.Contains(s, "\x1b") {
		s = escapes().ReplaceAllLiteralString(s, "")
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, s)
}

// Line is [Clean] for a place that holds one line: white space becomes single
// spaces, and nothing can reverse the text beside it.
func Line(s string) string {
	return strings.Join(strings.FieldsFunc(Clean(s), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.Is(unicode.Bidi_Control, r)
	}), " ")
}

// Reveal is for text that a person approves. It drops nothing: a character that
// is invisible, passes for a space or changes direction is spelled <U+202E>.
func Reveal(s string) string {
	var b strings.Builder
	for i, r := range s {
		switch {
		case r == utf8.RuneError && !strings.HasPrefix(s[i:], "\ufffd"):
			fmt.Fprintf(&b, "<0x%02X>", s[i])
		case r != '\n' && r != '\t' && hidden(r):
			fmt.Fprintf(&b, "<U+%04X>", r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

func hidden(r rune) bool {
	const blankBraille = 0x2800
	return !unicode.IsPrint(r) || r == blankBraille ||
		r > unicode.MaxASCII && unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}
