package ui

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/reins/reins/api"
)

// List joins items with commas, for a sentence.
func List[T ~string](items []T) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = string(item)
	}
	return strings.Join(words, ", ")
}

// GateCoverage says how much of an agent's work the gate sees.
func GateCoverage(c api.Capabilities) string {
	if c.Gate == api.GateFull {
		return strings.TrimSuffix("full. Every tool call is judged. Not judged: "+c.GateMisses, " Not judged: ")
	}
	return strings.TrimSuffix(string(c.Gate)+". Not judged: "+c.GateMisses, " Not judged: ")
}

// SessionGate is [GateCoverage] for a session, with what its sandbox makes up for.
func SessionGate(s api.Session) string {
	coverage := GateCoverage(*s.Capabilities)
	if note := s.Capabilities.SandboxNote; s.Sandboxed && note != "" {
		return strings.TrimSuffix(coverage, ".") + ". In the sandbox: " + note
	}
	return coverage
}

// NoSandbox says why a host cannot run an agent in a sandbox, or is empty.
func NoSandbox(h api.Host) string {
	switch {
	case h.Plain:
		return "It knows only protocol 9."
	case h.Sandbox == nil && h.LastSeen == nil:
		return "It has yet to connect."
	case h.Sandbox == nil:
		return "Its reins is too old for that: upgrade it."
	case h.Sandbox.Available:
		return ""
	}
	return cmp.Or(h.Sandbox.Why, "`reins doctor` there says why.")
}

// FileName puts a path on one line, and spells out what would be hidden.
func FileName(path string) string {
	return strings.NewReplacer("\n", "<U+000A>", "\t", "<U+0009>").Replace(Reveal(path))
}

// Title is a session's title, on one line.
func Title(s api.Session) string { return Line(cmp.Or(s.Title, "Untitled session")) }

// Cell is a list as one cell of a table.
func Cell(items []string) string { return cmp.Or(Line(strings.Join(items, ",")), "-") }

func Ago(t time.Time) string { return Duration(time.Since(t)) + " ago" }

// LimitReset says when a rate limit ends, or is empty.
func LimitReset(f *api.Failure) string {
	if f == nil || f.ResetsAt == nil {
		return ""
	}
	if left := time.Until(*f.ResetsAt); left > 0 {
		return Moment(*f.ResetsAt) + ", in " + Duration(left)
	}
	return Moment(*f.ResetsAt) + ", which has passed"
}

// Counted puts the singular or the plural after a number, where [Count] would not do.
func Counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

// Settings lists those that are set: "mode plan, model opus".
func Settings(s api.Settings) string {
	var parts []string
	for _, setting := range [][2]string{{"mode", s.Mode}, {"model", s.Model}, {"effort", s.Effort}, {"thinking", s.Thinking}} {
		if setting[1] != "" {
			parts = append(parts, setting[0]+" "+setting[1])
		}
	}
	return Line(strings.Join(parts, ", "))
}
