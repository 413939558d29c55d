package acp

import (
	"slices"
	"testing"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/testkit/linktest"
)

func FuzzLine(f *testing.F) {
	linktest.Seed(f,
		news("tool_call", `"toolCallId":"c","kind":"other","status":"in_progress","rawInput":{"a":NESTED}`),
		news("tool_call", `"toolCallId":"c","status":"completed","rawOutput":NESTED`),
		asks("c", `"kind":"execute","rawInput":{"command":"make","a":NESTED}`),
	)
	f.Fuzz(func(t *testing.T, line string) {
		story := slices.Concat(opening, []string{" " + line, result(3, endTurn)})
		linktest.Carries(t, run(t, generic, agent.Launch{}, true, story).Reports)
	})
}
