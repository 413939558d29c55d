package requests

import (
	"cmp"
	"context"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/host/checks"
	"github.com/reins/reins/internal/host/folders"
	"github.com/reins/reins/internal/host/launch"
	"github.com/reins/reins/internal/host/rules"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/link"
)

// Agents answers what a session would meet on this host, without starting one.
type Agents struct {
	Launcher *launch.Launcher
	Folders  *folders.Folders
	Rules    *rules.Rules
	Writers  run.Writers
}

// Check refuses what a start would refuse.
func (a Agents) Check(ctx context.Context, request link.Check) (done link.Done, _ *api.Failure) {
	if failure := a.Folders.CheckUnder(request.Cwd, request.Worktree, request.Under); failure != nil {
		return done, failure
	}
	cwd, failure := a.Folders.CheckWorktree(ctx, request.Cwd, request.Worktree, request.Wish)
	if failure != nil {
		return done, failure
	}
	launch := agent.Launch{Settings: request.Settings, Confinement: request.Confinement, Guest: request.Guest}
	spec, failure := a.Launcher.Check(request.Agent, cwd, launch)
	if failure == nil {
		failure = a.checkCommands(request, spec)
	}
	if failure != nil || request.Conversation == "" {
		return done, failure
	}
	return done, a.Writers.InUse(spec.Program, a.Folders.Machine, request.Conversation, proc.ID{}, "Quit it, and import again.")
}

// checkCommands refuses a set-up or a check of the repository's that could not run.
func (a Agents) checkCommands(request link.Check, spec launch.Spec) *api.Failure {
	if check := request.AutoCheck; check != nil {
		if _, failure := checks.Choose(a.Folders, spec.Cwd, check.Command, spec.Launch.Sandboxed); failure != nil {
			return failure
		}
	}
	if request.Worktree == "" {
		return nil
	}
	return a.Folders.CheckSetup(request.Cwd, request.Worktree, spec.Launch.Sandboxed)
}

// ListModels returns those that an agent offers.
func (a Agents) ListModels(ctx context.Context, request link.ListModels) ([]api.Model, *api.Failure) {
	return a.Launcher.Models(ctx, request.Agent)
}

// Judge answers a check or a replay of the policy. Nothing runs, and nothing is recorded.
func (a Agents) Judge(_ context.Context, request link.Judge) (verdicts link.Verdicts, _ *api.Failure) {
	firstRoot := a.Folders.Roots()[0]
	for i := range request.Calls {
		request.Calls[i].Cwd = cmp.Or(request.Calls[i].Cwd, firstRoot)
	}
	if request.Draft != nil {
		g, err := a.Rules.Drafted(*request.Draft)
		if err != nil {
			return verdicts, &api.Failure{Code: api.CodeInvalidPolicy, Message: "The host " + a.Folders.HostName + " cannot read it: " + err.Error()}
		}
		verdicts.Drafted = rules.Verdicts(g, request.Calls)
	}
	verdicts.InForce = rules.Verdicts(a.Rules.Gate(), request.Calls)
	return verdicts, nil
}
