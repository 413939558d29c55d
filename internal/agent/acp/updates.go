package acp

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
	"github.com/reins/reins/internal/base/text"
)

const (
	maxKept = 256 << 10 // of any text in a checkpoint. A longer message is stored in parts
	maxName = 500       // of an id or a name
)

// update has the members of every kind but those of a tool call.
type update struct {
	offer
	Kind      string `json:"sessionUpdate"`
	MessageID string
	Content   content
	ModeID    string `json:"currentModeId"`
	Entries   []struct{ Content, Status string }
	Cost      struct {
		Amount   float64
		Currency string
	}
}

// content is a block of text, an image or a resource.
type content struct {
	Type, Text, MimeType, Data, URI string
	Resource                        struct{ URI, Text string }
}

func (c content) text() string { return cmp.Or(c.Text, c.Resource.Text, c.Resource.URI, c.URI) }

// image returns nil for anything else.
func (c content) image(out *agent.Output) []api.Blob {
	data, err := base64.StdEncoding.DecodeString(c.Data)
	if c.Type != "image" || err != nil || len(data) == 0 {
		return nil
	}
	return []api.Blob{*out.Blob(data, text.Line(c.MimeType, 100))}
}

// block is the message or the thought that is being streamed.
type block struct {
	Kind    api.EventKind `json:"kind"`
	Message string        `json:"message,omitempty"`
	Text    []byte        `json:"text"`
}

// update reports whether it knew the kind.
func (d *Driver) update(params json.RawMessage, out *agent.Output) bool {
	var p struct {
		SessionID string
		Update    json.RawMessage
	}
	var u update
	if !rpc.Decode(params, &p) || !rpc.Decode(p.Update, &u) || d.Ready() && p.SessionID != d.Session {
		return false
	}
	if d.Gemini && u.Kind == "agent_message_chunk" {
		if m := geminiMode.FindStringSubmatch(u.Content.Text); m != nil {
			u.Kind, u.ModeID = "current_mode_update", m[1]
		}
	}
	if d.Gemini && u.Kind == "agent_thought_chunk" {
		u.Content.Text = strings.TrimPrefix(u.Content.Text, "****\n") // the heading of a thought that has none
	}
	switch u.Kind {
	case "agent_message_chunk", "agent_thought_chunk", "tool_call", "tool_call_update", "plan":
		if !d.Ready() {
			return true // history, which the log has
		}
		d.heard(out)
		return d.output(&u, p.Update, out)
	case "usage_update":
		if u.Cost.Currency == "USD" && u.Cost.Amount >= 0 && u.Cost.Amount < 1e9 {
			d.priced(u.Cost.Amount, out)
		}
	case "current_mode_update":
		if c := d.Choices[categoryMode]; c != nil {
			c.Current = text.Head(u.ModeID, maxName)
		}
		d.followMode(out)
	case "config_option_update":
		if d.learn(u.offer) && d.Session != "" {
			d.reportCaps(out)
		}
		d.followMode(out)
	case "user_message_chunk", "available_commands_update", "session_info_update":
	default:
		return false
	}
	return true
}

func (d *Driver) output(u *update, raw json.RawMessage, out *agent.Output) bool {
	switch u.Kind {
	case "agent_message_chunk":
		return d.chunk(api.EventMessage, u, out)
	case "agent_thought_chunk":
		return d.chunk(api.EventThinking, u, out)
	case "plan":
		d.flush(out)
		var plan strings.Builder
		for _, e := range u.Entries {
			mark := cmp.Or(map[string]string{"completed": "x", "in_progress": ">"}[e.Status], " ")
			fmt.Fprintf(&plan, "\n[%s] %s", mark, text.Line(e.Content, 1000))
		}
		out.Notice(api.LevelInfo, "plan", "Plan:"+plan.String())
		return true
	default:
		var news callNews
		if rpc.Decode(raw, &news); news.ID == "" {
			return false
		}
		d.toolUpdate(&news, u.Kind == "tool_call", out)
		return true
	}
}

func (d *Driver) chunk(kind api.EventKind, u *update, out *agent.Output) bool {
	more, message := u.Content.text(), text.Head(u.MessageID, maxName)
	if images := u.Content.image(out); images != nil {
		d.flush(out)
		out.Event(api.Event{Kind: kind, Images: images})
		return true
	}
	if more == "" {
		return u.Content.Type == "text"
	}
	if d.Block.Kind != kind || d.Block.Message != message {
		d.flush(out)
		d.Blocks++
		d.Block = block{Kind: kind, Message: message}
	}
	d.wentOn()
	offset := len(d.Block.Text)
	d.Block.Text = append(d.Block.Text, more...)
	if len(d.Block.Text) > maxKept || !d.Working() { // outside a turn, nothing would end it
		d.flush(out)
	} else {
		out.Deltas = append(out.Deltas, api.Delta{Kind: kind, Block: d.blockID(), Offset: offset, Text: more})
	}
	return true
}

// blockID is unique in the session, though the count starts again with each run.
func (d *Driver) blockID() string { return fmt.Sprintf("%x:%d", d.Started, d.Blocks) }

// flush stores the block. No one line made it, so the line that is being read is kept for the next event.
func (d *Driver) flush(out *agent.Output) {
	if len(d.Block.Text) > 0 {
		out.From(nil)
		out.Event(api.Event{Kind: d.Block.Kind, Text: string(d.Block.Text), Block: d.blockID()})
		out.From(d.line)
	}
	d.Block = block{}
}
