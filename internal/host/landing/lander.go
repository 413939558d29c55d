package landing

import (
	"cmp"
	"context"
	"errors"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/host/checks"
	"github.com/reins/reins/internal/host/folders"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/workspace"
	wire "github.com/reins/reins/wire/link"
)

const maxConflicts = 200

// state is a landing's progress, as it is saved.
type state struct {
	Route workspace.Route `json:"route"`
	Check checks.Plan     `json:"check"`
	Forge string          `json:"forge,omitempty"` // the program that opens the pull request

	Round  int              `json:"round,omitempty"`
	Merge  *workspace.Merge `json:"merge,omitempty"`
	Stage  stage            `json:"stage,omitempty"`
	Passed *api.CheckResult `json:"passed,omitempty"`

	Result api.Landing `json:"result"`
}

type lander struct {
	state
	job       job
	git       workspace.Landing
	request   link.Land
	sandboxed bool // the session's commands run in a sandbox
	confined  bool // it, or another that has worked in the worktree, is sandboxed
	endTurn   func()
}

func (l *lander) land(ctx context.Context) *api.Failure {
	if l.Route.Base == "" {
		if failure := l.begin(ctx); failure != nil {
			return failure
		}
	}
	if failure := l.commitTheRest(ctx); failure != nil {
		return failure
	}
	if failure := l.rounds(ctx); failure != nil {
		return failure
	}
	if l.request.PR {
		if failure := l.openPullRequest(ctx); failure != nil || l.Result.PullRequest.State != api.PullRequestMerged {
			return failure
		}
	}
	l.Result.Kept = l.release(ctx)
	return nil
}

func (l *lander) save(ctx context.Context) *api.Failure { return l.job.Save(ctx, l.state) }

// inGit runs a step of git's to its end even if the host is shutting down, since half of one would leave files half written.
func (l *lander) inGit(ctx context.Context, step func(context.Context) error) *api.Failure {
	if ctx.Err() != nil {
		return workspace.FailureOf(ctx.Err())
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), folders.ProvisionTime)
	defer cancel()
	err := step(ctx)
	if conflict, ok := errors.AsType[*workspace.Conflict](err); ok {
		l.Result.Conflicts, l.Result.Prompt = conflict.Files[:min(len(conflict.Files), maxConflicts)], conflictPrompt(conflict)
	} else if errors.Is(err, workspace.ErrMoved) {
		return errAgain
	}
	return workspace.FailureOf(err)
}

// begin refuses all that can be known before anything is changed.
func (l *lander) begin(ctx context.Context) *api.Failure {
	check, failure := l.job.admit(l.pushes(), l.request.Check)
	if failure = cmp.Or(l.job.Cancelled(), failure); failure != nil {
		return failure
	}
	failure = l.inGit(ctx, func(ctx context.Context) (err error) {
		if l.Route, err = l.git.Inspect(ctx); err != nil || !l.Route.Dirty {
			return err
		}
		return l.git.MayCommit(ctx)
	})
	l.Check, l.Result.Branch, l.Result.Base = check, l.Route.Branch, l.Route.Base
	if failure != nil {
		return failure
	}
	if l.Route.Dirty {
		if failure := l.permit(ctx, run.Permission{Command: "git add --all && git commit"}); failure != nil {
			return failure
		}
	}
	if check.Command != "" {
		if failure := l.permit(ctx, run.Permission{Command: check.Command, Cwd: check.Cwd}); failure != nil {
			return failure
		}
	}
	if l.pushes() {
		if failure := l.admitPush(ctx); failure != nil {
			return failure
		}
	}
	return l.save(ctx)
}

// permit asks nobody, since the landing is the person's yes. A rule that denies holds.
func (l *lander) permit(ctx context.Context, p run.Permission) *api.Failure {
	p.Tool = string(api.JobLand)
	_, failure := l.job.Permit(ctx, p)
	return failure
}

func (l *lander) title() string {
	return cmp.Or(l.request.Title, "Work on "+l.git.Key)
}

func (l *lander) commitTheRest(ctx context.Context) *api.Failure {
	if !l.Route.Dirty {
		return nil
	}
	message := cmp.Or(l.request.Message, l.title())
	outcome, failure := l.job.Run(ctx, run.JobCommand{
		Name: "commit", Commits: true, Shown: "git add --all && git commit",
		// What was staged and then taken back leaves nothing to commit.
		Line: `git add --all && if git diff --cached --quiet --no-ext-diff && ! test -e "$(git rev-parse --git-path MERGE_HEAD)"; then :; ` +
			"else git commit --cleanup=whitespace -m " + text.ShellQuote(message) + "; fi",
	})
	switch {
	case failure != nil || outcome.Refused != nil:
		return cmp.Or(failure, outcome.Refused)
	case !outcome.Succeeded():
		l.Result.Prompt = "Your work cannot land, because committing it has failed. Mend the cause, and commit. Do not skip the hooks." + printed(outcome.Tail)
		return &api.Failure{Code: api.CodeCommitFailed, Message: "What was left could not be committed: git " + outcome.How + "." + lastWords(outcome.Tail)}
	}
	return nil
}

// release returns why the worktree stays, if it does.
func (l *lander) release(ctx context.Context) *api.Failure {
	ask := wire.Release{WorkspaceKey: &l.git.Key, DeleteBranch: true}
	if failure := cmp.Or(l.job.Cancelled(), l.inGit(ctx, func(ctx context.Context) error {
		_, err := l.git.MayRelease(ctx, ask)
		return err
	})); failure != nil {
		return failure
	}
	if workspace.Locate(l.git.Top()).Worktree == l.git.Top() { // else a release was cut off
		if failure := l.job.tearDown(ctx); failure != nil {
			return failure
		}
	}
	return l.inGit(ctx, func(ctx context.Context) error {
		released, err := l.git.Release(ctx, ask)
		l.Result.Released, l.Result.Trash = err == nil, released.Trash
		return err
	})
}
