// Package launch is the one door through which reins starts an agent.
//
// Before a host starts one, its folder is checked against the host's roots, its launch against what the
// owner allows, and its environment and the folder's own configuration are cut down to what it may have.
package launch

import (
	"cmp"
	"log/slog"
	"os"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host/folders"
	"github.com/reins/reins/internal/host/rules"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/terminal/control"
	wire "github.com/reins/reins/wire/link"
)

// Options are what a [Launcher] needs.
type Options struct {
	Home     home.Dir
	Config   home.HostConfig
	Programs Programs
	Powers   rules.Powers
	Rules    *rules.Rules
	Folders  *folders.Folders
	Keeper   func(dir string) Keeper
	// Executable returns the reins that keepers run, as [PinOnce] does.
	Executable func() (string, error)
	Log        *slog.Logger
}

// Launcher is safe for concurrent use.
type Launcher struct {
	Options
	catalogues catalogues
}

// Check says whether a run could start as asked, and returns its agent and its folder without symlinks.
func (l *Launcher) Check(name, cwd string, launch agent.Launch) (agent.Program, string, *api.Failure) {
	p, failure := l.Programs.Named(name)
	if failure == nil {
		failure = cmp.Or(agent.Check(&p.Capabilities, launch), l.Powers.Permit(launch))
	}
	if failure == nil {
		cwd, failure = l.Folders.Check(cwd)
	}
	return p, cwd, failure
}

// Spec is a launch that has passed [Launcher.Check].
type Spec struct {
	Program agent.Program
	Path    string // as [Programs.Find] gives it
	Cwd     string
	Launch  agent.Launch
	Dir     string // the run's folder
	Home    *rules.AgentHome
	Member  *api.Join // if it is to have the mesh's tools
	Hooks   agent.Hooks
	// Again is set where the session's log has the warnings of an earlier process already.
	Again bool
}

// Start starts a session's agent under a keeper, and returns its driver with the handshake in out.
// After a crash it may simply be called again: a keeper starts at most one agent.
func (l *Launcher) Start(spec Spec, out *agent.Output) (agent.Driver, *api.Failure) {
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
	if spec.Member != nil {
		exe, err := l.Executable()
		if err != nil {
			return nil, notStarted(err)
		}
		place.Mesh = control.MeshCommand(exe, l.Home, spec.Member.CanSpawn)
	}
	if p.Survey != nil {
		if place.Findings, failure = p.Survey(place, spec.Hooks, warnings); failure != nil {
			return nil, failure
		}
	}
	if err := l.startKeeper(spec.Path, p, place, spec.Launch); err != nil {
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

func (l *Launcher) startKeeper(path string, p agent.Program, place agent.Place, launch agent.Launch) error {
	exe, err := l.Executable()
	if err != nil {
		return err
	}
	for name, content := range place.Findings.Files {
		if err := os.MkdirAll(place.Dir, 0o700); err != nil {
			return err
		}
		if err := home.Dir(place.Dir).WriteFile(name, content); err != nil {
			return err
		}
	}
	args, env := p.Prepare(place, launch)
	return l.Keeper(place.Dir).Start(exe, keeper.Spec{
		Path: path, Args: slices.Concat(p.Command[1:], args), Dir: place.Cwd, Env: env, JournalCap: l.Config.JournalCap(),
	})
}
