package claude_test

import (
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/testkit"
)

func TestRecall_SkipsWhatTheLogHasAndCountsDamageAfterIt(t *testing.T) {
	const file = `{"type":"user","uuid":"u1","cwd":"/w","message":{"content":"first"}}
damaged
{"type":"assistant","uuid":"a1","message":{"content":[{"type":"tool_use","id":"t","name":"Read","input":{}}]}}
{"type":"custom-title","customTitle":"Named"}
{"type":"user","uuid":"u2","message":{"content":[{"type":"tool_result","tool_use_id":"t","content":"read"}]}}

damaged too
`
	outline := testkit.Must(claude.Survey(strings.NewReader(file)))
	testkit.Same(t, "the outline", outline, claude.Outline{
		Cwd: "/w", Title: "Named", Topic: "first", Marks: []claude.Mark{{ID: "u1", Opens: true}, {ID: "a1"}, {ID: "u2"}},
	})

	recall := func(skip int) (events []api.Event) {
		testkit.Check(t, claude.Recall(t.Context(), strings.NewReader(file), "/w", skip, func(r claude.Recalled) error {
			events = append(events, r.Events...)
			return nil
		}))
		return events
	}
	events := recall(2)
	testkit.Same(t, "how many events follow two entries", len(events), 2)
	testkit.Same(t, "the result of a call that was skipped", []string{events[0].Tool.Name, events[0].Text}, []string{"Read", "read"})
	testkit.Same(t, "the remark counts one line", strings.HasSuffix(events[1].Text, "left out: 1."), true)
	testkit.Same(t, "events when the log has all", len(recall(3)), 0)
}
