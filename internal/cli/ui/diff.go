package ui

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/reins/reins/internal/base/lazy"
)

const hunkGap = "⋯"

// fileDiff is what an edit does to one file.
type fileDiff struct {
	name  string // empty in a diff that has only hunks
	lines []string
}

var hunkHeader = lazy.MustCompile(`^@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@`)

// splitDiff takes a diff apart by file, less its line numbers: they may count from the edited passage, not from the file's start.
// A hunk's lines are counted, so that a file's content cannot pass for the header of another.
func splitDiff(diff string) []fileDiff {
	if diff == "" {
		return nil
	}
	lines := strings.Split(strings.TrimSuffix(diff, "\n"), "\n")
	files, left := []fileDiff{{}}, 0 // a line that stays counts twice, once for each side
	for i := 0; i < len(lines); i++ {
		line, file := lines[i], &files[len(files)-1]
		if counts := hunkHeader.FindStringSubmatch(line); counts != nil {
			before, _ := strconv.Atoi(cmp.Or(counts[1], "1"))
			after, _ := strconv.Atoi(cmp.Or(counts[2], "1"))
			left = before + after
			if len(file.lines) > 0 {
				file.lines = append(file.lines, hunkGap)
			}
			continue
		}
		if left <= 0 && strings.HasPrefix(line, "--- ") && i+1 < len(lines) && strings.HasPrefix(lines[i+1], "+++ ") {
			i++
			files = append(files, fileDiff{name: fileName(line[4:], lines[i][4:])})
			continue
		}
		file.lines = append(file.lines, line)
		switch cmp.Or(line, " ")[0] {
		case ' ':
			left -= 2
		case '+', '-':
			left--
		}
	}
	if len(files[0].lines) == 0 {
		return files[1:]
	}
	return files
}

func fileName(before, after string) string {
	switch {
	case before == after:
		return after
	case before == "/dev/null":
		return after + " (new)"
	case after == "/dev/null":
		return before + " (deleted)"
	}
	return before + " → " + after
}

func diffInk(line string) Ink {
	switch {
	case strings.HasPrefix(line, "+"):
		return Green
	case strings.HasPrefix(line, "-"):
		return Red
	case line == hunkGap:
		return Dim
	}
	return NoInk
}
