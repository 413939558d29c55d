package ui

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCleaning(t *testing.T) {
	for _, tc := range []struct{ in, clean, line, reveal string }{
		{"é 日本\n\tb", "é 日本\n\tb", "é 日本 b", "é 日本\n\tb"},
		{"\x1b[31mred\x1b[0m", "red", "red", "<U+001B>[31mred<U+001B>[0m"},
		{"a\x1b]52;c;eA==\x07b", "ab", "ab", "a<U+001B>]52;c;eA==<U+0007>b"},
		{"rm\rls\x00\x7f\u009b\x1b", "rmls", "rmls", "rm<U+000D>ls<U+0000><U+007F><U+009B><U+001B>"},
		{"\x9b2J", "\ufffd2J", "\ufffd2J", "<0x9B>2J"},
		{"a\u202eb\u00a0c", "a\u202eb\u00a0c", "a b c", "a<U+202E>b<U+00A0>c"},
		{"\u200b\u3164\ufe0f\U000e0041", "\u200b\u3164\ufe0f\U000e0041", "\u200b\u3164\ufe0f\U000e0041", "<U+200B><U+3164><U+FE0F><U+E0041>"},
	} {
		if diff := cmp.Diff([]string{tc.clean, tc.line, tc.reveal}, []string{Clean(tc.in), Line(tc.in), Reveal(tc.in)}); diff != "" {
			t.Errorf("%q:\n%s", tc.in, diff)
		}
	}
}

func TestHang(t *testing.T) {
	s := Style{Width: 12, Color: true}
	want := []string{"> one \x1b[1mtwo \x1b[0m", "  \x1b[1mthree\x1b[0m four"}
	if diff := cmp.Diff(want, s.wrap("> ", "  ", "one "+s.Paint(Bold, "two three")+" four")); diff != "" {
		t.Error(diff)
	}
}

func TestHang_FitsAndDropsNothing(t *testing.T) {
	rnd := rand.New(rand.NewPCG(1, 2))
	pieces := []string{" ", " ", "a", "word", "日本", "e\u0301", "👍", strings.Repeat("x", 30)}
	for range 500 {
		s := Style{Width: 4 + rnd.IntN(40), Color: true}
		var b strings.Builder
		for range rnd.IntN(40) {
			b.WriteString(s.Paint([]Ink{NoInk, Red}[rnd.IntN(2)], pieces[rnd.IntN(len(pieces))]))
		}
		var back strings.Builder
		for _, row := range s.wrap("| ", "| ", b.String()) {
			if Width(row) > s.Width {
				t.Fatalf("%q is wider than %d", row, s.Width)
			}
			back.WriteString(Clean(row)[2:])
		}
		if back.String() != Clean(b.String()) {
			t.Fatalf("%q became %q", b.String(), back.String())
		}
	}
}
