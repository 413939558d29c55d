package text

import (
	"fmt"
	"unicode/utf8"
)

// CleanJSON escapes the control characters that JSON allows inside a string:
// DEL and C1. The value stays the same, but for invalid UTF-8, which is replaced.
func CleanJSON(data []byte) []byte {
	out := make([]byte, 0, len(data))
	for _, r := range string(data) {
		if r >= 0x7f && r <= 0x9f {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}
