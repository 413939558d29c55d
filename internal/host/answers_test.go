package host

import (
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
)

func TestSchema_OnlyTheLastAnswerOfFinishedWorkIsJudged(t *testing.T) {
	withHost(t, func(r *rig) {
		const fit, misfit = `say {"n":1}`, `say {"m":1}`
		for _, tc := range []struct {
			lines []string
			fails bool
		}{
			{[]string{"say Let me see.", fit, "done"}, false},
			{[]string{`long {"n":1}`, "done"}, false},
			{[]string{fit, "restart", "done"}, false},
			{[]string{misfit, "restart", "done"}, true},
			{[]string{fit, "say Done.", "done"}, true},
			{[]string{fit, "done", "working", "done"}, true},
			{[]string{misfit, "cancelled"}, false},
			{[]string{misfit, "fail"}, false},
			{[]string{"tasks 1", "say I wait.", "done", "working", "tasks 0", fit, "done"}, false},
			{[]string{"tasks 1", "say I wait.", "done", "tasks 0"}, true},
		} {
			x := r.ready(func(start *link.Start) { start.Launch.Schema = `{"type":"object","required":["n"]}` })
			x.print("working")
			for _, line := range tc.lines {
				if line == "restart" {
					r.down()
					r.up()
				} else {
					x.print(line)
				}
			}
			testkit.Same(t, strings.Join(tc.lines, ", "), x.hasLogged(api.CodeSchemaMismatch), tc.fails)
		}
	})
}
