// Package checks runs a session's check, and ties its result to the exact files that it ran on.
package checks

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/host/folders"
	"github.com/reins/reins/internal/host/repofile"
	"github.com/reins/reins/internal/host/rules"
	"github.com/reins/reins/internal/host/run"
)

// Plan is a check that is about to run. A job saves it, so that after a crash the result still belongs to those files.
type Plan struct {
	Command string `json:"command"`
	Cwd     string `json:"cwd"`
	Tree    string `json:"tree,omitempty"`
}

// Perform implements [run.Performer].
func Perform(ctx context.Context, j *run.Job) *api.Failure {
	var (
		args run.CheckArgs
		plan Plan
	)
	if failure := cmp.Or(j.Args(&args), j.Load(&plan)); failure != nil {
		return failure
	}
	if plan.Command == "" {
		var failure *api.Failure
		if plan, failure = prepare(ctx, j, args); failure != nil {
			return failure
		}
		if last := args.Last; last != nil && last.Passed && last.Command == plan.Command && last.Tree == plan.Tree && plan.Tree != "" {
			j.Result.Check = new(last.Against(plan.Tree)) // the turn has changed nothing
			return nil
		}
		if failure := j.Save(ctx, plan); failure != nil {
			return failure
		}
	}
	return Run(ctx, j, "check", plan)
}

func prepare(ctx context.Context, j *run.Job, args run.CheckArgs) (Plan, *api.Failure) {
	plan, failure := Choose(j.Env.Folders, j.Checkout.Cwd, args.Command, j.Checkout.Sandboxed)
	if failure != nil {
		return plan, failure
	}
	permission := run.Permission{Tool: "check", Command: plan.Command, Cwd: plan.Cwd}
	if j.Result.By == "" && plan.Command != args.Allowed {
		permission.Ask = "It is to run after each turn of this session, and runs what the agent has written. You are asked once."
	}
	asked, failure := j.Permit(ctx, permission)
	if failure == nil && asked {
		failure = j.Do(ctx, func(w *run.Worker) { w.AutoCheck.Allow(plan.Command) })
	}
	if failure != nil {
		return plan, failure
	}
	plan.Tree, failure = TreeOf(ctx, j.Env.Folders, j.Env.Rules, j.Checkout)
	return plan, failure
}

// Choose returns the plan, less its tree, for a command that was given, or else for the repository's.
// The first runs in the session's folder, and the second at the top of its workspace. The gate is not asked.
func Choose(f *folders.Folders, cwd, given string, sandboxed bool) (Plan, *api.Failure) {
	if given = strings.TrimSpace(given); given != "" {
		return Plan{Command: given, Cwd: cwd}, nil
	}
	commands, failure := f.Commands(cwd)
	if failure != nil {
		return Plan{}, failure
	} else if commands.Check == "" {
		return Plan{}, &api.Failure{Code: api.CodeNoCheck, Message: "The repository names no check. Give a command, or put a line such as " +
			`check = "npm test" in ` + filepath.Join(f.CheckoutOf(cwd), repofile.Name) + "."}
	}
	return Plan{Command: commands.Check, Cwd: rules.WorkspaceOf(f.Machine, cwd)}, f.MayRun(cwd, "check", sandboxed)
}

// Run runs a check that has been permitted, as the job's command of that name, and puts its result in the job's. It returns nil if it has passed.
func Run(ctx context.Context, j *run.Job, name string, plan Plan) *api.Failure {
	outcome, failure := j.Run(ctx, run.JobCommand{Name: name, Line: plan.Command, Cwd: plan.Cwd, Env: append(j.RepositoryEnv(), "CI=1")})
	if failure != nil {
		return failure
	}
	how := "The check `" + text.Line(plan.Command, 200) + "` " + outcome.How + "."
	if outcome.Cut && !outcome.Late {
		return &api.Failure{Code: api.CodeJobCutOff, Message: how}
	}
	result := api.CheckResult{Passed: outcome.Succeeded(), Command: plan.Command, ExitCode: outcome.Code, Tree: plan.Tree, At: time.Now().UTC()}
	now := Look(ctx, j.Env.Folders, j.Env.Rules, j.Checkout)
	result.Changes = now.Changes
	j.Result.Check, j.Output = new(result.Against(now.ID)), outcome.Tail
	if result.Passed {
		return nil
	}
	return &api.Failure{Code: api.CodeCheckFailed, Message: how}
}
