package gate

import "strings"

// Summary returns what the call is about, for a list.
func (c Call) Summary() string {
	if c.Command != "" {
		return c.Command
	}
	if len(c.Paths) > 0 {
		return strings.Join(c.Paths, " ")
	}
	return string(c.Input)
}
