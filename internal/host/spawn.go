package host

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/agent/codex"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/workspace"
)

// startSeq is the place of [link.Start] in a run's lane.
const startSeq = 1

// spawn starts the agent, or ends the run with the reason why not. After a
// crash it is simply done again: a keeper starts at most one agent.
func (r *run) spawn(ctx context.Context) error {
	h := r.host
	if r.plain {
		return r.spawnPlain(ctx)
	}
	if r.bridged() {
		return r.attach()
	}
	var start link.Start
	if err := r.loadHeld(startSeq, &start); err != nil {
		return err
	}
	// A run that the hub gave up on may still be on its way out.
	for _, other := range h.allRuns() {
		if other != r && other.session() == r.session() && other.disowned.Load() && !underTerminal(other.dir) && !r.disowned.Load() {
			select {
			case <-other.ended:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	if r.disowned.Load() {
		return r.finish(ctx, nil)
	}
	r.begin()
	var failure *api.Failure
	if !r.keeperAlive() { // else an earlier attempt has started it
		failure = h.trouble()
	}
	if failure == nil {
		failure = r.takeSeat(ctx)
	}
	if failure == nil {
		failure = r.enterWorktree(ctx, &start)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	} else if failure != nil {
		return r.finish(ctx, failure)
	}
	r.cp.Home, r.cp.Tip = h.homeOf(start.Agent, start.Launch.Resume), cmp.Or(r.cp.Tip, start.Tip)
	if start.Agent == claude.Name && start.Launch.Resume != "" && !start.Launch.Fork && !r.keeperAlive() {
		if err := r.catchUp(start.Launch.Resume); err != nil {
			return err
		}
	}
	if failure := r.launch(&start); failure != nil {
		return r.finish(ctx, failure)
	}
	r.launched()
	return r.commit()
}

func (r *run) launch(start *link.Start) *api.Failure {
	h, out := r.host, &r.step.Output
	p, cwd, failure := h.check(start.Agent, start.Cwd, start.Launch)
	if failure != nil {
		return failure
	}
	r.cp.Protocol, r.cp.Cwd, r.cp.Workspace = p.Protocol, cwd, WorkspaceOf(h.machine, cwd)
	path, failure := h.find(p)
	if failure != nil {
		return failure
	}
	if p.Protocol == claude.Name && start.Launch.Resume != "" && !start.Launch.Fork && !r.keeperAlive() {
		if failure := h.conversationFree(r.claudeFolder(), start.Launch.Resume, proc.ID{}, inUseAdvice); failure != nil {
			return failure
		}
	}
	place := agent.Place{Command: p.Command, Cwd: cwd, Env: r.cp.Home.environment(h.environment(cwd, start.Launch))}
	warnings := out
	if start.Woken || r.replacing() { // the log has them from the process before
		warnings = new(agent.Output)
	}
	if place.Trust, failure = h.trustIn(p, r.machine(), cwd, warnings); failure != nil {
		return failure
	}
	if x := start.Launch.Extras; x != nil && place.Trust != agent.TrustAll && slices.ContainsFunc(x.SettingSources, func(s string) bool { return s != "user" }) {
		return &api.Failure{Code: agent.CodeFolderUntrusted, Message: "A folder's settings can run commands, and " + cwd + " is not trusted. Run `reins trust` there."}
	}
	var err error
	place.Dir = r.dir
	if place.Mesh, err = h.meshCommand(r.cp.Member); err == nil && p.Survey != nil {
		if place.Findings, failure = p.Survey(place, r.hooks(), warnings); failure != nil {
			return failure
		}
	}
	if err == nil {
		err = h.startKeeper(r.dir, path, p, place, start.Launch)
	}
	if err != nil {
		return &api.Failure{Code: api.CodeAgentFailed, Message: "The agent could not be started: " + err.Error()}
	}
	if !p.Capabilities.Provisional { // else the driver does, and what an earlier run said is nearer the truth
		out.Report(agent.Report{Capabilities: &p.Capabilities})
	}
	if !start.Launch.Fork {
		r.cp.Conversation = start.Launch.Resume
	}
	if p.MayHang && !r.plain {
		r.cp.Try = cmp.Or(r.cp.Try, tryFirst)
	}
	r.driver = p.Start(place, start.Launch, r.hooks(), out)
	if d, ok := r.driver.(*codex.Driver); ok && r.cp.Conversation != "" {
		d.CatchUp(r.cp.Tip, out)
	}
	return nil
}

func (h *Host) startKeeper(dir, path string, p agent.Program, place agent.Place, launch agent.Launch) error {
	exe, err := h.exe()
	if err != nil {
		return err
	}
	place.Dir = dir
	for name, content := range place.Findings.Files {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		if err := home.Dir(dir).WriteFile(name, content); err != nil {
			return err
		}
	}
	args, env := p.Prepare(place, launch)
	return keeper.Start(exe, dir, keeper.Spec{Path: path, Args: slices.Concat(p.Command[1:], args), Dir: place.Cwd, Env: env, JournalCap: h.Config.Host.JournalCap()})
}

// check says whether a run could start as asked, and returns its agent and its folder without symlinks.
func (h *Host) check(name, cwd string, launch agent.Launch) (agent.Program, string, *api.Failure) {
	p, failure := h.program(name)
	if failure == nil {
		failure = cmp.Or(agent.Check(&p.Capabilities, launch), h.permit(launch))
	}
	if failure == nil {
		cwd, failure = h.checkFolder(cwd)
	}
	return p, cwd, failure
}

func (h *Host) checkFolder(cwd string) (string, *api.Failure) {
	fail := func(code, format string, args ...any) (string, *api.Failure) {
		return "", &api.Failure{Code: code, Message: fmt.Sprintf(format, args...)}
	}
	if !filepath.IsAbs(cwd) {
		return fail(api.CodeInvalid, "The folder %q is not an absolute path.", cwd)
	}
	real, err := filepath.EvalSymlinks(cwd)
	if info, statErr := os.Stat(real); err != nil || statErr != nil || !info.IsDir() {
		return fail(api.CodeFolderMissing, "There is no folder %s on the host %s.", cwd, h.Name)
	}
	own := h.machine.Resolve(string(h.Home))
	if workspace.Within(own, real) && !workspace.Within(filepath.Join(own, "worktrees"), real) {
		return fail(api.CodeOutsideRoots, "%s is in reins' own folder, where no agent may work.", cwd)
	}
	if !slices.ContainsFunc(h.roots(), func(root string) bool { return workspace.Within(h.machine.Resolve(root), h.rooted(real)) }) {
		return fail(api.CodeOutsideRoots, "%s is outside the roots of the host %s (%s). Add it with --root, or to roots in config.toml, and restart the host.",
			cwd, h.Name, strings.Join(h.roots(), ", "))
	}
	return real, nil
}
