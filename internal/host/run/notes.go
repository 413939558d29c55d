package run

import (
	"slices"
	"strings"
)

// maxNotes bounds those that wait. The oldest makes room.
const maxNotes = 12

// notes are what reins itself has to tell a sandboxed agent. They go with whatever next reaches it, and never start a turn.
type notes struct {
	waiting *[]string
}

func (n *notes) add(note string) {
	if all := *n.waiting; !slices.Contains(all, note) {
		*n.waiting = slices.Concat(all[max(0, len(all)+1-maxNotes):], []string{note})
	}
}

// take returns them as one text, or "".
func (n *notes) take() string {
	if len(*n.waiting) == 0 {
		return ""
	}
	text := "From reins, about your sandbox:\n" + strings.Join(*n.waiting, "\n\n") + "\n"
	*n.waiting = nil
	return text
}
