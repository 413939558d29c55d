package text

import "strings"

// ShellQuote returns s as one word of a POSIX shell.
func ShellQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// ShellWord quotes s only if it needs that, so that a log and the policy see it as people type it.
func ShellWord(s string) string {
	if s == "" || strings.Trim(s, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%") != "" {
		return ShellQuote(s)
	}
	return s
}

// ShellLine returns a program and its arguments as a line for the shell, each as a [ShellWord].
func ShellLine(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = ShellWord(word)
	}
	return strings.Join(quoted, " ")
}
