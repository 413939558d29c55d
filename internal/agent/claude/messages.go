package claude

import (
	"encoding/base64"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
)

const keptOfBlock = 256 << 10

// messages streams and logs what the model writes.
type messages struct {
	Streaming map[string]*block `json:"blocks"`          // by parent, which is "" for the main reply
	PlanReply string            `json:"reply,omitempty"` // the model's last words in plan mode
	Tip       string            `json:"tip,omitempty"`   // the id of its last message, until that is reported

	messagesDeps
}

type messagesDeps struct {
	status   *status
	settings *settings
	billing  *billing
	calls    *calls
}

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

func (m *messages) onStreamEvent(f *frame, out *agent.Output) {
	if f.Event == nil {
		return
	}
	if f.Event.Type == "message_start" {
		m.Streaming[f.Parent] = &block{Message: f.Event.Message.ID}
	}
	b := m.Streaming[f.Parent]
	if b == nil {
		return
	}
	switch f.Event.Type {
	case "message_start":
		m.billing.Meter.count(f.Parent, b.Message, f.Event.Message.Usage)
	case "message_delta":
		m.billing.Meter.count(f.Parent, b.Message, f.Event.Usage)
	case "content_block_start":
		b.Index, b.Offset, b.Start = f.Event.Index, 0, nil
	case "content_block_delta":
		delta := api.Delta{Kind: api.EventMessage, Block: b.id(), Offset: b.Offset, Text: f.Event.Delta.Text, Parent: f.Parent}
		if f.Event.Delta.Type == "thinking_delta" {
			delta.Kind, delta.Text = api.EventThinking, f.Event.Delta.Thinking
		}
		if delta.Text != "" {
			b.Offset += len(delta.Text)
			if b.Offset <= keptOfBlock {
				b.Kind, b.Start = delta.Kind, append(b.Start, delta.Text...)
			}
			out.Deltas = append(out.Deltas, delta)
		}
	case "message_stop":
		delete(m.Streaming, f.Parent)
		m.billing.afterReply(out)
	}
}

// onAssistant reports whether it knew every block of the message.
func (m *messages) onAssistant(f *frame, out *agent.Output) bool {
	m.billing.Meter.count(f.Parent, f.Message.ID, f.Message.Usage)
	if f.Parent != "" { // a subagent's replies are not streamed
		m.billing.afterReply(out)
	} else {
		m.Tip = text.Head(f.UUID, maxIDBytes)
	}
	known := len(f.Message.Content) > 0
	for _, c := range f.Message.Content {
		ev := api.Event{Parent: f.Parent}
		if b := m.Streaming[f.Parent]; b != nil && b.Message == f.Message.ID {
			ev.Block, b.Start = b.id(), nil
		}
		switch c.Type {
		case "text":
			ev.Kind, ev.Text = api.EventMessage, c.Text
			if f.Error != "" { // not the model's words; if it ends the turn, the result repeats it
				ev.Kind, ev.Notice = api.EventNotice, &api.Notice{Code: "api_error", Level: api.LevelDetail}
			} else if f.Parent == "" && m.settings.planning() {
				m.PlanReply = KeptOfPlan(c.Text)
			}
		case "thinking", "redacted_thinking":
			ev.Kind, ev.Text = api.EventThinking, c.Thinking
		case "tool_use":
			if m.calls.workflowOf(c.ID) == "" { // else its callback has logged it
				m.calls.begin(call{ID: c.ID, Name: c.Name, Nested: f.Parent != ""}, c.Input, f.Parent, out)
				m.status.updateActivity(out, api.Cause{Kind: "sdk-message", Event: "assistant"}, "")
			}
		default:
			known = false
		}
		if ev.Text != "" {
			out.Event(ev)
		}
	}
	return known
}

// unfinished returns the part of the main reply that has been streamed and not logged yet, if there is one.
func (m *messages) unfinished() *block {
	if b := m.Streaming[""]; b != nil && len(b.Start) > 0 {
		return b
	}
	return nil
}

// flush logs the text so far of a reply that Claude will never complete, and says how far the log has the transcript.
func (m *messages) flush(out *agent.Output) {
	if b := m.unfinished(); b != nil {
		out.Event(api.Event{Kind: b.Kind, Text: string(b.Start), Block: b.id()})
	}
	delete(m.Streaming, "")
	if m.Tip != "" {
		out.Report(agent.Report{Tip: m.Tip})
		m.Tip = ""
	}
}

// flatten returns the text and the images of a tool's result.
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
