package text

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestHeadAndTail_KeepAllTheWholeCharactersThatFit(t *testing.T) {
	const s = "aé€😀z"
	for n := range len(s) + 2 {
		var head, tail string
		for i := range len(s) + 1 {
			if i <= n && utf8.ValidString(s[:i]) {
				head = s[:i]
			}
			if i <= n && utf8.ValidString(s[len(s)-i:]) {
				tail = s[len(s)-i:]
			}
		}
		if Head(s, n) != head || Tail(s, n) != tail {
			t.Errorf("%d bytes: %q and %q, want %q and %q", n, Head(s, n), Tail(s, n), head, tail)
		}
	}
	if junk := strings.Repeat("\x80", 100); len(Head(junk, 50)) < 47 || len(Tail(junk, 50)) < 47 {
		t.Error("invalid UTF-8 was dropped")
	}
}

func TestLine(t *testing.T) {
	for in, want := range map[string]string{"": "", " a\r\n\tb ": "a b", "ééééé": "ééééé", "éééééé": "éééé…", "abc def": "abc…", "abcde f": "abcd…", "abcd e": "abcd…", "a\u00a0\u2003b cd": "a b…", "abcde ": "abcde"} {
		if got := Line(in, 5); got != want {
			t.Errorf("Line(%q, 5) = %q, want %q", in, got, want)
		}
	}
}

func TestCleanJSON_EscapesDELAndC1(t *testing.T) {
	if got, want := string(CleanJSON([]byte("\"é\u009b\x7f\"\n"))), `"é\u009b\u007f"`+"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
