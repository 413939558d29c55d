// Package setup runs a repository's set-up in a new worktree, until it has succeeded there once. No agent starts there before.
package setup

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/host/run"
)

// waitTime is how often a session looks whether another has set their worktree up.
const waitTime = 200 * time.Millisecond

// claiming guards the marks' content, which names the run that has the set-up in hand.
var claiming sync.Mutex

// Perform implements [run.Performer].
func Perform(ctx context.Context, j *run.Job) *api.Failure {
	folders, mark := j.Env.Folders, j.Env.Folders.SetupMark(j.Workspace)
	if needed, failure := awaitTurn(ctx, j, mark); !needed {
		return failure
	}
	var command string
	if failure := j.Load(&command); failure != nil {
		return failure
	}
	if command == "" {
		commands, failure := folders.Commands(j.Workspace)
		if command = commands.Setup; failure != nil || command == "" {
			return failure
		}
		if failure := permit(ctx, j, command); failure != nil {
			return failure
		}
	}
	outcome, failure := j.Run(ctx, run.JobCommand{Name: "setup", Line: command, Env: j.RepositoryEnv()})
	switch {
	case failure != nil:
		return failure
	case outcome.Cut && !outcome.Late:
		cutOff := failed("`" + text.Line(command, 200) + "` " + outcome.How)
		cutOff.Code = api.CodeJobCutOff
		return cutOff
	case !outcome.Succeeded():
		return failed("`" + text.Line(command, 200) + "` " + outcome.How)
	}
	if err := os.Remove(mark); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return failed("its success could not be recorded: " + err.Error())
	}
	return nil
}

func permit(ctx context.Context, j *run.Job, command string) *api.Failure {
	if failure := j.Env.Folders.MayRun(j.Workspace, "setup", j.Checkout.Sandboxed); failure != nil {
		return failure
	}
	if _, failure := j.Permit(ctx, run.Permission{Tool: "setup", Command: command}); failure != nil {
		return failure
	}
	return j.Save(ctx, command)
}

func failed(why string) *api.Failure {
	return &api.Failure{
		Code:    api.CodeSetupFailed,
		Message: "The worktree's set-up has failed, so the agent was not started: " + why + ". Resume the session to run it again.",
	}
}

// awaitTurn reports whether the set-up is this job's to run, once no other session's has it in hand.
func awaitTurn(ctx context.Context, j *run.Job, mark string) (needed bool, _ *api.Failure) {
	for {
		switch mine, err := claim(j, mark); {
		case errors.Is(err, fs.ErrNotExist):
			return false, nil
		case err != nil:
			return false, failed(err.Error())
		case mine:
			return true, nil
		}
		select {
		case <-time.After(waitTime):
		case <-ctx.Done():
			return false, failed(ctx.Err().Error())
		case <-j.WhenCancelled():
			return false, j.Cancelled()
		}
	}
}

func claim(j *run.Job, mark string) (mine bool, _ error) {
	claiming.Lock()
	defer claiming.Unlock()
	owner, err := os.ReadFile(mark)
	if err != nil {
		return false, err
	}
	if other := j.Runs.Get(string(owner)); other != nil && other != j.Own && !other.HasEnded() {
		return false, nil
	}
	return true, os.WriteFile(mark, []byte(j.Own.ID), 0o600)
}
