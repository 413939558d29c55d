package claude

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
)

type message struct {
	ID      string    `json:"id"`
	Content []content `json:"content"` // a plain string is only ever the echo of a prompt
	Usage   tokens    `json:"usage"`
}

type content struct {
	Type     string          `json:"type"`
	Text     string          `json:"text"`
	Thinking string          `json:"thinking"`
	ID       string          `json:"id"`
	Name     string          `json:"name"`
	Input    json.RawMessage `json:"input"`

	ToolUseID string `json:"tool_use_id"`
	Content   any    `json:"content"` // a string, or blocks
	IsError   bool   `json:"is_error"`
}

type streamEvent struct {
	Type    string  `json:"type"`
	Index   int     `json:"index"`
	Message message `json:"message"`
	Delta   content `json:"delta"`
	Usage   tokens  `json:"usage"`
}

// block is the part of a message that is being streamed.
type block struct {
	Message string `json:"message"`
	Index   int    `json:"index"`
	Offset  int    `json:"offset"`

	Kind  api.EventKind `json:"kind,omitempty"`
	Start []byte        `json:"start,omitempty"` // for the log, until it is complete
}

func (b *block) id() string { return b.Message + ":" + strconv.Itoa(b.Index) }

func (d *Driver) stream(f *frame, out *agent.Output) {
	if f.Event == nil {
		return
	}
	if f.Event.Type == "message_start" {
		d.s.Blocks[f.Parent] = &block{Message: f.Event.Message.ID}
	}
	b := d.s.Blocks[f.Parent]
	if b == nil {
		return
	}
	switch f.Event.Type {
	case "message_start":
		d.s.Meter.count(f.Parent, b.Message, f.Event.Message.Usage)
	case "message_delta":
		d.s.Meter.count(f.Parent, b.Message, f.Event.Usage)
	case "content_block_start":
		b.Index, b.Offset, b.Start = f.Event.Index, 0, nil
	case "content_block_delta":
		delta := api.Delta{Kind: api.EventMessage, Block: b.id(), Offset: b.Offset, Text: f.Event.Delta.Text, Parent: f.Parent}
		if f.Event.Delta.Type == "thinking_delta" {
			delta.Kind, delta.Text = api.EventThinking, f.Event.Delta.Thinking
		}
		if delta.Text != "" {
			if b.Offset += len(delta.Text); b.Offset <= keptOfBlock {
				b.Kind, b.Start = delta.Kind, append(b.Start, delta.Text...)
			}
			out.Deltas = append(out.Deltas, delta)
		}
	case "message_stop":
		delete(d.s.Blocks, f.Parent)
		d.replied(out)
	}
}

// assistant reports whether it knew every block of the message.
func (d *Driver) assistant(f *frame, out *agent.Output) bool {
	if d.s.Compacted && f.Local.Command != "" && f.Local.Command != "compact" {
		return true // a compaction keeps the last few messages, and prints the output of their commands again
	}
	if f.Error == "authentication_failed" && f.Parent == "" {
		d.s.Rejected = true
	}
	d.s.Meter.count(f.Parent, f.Message.ID, f.Message.Usage)
	if f.Parent != "" { // a subagent's replies are not streamed
		d.replied(out)
	} else {
		d.s.Tip = text.Head(f.UUID, maxIDBytes)
	}
	known := len(f.Message.Content) > 0
	for _, c := range f.Message.Content {
		ev := api.Event{Parent: f.Parent}
		if b := d.s.Blocks[f.Parent]; b != nil && b.Message == f.Message.ID {
			ev.Block, b.Start = b.id(), nil
		}
		switch c.Type {
		case "text":
			ev.Kind, ev.Text = api.EventMessage, c.Text
			if f.Error != "" { // not the model's words; if it ends the turn, the result repeats it
				ev.Kind, ev.Notice = api.EventNotice, &api.Notice{Code: "api_error", Level: api.LevelDetail}
			} else if f.Parent == "" && d.s.Settings.Mode == api.ModePlan {
				d.s.Reply = KeptOfPlan(c.Text)
			}
		case "thinking", "redacted_thinking":
			ev.Kind, ev.Text = api.EventThinking, c.Thinking
		case "tool_use":
			if i := d.openCall(c.ID); i >= 0 && d.s.Calls[i].Workflow != "" {
				continue
			}
			ev.Kind, ev.Block, ev.Tool = api.EventToolCall, "", describe(c.ID, c.Name, c.Input, d.s.Cwd)
			d.s.Calls = append(d.s.Calls, call{ID: c.ID, Name: ev.Tool.Name, Nested: f.Parent != ""})
		default:
			known = false
		}
		if ev.Text != "" || ev.Tool != nil {
			out.Event(ev)
		}
		if ev.Tool != nil {
			d.act(out, api.Cause{Kind: "sdk-message", Event: "assistant"}, "")
		}
	}
	return known
}

// user takes tool results. The frame's other uses echo what is already in the log.
func (d *Driver) user(f *frame, out *agent.Output) {
	if f.IsReplay {
		return
	}
	for _, c := range f.Message.Content {
		if c.Type != "tool_result" {
			continue
		}
		delete(d.s.Approved, c.ToolUseID)
		d.loaded(c.ToolUseID, out)
		tool := &api.Tool{ID: c.ToolUseID, Failed: c.IsError}
		if i := d.openCall(c.ToolUseID); i >= 0 {
			tool.Name, tool.Kind = d.s.Calls[i].Name, KindOf(d.s.Calls[i].Name)
			d.s.Calls = slices.Delete(d.s.Calls, i, i+1)
		}
		ev := api.Event{Kind: api.EventToolResult, Parent: f.Parent, Tool: tool}
		ev.Text, ev.Images = flatten(c.Content, out)
		out.Event(ev)
		d.act(out, api.Cause{Kind: "hook", Event: "PostToolUse"}, "")
	}
}

func flatten(body any, out *agent.Output) (string, []api.Blob) {
	if s, ok := body.(string); ok {
		return s, nil
	}
	var (
		texts  []string
		images []api.Blob
	)
	blocks, _ := body.([]any)
	for _, b := range blocks {
		members, _ := b.(object)
		if s, ok := members["text"].(string); ok {
			texts = append(texts, s)
		}
		if source, ok := members["source"].(object); ok && members["type"] == "image" {
			encoded, _ := source["data"].(string)
			mediaType, _ := source["media_type"].(string)
			if data, err := base64.StdEncoding.DecodeString(encoded); err == nil && len(data) > 0 {
				images = append(images, *out.Blob(data, mediaType))
			}
		}
	}
	return strings.Join(texts, "\n"), images
}
