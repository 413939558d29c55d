package claude

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/base/text"
)

const maxIDBytes = 64

// Entry is a line of a transcript on disk.
type Entry struct {
	ID    string // empty unless it is a part of the conversation; a copy in another file keeps it
	Cwd   string
	Title string // that a person or Claude gave the conversation

	Prompt string // what a person typed
	Opens  bool   // it is a prompt that starts a turn

	stored
	steers bool
	blocks []content
}

// stored has the members that we read, of every type of line.
type stored struct {
	Type    string `json:"type"`
	Subtype string `json:"subtype"`
	UUID    string `json:"uuid"`
	Folder  string `json:"cwd"`
	At      string `json:"timestamp"`
	Named   string `json:"customTitle"`
	Content string `json:"content"`

	Parent json.RawMessage `json:"parentUuid"` // null at the start of a chain

	Sidechain bool `json:"isSidechain"`
	Stopped   bool `json:"preventContinuation"`
	Meta      bool `json:"isMeta"`
	Summary   bool `json:"isCompactSummary"`
	Message   struct {
		Model   string          `json:"model"`
		Content json.RawMessage `json:"content"`
	} `json:"message"`
	Attachment struct {
		Type   string          `json:"type"`
		Mode   string          `json:"commandMode"`
		Prompt json.RawMessage `json:"prompt"`
	} `json:"attachment"`
}

var (
	// Claude files these under the user, who typed none of them.
	notTyped = lazy.MustCompile(`^(<(local-command-std(out|err)|bash-std(out|err)|task-notification)>|\[Request interrupted by user)`)
	command  = lazy.MustCompile(`(?s)^(?:<command-message>.*?</command-message>\s*)?` +
		`<command-name>(.*?)</command-name>(?:.*?<command-args>(.*)</command-args>)?`)
	pasted  = lazy.MustCompile(`\s*<pasted_content id="\w*">|</pasted_content id="\w*">\s*`)
	wrapper = lazy.MustCompile(`</?(local-command|bash)-std(out|err)>|\x1b\[[0-9;]*m`) // and the terminal's colours
)

// ReadEntry fails only for a line that is not JSON.
func ReadEntry(line []byte) (*Entry, error) {
	e := new(Entry)
	if err := json.Unmarshal(line, &e.stored); err != nil && !errors.As(err, new(*json.UnmarshalTypeError)) {
		return nil, err
	}
	e.Cwd, e.Title = e.Folder, e.Named
	e.steers = e.Attachment.Type == "queued_command" && e.Attachment.Mode == "prompt"
	if e.steers {
		e.Type, e.Message.Content = "user", e.Attachment.Prompt
	}
	told := e.Type == "user" || e.Type == "assistant" || e.Type == "system" && (e.Subtype == "compact_boundary" || e.Subtype == "local_command")
	if !told && !e.Blocked() || e.Sidechain || e.Meta || e.Summary {
		return e, nil
	}
	e.ID = text.Head(e.UUID, maxIDBytes)
	var plain string
	if json.Unmarshal(e.Message.Content, &plain) == nil {
		e.blocks = []content{{Type: "text", Text: plain}}
	} else {
		_ = json.Unmarshal(e.Message.Content, &e.blocks) // a member of another type is left unset
	}
	var said []string
	typed := e.Type == "user" && len(e.blocks) > 0
	for _, c := range e.blocks {
		typed = typed && c.Type != "tool_result"
		if c.Type == "text" {
			said = append(said, c.Text)
		}
	}
	if e.Type != "system" {
		e.Content = strings.Join(said, "\n\n")
	}
	if typed && !notTyped.MatchString(e.Content) {
		e.Prompt, e.Opens = e.Content, !e.steers
		if m := command.FindStringSubmatch(e.Content); m != nil {
			e.Prompt = strings.TrimSpace(m[1] + " " + m[2])
		} else if line, ok := strings.CutPrefix(e.Content, "<bash-input>"); ok {
			e.Prompt = "!" + strings.TrimSuffix(line, "</bash-input>")
		} else if pasted.MatchString(e.Content) {
			e.Prompt = strings.TrimSpace(pasted.ReplaceAllString(e.Content, ""))
		}
	}
	return e, nil
}

// Topic is the entry's prompt, if that could stand for the conversation.
func (e *Entry) Topic() string {
	if strings.HasPrefix(e.Content, "<command-name>") { // one of Claude's own, such as /clear
		return ""
	}
	return e.Prompt
}

// FromReins reports whether a prompt's id was made by [Driver.Prompt]. Claude's own are random.
func FromReins(id string) bool {
	parsed, err := uuid.Parse(id)
	return err == nil && parsed.Version() == 5
}

// Blocked reports whether the entry says that a hook has stopped a prompt. Its content says why.
func (e *Entry) Blocked() bool { return e.Subtype == "informational" && e.Stopped }

// History turns a transcript's entries, in order, into the events that a run would have made of them.
type History struct {
	Cwd   string
	calls map[string]string // the names of those without a result, by id
}

// Tell adds an entry's events. A prompt's event has a [api.Prompt] with only its delivery.
func (h *History) Tell(e *Entry, line []byte, out *agent.Output) {
	out.Now, _ = time.Parse(time.RFC3339, e.At) // without one, the hub's time stands
	out.From(line)
	defer out.From(nil)
	if e.Opens || e.steers && e.Prompt != "" {
		h.prompt(e, out)
		return
	}
	if e.Subtype == "compact_boundary" {
		out.Notice(api.LevelInfo, "compacted", "The conversation was compacted.")
		return
	}
	if e.Type != "assistant" || e.Message.Model == "<synthetic>" { // not the model's words
		if said := strings.TrimSpace(wrapper.ReplaceAllString(e.Content, "")); said != "" {
			level := api.LevelInfo
			if strings.HasPrefix(said, "<") || e.Type == "assistant" {
				level = api.LevelDetail
			}
			out.Notice(level, "agent_notice", said)
		}
	}
	for _, c := range e.blocks {
		switch {
		case c.Type == "text" && c.Text != "" && e.Type == "assistant" && e.Message.Model != "<synthetic>":
			out.Event(api.Event{Kind: api.EventMessage, Text: c.Text})
		case c.Type == "thinking" && c.Thinking != "":
			out.Event(api.Event{Kind: api.EventThinking, Text: c.Thinking})
		case c.Type == "tool_use":
			if h.calls == nil {
				h.calls = map[string]string{}
			}
			tool := describe(c.ID, c.Name, c.Input, h.Cwd)
			h.calls[c.ID] = tool.Name
			out.Event(api.Event{Kind: api.EventToolCall, Tool: tool})
		case c.Type == "tool_result":
			name := h.calls[c.ToolUseID]
			delete(h.calls, c.ToolUseID)
			ev := api.Event{Kind: api.EventToolResult, Tool: &api.Tool{ID: c.ToolUseID, Name: name, Kind: KindOf(name), Failed: c.IsError}}
			ev.Text, ev.Images = flatten(c.Content, out)
			if hasTypedSecret(line) {
				ev.Text = withheld
				out.From(nil)
			}
			out.Event(ev)
		}
	}
}

func (h *History) prompt(e *Entry, out *agent.Output) {
	p := &api.Prompt{Delivery: api.DeliveryQueue}
	if e.steers {
		p.Delivery = api.DeliverySteer
	}
	var files []struct {
		Type   string `json:"type"`
		Title  string `json:"title"`
		Source struct {
			MediaType string `json:"media_type"`
			Data      string `json:"data"`
		} `json:"source"`
	}
	_ = json.Unmarshal(e.Message.Content, &files) // a string has none
	for _, f := range files {
		if data, err := base64.StdEncoding.DecodeString(f.Source.Data); err == nil && len(data) > 0 {
			blob := out.Blob(data, text.Head(f.Source.MediaType, 100))
			p.Attachments = append(p.Attachments, api.Attachment{
				Name: text.Line(cmp.Or(f.Title, f.Type), 255), Blob: blob.ID, Size: blob.Size, MediaType: blob.MediaType,
			})
		}
	}
	out.Event(api.Event{Kind: api.EventPrompt, Text: e.Prompt, Prompt: p})
	if ev := out.Reports[len(out.Reports)-1].Event; len(e.Prompt) <= api.MaxPromptBytes && ev.Blob != nil { // whole, like any prompt
		delete(out.Blobs, ev.Blob.ID)
		ev.Text, ev.Blob = e.Prompt, nil
	}
}
