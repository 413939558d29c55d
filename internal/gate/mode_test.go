package gate_test

import (
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/testkit"
)

func TestAllowedInMode(t *testing.T) {
	const always, never = "anywhere reads edits harmless", ""
	for action, byMode := range map[gate.Action]map[string]string{
		gate.Deny:  {api.ModeDefault: never, api.ModeBypass: never},
		gate.Ask:   {api.ModeDefault: never, api.ModeBypass: never},
		gate.Allow: {api.ModeDefault: always, api.ModePlan: "reads harmless"},
		gate.Agent: {
			api.ModeDefault: "reads harmless", api.ModePlan: "reads harmless", "an agent's own": "reads harmless",
			api.ModeAcceptEdits: "reads edits harmless", api.ModeBypass: always,
		},
	} {
		for mode, want := range byMode {
			var allowed []string
			for call := range strings.FieldsSeq(always) {
				reach := map[string]gate.Reach{"reads": gate.ReadsInside, "edits": gate.EditsInside}[call]
				if (gate.Verdict{Action: action}).AllowedInMode(mode, call == "harmless", func() gate.Reach { return reach }) {
					allowed = append(allowed, call)
				}
			}
			testkit.Same(t, string(action)+" in the mode "+mode, strings.Join(allowed, " "), want)
		}
	}
}
