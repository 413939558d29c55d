package codex

import (
	"testing"

	"github.com/reins/reins/internal/base/jsonlimit"
	"github.com/reins/reins/internal/testkit/linktest"
)

func FuzzLine(f *testing.F) {
	linktest.Seed(f,
		`{"method":"item/started","params":{"threadId":"T","turnId":"U","item":{"type":"mcpToolCall","id":"i","server":"s","tool":"t","arguments":{"a":NESTED}}}}`,
		`{"id":9,"method":"item/commandExecution/requestApproval","params":{"threadId":"T","turnId":"U","itemId":"i","command":"ls","a":NESTED}}`,
		`{"id":NESTED,"method":"item/commandExecution/requestApproval","params":{"threadId":"T","turnId":"U","itemId":"i","command":"ls"}}`,
		`{"id":9,"method":"item/permissions/requestApproval","params":{"threadId":"T","turnId":"U","itemId":"i","permissions":{"a":NESTED}}}`,
	)
	f.Fuzz(func(t *testing.T, line string) {
		b := inTurn(t)
		b.lines(line)
		if jsonlimit.Frame.Check([]byte(line)) == nil { // at the very limit a checkpoint may be too deep, which ends the run by name
			b.driver()
		}
		linktest.Carries(t, b.out.Reports)
	})
}
