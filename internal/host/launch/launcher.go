// Package launch is the one door through which reins starts an agent.
//
// Before a host starts one, its folder is checked against the host's roots, its launch against what the
// owner allows, and its environment and the folder's own configuration are cut down to what it may have.
package launch

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host/folders"
	"github.com/reins/reins/internal/host/rules"
	"github.com/reins/reins/internal/host/sandboxes"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/terminal/control"
	wire "github.com/reins/reins/wire/link"
)

// Options are what a [Launcher] needs.
type Options struct {
	Home      home.Dir
	Config    home.HostConfig
	Programs  Programs
	Powers    rules.Powers
	Rules     *rules.Rules
	Folders   *folders.Folders
	Sandboxes *sandboxes.Sandboxes
	Keeper    func(dir string) Keeper
	// Executable returns the reins that keepers run, as [PinOnce] does.
	Executable func() (string, error)
	Log        *slog.Logger
}

// Launcher is safe for concurrent use.
type Launcher struct {
	Options
	catalogues catalogues
}

// Check says whether a run could start as asked, and returns the part of its spec that follows from that.
func (l *Launcher) Check(name, cwd string, launch agent.Launch) (spec Spec, failure *api.Failure) {
	spec.Launch = launch
	if spec.Program, failure = l.Programs.Named(name); failure != nil {
		return spec, failure
	}
	if failure = cmp.Or(agent.Check(&spec.Program.Capabilities, launch), l.Powers.Permit(launch)); failure != nil {
		return spec, failure
	}
	if spec.Cwd, failure = l.Folders.Check(cwd); failure != nil {
		return spec, failure
	}
	spec.Launch.Confinement, failure = l.Confinement(cwd, launch)
	return spec, failure
}

// Spec is a launch that has passed [Launcher.Check].
type Spec struct {
	Program agent.Program
	Cwd     string // without symlinks
	Launch  agent.Launch

	Path    string // as [Programs.Find] gives it
	Session string
	Dir     string // the run's folder
	Home    *rules.AgentHome
	Member  *api.Join // if it is to have the mesh's tools
	Hooks   agent.Hooks
	// Again is set where the session's log has the warnings of an earlier process already.
	Again bool
}

// Start starts a session's agent under a keeper, and returns its driver with the handshake in out.
// After a crash it may simply be called again: a keeper starts at most one agent.
func (l *Launcher) Start(ctx context.Context, spec Spec, out *agent.Output) (agent.Driver, *api.Failure) {
	p, warnings := spec.Program, out
	if spec.Again {
		warnings = new(agent.Output)
	}
	place := l.place(p, spec.Cwd, spec.Dir, spec.Launch)
	place.Env = spec.Home.Environment(place.Env)

	var failure *api.Failure
	trust := folderTrust{l.Folders, l.Rules, p, spec.Home.In(l.Folders.Machine)}
	if place.Trust, failure = trust.levelIn(spec.Cwd, warnings); failure != nil {
		return nil, failure
	}
	if place.Trust != agent.TrustAll && wantsFolderSettings(spec.Launch) {
		return nil, &api.Failure{
			Code:    agent.CodeFolderUntrusted,
			Message: "A folder's settings can run commands, and " + spec.Cwd + " is not trusted. Run `reins trust` there.",
		}
	}
	if place.Mesh, failure = l.toolsOf(spec); failure != nil {
		return nil, failure
	}
	if p.Survey != nil {
		if place.Findings, failure = p.Survey(place, spec.Hooks, warnings); failure != nil {
			return nil, failure
		}
	}
	command := slices.Concat([]string{spec.Path}, p.Command[1:])
	if spec.Launch.Sandboxed {
		place, command, failure = l.confine(ctx, spec, place, warnings)
	} else if err := writeFiles(place); err != nil {
		failure = notStarted(err)
	}
	if failure != nil {
		return nil, failure
	}
	if err := l.startKeeper(spec.Dir, command, p, place, spec.Launch); err != nil {
		return nil, notStarted(err)
	}
	if !p.Capabilities.Provisional { // else the driver reports them, and what an earlier run said is nearer the truth
		out.Report(agent.Report{Capabilities: &p.Capabilities})
	}
	return p.Start(place, spec.Launch, spec.Hooks, out), nil
}

func wantsFolderSettings(launch agent.Launch) bool {
	return launch.Extras != nil && slices.ContainsFunc(launch.Extras.SettingSources, func(source string) bool { return source != "user" })
}

func notStarted(err error) *api.Failure {
	return &api.Failure{Code: api.CodeAgentFailed, Message: "The agent could not be started: " + err.Error()}
}

func (l *Launcher) place(p agent.Program, cwd, dir string, launch agent.Launch) agent.Place {
	var asked *wire.Env
	if launch.Extras != nil {
		asked = &launch.Extras.Env
	}
	return agent.Place{Command: p.Command, Cwd: cwd, Dir: dir, Env: narrow(os.Environ(), l.Config, asked, cwd)}
}

// toolsOf returns the command of reins' own MCP server, or nil if the agent needs none.
func (l *Launcher) toolsOf(spec Spec) ([]string, *api.Failure) {
	if spec.Launch.Sandboxed {
		return control.SandboxTools(sandbox.InnerReins, sandbox.InnerHome, spec.Member, l.Sandboxes.HasWayOut()), nil
	} else if spec.Member == nil {
		return nil, nil
	}
	exe, err := l.Executable()
	if err != nil {
		return nil, notStarted(err)
	}
	return control.MeshCommand(exe, l.Home, spec.Member.CanSpawn), nil
}

func writeFiles(place agent.Place) error {
	for name, content := range place.Findings.Files {
		if err := os.MkdirAll(place.Dir, 0o700); err != nil {
			return err
		}
		if err := home.Dir(place.Dir).WriteFile(name, content); err != nil {
			return err
		}
	}
	return nil
}

// startKeeper starts one in dir, for a command that the program's own arguments follow.
func (l *Launcher) startKeeper(dir string, command []string, p agent.Program, place agent.Place, launch agent.Launch) error {
	exe, err := l.Executable()
	if err != nil {
		return err
	}
	args, env := p.Prepare(place, launch)
	return l.Keeper(dir).Start(exe, keeper.Spec{
		Path: command[0], Args: slices.Concat(command[1:], args), Dir: place.Cwd, Env: env, JournalCap: l.Config.JournalCap(),
	})
}
