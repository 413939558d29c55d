package hooked

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/mesh"
)

// Written takes a line of the transcript of a conversation.
func (d *Driver) Written(conversation string, line []byte, out *agent.Output) {
	entry, err := claude.ReadEntry(line)
	if err != nil {
		return
	}
	d.conversation.rewinds.Take(entry, out)
	if entry.ID == "" {
		return
	}
	d.turns.Tip = entry.ID
	d.turns.Facts.Conversation, d.conversation.Logged = conversation, conversation // only now can it be resumed
	if at, err := time.Parse(time.RFC3339, entry.At); err == nil && at.Before(d.conversation.ResumedAt) {
		return
	}
	d.conversation.ResumedAt = time.Time{}
	if entry.Prompt != "" && d.prompts.isEcho(entry.Prompt, out) || entry.Type == "user" && strings.Contains(entry.Content, mesh.Hint) {
		return
	}
	if entry.Blocked() {
		out.Fail(api.NoticePromptFailed, claude.BlockedPrompt(entry.Content))
		return
	}
	now, from := out.Now, len(out.Reports)
	(&claude.History{Cwd: d.terminal.Cwd}).Tell(entry, line, out)
	out.Now = now
	t := cmp.Or(d.turns.Current, new(turn))
	t.Interrupted = t.Interrupted || strings.HasPrefix(entry.Content, "[Request interrupted by user")
	for _, report := range slices.Clone(out.Reports[from:]) {
		switch ev := report.Event; ev.Kind {
		case api.EventMessage:
			t.Logged = startOf(ev.Text)
			if d.terminal.Mode == api.ModePlan {
				t.Reply = claude.KeptOfPlan(entry.Content)
			}
		case api.EventToolCall:
			d.calls.note(call{Use: ev.Tool.ID, Name: ev.Tool.Name, Seal: claude.Seal(ev.Tool.Input), Logged: true}, out)
		case api.EventToolResult:
			if c := d.onCallResult(out, ev.Tool.ID, ev.Tool.Failed, ev.Text); c.Name != "" {
				ev.Tool.Name, ev.Tool.Kind = c.Name, claude.KindOf(c.Name)
			}
			if !d.terminal.Hooked && d.hooks.Moved != nil && claude.Moves(ev.Tool.Name) {
				d.terminal.Cwd = d.hooks.Moved(entry.Cwd)
			}
			d.calls.Open = slices.DeleteFunc(d.calls.Open, func(c call) bool { return c.Use == ev.Tool.ID })
		default:
		}
	}
	if model, more, ok := d.usage.count(line); ok {
		d.turns.Facts.Model = model
		t.Usage, out.Spent = t.Usage.Plus(more), out.Spent.Plus(more)
	}
}

// usage counts a reply's tokens once, though each of its blocks has a line that repeats them. The transcript has no prices.
type usage struct {
	Reply   string    `json:"reply,omitempty"` // the id of the model's last
	Counted api.Usage `json:"billed,omitzero"` // of that reply so far
}

// count returns the tokens that a line adds, and reports whether it is a part of a model's reply.
func (u *usage) count(line []byte) (model string, more api.Usage, ok bool) {
	var entry struct {
		Message struct {
			ID    string `json:"id"`
			Model string `json:"model"`
			Usage struct {
				Input      int64 `json:"input_tokens"`
				Output     int64 `json:"output_tokens"`
				CacheRead  int64 `json:"cache_read_input_tokens"`
				CacheWrite int64 `json:"cache_creation_input_tokens"`
			} `json:"usage"`
		} `json:"message"`
	}
	m := &entry.Message
	if json.Unmarshal(line, &entry) != nil || m.ID == "" || m.Model == "<synthetic>" {
		return "", api.Usage{}, false
	}
	if m.ID != u.Reply {
		u.Reply, u.Counted = text.Head(m.ID, 200), api.Usage{}
	}
	b := u.Counted
	more = api.Usage{
		InputTokens: max(0, m.Usage.Input-b.InputTokens), OutputTokens: max(0, m.Usage.Output-b.OutputTokens),
		CacheReadTokens: max(0, m.Usage.CacheRead-b.CacheReadTokens), CacheWriteTokens: max(0, m.Usage.CacheWrite-b.CacheWriteTokens),
	}
	more.UnpricedTokens = more.Tokens()
	u.Counted = b.Plus(more)
	return text.Head(m.Model, 200), more, true
}
