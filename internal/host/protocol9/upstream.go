package protocol9

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/agent/claude/ondisk"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/link"
	p9 "github.com/reins/reins/internal/link/protocol9"
	"github.com/reins/reins/internal/workspace"
	wire "github.com/reins/reins/wire/link"
)

// upstream is the [run.Upstream] of a run that a controller has started.
type upstream struct {
	host      *Host
	w         *run.Worker
	state     *State
	story     *p9.Story
	decisions *decisions
}

func (h *Host) newUpstream(w *run.Worker) (run.Upstream, error) {
	state := &State{Key: w.Run.Key}
	if stored := w.State.Upstream; stored != nil { // a run whose checkpoint is lost still has to say that it ends
		if err := json.Unmarshal(stored, state); err != nil {
			return nil, err
		}
	}
	state.Story.Locate = workspace.Locate
	w.Hooks.Judge = func(call gate.Call) gate.Verdict {
		return leaveToController(call, w.Env.Rules.Gate().Judge(w.Place.Situate(call)))
	}
	w.Hooks.ThinkingTokens = func() int64 { return state.ThinkingTokens }
	w.Hooks.Inline = func(call gate.Call) agent.Inline {
		around := w.Place.Surroundings()
		around.Plugins = state.Plugins
		return ondisk.Inline(around, call)
	}
	return &upstream{host: h, w: w, state: state, story: &state.Story, decisions: &decisions{host: h, w: w, state: state}}, nil
}

// CanResume is never so: a controller's session ends with its run.
func (*upstream) CanResume() bool { return false }

// Take passes over the kinds that it does not know, as the protocol says.
func (u *upstream) Take(frame wire.Frame) error {
	w := u.w
	switch p := frame.Payload.(type) {
	case *wire.SessionPrompt:
		u.story.Prompted()
		return w.Turns.Enqueue(frame.Seq, &link.Prompt{ID: w.Run.ID + "-" + strconv.FormatInt(frame.Seq, 10), NewPrompt: api.NewPrompt{Text: p.Text}})
	case *wire.SessionCancel:
		if !w.Step.WasReady {
			w.Turns.CancelQueue()
		}
		u.story.Cancelled(w.Agent.Busy())
		w.Turns.Cancel()
	case *wire.SessionConfigure:
		u.configure(p)
	}
	return nil
}

func (u *upstream) configure(p *wire.SessionConfigure) {
	change := api.Settings{Model: p9.Value(p.Model), Mode: p9.Value(p.PermissionMode)}
	if thinking, tokens, ok := p9.ThinkingOf(p.Thinking); !ok {
		u.story.NotApplied("thinking", "It must be "+p9.ThinkingTypes+".")
	} else if thinking != "" {
		change.Thinking, u.state.ThinkingTokens = thinking, tokens
	}
	if modes := claude.Program().Capabilities.Modes; change.Mode != "" && !slices.Contains(modes, change.Mode) {
		u.story.NotApplied("permissionMode", "It must be one of "+strings.Join(modes, ", ")+".")
		change.Mode = ""
	}
	u.w.Turns.Configure(change)
}

// Line tells the controller of a line, and of what the driver makes of it.
func (u *upstream) Line(line []byte, cut bool) bool {
	s := u.w.Step
	call, from := u.story.Line(line, cut), len(s.Reports)
	known := u.w.Agent.Piped.Line(line, cut, &s.Output)
	for _, report := range s.Reports[from:] {
		switch {
		case call != nil && report.Event != nil && report.Event.Ask != nil:
			u.decisions.seek(report.Event.Ask.ID, call)
		case call != nil && report.Judged != nil:
			u.decisions.tellIfDenied(call.Use, report.Judged.Verdict)
		case report.Ask != nil:
			u.decisions.fail(report.Ask.Ref, p9.Unavailable("the turn was cancelled"))
		}
	}
	return known
}

// Tick also denies the budget's ask, as no person is there to let the run go on.
func (u *upstream) Tick() {
	u.decisions.expire()
	if w, ask := u.w, u.w.Budget.BudgetAsk; ask != nil {
		u.story.Denied("", p9.Cause{Kind: "refusal", Event: "gate-cannot-grant", Detail: ask.How})
		w.Turns.Answer(ask.Ref, api.Answer{Decision: api.Deny})
		if !w.Agent.Busy() {
			u.story.Cancelled(false)
		}
	}
}

func (u *upstream) Due() time.Time             { return u.decisions.due() }
func (u *upstream) Stage() bool                { return u.story.Pending() }
func (u *upstream) Stored(ctx context.Context) { u.decisions.post(ctx) }
func (u *upstream) Close()                     { u.decisions.posting.Wait() }

func (u *upstream) Frames() (frames []link.Stored, err error) {
	w, online := u.w, u.w.Runs.Link() != nil
	for _, report := range w.Step.Reports {
		u.tellNotApplied(report)
		if end := report.End; end != nil && u.story.State != api.StateEnded {
			detail := cmp.Or(p9.Value(end.Failure).Message, "the host stopped the agent")
			u.story.Ended(p9.Cause{Kind: end.Cause.Kind, Event: end.Cause.Event, Detail: detail})
		}
	}
	for _, payload := range u.story.Drain() {
		if _, delta := payload.(*wire.SessionDelta); delta && !online {
			continue
		}
		frame, err := p9.Encode(w.Run.Key, w.State.Sent+1, payload)
		if err != nil {
			u.host.Log.Error("a frame cannot be sent", "run", w.Run.ID, "kind", payload.Kind(), "error", err)
			continue
		}
		w.State.Sent++
		frames = append(frames, link.Stored{Seq: w.State.Sent, Frame: frame})
	}
	w.Step.Blobs = nil // no frame of this protocol names one
	w.State.Upstream, err = json.Marshal(u.state)
	return frames, err
}

// tellNotApplied passes on a report that a setting has no effect.
func (u *upstream) tellNotApplied(report agent.Report) {
	if ev := report.Event; ev != nil && ev.Notice != nil && ev.Notice.Code == claude.NoticeThinkingIgnored {
		u.story.NotApplied("thinking", ev.Text)
	}
	change := report.Settings
	if change == nil || change.Refused == "" {
		return
	}
	s := change.Settings
	for _, member := range [][2]string{{"model", s.Model}, {"permissionMode", s.Mode}, {"thinking", s.Thinking}} {
		if member[1] != "" {
			u.story.NotApplied(member[0], change.Refused)
		}
	}
}
