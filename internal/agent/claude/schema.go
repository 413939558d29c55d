package claude

import (
	"encoding/json"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

// answerTool is what the model calls to hand in an answer for a schema.
const answerTool = "StructuredOutput"

// schemaFor leaves out the name of the schema's draft. Claude knows one spelling of one, and reads most schemas of the other too.
func schemaFor(schema string) map[string]json.RawMessage {
	var members map[string]json.RawMessage
	_ = json.Unmarshal([]byte(schema), &members) // the hub has read it
	delete(members, "$schema")
	return members
}

// checkSchemaTaken ends a run whose schema Claude has dropped, which it does without a word. The model would do the whole task without it.
func (d *Driver) checkSchemaTaken(tools []string, out *agent.Output) {
	if d.handshake.HasSchema && !slices.Contains(tools, answerTool) {
		d.turn.abort(out, api.CodeUnsupported, "Claude Code did not take the schema. It knows only the keywords of draft 7, and $defs. "+
			"Start a new session with a schema that has no others, such as prefixItems or your own.")
	}
}
