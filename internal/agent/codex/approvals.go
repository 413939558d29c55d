package codex

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
	"github.com/reins/reins/internal/base/text"
)

// request has the members of all of Codex's that we read.
type request struct {
	ThreadID, TurnID, ItemID, Reason string

	Kind, Command, Cwd                            string
	NetworkApprovalContext, AdditionalPermissions any
	GrantRoot                                     string
	ProposedExecpolicyAmendment                   []string // none if a rule of Codex's says to prompt

	ServerName string
	Meta       struct {
		Kind   string          `json:"codex_approval_kind"`
		Tool   string          `json:"tool_name"`
		Params json.RawMessage `json:"tool_params"`
	} `json:"_meta"`

	Questions []blockingQuestion
}

// origin is what a reply needs to know of its request.
type origin struct {
	Thread string   `json:"thread,omitempty"`
	Turn   string   `json:"turn,omitempty"`
	MCP    bool     `json:"mcp,omitempty"`
	Names  []string `json:"names,omitempty"`  // Codex's ids of questions
	Places []int    `json:"places,omitempty"` // of async questions in their call, once the terminal has answered some
}

func (o origin) form() json.RawMessage {
	data, _ := json.Marshal(o) // strings and a bool
	return data
}

func (d *Driver) requested(f *rpc.Frame, out *agent.Output) bool {
	r := decode[request](f.Params)
	switch f.Method {
	case "item/commandExecution/requestApproval":
		// The request, not the item, says what will run.
		l := d.describe(&item{Type: "commandExecution", ID: r.ItemID, Command: r.Command, Cwd: r.Cwd})
		if cmp.Or(r.Kind, "command") != "command" || r.Command == "" || r.NetworkApprovalContext != nil || r.AdditionalPermissions != nil {
			l.Personal, l.Tool.Input = true, bytes.Clone(f.Params)
			l.Reason = "Codex asks for more than this command; the call's input has the details."
		}
		l.Harmless = len(r.ProposedExecpolicyAmendment) > 0 && d.Unasked.allows(r.Command)
		d.seek(f.ID, &r, l, out)
	case "item/fileChange/requestApproval":
		c := d.Items[r.ItemID]
		if c == nil || c.Leave == nil || len(c.Leave.Call.Paths) == 0 {
			d.Respond(out, f.ID, rpc.Object{"decision": "decline"})
			out.Notice(api.LevelWarning, "request_refused", "Codex asked about a patch that it had not shown, and was refused.")
			break
		}
		if r.GrantRoot != "" {
			c.Leave.Personal, c.Leave.Reason = true, "Codex also asks to write anywhere in "+r.GrantRoot+"."
		}
		d.seek(f.ID, &r, c.Leave, out)
	case "mcpServer/elicitation/request":
		d.elicited(f.ID, &r, out)
	case "item/tool/requestUserInput":
		d.askBlocking(f.ID, &r, out)
	case "item/permissions/requestApproval": // a grant for a whole turn, where the gate judges call by call
		d.Respond(out, f.ID, rpc.Object{"permissions": rpc.Object{}, "scope": "turn"})
	default:
		return false
	}
	return true
}

// elicited takes the approval of an MCP tool, which does not name its item.
func (d *Driver) elicited(id json.RawMessage, r *request, out *agent.Output) {
	if r.Meta.Kind != "mcp_tool_call" && d.Desk != nil {
		d.callToDesk(id, deskOnly, "The MCP server "+text.Line(r.ServerName, 100)+" shows a form.", out)
		return
	}
	if r.Meta.Kind != "mcp_tool_call" {
		d.Respond(out, id, rpc.Object{"action": "decline"})
		out.Notice(api.LevelWarning, "request_refused", "The MCP server "+text.Line(r.ServerName, 100)+" asked for a form that reins cannot show, and was declined.")
		return
	}
	l := d.describe(&item{Type: "mcpToolCall", Server: r.ServerName, Tool: r.Meta.Tool, Arguments: r.Meta.Params})
	for _, t := range d.Calls {
		if c := d.Items[t.ID]; t.Name == l.Tool.Name && c != nil && c.Thread == r.ThreadID && c.Leave != nil {
			r.ItemID, l.Tool.ID, l.Harmless = t.ID, t.ID, c.Leave.Harmless
			break
		}
	}
	d.seek(id, r, l, out)
}

func (d *Driver) seek(id json.RawMessage, r *request, l *rpc.Leave, out *agent.Output) {
	if c := d.Items[r.ItemID]; c != nil {
		c.Leave = nil
	}
	l.Request, l.Subagent = id, r.ThreadID != d.Main
	l.Reason = text.Line(strings.TrimSpace(l.Reason+" "+r.Reason), 500)
	l.Form = origin{Thread: r.ThreadID, Turn: r.TurnID, MCP: l.Tool.Kind == api.ToolMCP}.form()
	switch {
	case d.Cancelling:
		d.reply(*l, rpc.Reply{Cancel: true}, out)
	case d.Desk != nil:
		d.Desk.Fresh = append(d.Desk.Fresh, *l)
	default:
		d.Seek(*l, out)
	}
}

func (d *Driver) reply(l rpc.Leave, r rpc.Reply, out *agent.Output) {
	o, word := decode[origin](l.Form), "decline"
	switch {
	case r.Allow:
		word = "accept" // never for the session, or repeats would not be asked about
	case r.Cancel:
		word = "cancel"
	case r.Why != "":
		d.explain(l.Request, o, "That call was not allowed. "+r.Why, out)
	}
	if o.MCP {
		d.Respond(out, l.Request, rpc.Object{"action": word, "content": rpc.Object{}})
	} else {
		d.Respond(out, l.Request, rpc.Object{"decision": word})
	}
}

// explain gives the reason that a refusal has no room for. Sent first, it reaches the model just after the call's result.
func (d *Driver) explain(request json.RawMessage, o origin, why string, out *agent.Output) {
	params := rpc.Object{"expectedTurnId": o.Turn, "input": []rpc.Object{textInput(why)}}
	if d.Desk != nil { // the bridge drops it if the desk has answered
		params["explains"], params["clientUserMessageId"] = request, ours+"why-"+strconv.Itoa(d.LastID)
	}
	d.send(out, "turn/steer", o.Thread, params)
}

// resolved takes Codex's word that a request waits no more.
func (d *Driver) resolved(n *notification, out *agent.Output) {
	id := n.RequestID
	if d.Desk != nil {
		d.passedOver(n, out)
	}
	d.Waiting = slices.DeleteFunc(d.Waiting, func(l rpc.Leave) bool { return bytes.Equal(l.Request, id) })
	for _, ref := range d.Refs(func(h *rpc.Held) bool { return h.Request != nil && bytes.Equal(h.Request, id) }) {
		switch {
		case n.By == ByDesk:
			d.Close(out, ref, api.AskWithdrawn, atTheDesk)
		case d.Asks[ref].Answered && (d.Desk == nil || n.By == ByReins):
			d.Close(out, ref, api.AskDelivered, "")
		default:
			d.Close(out, ref, api.AskWithdrawn, "Codex stopped waiting.")
		}
	}
}

// Halt refuses the deferred calls, and interrupts the turn.
func (d *Driver) Halt(_ string, out *agent.Output) { d.Cancel(out) }
