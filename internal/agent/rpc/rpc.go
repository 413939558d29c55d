// Package rpc is what the drivers of JSON-RPC agents share: the framing, the
// states of a turn, and the path of a tool call through the gate, the mode and a person.
//
// These agents ask about everything, so reins keeps their modes. A request is
// answered once, and with a yes only if a rule, the mode or a person said so.
// All of a [Core] that matters is in its JSON, for a driver's checkpoint.
package rpc

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/base/text"
)

// Object is a JSON object that we write.
type Object = map[string]any

// Frame is a request, a notification or a response.
type Frame struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	Result json.RawMessage `json:"result"`
	Error  *Error          `json:"error"`
}

// Error is a response's refusal.
type Error struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

// The codes of errors that we send.
const (
	codeParse         = -32700
	CodeUnknownMethod = -32601
	CodeInvalidParams = -32602
)

// Sent is a request of ours that has no response yet.
type Sent struct {
	Method   string       `json:"method"`
	Prompt   string       `json:"prompt,omitempty"` // the id of the one that it carries
	Settings api.Settings `json:"settings,omitzero"`
}

// Decode reads what it can of data. A member of an unexpected type is left unset.
func Decode(data []byte, v any) bool {
	err := json.Unmarshal(data, v)
	_, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	return err == nil || mistyped
}

// cutRequest matches the start of a request, with its id and its method in either order.
var cutRequest = lazy.MustCompile(`^\{(?:"jsonrpc":"2\.0",)?(?:"id":(\d+|"[\w-]+"),"method":|"method":"[^"]+","id":(\d+|"[\w-]+"))`)

// Line gives dispatch the frame on a line. A line that is no frame, or whose
// frame dispatch does not know, becomes a raw event. It reports as [agent.Driver] does.
func (c *Core) Line(line []byte, cut bool, out *agent.Output, dispatch func(*Frame) bool) bool {
	line = bytes.TrimSpace(line)
	if len(line) == 0 {
		return true
	}
	var f Frame
	if cut || line[0] != '{' || !Decode(line, &f) || f.Method == "" && f.ID == nil {
		// The agent would wait for ever on a request.
		if m := cutRequest().FindSubmatch(line); m != nil {
			c.Refuse(out, json.RawMessage(string(m[1])+string(m[2])), codeParse, "reins could not read this request; it may be too large")
		}
		out.Event(api.Event{Kind: api.EventRaw, Text: string(line), Cut: cut})
		return cut
	}
	out.From(line)
	known := dispatch(&f)
	out.From(nil)
	if !known {
		if f.Method != "" && f.ID != nil {
			c.Refuse(out, f.ID, CodeUnknownMethod, "reins does not support "+text.Line(f.Method, 100))
		}
		out.Event(api.Event{Kind: api.EventRaw, Text: string(line)})
	}
	c.ReportFacts(out)
	return true
}

// Conn writes messages to the agent, and remembers the requests that it has not answered yet.
type Conn struct {
	LastID int             `json:"last_id"`
	Sent   map[string]Sent `json:"sent"` // by id
}

// Request writes a request. [Conn.Answered] gives sent back with the response.
func (c *Conn) Request(out *agent.Output, sent Sent, params any) {
	c.LastID++
	c.Sent[strconv.Itoa(c.LastID)] = sent
	c.write(out, Object{"id": c.LastID, "method": sent.Method, "params": params})
}

// Answered returns the request that f responds to.
func (c *Conn) Answered(f *Frame) (Sent, bool) {
	sent, ok := c.Sent[string(f.ID)]
	delete(c.Sent, string(f.ID))
	return sent, ok
}

// Notify writes a notification.
func (c *Conn) Notify(out *agent.Output, method string, params any) {
	c.write(out, Object{"method": method, "params": params})
}

// Respond answers a request of the agent's.
func (c *Conn) Respond(out *agent.Output, id json.RawMessage, result any) {
	c.write(out, Object{"id": id, "result": result})
}

// Refuse answers a request of the agent's with an error.
func (c *Conn) Refuse(out *agent.Output, id json.RawMessage, code int, message string) {
	c.write(out, Object{"id": id, "error": Error{Code: code, Message: message}})
}

func (c *Conn) write(out *agent.Output, frame Object) {
	frame["jsonrpc"] = "2.0"
	line, err := json.Marshal(frame)
	if err != nil {
		out.End(api.CodeInternal, "reins could not encode a message for the agent: "+err.Error())
		return
	}
	out.Writes = append(out.Writes, append(line, '\n'))
}
