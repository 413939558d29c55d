package ui

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/reins/reins/api"
)

// TurnNumbers names some turns, as in "turns 2, 3".
func TurnNumbers(turns []int) string {
	var numbers []string
	for _, n := range turns {
		numbers = append(numbers, strconv.Itoa(n))
	}
	if len(turns) == 1 {
		return "turn " + numbers[0]
	}
	return "turns " + strings.Join(numbers, ", ")
}

// Restored says what an undo or a redo has done, and what it has not.
func Restored(kind api.JobKind, done api.Restored) string {
	verb, files := "Undid", strconv.Itoa(done.Files)+" files"
	if kind == api.JobRedo {
		verb = "Redid"
	}
	if done.Files == 1 {
		files = "1 file"
	}
	said := fmt.Sprintf("%s %s: %s restored", verb, TurnNumbers(done.Turns), files)
	if done.Commit != "" {
		said += fmt.Sprintf(", and HEAD is at %.8s", Line(done.Commit))
	}
	switch {
	case kind == api.JobRedo:
		said += "."
	case done.Rewound:
		said += ". The agent goes on from before that."
	default:
		said += ". The agent still remembers that work, and is told with its next prompt."
	}
	lines := []string{said}
	for _, f := range done.Left {
		lines = append(lines, fmt.Sprintf("Left as it is: %s (%s).", FileName(f.Path), Line(f.Why)))
	}
	if done.MoreLeft > 0 {
		lines = append(lines, fmt.Sprintf("Left as they are: %d more.", done.MoreLeft))
	}
	if kind == api.JobUndo {
		lines = append(lines, "Files that git ignores, and anything outside the repository, are not restored.")
	}
	return strings.Join(lines, "\n")
}
