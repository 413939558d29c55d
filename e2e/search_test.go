package e2e_test

import (
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

func TestSearch_FindsWhatAnAgentDid(t *testing.T) {
	m := rig.New(t)
	m.WriteFile("work/notes.txt", "a zebra in the result\n")
	up := m.Up()
	id := m.Run("--title", "Zebra crossing", "paint the zebras "+m.Model.Script(
		model.Reply(model.Thinking("A ZEBRA, I think."), model.Tool("Bash", map[string]any{"command": "cat notes.txt", "description": "Find\nzebra"})),
		model.Reply(model.Text(strings.Repeat("filler ", 20_000)+"Zébra \x1b]0;title\a at last")),
	))
	m.Wait(id, 0)
	kinds := func(args ...string) (found []string) {
		t.Helper()
		for _, hit := range rig.JSON[[]api.Hit](m, append([]string{"search"}, args...)...) {
			found = append(found, hit.Kind)
		}
		return found
	}
	all := []string{"message", "tool_result", "tool_call", "thinking", "prompt", "title"}
	testkit.Same(t, "the hits", kinds("zeb"), all)
	printed := m.Must("search", "zebra", "last")
	rig.Contains(t, printed, id, "Zebra crossing", "filler Zébra")
	testkit.Same(t, "an escape in the output", strings.Contains(printed, "\x1b"), false)
	rig.Contains(t, m.Expect(0, "search", "--", `-zebra" OR *`).Stderr, "Nothing found")

	m.Must("set", id, "--archived")
	up.Kill()
	m.Up()
	other := m.Run("--title", "other", "one more zebra")
	testkit.Same(t, "in one session, archived, after a kill", kinds("zeb", "--session", id[:8]), all)
	m.Must("rm", id)
	testkit.Same(t, "after its removal", kinds("zeb"), []string{"prompt"})
	m.Wait(other, 0)
}
