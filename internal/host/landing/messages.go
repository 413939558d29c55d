package landing

import (
	"fmt"
	"strings"

	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/workspace"
)

func conflictPrompt(c *workspace.Conflict) string {
	files := text.Line(strings.Join(c.Files, ", "), 2000)
	if c.Begun {
		return "Your work cannot land, because a merge has left conflicts in: " + files +
			". Resolve them so that both sides' changes are kept, see that the tests pass, and commit."
	}
	return fmt.Sprintf("Your work cannot land, because your branch conflicts with %s in: %s. Run `git merge %s`, resolve the conflicts "+
		"so that both sides' changes are kept, see that the tests pass, and commit the merge. Do not rebase or push.", c.With, files, text.ShellWord(c.With))
}

func printed(output string) string {
	if output = strings.TrimSpace(text.Tail(output, 4<<10)); output == "" {
		return ""
	}
	return "\n\nThe end of its output:\n" + output
}

// lastWords is for a failure, which is shown where the log is not.
func lastWords(output string) string {
	if output = text.Line(text.Tail(strings.TrimSpace(output), 400), 400); output == "" {
		return ""
	}
	return " It said: " + output
}
