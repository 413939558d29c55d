package host

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/link/protocol9"
	"github.com/reins/reins/internal/workspace"
	wire "github.com/reins/reins/wire/link"
)

// plainRun is what a run for a plain controller adds to its checkpoint.
type plainRun struct {
	Key     string               `json:"key"`
	Story   protocol9.Story      `json:"story"`
	Timing  protocol9.Timing     `json:"timing,omitzero"`
	Pending map[string]*decision `json:"pending,omitempty"` // by the driver's ref
	Plugins []string             `json:"plugins,omitempty"` // their folders

	ThinkingTokens int64 `json:"thinking_tokens,omitempty"` // the budget that was last asked for
}

func (r *run) story() *protocol9.Story {
	s := &r.cp.Plain.Story
	s.Locate = workspace.Locate
	return s
}

// spawnPlain opens a session as section 6 of the protocol has it.
func (r *run) spawnPlain(ctx context.Context) error {
	var p wire.SessionNew
	if err := r.loadHeld(startSeq, &p); err != nil {
		return err
	}
	r.begin()
	start, refusal := r.opening(ctx, &p)
	if refusal == nil {
		if failure := r.launch(start); failure != nil {
			refusal = &wire.Refusal{Reason: reasonOf(failure), Detail: failure.Message}
		}
	}
	if ctx.Err() != nil {
		return ctx.Err() // the next host tries again
	}
	r.step.drop = append(r.step.drop, startSeq)
	if refusal != nil {
		r.story().Cwd = r.cp.Cwd
		r.story().Refused(r.key, *refusal)
		return r.finish(ctx, nil)
	}
	r.story().Created(r.cp.Cwd)
	return r.commit()
}

func reasonOf(f *api.Failure) wire.Reason {
	switch {
	case f.Code == api.CodeOutsideRoots:
		return "path-escapes-root"
	case f.Code == agent.CodeFolderUntrusted:
		return "workspace-untrusted"
	case f.Code == api.CodeHostRefuses && strings.Contains(f.Message, strconv.Quote(string(home.AllowMCPCommands))):
		return "mcp-descriptor-invalid"
	}
	return "session-spawn-failed"
}

// opening checks a session_new. Its workspace is made last, so that a refusal leaves none behind.
func (r *run) opening(ctx context.Context, p *wire.SessionNew) (*link.Start, *wire.Refusal) {
	h := r.host
	launch, refusal := protocol9.LaunchOf(p.Request)
	if refusal != nil {
		return nil, refusal
	}
	if failure := cmp.Or(h.permit(launch), r.takeSeat(ctx)); failure != nil {
		return nil, &wire.Refusal{Reason: reasonOf(failure), Detail: failure.Message}
	}
	provision, refusal := r.placePlain(ctx, p, launch.Resume != "")
	if refusal != nil {
		return nil, refusal
	}
	if len(launch.Extras.SettingSources) > 0 && launch.Mode != api.ModeBypass {
		return nil, protocol9.Refusal("permission-grant-shadows-settings", "settingSources needs the mode %s, as the controller's yes passes over their rules", api.ModeBypass)
	}
	if r.cp.Plain.Timing, refusal = protocol9.TimingOf(p.Gate); refusal != nil {
		return nil, refusal
	}
	r.cp.Plain.ThinkingTokens = launch.Extras.ThinkingTokens
	launch.Extras.GateSeconds = int64(r.cp.Plain.Timing.Matcher.Seconds())
	if slices.ContainsFunc(launch.Extras.Plugins, func(p wire.Plugin) bool { return !filepath.IsAbs(p.Path) }) {
		return nil, protocol9.Refusal("path-not-absolute", "a plugin's path must be absolute")
	}
	for _, plugin := range launch.Extras.Plugins {
		r.cp.Plain.Plugins = append(r.cp.Plain.Plugins, plugin.Path)
	}
	cwd, refusal := provision()
	if refusal == nil && !filepath.IsAbs(cwd) {
		refusal = protocol9.Refusal("path-not-absolute", "cwd must be an absolute path")
	}
	return &link.Start{Session: r.session(), Agent: claude.Name, Cwd: cwd, Launch: launch}, refusal
}

// takePlain acts on a controller's command. It passes over other kinds, as the protocol says.
func (r *run) takePlain(frame wire.Frame) error {
	switch p := frame.Payload.(type) {
	case *wire.SessionPrompt:
		r.story().Prompted()
		return r.enqueue(frame.Seq, &link.Prompt{ID: r.id + "-" + strconv.FormatInt(frame.Seq, 10), NewPrompt: api.NewPrompt{Text: p.Text}})
	case *wire.SessionCancel:
		for !r.step.wasReady && len(r.cp.Queue) > 0 {
			r.failFirst("It was cancelled before the agent read it.")
		}
		r.story().Cancelled(r.driver.Busy())
		r.cancel()
	case *wire.SessionConfigure:
		r.configurePlain(p)
	}
	return nil
}

func (r *run) configurePlain(p *wire.SessionConfigure) {
	change := api.Settings{Model: protocol9.Value(p.Model), Mode: protocol9.Value(p.PermissionMode)}
	if thinking, tokens, ok := protocol9.ThinkingOf(p.Thinking); !ok {
		r.story().NotApplied("thinking", "It must be "+protocol9.ThinkingTypes+".")
	} else if thinking != "" {
		change.Thinking, r.cp.Plain.ThinkingTokens = thinking, tokens
	}
	if modes := claude.Program().Capabilities.Modes; change.Mode != "" && !slices.Contains(modes, change.Mode) {
		r.story().NotApplied("permissionMode", "It must be one of "+strings.Join(modes, ", ")+".")
		change.Mode = ""
	}
	r.configure(change)
}

// tellNotApplied passes on a report that a setting has no effect.
func (r *run) tellNotApplied(report agent.Report) {
	if ev := report.Event; ev != nil && ev.Notice != nil && ev.Notice.Code == claude.NoticeThinkingIgnored {
		r.story().NotApplied("thinking", ev.Text)
	}
	change := report.Settings
	if change == nil || change.Refused == "" {
		return
	}
	for _, member := range [][2]string{{"model", change.Settings.Model}, {"permissionMode", change.Settings.Mode}, {"thinking", change.Settings.Thinking}} {
		if member[1] != "" {
			r.story().NotApplied(member[0], change.Refused)
		}
	}
}

// plainLine tells the controller of a line, and of what the driver makes of it.
func (r *run) plainLine(line []byte, cut bool) bool {
	call, from := r.story().Line(line, cut), len(r.step.Reports)
	known := r.driver.Line(line, cut, &r.step.Output)
	for _, report := range r.step.Reports[from:] {
		switch {
		case call != nil && report.Event != nil && report.Event.Ask != nil:
			r.seekDecision(report.Event.Ask.ID, call)
		case call != nil && report.Judged != nil:
			r.refusedHere(call.Use, report.Judged.Verdict)
		case report.Ask != nil && r.cp.Plain.Pending[report.Ask.Ref] != nil:
			r.decide(decided{ref: report.Ask.Ref, cause: protocol9.Unavailable("the turn was cancelled")})
		}
	}
	return known
}

// plainFrames turns the step into the outbox's next frames.
func (r *run) plainFrames() (frames []link.Stored) {
	story, online := r.story(), r.host.connection() != nil
	for _, report := range r.step.Reports {
		r.tellNotApplied(report)
		if end := report.End; end != nil && story.State != api.StateEnded {
			story.Ended(protocol9.Cause{Kind: end.Cause.Kind, Event: end.Cause.Event, Detail: cmp.Or(protocol9.Value(end.Failure).Message, "the host stopped the agent")})
		}
	}
	for _, payload := range story.Drain() {
		if _, delta := payload.(*wire.SessionDelta); delta && !online {
			continue
		}
		frame, err := protocol9.Encode(r.key, r.cp.Sent+1, payload)
		if err != nil {
			r.host.Log.Error("a frame cannot be sent", "run", r.id, "kind", payload.Kind(), "error", err)
			continue
		}
		r.cp.Sent++
		frames = append(frames, link.Stored{Seq: r.cp.Sent, Frame: frame})
	}
	r.step.Blobs = nil
	return frames
}
