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

func sorted[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// notification has the members of all that we read.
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

// Line takes one line of stdout.
func (d *Driver) Line(line []byte, cut bool, out *agent.Output) bool {
	return d.Core.Line(line, cut, out, func(f *rpc.Frame) bool {
		defer d.takeStock()
		switch {
		case f.Method == "":
			return d.responded(f, out)
		case f.ID != nil:
			return d.requested(f, out)
		}
		n := decode[notification](f.Params)
		if d.Desk != nil && d.fromDesk(f, &n, out) {
			return true
		}
		return d.notified(f.Method, &n, out) || d.remarked(f.Method, &n, out) || slices.Contains(bookkeeping, f.Method)
	})
}

func (d *Driver) responded(f *rpc.Frame, out *agent.Output) bool {
	sent, ours := d.Answered(f)
	switch {
	case !ours:
		return false
	case d.Desk != nil && slices.Contains([]string{readConfig, listFolder, readFile, listHooks}, sent.Method):
		if d.survey(sent.Method, f, out) {
			if config := d.closing(out); d.holds(out) {
				d.Notify(out, OpenWith, rpc.Object{"config": config})
			}
		}
	case !d.Ready():
		d.shake(sent.Method, f, out)
	case sent.Method == "turn/start":
		d.submitted(sent.Prompt, f, out)
	case sent.Method == "model/list": // this and the next two are made only beside a terminal
		model := d.Defaults.Model
		d.listed(f.Result)
		d.Defaults.Model = model
	case sent.Method == listFeatures:
		out.From(nil)
		lacksTerminals(f.Result, out)
	case sent.Method == updateSettings && f.Error != nil:
		out.Notice(api.LevelWarning, "agent_notice", "The terminal did not take the new settings: "+text.Line(f.Error.Message, 500))
	case sent.Method == listTurns:
		d.turnsListed(f, out)
	case sent.Method == listCommands:
		d.commandsListed(f.Result)
	case sent.Method == endCommands && f.Error != nil:
		out.Notice(api.LevelWarning, "cancel_refused", "Codex did not end its commands: "+f.Error.Message+". `reins stop` ends them for certain.")
	}
	// An interrupt or a refusal's reason fails only when its turn is over already.
	return true
}

func (d *Driver) notified(method string, n *notification, out *agent.Output) bool {
	switch method {
	case "turn/started":
		d.turnStarted(n, out)
	case "turn/completed":
		d.turnCompleted(n, out)
	case "item/started", "item/completed":
		return d.item(n, method == "item/completed", out)
	case "item/agentMessage/delta", "item/plan/delta":
		d.delta(n, api.EventMessage, n.Delta, out)
	case "item/reasoning/summaryTextDelta", "item/reasoning/textDelta":
		d.delta(n, api.EventThinking, n.Delta, out)
	case "item/reasoning/summaryPartAdded":
		if n.SummaryIndex > 0 {
			d.delta(n, api.EventThinking, paragraph, out)
		}
	case "item/fileChange/patchUpdated":
		if c := d.Items[n.ItemID]; c != nil && c.Leave != nil {
			c.Leave = d.describe(&item{Type: "fileChange", ID: n.ItemID, Changes: n.Changes})
		}
	case "serverRequest/resolved":
		d.resolved(n, out)
	case "thread/tokenUsage/updated":
		d.metered(n, out)
	case "account/rateLimits/updated":
		d.limited(n.RateLimits.Primary, n.RateLimits.Secondary)
	case "thread/goal/updated", "thread/goal/cleared":
		if n.ThreadID == d.Main {
			d.Goal = n.Goal.Status == "active"
		}
	default:
		return false
	}
	return true
}

// remarked passes on what Codex has to say to a person.
func (d *Driver) remarked(method string, n *notification, out *agent.Output) bool {
	switch method {
	case "error":
		if n.WillRetry { // else its turn fails with the same words
			out.Notice(api.LevelWarning, "api_retry", "The model's API failed. Codex is trying again: "+text.Line(decode[turnError](n.Error).Message, 500))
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
		out.Notice(api.LevelInfo, "agent_notice", "The conversation was taken back to an earlier turn: the agent does not remember those after it.")
	case "modelProvider/authRecoveryStarted":
		out.Notice(api.LevelInfo, "agent_notice", cmp.Or(n.Message, "Codex is renewing its login."))
	case "model/rerouted":
		d.Facts.Model = n.ToModel
		out.Notice(api.LevelWarning, "agent_notice", "This turn was passed to the model "+n.ToModel+".")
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

// bookkeeping says nothing that the log does not have already.
var bookkeeping = strings.Fields(`
	thread/started thread/closed thread/compacted thread/status/changed thread/readState/changed thread/settings/updated
	thread/section/changed thread/project/updated project/changed modelProvider/authRecoveryCompleted
	thread/name/updated thread/attachment/updated thread/prediction/updated
	thread/queue/changed turn/diff/updated turn/moderationMetadata hook/started hook/completed
	item/commandExecution/outputDelta item/commandExecution/terminalInteraction item/fileChange/outputDelta item/mcpToolCall/progress
	account/updated app/list/updated remoteControl/status/changed skills/changed model/safetyBuffering/updated`)
