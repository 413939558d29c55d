package claude

import (
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

func TestWorkflow_AResultThatIsStoredLateIsLogged(t *testing.T) {
	for stored, want := range map[string]string{
		`{"message":{"content":[{"type":"tool_result","tool_use_id":"t1","content":"late"}]}}`: "late",
		`{}`: "The workflow has ended, and Claude Code has stored no result for this call.",
	} {
		onDisk := ""
		out := &agent.Output{Now: time.Unix(0, 0).UTC()}
		hooks := agent.Hooks{Judge: judge, Transcript: func(_ string, each func([]byte)) { each([]byte(onDisk)) }}
		d := Start(agent.Place{Cwd: "/work"}, agent.Launch{}, hooks, out).(*Driver)
		for _, line := range []string{
			greeting[0], greeting[1], submitted,
			`{"type":"system","subtype":"task_started","task_id":"w","task_type":"local_workflow","tool_use_id":"t0"}`,
			`{"type":"control_request","request_id":"a","request":{"subtype":"hook_callback","tool_use_id":"t1",` +
				`"input":{"hook_event_name":"PreToolUse","agent_id":"s","tool_name":"Bash","tool_input":{"command":"ls"}}}}`,
			`{"type":"control_request","request_id":"b","request":{"subtype":"hook_callback",` +
				`"input":{"hook_event_name":"SubagentStop","agent_id":"s","agent_transcript_path":"/s.jsonl"}}}`,
			`{"type":"system","subtype":"task_notification","task_id":"w"}`,
			succeeded, idle,
		} {
			d.Line([]byte(line), false, out)
		}
		same(t, "the session is not done yet", d.turn.reported.Winding, true)

		onDisk = stored
		for !d.Due().IsZero() {
			out.Now = d.Due()
			d.Tick(out)
		}
		var results []string
		for _, r := range out.Reports {
			if r.Event != nil && r.Event.Kind == api.EventToolResult {
				results = append(results, r.Event.Text)
			}
		}
		same(t, "the results", results, []string{want})
		same(t, "it still winds", d.turn.reported.Winding, false)
	}
}
