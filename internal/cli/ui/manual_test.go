package ui

import (
	"strings"
	"testing"

	"github.com/reins/reins/api"
)

func TestAsk_Manual(t *testing.T) {
	ask := api.Ask{
		ID: "a1", Kind: api.AskQuestion, Questions: []api.Question{{ID: "q1", Prompt: "The terminal waits."}},
		Dialog: &api.Dialog{Manual: "changed_shape", Screen: "Pick a theme\x1b[2J\n\n\n\n> Dark"},
	}
	want := `? The terminal needs you (ask a1)
  | Pick a theme
  |
  | > Dark
  Answer this at the terminal. reins does not know this screen, so it types nothing into it.`
	var s Style
	if got := strings.Join(append(s.Ask(ask), s.AskCommands(ask)...), "\n"); strings.ReplaceAll(got, " \n", "\n") != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
