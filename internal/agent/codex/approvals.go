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

// request has the members that we read, of every request of Codex's.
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

// approvals takes Codex's requests for permission to the gate, and writes the replies. The open ones are among the core's asks.
type approvals struct {
	core     *rpc.Core
	desk     *desk // may be nil
	threads  *threads
	coverage *coverage
	calls    *calls
}

func (a *approvals) onCommand(f *rpc.Frame, r *request, out *agent.Output) {
	// The request, not the item, says what will run.
	p := a.calls.describe(&item{Type: "commandExecution", ID: r.ItemID, Command: r.Command, Cwd: r.Cwd})
	if cmp.Or(r.Kind, "command") != "command" || r.Command == "" || r.NetworkApprovalContext != nil || r.AdditionalPermissions != nil {
		p.Personal, p.Tool.Input = true, bytes.Clone(f.Params)
		p.Reason = "Codex asks for more than this command; the call's input has the details."
	}
	p.Insisted = strings.Contains(r.Reason, "` requires approval")
	p.Harmless = len(r.ProposedExecpolicyAmendment) > 0 && a.coverage.Unasked.allowsCommand(r.Command)
	a.toGate(f.ID, r, p, out)
}

func (a *approvals) onPatch(id json.RawMessage, r *request, out *agent.Output) {
	c := a.calls.Open[r.ItemID]
	if c == nil || c.Permission == nil || len(c.Permission.Call.Paths) == 0 {
		a.core.Respond(out, id, rpc.Object{"decision": "decline"})
		out.Notice(api.LevelWarning, "request_refused", "Codex asked about a patch that it had not shown, and was refused.")
		return
	}
	if r.GrantRoot != "" {
		c.Permission.Personal, c.Permission.Reason = true, "Codex also asks to write anywhere in "+r.GrantRoot+"."
	}
	a.toGate(id, r, c.Permission, out)
}

// onElicitation takes a form of an MCP server's, or the approval of one of its tools. That does not name its item.
func (a *approvals) onElicitation(id json.RawMessage, r *request, out *agent.Output) {
	if r.Meta.Kind != "mcp_tool_call" {
		server := "The MCP server " + text.Line(r.ServerName, 100)
		if a.desk != nil {
			a.desk.callPerson(id, deskOnly, server+" shows a form.", out)
			return
		}
		a.core.Respond(out, id, rpc.Object{"action": "decline"})
		out.Notice(api.LevelWarning, "request_refused", server+" asked for a form that reins cannot show, and was declined.")
		return
	}
	p := a.calls.describe(&item{Type: "mcpToolCall", Server: r.ServerName, Tool: r.Meta.Tool, Arguments: r.Meta.Params})
	for _, t := range a.core.Calls {
		if c := a.calls.Open[t.ID]; t.Name == p.Tool.Name && c != nil && c.Thread == r.ThreadID && c.Permission != nil {
			r.ItemID, p.Tool.ID, p.Harmless = t.ID, t.ID, c.Permission.Harmless
			break
		}
	}
	a.toGate(id, r, p, out)
}

func (a *approvals) toGate(id json.RawMessage, r *request, p *rpc.Permission, out *agent.Output) {
	if c := a.calls.Open[r.ItemID]; c != nil {
		c.Permission = nil
	}
	p.Request, p.Subagent = id, r.ThreadID != a.threads.Main
	p.Reason = text.Line(strings.TrimSpace(p.Reason+" "+r.Reason), 500)
	p.Form = origin{Thread: r.ThreadID, Turn: r.TurnID, MCP: p.Tool.Kind == api.ToolMCP}.form()
	switch {
	case a.threads.Cancelling:
		a.reply(*p, rpc.Reply{Cancel: true}, out)
	case a.desk != nil:
		a.desk.Unjudged = append(a.desk.Unjudged, *p)
	default:
		a.core.Seek(*p, out)
	}
}

func (a *approvals) reply(p rpc.Permission, r rpc.Reply, out *agent.Output) {
	o, word := decode[origin](p.Form), "decline"
	switch {
	case r.Allow:
		word = "accept" // never for the session, or repeats would not be asked about
	case r.Cancel:
		word = "cancel"
	case r.Why != "":
		explainRefusal(&a.core.Conn, a.desk != nil, p.Request, o, "That call was not allowed. "+r.Why, out)
	}
	if o.MCP {
		a.core.Respond(out, p.Request, rpc.Object{"action": word, "content": rpc.Object{}})
	} else {
		a.core.Respond(out, p.Request, rpc.Object{"decision": word})
	}
}

// explainRefusal gives the reason that a refusal has no room for. Sent first, it reaches the model just after the call's result.
func explainRefusal(conn *rpc.Conn, atDesk bool, request json.RawMessage, o origin, why string, out *agent.Output) {
	params := rpc.Object{"expectedTurnId": o.Turn, "input": []rpc.Object{textInput(why)}}
	if atDesk { // the bridge drops it if the desk has answered
		params["explains"], params["clientUserMessageId"] = request, ourPrefix+"why-"+strconv.Itoa(conn.LastID)
	}
	requestAbout(conn, o.Thread, "turn/steer", params, out)
}

// onResolved takes Codex's word that a request of any kind waits no more.
func (a *approvals) onResolved(n *notification, out *agent.Output) {
	core, id := a.core, n.RequestID
	if a.desk != nil {
		a.desk.dropUnjudged(n, out)
	}
	core.Waiting = slices.DeleteFunc(core.Waiting, func(p rpc.Permission) bool { return bytes.Equal(p.Request, id) })
	for _, ref := range core.Refs(func(h *rpc.Held) bool { return h.Request != nil && bytes.Equal(h.Request, id) }) {
		switch {
		case n.By == ByDesk:
			core.Close(out, ref, api.AskWithdrawn, answeredAtDesk)
		case core.Asks[ref].Answered && (a.desk == nil || n.By == ByReins):
			core.Close(out, ref, api.AskDelivered, "")
		default:
			core.Close(out, ref, api.AskWithdrawn, "Codex stopped waiting.")
		}
	}
}
