package codex

import (
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
	"github.com/reins/reins/internal/base/text"
)

// Line takes one line of stdout.
func (d *Driver) Line(line []byte, cut bool, out *agent.Output) bool {
	return d.core.Line(line, cut, out, func(f *rpc.Frame) bool {
		defer d.turns.updateFacts()
		switch {
		case f.Method == "":
			return d.onResponse(f, out)
		case f.ID != nil:
			return d.onRequest(f, out)
		}
		n := decode[notification](f.Params)
		if d.desk != nil && d.follower.onNotification(f, &n, out) {
			return true
		}
		return d.onNotification(f.Method, &n, out) || logNotice(f.Method, &n, out) || slices.Contains(bookkeeping, f.Method)
	})
}

// onResponse, like the next three, reports whether it knew the message.
func (d *Driver) onResponse(f *rpc.Frame, out *agent.Output) bool {
	sent, ours := d.core.Answered(f)
	switch {
	case !ours:
		return false
	case d.desk != nil && slices.Contains([]string{readConfig, listFolder, readFile, listHooks}, sent.Method):
		if d.coverage.survey(sent.Method, f, out) {
			config := d.coverage.threadConfig(out)
			if d.coverage.check(out) {
				d.core.Notify(out, OpenWith, rpc.Object{"config": config})
			}
		}
	case !d.Ready():
		if d.handshake.advance(sent.Method, f, out) {
			d.catchUp.listIDs(out)
			if d.threads.inTurn() { // for a goal of the resumed thread
				d.turns.begin(out)
			}
		}
	case sent.Method == startTurn:
		d.inputs.onSubmitted(sent.Prompt, f, out)
	case sent.Method == listModels: // this and the next two are made only with a desk, whose thread has given the default model
		d.settings.addModels(f.Result)
	case sent.Method == listFeatures:
		out.From(nil)
		checkNoTerminals(f.Result, out)
	case sent.Method == updateSettings && f.Error != nil:
		out.Notice(api.LevelWarning, "agent_notice", "The terminal did not take the new settings: "+text.Line(f.Error.Message, 500))
	case sent.Method == listTurns:
		d.catchUp.onListed(f, out)
	case sent.Method == listCommands:
		d.calls.onCommandsListed(f.Result)
	case sent.Method == endCommands && f.Error != nil:
		out.Notice(api.LevelWarning, "cancel_refused",
			"Codex did not end its commands: "+f.Error.Message+". `reins stop` ends them for certain.")
	}
	// An interrupt or a refusal's reason fails only when its turn is over already.
	return true
}

func (d *Driver) onRequest(f *rpc.Frame, out *agent.Output) bool {
	r := decode[request](f.Params)
	switch f.Method {
	case "item/commandExecution/requestApproval":
		d.approvals.onCommand(f, &r, out)
	case "item/fileChange/requestApproval":
		d.approvals.onPatch(f.ID, &r, out)
	case "mcpServer/elicitation/request":
		d.approvals.onElicitation(f.ID, &r, out)
	case "item/tool/requestUserInput":
		d.questions.askBlocking(f.ID, &r, out)
	case "item/permissions/requestApproval": // a grant for a whole turn, where the gate judges call by call
		d.core.Respond(out, f.ID, rpc.Object{"permissions": rpc.Object{}, "scope": "turn"})
	default:
		return false
	}
	return true
}

func (d *Driver) onNotification(method string, n *notification, out *agent.Output) bool {
	switch method {
	case "turn/started":
		d.turns.onStarted(n, out)
	case "turn/completed":
		d.turns.onCompleted(n, out)
	case "item/started", "item/completed":
		return d.onItem(n, method == "item/completed", out)
	case "item/agentMessage/delta", "item/plan/delta":
		d.blocks.extend(n, api.EventMessage, n.Delta, out)
	case "item/reasoning/summaryTextDelta", "item/reasoning/textDelta":
		d.blocks.extend(n, api.EventThinking, n.Delta, out)
	case "item/reasoning/summaryPartAdded":
		if n.SummaryIndex > 0 {
			d.blocks.extend(n, api.EventThinking, paragraph, out)
		}
	case "item/commandExecution/outputDelta":
		d.calls.onOutput(n.ItemID, n.Delta)
	case "item/fileChange/patchUpdated":
		d.calls.updatePatch(n.ItemID, n.Changes)
	case "serverRequest/resolved":
		d.approvals.onResolved(n, out)
	case "thread/tokenUsage/updated":
		d.usage.count(d.threads.get(n.ThreadID), n, out)
	case "account/rateLimits/updated":
		d.usage.noteLimits(n.RateLimits.Primary, n.RateLimits.Secondary)
	case "thread/goal/updated", "thread/goal/cleared":
		if n.ThreadID == d.threads.Main {
			d.turns.Goal = n.Goal.Status == "active"
		}
	case "model/rerouted":
		d.core.Facts.Model = n.ToModel
		out.Notice(api.LevelWarning, "agent_notice", "This turn was passed to the model "+n.ToModel+".")
	default:
		return false
	}
	return true
}

func (d *Driver) onItem(n *notification, completed bool, out *agent.Output) bool {
	it := &n.Item
	switch it.Type {
	case "userMessage":
		d.blocks.logUnfinished(n.ThreadID, out)
		d.inputs.onRead(it.ClientID, out)
		if d.desk != nil && completed && n.ThreadID == d.threads.Main {
			d.follower.onUserMessage(it, out)
		}
	case "agentMessage", "plan", "reasoning":
		if completed && !d.threads.get(n.ThreadID).Aside {
			d.onModelMessage(n, out)
		}
	case "contextCompaction":
		d.threads.get(n.ThreadID).Compacting = !completed
		if completed {
			out.Notice(api.LevelInfo, "compacted", "The conversation was compacted.")
		}
	case "enteredReviewMode", "exitedReviewMode", "hookPrompt", "functionCallOutput": // a review's findings follow as a message
	default:
		if it.Type == "subAgentActivity" && it.Kind == "completed" {
			return true
		}
		return d.calls.onItem(n, completed, out)
	}
	return true
}

// onModelMessage takes a finished message, thought or plan.
func (d *Driver) onModelMessage(n *notification, out *agent.Output) {
	it, ev := &n.Item, d.blocks.complete(n)
	switch {
	case it.Type == "reasoning", n.ThreadID != d.threads.Main:
	case it.Type == "plan" && d.core.Settings.Mode == api.ModePlan:
		d.plans.Proposed = text.Head(it.Text, keptOfBlock)
	case d.questions.askAsync(it, out):
		return
	}
	if strings.TrimSpace(ev.Text) != "" {
		out.Event(ev)
	}
}
