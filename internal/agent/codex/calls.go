package codex

import (
	"cmp"
	"encoding/json"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
	"github.com/reins/reins/internal/gate"
)

const (
	listCommands = "thread/backgroundTerminals/list"
	endCommands  = "thread/backgroundTerminals/clean"
)

// calls logs tool calls and their results.
type calls struct {
	Open map[string]*call `json:"items"` // those without a result, by item

	callsDeps
}

type callsDeps struct {
	core     *rpc.Core
	threads  *threads
	coverage *coverage
}

type call struct {
	Thread      string          `json:"thread"`
	Permission  *rpc.Permission `json:"leave,omitempty"`   // kept until Codex asks about the call, as its request has no diff
	Command     bool            `json:"command,omitempty"` // it can outlive its turn
	Background  bool            `json:"alive,omitempty"`   // it has done so
	Unaccounted bool            `json:"loose,omitempty"`   // its turn is over, and Codex has not said whether it still runs

	printed
}

// describe returns an item as a card and the gate see it, or nil if it is no tool call.
func (cs *calls) describe(it *item) *rpc.Permission {
	p := describeTool(it, cs.core.Cwd)
	if p != nil {
		p.Harmless = p.Tool.Kind == api.ToolMCP && cs.coverage.Unasked.approvesMCP(it)
	}
	return p
}

// onItem takes the start or the end of an item, and reports whether that is a tool call.
func (cs *calls) onItem(n *notification, completed bool, out *agent.Output) bool {
	it := &n.Item
	p := cs.describe(it)
	if p == nil {
		return false
	}
	cs.threads.noteSubagents(it)
	switch c := cs.Open[it.ID]; {
	case c == nil && !completed:
		cs.Open[it.ID] = &call{Thread: n.ThreadID, Permission: p, Command: p.Tool.Kind == api.ToolShell}
		cs.core.Called(out, api.Event{Tool: p.Tool, Parent: cs.threads.get(n.ThreadID).Parent})
		cs.coverage.checkMark(it, out)
	case c != nil && completed:
		cs.end(it.ID, it.Status == "failed" || it.Status == "declined" || it.ExitCode != 0, toolResult(it, out), out)
		if c.Permission != nil && it.Status != "declined" && it.Source != "userShell" {
			cs.warnUnasked(p, out)
		}
	}
	return true
}

// updatePatch takes the changes of a patch that Codex has not asked about yet.
func (cs *calls) updatePatch(id string, changes json.RawMessage) {
	if c := cs.Open[id]; c != nil && c.Permission != nil {
		c.Permission = cs.describe(&item{Type: "fileChange", ID: id, Changes: changes})
	}
}

// end logs a call's result.
func (cs *calls) end(id string, failed bool, ev api.Event, out *agent.Output) {
	ev.Parent = cs.threads.get(cs.Open[id].Thread).Parent
	delete(cs.Open, id)
	cs.core.Returned(out, id, failed, ev)
}

const turnEndedFirst = "The turn ended before this did."

// fail ends the calls that match, for which Codex will report no result.
func (cs *calls) fail(match func(*call) bool, why string, out *agent.Output) {
	for _, id := range sortedKeys(cs.Open) {
		if match(cs.Open[id]) {
			cs.end(id, true, api.Event{Text: why}, out)
		}
	}
}

// warnUnasked tells of a call that Codex made without asking, if the gate would have stopped it.
func (cs *calls) warnUnasked(p *rpc.Permission, out *agent.Output) {
	if verdict := cs.core.Hooks.Judge(p.Call); verdict.Action == gate.Deny || verdict.Action == gate.Ask {
		out.Notice(api.LevelWarning, "gate_missed", "Codex made a call without asking, so the gate could not stop it: "+
			cmp.Or(p.Tool.Summary, p.Tool.Name)+". "+verdict.Reason)
	}
}

// afterTurn deals with the calls of a thread that has no turn. Commands can outlive one, even when it is
// interrupted, so Codex is asked to list them or to kill them. It reports whether there are any.
func (cs *calls) afterTurn(threadID string, kill bool, out *agent.Output) (commands bool) {
	cs.fail(func(c *call) bool { return c.Thread == threadID && !c.Command }, turnEndedFirst, out)
	for _, c := range cs.Open {
		if c.Thread == threadID {
			commands, c.Background, c.Unaccounted = true, false, true
		}
	}
	if kill {
		requestAbout(&cs.core.Conn, threadID, endCommands, rpc.Object{}, out)
	} else if commands {
		requestAbout(&cs.core.Conn, threadID, listCommands, rpc.Object{}, out)
	}
	return commands
}

func (cs *calls) onCommandsListed(result json.RawMessage) {
	for _, running := range decode[struct{ Data []struct{ ItemID string } }](result).Data {
		if c := cs.Open[running.ItemID]; c != nil {
			c.Background, c.Unaccounted = true, false
		}
	}
}

func (cs *calls) count(match func(*call) bool) (n int) {
	for _, c := range cs.Open {
		if match(c) {
			n++
		}
	}
	return n
}
