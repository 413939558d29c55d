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

const (
	// staleTime is how long Claude's list may lag behind a hook.
	staleTime = 3 * time.Second
	// flushTime is how long the transcript may lag behind the end of a turn.
	flushTime = time.Second
)

// turn is one that runs, or that has ended and is not all in the log yet.
type turn struct {
	Since       time.Time `json:"since"`
	Prompted    bool      `json:"prompted,omitempty"` // a hook has said that it began, so one is due at its end
	Stopped     bool      `json:"stopped,omitempty"`  // a hook has said that it finished
	Failure     string    `json:"failure,omitempty"`
	Interrupted bool      `json:"interrupted,omitempty"`
	Last        string    `json:"last,omitempty"` // the start of its last message, as the hook and as the transcript have it
	Logged      string    `json:"logged,omitempty"`
	Reply       string    `json:"reply,omitempty"` // all of that message, in plan mode
	Usage       api.Usage `json:"usage,omitzero"`

	restingSince time.Time
}

// Status is Claude's entry in its list of live sessions. The zero value is none.
type Status struct {
	Conversation string `json:"sessionId"`
	Start        string `json:"procStart"`
	State        string `json:"status"`
	WaitingFor   string `json:"waitingFor"`
	ChangedMS    int64  `json:"statusUpdatedAt"`
}

// waitsForAnswer is false of a menu that the person has opened.
func (s Status) waitsForAnswer() bool { return s.State == "waiting" && s.WaitingFor != "dialog open" }

// newerThan reports whether the status is later word than a hook that came at a time.
func (s Status) newerThan(at, now time.Time) bool {
	return s.ChangedMS > at.UnixMilli() || now.Sub(at) > staleTime
}

// Listed takes the agent's entry. It must have been read before the transcript and the screen.
func (d *Driver) Listed(s Status) { d.status = s }

func (d *Driver) move(out *agent.Output, to api.State, cause api.Cause) {
	out.Event(api.Event{Kind: api.EventState, Transition: &api.Transition{From: d.s.Phase, To: to, Cause: cause}})
	d.s.Phase = to
}

func (d *Driver) begin(out *agent.Output, event string) {
	if d.s.Turn != nil && d.s.Turn.Stopped { // the next has come before this one was seen to rest
		d.finish(out)
	}
	if d.s.Turn == nil {
		d.s.Turn = &turn{Since: out.Now}
		d.move(out, api.StateWorking, api.Cause{Kind: "hook", Event: event})
	}
}

// running goes by the best witness that there is. No hook tells of an interrupt.
func (d *Driver) running(now time.Time) bool {
	s, t := d.status, d.s.Turn
	switch {
	case s.State != "":
		return s.State == "busy" || s.waitsForAnswer() || t != nil && !t.Stopped && d.s.Hooked && !s.newerThan(t.Since, now)
	case d.s.Hooked:
		return t != nil && !t.Stopped && !t.Interrupted
	}
	return d.sight.Working || t != nil && !d.sight.Idle
}

func (d *Driver) tickTurn(out *agent.Output) {
	if s := d.status; s.State == "idle" && (d.s.Turn == nil || s.newerThan(d.s.Turn.Since, out.Now)) {
		d.s.Facts.Background = 0
	} else if s.State == "shell" {
		d.s.Facts.Background = max(1, d.s.Facts.Background)
	}
	switch t := d.s.Turn; {
	case t == nil && d.running(out.Now):
		d.begin(out, "UserPromptSubmit")
	case t == nil:
	case d.running(out.Now):
		t.restingSince = time.Time{}
	case t.Stopped && t.Last == t.Logged, !t.restingSince.IsZero() && out.Now.Sub(t.restingSince) >= flushTime:
		d.finish(out)
	case t.restingSince.IsZero():
		t.restingSince = out.Now
	}
}

func (d *Driver) finish(out *agent.Output) {
	t := d.s.Turn
	for _, h := range slices.Clone(d.s.Asks) {
		if h.Seal != "" && !h.Subagent {
			d.lapse(out, h)
		}
	}
	d.s.Turn, d.s.Calls = nil, slices.DeleteFunc(d.s.Calls, func(c call) bool { return !c.Subagent })
	if t.Usage != (api.Usage{}) {
		out.Event(api.Event{Kind: api.EventUsage, Usage: &t.Usage})
	}
	d.reportTip(out)
	d.reportFacts(out) // first, or the session would look done for a moment
	switch {
	case t.Failure != "":
		out.Fail(agent.CodeTurnFailed, "The turn failed: "+t.Failure)
		d.move(out, api.StateErrored, api.Cause{Kind: "hook", Event: "StopFailure"})
	case (t.Interrupted || t.Prompted) && !t.Stopped: // Escape before any output leaves no mark
		d.move(out, api.StateInterrupted, api.Cause{Kind: "control", Event: "interrupt_requested"})
	default:
		d.move(out, api.StateIdle, api.Cause{Kind: "hook", Event: "Stop"})
	}
}

func opening(message string) string { return text.Head(strings.TrimSpace(message), 100) }

// Written takes a line of the transcript of a conversation.
func (d *Driver) Written(conversation string, line []byte, out *agent.Output) {
	entry, err := claude.ReadEntry(line)
	if err != nil {
		return
	}
	if d.turns.Take(entry, out); entry.ID == "" {
		return
	}
	d.s.Tip = entry.ID
	d.s.Facts.Conversation, d.s.Logged = conversation, conversation // only now can it be resumed
	if at, err := time.Parse(time.RFC3339, entry.At); err == nil && at.Before(d.s.Resumed) {
		return
	}
	d.s.Resumed = time.Time{}
	if entry.Prompt != "" && d.echoed(entry.Prompt, out) || entry.Type == "user" && strings.Contains(entry.Content, mesh.Hint) {
		return
	}
	if entry.Blocked() {
		out.Fail(api.NoticePromptFailed, claude.BlockedPrompt(entry.Content))
		return
	}
	now, from := out.Now, len(out.Reports)
	(&claude.History{Cwd: d.s.Cwd}).Tell(entry, line, out)
	out.Now = now
	t := cmp.Or(d.s.Turn, new(turn))
	t.Interrupted = t.Interrupted || strings.HasPrefix(entry.Content, "[Request interrupted by user")
	for _, report := range slices.Clone(out.Reports[from:]) {
		switch ev := report.Event; ev.Kind {
		case api.EventMessage:
			if t.Logged = opening(ev.Text); d.s.Mode == api.ModePlan {
				t.Reply = claude.KeptOfPlan(entry.Content)
			}
		case api.EventToolCall:
			d.called(call{Use: ev.Tool.ID, Name: ev.Tool.Name, Seal: claude.Seal(ev.Tool.Input), Logged: true}, out)
		case api.EventToolResult:
			if c := d.returned(out, ev.Tool.ID, ev.Tool.Failed, ev.Text); c.Name != "" {
				ev.Tool.Name, ev.Tool.Kind = c.Name, claude.KindOf(c.Name)
			}
			if !d.s.Hooked && d.hooks.Moved != nil && claude.Moves(ev.Tool.Name) {
				d.s.Cwd = d.hooks.Moved(entry.Cwd)
			}
			d.s.Calls = slices.DeleteFunc(d.s.Calls, func(c call) bool { return c.Use == ev.Tool.ID })
		default:
		}
	}
	d.bill(line, t, out)
}

// bill counts a reply's tokens once, though each of its blocks has a line that repeats them. The transcript has no prices.
func (d *Driver) bill(line []byte, t *turn, out *agent.Output) {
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
		return
	}
	if d.s.Facts.Model = text.Head(m.Model, 200); m.ID != d.s.Reply {
		d.s.Reply, d.s.Billed = text.Head(m.ID, 200), api.Usage{}
	}
	b := d.s.Billed
	more := api.Usage{
		InputTokens: max(0, m.Usage.Input-b.InputTokens), OutputTokens: max(0, m.Usage.Output-b.OutputTokens),
		CacheReadTokens: max(0, m.Usage.CacheRead-b.CacheReadTokens), CacheWriteTokens: max(0, m.Usage.CacheWrite-b.CacheWriteTokens),
	}
	more.UnpricedTokens = more.Tokens()
	d.s.Billed, t.Usage, out.Spent = b.Plus(more), t.Usage.Plus(more), out.Spent.Plus(more)
}
