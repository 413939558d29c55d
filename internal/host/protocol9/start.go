package protocol9

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/link"
	p9 "github.com/reins/reins/internal/link/protocol9"
	wire "github.com/reins/reins/wire/link"
)

// seatTime is short, as a controller can stop nothing to make room.
const seatTime = time.Second

// Start opens a session as section 6 of the protocol has it.
func (u *upstream) Start(ctx context.Context) error {
	w := u.w
	var request wire.SessionNew
	if err := w.LoadStart(&request); err != nil {
		return err
	}
	w.Begin()
	start, refusal := u.prepare(ctx, &request)
	if refusal == nil {
		refusal = refusalOf(w.Launch(ctx, start))
	}
	if ctx.Err() != nil {
		return ctx.Err() // the next host tries again
	}
	if refusal != nil {
		w.Step.Drop(run.StartSeq)
		u.story.Cwd = w.State.Cwd
		u.story.Refused(w.Run.Key, *refusal)
		return w.Finish(ctx, nil)
	}
	u.story.Created(w.State.Cwd)
	return w.Commit()
}

// refusalOf returns nil for nil.
func refusalOf(f *api.Failure) *wire.Refusal {
	if f == nil {
		return nil
	}
	refusal := &wire.Refusal{Reason: "session-spawn-failed", Detail: f.Message}
	switch {
	case f.Code == api.CodeOutsideRoots:
		refusal.Reason = "path-escapes-root"
	case f.Code == agent.CodeFolderUntrusted:
		refusal.Reason = "workspace-untrusted"
	case f.Code == api.CodeHostRefuses && strings.Contains(f.Message, strconv.Quote(string(home.AllowMCPCommands))):
		refusal.Reason = "mcp-descriptor-invalid"
	}
	return refusal
}

// prepare checks a session_new. Its workspace is made last, so that a refusal leaves none behind.
func (u *upstream) prepare(ctx context.Context, request *wire.SessionNew) (*link.Start, *wire.Refusal) {
	w := u.w
	asked, refusal := p9.LaunchOf(request.Request)
	if refusal != nil {
		return nil, refusal
	}
	if failure := w.Env.Launcher.Powers.Permit(asked); failure != nil {
		return nil, refusalOf(failure)
	}
	if w.Env.Launcher.NeedsSandbox(asked) {
		return nil, refusalOf(&api.Failure{
			Code:    api.CodeSandboxRequired,
			Message: "this host runs every agent, or this conversation, only in a sandbox, whose questions protocol 9 cannot carry",
		})
	}
	if failure := w.TakeSeat(ctx, seatTime); failure != nil {
		return nil, refusalOf(failure)
	}
	provide, refusal := u.host.Workspaces.choose(ctx, w.Run, request, asked.Resume != "")
	if refusal != nil {
		return nil, refusal
	}
	if len(asked.Extras.SettingSources) > 0 && asked.Mode != api.ModeBypass {
		return nil, p9.Refusal("permission-grant-shadows-settings",
			"settingSources needs the mode %s, as the controller's yes passes over their rules", api.ModeBypass)
	}
	if u.state.Timing, refusal = p9.TimingOf(request.Gate); refusal != nil {
		return nil, refusal
	}
	u.state.ThinkingTokens = asked.Extras.ThinkingTokens
	asked.Extras.GateSeconds = int64(u.state.Timing.Matcher.Seconds())
	if slices.ContainsFunc(asked.Extras.Plugins, func(p wire.Plugin) bool { return !filepath.IsAbs(p.Path) }) {
		return nil, p9.Refusal("path-not-absolute", "a plugin's path must be absolute")
	}
	for _, plugin := range asked.Extras.Plugins {
		u.state.Plugins = append(u.state.Plugins, plugin.Path)
	}
	cwd, refusal := provide()
	if refusal == nil && !filepath.IsAbs(cwd) {
		refusal = p9.Refusal("path-not-absolute", "cwd must be an absolute path")
	}
	return &link.Start{Session: w.State.Session, Agent: claude.Name, Cwd: cwd, Launch: asked}, refusal
}
