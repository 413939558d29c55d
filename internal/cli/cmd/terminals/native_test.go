package terminals

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reins/reins/internal/testkit"
)

func TestClaudeFolders_TakesEachWordThatClaudeWouldAdd(t *testing.T) {
	t.Chdir("/")
	for line, want := range map[string]string{
		"--add-dir a /b --model c d": "[/a /b]",
		"--add-dir=a prompt":         "[/a]",
		"prompt -- --add-dir a":      "[]",
	} {
		_, added, err := claudeFolders(strings.Fields(line))
		if testkit.Check(t, err); fmt.Sprint(added) != want {
			t.Errorf("%s: got %v, want %s", line, added, want)
		}
	}
}

func TestCarriedOn_TellsAResumeFromAFork(t *testing.T) {
	const id = "11111111-1111-4111-8111-111111111111"
	for line, want := range map[string]string{
		"claude --resume=ID": "ID,", "claude -r ID --fork-session": ",ID", "claude ID": ",", "claude -r -- ID": ",",
		"codex resume ID": "ID,", "codex fork ID": ",ID",
	} {
		words := strings.Fields(strings.ReplaceAll(line, "ID", id))
		resumes, forks := carriedOn(words[0], words[1:])
		if got := strings.ReplaceAll(resumes+","+forks, id, "ID"); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}
