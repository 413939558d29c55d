package codex

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
	"github.com/reins/reins/internal/base/text"
)

// decode returns what it can read of data.
func decode[T any](data json.RawMessage) (v T) {
	rpc.Decode(data, &v)
	return v
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// notification has the members that we read, of every notification.
type notification struct {
	ThreadID, TurnID, ItemID, Delta string
	By                              string // from a bridge
	RequestID                       json.RawMessage
	Item                            item
	Changes                         json.RawMessage
	Turn                            turn
	TokenUsage                      struct{ Total, Last tokens }
	RateLimits                      struct{ Primary, Secondary window }
	Goal                            struct{ Status string }
	Plan                            []struct{ Step, Status string }
	SummaryIndex                    int

	Message, Summary, Name, Status, ToModel string
	Error                                   json.RawMessage
	WillRetry                               bool
}

// item has the members of every type of item that we read.
type item struct {
	Type, ID, Status string

	ClientID, Text   string
	Summary, Content json.RawMessage
	Questions        []asyncQuestion

	Command, Cwd, AggregatedOutput, Source string
	ReadOnlyHint                           bool
	ExitCode                               int
	Changes, Arguments                     json.RawMessage
	Server, Tool, Path, Query              string
	Result                                 json.RawMessage
	Error                                  struct{ Message string }

	Prompt, Kind, AgentThreadID, AgentPath string
	ReceiverThreadIDs                      []string
	AgentsStates                           map[string]struct{ Message string }
}

// userText returns the text of a user's message.
func (it *item) userText() string {
	var parts []string
	for _, c := range decode[[]struct{ Type, Text string }](it.Content) {
		parts = append(parts, cmp.Or(c.Text, "["+c.Type+"]"))
	}
	return strings.TrimSpace(strings.Join(parts, "\n"))
}

// logNotice passes on what Codex has to say to a person, and reports whether the notification was of that kind.
func logNotice(method string, n *notification, out *agent.Output) bool {
	switch method {
	case "error":
		if n.WillRetry { // else its turn fails with the same words
			why := text.Line(decode[turnError](n.Error).Message, 500)
			out.Notice(api.LevelWarning, "api_retry", "The model's API failed. Codex is trying again: "+why)
		}
	case "warning", "guardianWarning":
		out.Notice(api.LevelWarning, "agent_notice", n.Message)
	case "configWarning", "deprecationNotice": // at every start, and mostly about a sandbox that reins does not use
		out.Notice(api.LevelDetail, "agent_notice", n.Summary)
	case "mcpServer/startupStatus/updated":
		if n.Status == "failed" {
			out.Notice(api.LevelWarning, "agent_notice", cmp.Or(decode[string](n.Error), "The MCP server "+n.Name+" did not start."))
		}
	case "thread/reverted":
		out.Notice(api.LevelInfo, "agent_notice",
			"The conversation was taken back to an earlier turn: the agent does not remember those after it.")
	case "modelProvider/authRecoveryStarted":
		out.Notice(api.LevelInfo, "agent_notice", cmp.Or(n.Message, "Codex is renewing its login."))
	case "turn/plan/updated":
		lines := []string{"Steps:"}
		for _, s := range n.Plan {
			lines = append(lines, cmp.Or(map[string]string{"completed": "[x] ", "inProgress": "[>] "}[s.Status], "[ ] ")+s.Step)
		}
		out.Notice(api.LevelInfo, "agent_notice", strings.Join(lines, "\n"))
	default:
		return false
	}
	return true
}

// bookkeeping are the notifications that say nothing that the log does not have already.
var bookkeeping = strings.Fields(`
	thread/started thread/closed thread/compacted thread/status/changed thread/readState/changed thread/settings/updated
	thread/section/changed thread/project/updated project/changed modelProvider/authRecoveryCompleted
	thread/name/updated thread/attachment/updated thread/prediction/updated
	thread/queue/changed turn/diff/updated turn/moderationMetadata hook/started hook/completed
	item/commandExecution/terminalInteraction item/fileChange/outputDelta item/mcpToolCall/progress
	account/updated app/list/updated remoteControl/status/changed skills/changed model/safetyBuffering/updated`)
