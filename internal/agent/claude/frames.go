package claude

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/lazy"
)

// frame has the members that we read, of every type of line.
type frame struct {
	Type    string `json:"type"`
	Subtype string `json:"subtype"`
	Parent  string `json:"parent_tool_use_id"`
	UUID    string `json:"uuid"` // as in the transcript

	Message  message                  `json:"message"`
	IsReplay bool                     `json:"isReplay"`
	Local    struct{ Command string } `json:"local_command_run"` // whose output the message is
	Error    string                   `json:"error"`
	Event    *streamEvent             `json:"event"`

	RequestID string    `json:"request_id"`
	Request   incoming  `json:"request"`
	Response  *response `json:"response"`

	CommandUUID string `json:"command_uuid"`
	State       string `json:"state"`

	system
	result
}

// response answers a control request: one of ours, or one of Claude's, echoed.
type response struct {
	Subtype   string          `json:"subtype"`
	RequestID string          `json:"request_id"`
	Response  json.RawMessage `json:"response"`
	Error     string          `json:"error"`
	ErrorCode string          `json:"error_code"`
}

// Line takes one line of stdout.
func (d *Driver) Line(line []byte, cut bool, out *agent.Output) bool {
	if len(bytes.TrimSpace(line)) == 0 {
		return true
	}
	var f frame
	// A member of an unexpected type is left unset and the rest is still read.
	var mistyped *json.UnmarshalTypeError
	if cut {
		unreadable(line, cut, out)
		return true
	} else if err := json.Unmarshal(line, &f); err != nil && !errors.As(err, &mistyped) {
		unreadable(line, cut, out)
		return false
	}

	d.settleStarted(&f, out)
	out.From(line)
	if !d.dispatch(&f, out) {
		out.From(nil)
		out.Event(api.Event{Kind: api.EventRaw, Text: string(line), Parent: f.Parent})
	}
	out.From(nil)
	d.s.Meter.report(out)
	d.reportFacts(out)
	return true
}

// dispatch reports whether it knew the frame.
func (d *Driver) dispatch(f *frame, out *agent.Output) bool {
	switch f.Type {
	case "assistant":
		return d.assistant(f, out)
	case "user":
		d.user(f, out)
	case "stream_event":
		d.stream(f, out)
	case "system":
		return d.system(f, out)
	case "result":
		d.result(f, out)
	case "command_lifecycle":
		d.lifecycle(f, out)
	case "control_request":
		d.requested(f, out)
	case "control_cancel_request":
		d.withdrawn(f.RequestID, out)
	case "control_response":
		if f.Response != nil {
			d.responded(f.Response, out)
		}
	case "conversation_reset":
		out.Notice(api.LevelInfo, "conversation_reset", "The conversation was cleared: the agent remembers nothing above.")
	case "rate_limit_event":
		d.rateLimit(f, out)
	case "keep_alive", "tool_progress", "tool_use_summary", "prompt_suggestion":
	default:
		return false
	}
	return true
}

func (d *Driver) responded(r *response, out *agent.Output) {
	asked, ours := d.s.Requests[r.RequestID]
	if !ours {
		d.carried(r.RequestID, true, out)
		if h := d.s.Asks[r.RequestID]; h != nil && h.Answered {
			d.closeAsk(out, r.RequestID, api.AskDelivered, "")
		}
		return
	}
	delete(d.s.Requests, r.RequestID)
	if asked.Guards {
		d.guarded(asked, r, out)
		return
	}
	switch asked.Subtype {
	case "initialize":
		d.initialized(r, out)
	case "get_hooks_listing":
		d.hooksListed(r, out)
	case "get_usage":
		d.priced(asked, r, out)
	case "interrupt":
		d.interrupted(r, out)
	default:
		d.configured(asked.Settings, r, out)
	}
}

var requestStart = lazy.MustCompile(`^\{"type": ?"control_request", ?"request_id": ?"([\w-]+)"`)

func unreadable(line []byte, cut bool, out *agent.Output) {
	// Claude would wait for ever on a request; an error blocks the call instead.
	if m := requestStart().FindSubmatch(line); m != nil {
		refuse(out, string(m[1]), "reins could not read this request; it may be too large")
	}
	out.Event(api.Event{Kind: api.EventRaw, Text: string(line), Cut: cut})
}
