package host

import (
	"cmp"
	"context"
	"runtime"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/build"
	"github.com/reins/reins/internal/base/secret"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host/background"
	"github.com/reins/reins/internal/host/crash"
	"github.com/reins/reins/internal/host/diskfull"
	"github.com/reins/reins/internal/host/door"
	"github.com/reins/reins/internal/host/folders"
	"github.com/reins/reins/internal/host/hostdb"
	"github.com/reins/reins/internal/host/launch"
	"github.com/reins/reins/internal/host/leftovers"
	"github.com/reins/reins/internal/host/mask"
	"github.com/reins/reins/internal/host/meshtool"
	"github.com/reins/reins/internal/host/protocol9"
	"github.com/reins/reins/internal/host/requests"
	"github.com/reins/reins/internal/host/rules"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/host/sandboxes"
	"github.com/reins/reins/internal/host/settings"
	"github.com/reins/reins/internal/host/terminals"
	"github.com/reins/reins/internal/host/uplink"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/terminal/control"
)

// host has the parts. No part knows it: each is given only what it needs.
type host struct {
	Options
	db       *hostdb.DB
	scrubber *scrubber

	rules    *rules.Rules
	settings *settings.Settings
	folders  *folders.Folders
	launcher *launch.Launcher
	disk     *diskfull.Watch

	runs      *run.Registry
	protocol9 *protocol9.Host
	uplink    *uplink.Uplink
	leftovers leftovers.Worktrees
	watcher   *background.Watcher
	tunnels   *uplink.Tunnels
}

// load makes the parts that runs depend on.
func (h *host) load() error {
	machine, err := rules.Machine(h.Home, h.Name, h.Credential.HostID)
	if err != nil {
		return err
	}
	if h.rules, err = rules.Load(h.db, h.Home, machine, h.Log); err != nil {
		return err
	}
	h.rules.HubSecrets = h.Config.HubSecrets
	powers := rules.Powers{HostName: h.Name, Allowed: h.Config.Host.Allow}
	defaults := settings.Defaults{Protocol9: h.Config.Protocol9, Roots: h.Roots}
	defaults.ControllerURL = cmp.Or(defaults.ControllerURL, h.Credential.ControllerURL)
	defaults.DecisionURL = cmp.Or(defaults.DecisionURL, h.Credential.DecisionURL)
	defaults.AgentHome = cmp.Or(defaults.AgentHome, machine.ClaudeFolder())
	if h.settings, err = settings.Load(h.db, powers, defaults); err != nil {
		return err
	}
	h.folders = &folders.Folders{Home: h.Home, HostName: h.Name, Machine: machine, Roots: h.settings.Roots, Log: h.Log}
	boxes := &sandboxes.Sandboxes{
		Home: h.Home, HostName: h.Name, Config: h.Config, HubURLs: []string{h.Credential.Hub, defaults.ControllerURL, defaults.DecisionURL},
		Rules: h.rules, Programs: h.Outside.Programs, Executable: h.Outside.Executable, Probe: h.Outside.ProbeSandbox,
	}
	h.folders.Sandboxes = folders.Sandboxes{
		Always: boxes.Always(), Available: boxes.Available, Inside: boxes.Inside,
		Hides: func(top string) func(string) bool { return h.rules.Files(top, top, "").Protected },
	}
	h.launcher = &launch.Launcher{Options: launch.Options{
		Home: h.Home, Config: h.Config.Host, Programs: launch.Programs{HostName: h.Name, All: h.Outside.Programs},
		Powers: powers, Rules: h.rules, Folders: h.folders, Sandboxes: boxes,
		Keeper: h.Outside.Keeper, Executable: h.Outside.Executable, Log: h.Log,
	}}
	h.disk = &diskfull.Watch{Home: h.Home, HostName: h.Name, Log: h.Log}
	return nil
}

// join makes the runs, which live by life, and the link that carries them.
func (h *host) join(life context.Context, crashes *crash.Log) {
	h.watcher = background.NewWatcher(h.Log)
	h.runs = run.NewRegistry(life, run.Env{
		Home: h.Home, HomeGone: h.HomeGone, HostName: h.Name, Log: h.Log, Hub: h.Credential,
		DB: h.db, Rules: h.rules, Folders: h.folders, Launcher: h.launcher, Disk: h.disk, Crashes: crashes,
		MaxSessions: h.MaxSessions, ParkAfter: h.Config.Host.ParkAfter.Or(home.DefaultParkAfter),
		Jobs: jobs, KindOf: h.kindOf, Forgotten: h.scrubber.request, MayHaveStarted: h.watcher.Look,
	})
	h.protocol9 = &protocol9.Host{
		Hub: h.Credential, DB: h.db, Settings: h.settings, Runs: h.runs, Log: h.Log,
		Workspaces: protocol9.Workspaces{Settings: h.settings, Folders: h.folders, Rules: h.rules, Runs: h.runs},
	}
	table := requests.NewTable(h.Name, h.Log, func() *secret.Set { return mask.HostSecrets(h.folders.Machine) })
	h.uplink = uplink.New(uplink.Options{
		Hub: h.Credential, Generation: h.db.Generation, Settings: h.settings, Runs: h.runs, Rules: h.rules, Disk: h.disk,
		Requests: table, Log: h.Log, Describe: h.describe, View: terminals.Panes{Runs: h.runs}.View,
		PolicyChanged: func() {
			h.scrubber.request() // the grants of a removed session may just have gone
			h.runs.PolicyChanged()
		},
		OtherPeer: h.protocol9.NewPeer,
	})
	ports := &background.Ports{Runs: h.runs, OnlySandboxed: h.launcher.Sandboxes.Always()}
	h.tunnels = &uplink.Tunnels{Life: life, Hub: h.Credential, Dial: ports.Dial}
	h.addHandlers(table)
}

// kindOf is the one place where runs are told apart.
func (h *host) kindOf(cp *run.Checkpoint) (run.Kind, error) {
	switch {
	case cp.Upstream != nil:
		return h.protocol9.KindOf(cp)
	case cp.Terminal != nil:
		return run.Kind{Upstream: run.Hub, Process: terminals.ProcessOf(cp)}, nil
	}
	return run.Kind{Upstream: run.Hub, Process: run.Headless}, nil
}

// hookHandler answers the control socket.
func (h *host) hookHandler(life context.Context) func(context.Context, control.Call) (any, func(bool)) {
	tools := meshtool.Tools{Life: life, Runs: h.runs, Rules: h.rules, Hub: h.Credential}
	socket := &terminals.Socket{
		Life: life, Runs: h.runs, Folders: h.folders, Launcher: h.launcher, Refusal: h.protocol9.RefuseTerminals(), CheckMember: tools.CheckMember,
	}
	return func(ctx context.Context, call control.Call) (any, func(bool)) {
		switch call.Op {
		case control.OpTool:
			return tools.Answer(ctx, call)
		case control.OpConnect, control.OpOutside:
			return door.Door{Runs: h.runs}.Answer(ctx, call)
		}
		return socket.Answer(ctx, call)
	}
}

func (h *host) describe() *link.Describe {
	d := &link.Describe{
		Name: h.Name, OS: runtime.GOOS, Version: build.Version(), Roots: h.settings.Roots(), Policy: h.rules.Describe(),
		Agents: []string{}, Capabilities: map[string]api.Capabilities{}, Labels: h.Labels, MaxSessions: h.MaxSessions, Trouble: h.disk.Trouble(),
		Features: features(),
	}
	guard := h.Home.Guard(h.Config)
	d.Sandbox, d.Logins = &api.HostSandbox{Available: true, Always: h.launcher.Sandboxes.Always(), Guarded: guard.Guarded}, guard.Logins
	if err := h.launcher.Sandboxes.Available(); err != nil {
		d.Sandbox.Available, d.Sandbox.Why = false, err.Error()
	}
	for _, power := range h.Config.Host.Allow {
		d.Allow = append(d.Allow, string(power))
	}
	for _, p := range h.launcher.Programs.All {
		if _, failure := h.launcher.Programs.Find(p); failure == nil {
			d.Agents, d.Capabilities[p.Name] = append(d.Agents, p.Name), p.Capabilities
		}
	}
	return d
}
