package codex

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/gate"
)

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

// said returns the text of a user's message.
func (it *item) said() string {
	var parts []string
	for _, c := range decode[[]struct{ Type, Text string }](it.Content) {
		parts = append(parts, cmp.Or(c.Text, "["+c.Type+"]"))
	}
	return strings.TrimSpace(strings.Join(parts, "\n"))
}

// call is a tool call that has no result yet.
type call struct {
	Thread  string     `json:"thread"`
	Leave   *rpc.Leave `json:"leave,omitempty"`   // until Codex asks for it: its request has no diff
	Command bool       `json:"command,omitempty"` // it can outlive its turn
	Alive   bool       `json:"alive,omitempty"`   // and has
	Loose   bool       `json:"loose,omitempty"`   // its turn is over, and its fate not yet known
}

// block is a message or a thought as far as it has come.
type block struct {
	Thread string        `json:"thread"`
	Kind   api.EventKind `json:"kind"`
	Size   int           `json:"size"`
	Start  []byte        `json:"start"` // for the log, if it never completes
}

const (
	keptOfBlock = 256 << 10
	paragraph   = "\n\n"
)

// item reports whether it knew the type.
func (d *Driver) item(n *notification, completed bool, out *agent.Output) bool {
	it := &n.Item
	switch it.Type {
	case "userMessage":
		d.cutBlocks(n.ThreadID, out)
		d.read(it.ClientID, out)
		if d.Desk != nil && completed && n.ThreadID == d.Main {
			d.heard(it, out)
		}
	case "agentMessage", "plan", "reasoning":
		if completed && !d.thread(n.ThreadID).Aside {
			d.written(n, out)
		}
	case "contextCompaction":
		if d.thread(n.ThreadID).Compacting = !completed; completed {
			out.Notice(api.LevelInfo, "compacted", "The conversation was compacted.")
		}
	case "enteredReviewMode", "exitedReviewMode", "hookPrompt", "functionCallOutput": // a review's findings follow as a message
	default:
		if it.Type == "subAgentActivity" && it.Kind == "completed" {
			return true
		}
		return d.toolItem(n, completed, out)
	}
	return true
}

func (d *Driver) delta(n *notification, kind api.EventKind, more string, out *agent.Output) {
	if d.thread(n.ThreadID).Aside {
		return
	}
	b := d.Blocks[n.ItemID]
	if b == nil {
		b = &block{Thread: n.ThreadID, Kind: kind}
		d.Blocks[n.ItemID] = b
	}
	out.Deltas = append(out.Deltas, api.Delta{Kind: kind, Block: n.ItemID, Offset: b.Size, Text: more, Parent: d.thread(n.ThreadID).Parent})
	if b.Size += len(more); b.Size <= keptOfBlock {
		b.Start = append(b.Start, more...)
	}
}

func (d *Driver) written(n *notification, out *agent.Output) {
	it := &n.Item
	delete(d.Blocks, it.ID)
	ev := api.Event{Kind: api.EventMessage, Text: it.Text, Block: it.ID, Parent: d.thread(n.ThreadID).Parent}
	switch {
	case it.Type == "reasoning":
		ev.Kind = api.EventThinking
		ev.Text = cmp.Or(strings.Join(decode[[]string](it.Summary), paragraph), strings.Join(decode[[]string](it.Content), paragraph))
	case n.ThreadID != d.Main:
	case it.Type == "plan" && d.Settings.Mode == api.ModePlan:
		d.Plan = text.Head(it.Text, keptOfBlock)
	case d.askAsync(it, out):
		return
	}
	if strings.TrimSpace(ev.Text) != "" {
		out.Event(ev)
	}
}

// cutBlocks logs what a steer or an interrupt broke off, which Codex never completes.
func (d *Driver) cutBlocks(threadID string, out *agent.Output) {
	for _, id := range sorted(d.Blocks) {
		if b := d.Blocks[id]; b.Thread == threadID {
			delete(d.Blocks, id)
			out.Event(api.Event{Kind: b.Kind, Text: string(b.Start), Block: id, Parent: d.thread(threadID).Parent})
		}
	}
}

func (d *Driver) toolItem(n *notification, completed bool, out *agent.Output) bool {
	it := &n.Item
	l := d.describe(it)
	if l == nil {
		return false
	}
	if it.Tool == "spawnAgent" || it.Kind == "started" {
		for _, id := range it.ReceiverThreadIDs {
			d.thread(id).Parent = it.ID
		}
		if it.AgentThreadID != "" {
			d.thread(it.AgentThreadID).Parent = it.ID
		}
	}
	c := d.Items[it.ID]
	switch {
	case c == nil && !completed:
		d.Items[it.ID] = &call{Thread: n.ThreadID, Leave: l, Command: l.Tool.Kind == api.ToolShell}
		d.Called(out, api.Event{Tool: l.Tool, Parent: d.thread(n.ThreadID).Parent})
		d.checkMark(it, out)
	case c != nil && completed:
		ev := result(it, out)
		d.closeCall(it.ID, it.Status == "failed" || it.Status == "declined" || it.ExitCode != 0, ev, out)
		if c.Leave != nil && it.Status != "declined" && it.Source != "userShell" {
			d.missed(l, out)
		}
	}
	return true
}

func (d *Driver) closeCall(id string, failed bool, ev api.Event, out *agent.Output) {
	ev.Parent = d.thread(d.Items[id].Thread).Parent
	delete(d.Items, id)
	d.Returned(out, id, failed, ev)
}

// missed tells of a call that Codex made without asking, if the gate would have stopped it.
func (d *Driver) missed(l *rpc.Leave, out *agent.Output) {
	if verdict := d.Hooks.Judge(l.Call); verdict.Action == gate.Deny || verdict.Action == gate.Ask {
		out.Notice(api.LevelWarning, "gate_missed", "Codex made a call without asking, so the gate could not stop it: "+
			cmp.Or(l.Tool.Summary, l.Tool.Name)+". "+verdict.Reason)
	}
}
