// Package text shortens strings without ever splitting a character.
package text

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Head returns at most the first n bytes of s.
func Head(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for back := 0; back < utf8.UTFMax-1 && n > 0 && !utf8.RuneStart(s[n]); back++ {
		n--
	}
	// A copy, so that a preview does not keep a huge string alive.
	return strings.Clone(s[:n])
}

// Tail returns at most the last n bytes of s.
func Tail(s string, n int) string {
	if len(s) <= n {
		return s
	}
	start := len(s) - n
	for skipped := 0; skipped < utf8.UTFMax-1 && start < len(s) && !utf8.RuneStart(s[start]); skipped++ {
		start++
	}
	return strings.Clone(s[start:])
}

// Line returns the start of s as one line of at most n characters, with runs
// of white space collapsed and an ellipsis where it was cut.
func Line(s string, n int) string {
	var (
		line        = make([]byte, 0, min(len(s), n+2*utf8.UTFMax))
		count, kept int // kept is the length in bytes of the first n-1 characters, less a last space
		gap         bool
	)
	for _, r := range s {
		if (r <= ' ' || r > '~') && unicode.IsSpace(r) {
			gap = count > 0
			continue
		}
		if gap {
			line, count, gap = append(line, ' '), count+1, false
		}
		if line, count = utf8.AppendRune(line, r), count+1; count < n {
			kept = len(line)
		} else if count > n {
			return string(append(line[:kept], "…"...))
		}
	}
	return string(line)
}
