package launch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/host/rules"
	"github.com/reins/reins/internal/host/sandboxes"
	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/workspace"
)

// NeedsSandbox reports whether a launch may run only in one. The hub may not know that its conversation has been in one,
// as after an import or a restore.
func (l *Launcher) NeedsSandbox(launch agent.Launch) bool {
	_, wasSandboxed := l.Sandboxes.Marked(launch.Resume)
	return launch.Sandboxed || wasSandboxed || l.Sandboxes.Always()
}

// Confinement returns the one that an agent gets which asks for cwd as launch does. Its folders have no symlinks, and lie outside the workspace.
func (l *Launcher) Confinement(cwd string, launch agent.Launch) (c api.Confinement, _ *api.Failure) {
	machine := l.Folders.Machine
	c.Sandboxed = l.NeedsSandbox(launch)
	top := rules.WorkspaceOf(machine, cwd)
	for _, given := range launch.AddDirs {
		dir, failure := l.Folders.Check(given)
		if failure != nil {
			return c, failure
		} else if workspace.Within(dir, machine.Resolve(machine.UserHome)) {
			return c, tooWide(given, "is or contains the home")
		} else if workspace.Within(dir, top) && dir != top {
			return c, tooWide(given, "contains the workspace")
		}
		// One that lies in the workspace adds nothing, and its agent could make it a link to anywhere.
		if !workspace.Within(top, dir) && !workspace.Within(top, given) && !slices.Contains(c.AddDirs, dir) {
			c.AddDirs = append(c.AddDirs, dir)
		}
	}
	if !c.Sandboxed {
		return c, nil
	}
	for _, given := range append([]string{cwd}, launch.AddDirs...) {
		if failure := sandboxes.CheckLinks(machine, given); failure != nil {
			return c, failure
		}
	}
	// In a folder that is no repository, nothing tells a person's link from one that another sandbox has put there since.
	if repo, marked := l.Sandboxes.Marked(launch.Resume); marked && machine.Resolve(cwd) != filepath.Clean(cwd) && repo != machine.RepoOf(top) {
		return c, &api.Failure{Code: api.CodePathEscape, Message: fmt.Sprintf(
			"This conversation was in %s, and %s now leads to %s by a symlink. If you mean that, start a session there.", repo, cwd, top)}
	}
	return c, l.Sandboxes.Check(append([]string{top}, c.AddDirs...), launch.Guest)
}

func tooWide(dir, why string) *api.Failure {
	return &api.Failure{Code: api.CodeInvalid, Message: fmt.Sprintf("The added folder %s %s. Add a narrower one.", dir, why)}
}

// confine returns the place as the agent finds it in its sandbox, and the command that starts it there.
func (l *Launcher) confine(
	ctx context.Context, spec Spec, place agent.Place, warnings *agent.Output,
) (_ agent.Place, command []string, _ *api.Failure) {
	request := l.sandboxRequest(spec, place, os.Environ())
	if names := request.Needs.LeftOut; names != nil {
		warnings.Notice(api.LevelInfo, "sandbox_left_out", "These have a credential written in the agent's settings, so the sandbox lacks them: "+
			text.Line(strings.Join(names, ", "), 500)+". To keep one, have it refer to a variable, and list that in the host's env_keep.")
	}
	if !l.Keeper(spec.Dir).Alive() { // else an earlier worker has got this far
		if failure := l.Sandboxes.Prepare(ctx, request); failure != nil {
			return place, nil, failure
		}
	}
	warden, err := l.Sandboxes.Warden(spec.Dir)
	if err != nil {
		return place, nil, notStarted(err)
	}
	place.Env, place.Dir = request.Env, sandbox.InnerFiles
	return place, append(warden, request.Command...), nil
}

// sandboxRequest describes the sandbox of an agent that is started from an environment.
func (l *Launcher) sandboxRequest(spec Spec, place agent.Place, inherited []string) sandboxes.Request {
	p, machine := spec.Program, spec.Home.In(l.Rules.Gate())
	var needs agent.Needs
	if p.Needs != nil {
		all := place
		all.Env = spec.Home.Environment(inherited)
		needs = p.Needs(machine, all, spec.Launch)
	}
	return sandboxes.Request{
		RunDir: spec.Dir, Machine: machine, Program: p, Command: slices.Concat([]string{spec.Path}, p.Command[1:]),
		Env: sandboxEnv(spec.Home.Environment(inherited), l.Config, needs, spec.Cwd), Needs: needs, Files: place.Findings.Files,
		Placed: gate.Call{
			Cwd: spec.Cwd, Workspace: rules.WorkspaceOf(machine, spec.Cwd), Agent: p.Name,
			Session: spec.Session, Confinement: spec.Launch.Confinement,
		},
	}
}
