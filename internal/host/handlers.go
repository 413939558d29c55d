package host

import (
	"context"

	"github.com/reins/reins/internal/host/background"
	"github.com/reins/reins/internal/host/checks"
	"github.com/reins/reins/internal/host/leftovers"
	"github.com/reins/reins/internal/host/requests"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/host/teardown"
	"github.com/reins/reins/internal/host/terminals"
	"github.com/reins/reins/internal/host/undo"
	wire "github.com/reins/reins/wire/link"
)

// addHandlers lists every request that a host answers.
func (h *host) addHandlers(t *requests.Table) {
	agents := requests.Agents{Launcher: h.launcher, Folders: h.folders, Rules: h.rules, Writers: run.Writers{Runs: h.runs}}
	requests.Handle(t, requests.InTurn, agents.Check)
	requests.Handle(t, requests.InTurn, agents.Judge)
	requests.Handle(t, requests.AtOnce, agents.ListModels)

	review := &requests.Review{Folders: h.folders, Rules: h.rules}
	requests.Handle(t, requests.InTurn, review.ListFolder)
	requests.Handle(t, requests.InTurn, review.ReadFile)
	requests.Handle(t, requests.InTurn, review.Diff)
	requests.Handle(t, requests.InTurn, review.Patch)
	requests.Handle(t, requests.AtOnce, new(requests.Branches).Read)
	requests.Handle(t, requests.InTurn, (&checks.Trees{Folders: h.folders, Rules: h.rules}).Read)

	turns := undo.Turns{Folders: h.folders, Runs: h.runs}
	requests.Handle(t, requests.InTurn, turns.List)
	requests.Handle(t, requests.InTurn, turns.CheckFork)
	requests.Handle(t, requests.InTurn, turns.Drop)

	worktrees := requests.Worktrees{Folders: h.folders, Runs: h.runs, Log: h.Log, Teardown: &teardown.AtRelease{Launcher: h.launcher}}
	requests.Handle(t, requests.InTurn, worktrees.List)
	requests.Handle(t, requests.InTurn, worktrees.Bases)
	requests.Handle(t, requests.InTurn, worktrees.Release)
	h.leftovers = leftovers.Worktrees{Home: h.folders.Worktrees(), Keep: h.Config.Host.KeepWorktrees.Duration, Release: worktrees.Release, Log: h.Log}

	commands := background.Commands{Runs: h.runs, Watcher: h.watcher}
	requests.Handle(t, requests.InTurn, commands.List)
	requests.Handle(t, requests.InTurn, commands.Output)
	requests.Handle(t, requests.InTurn, commands.Stop)
	requests.Handle(t, requests.AtOnce, h.tunnels.Open)

	panes := terminals.Panes{Runs: h.runs, Powers: h.launcher.Powers, OnlySandboxed: h.launcher.Sandboxes.Always(), Typed: h.uplink.Repaint}
	requests.Handle(t, requests.AtOnce, panes.TypeKeys)

	transcripts := requests.Transcripts{Settings: h.settings, Folders: h.folders, Hub: h.Credential, Unmasked: h.uplink.Unmasked}
	requests.Handle(t, requests.InTurn, transcripts.Titles)
	requests.HandleService(t, transcripts.List)
	requests.HandleService(t, transcripts.Tail)
	requests.HandleService(t, transcripts.Deliver)

	workspaces := h.protocol9.Workspaces
	requests.HandleService(t, workspaces.List)
	requests.HandleService(t, workspaces.Release)
	requests.HandleService(t, workspaces.ReleaseMany)
	requests.HandleService(t, workspaces.ListFolder)
	requests.HandleService(t, workspaces.ReadFile)
	requests.HandleService(t, h.protocol9.ListSessions)
	requests.HandleService(t, func(_ context.Context, request *wire.HostConfigure) wire.Payload {
		return h.settings.Configure(request, func() int { return len(h.runs.Unended()) })
	})
}
