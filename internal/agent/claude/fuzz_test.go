package claude

import (
	"testing"

	"github.com/reins/reins/internal/testkit/linktest"
)

func FuzzLine_FitsAFrame(f *testing.F) {
	linktest.Seed(f,
		`{"type":"assistant","message":{"id":"m","content":[{"type":"tool_use","id":"t","name":"X","input":{"a":NESTED}}]}}`,
		`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t","content":NESTED}]}}`,
		`{"type":"control_request","request_id":"r","request":{"subtype":"can_use_tool","tool_name":"X","input":{"a":NESTED}}}`,
		hook("h", `ask","a":NESTED,"b":"`),
	)
	f.Fuzz(func(t *testing.T, line string) {
		linktest.Carries(t, play(t, true, greeting[0], greeting[1], submitted, " "+line).Reports)
	})
}
