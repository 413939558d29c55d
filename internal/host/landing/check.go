package landing

import (
	"cmp"
	"context"
	"fmt"

	"github.com/reins/reins/api"
)

func (l *lander) check(ctx context.Context) *api.Failure {
	if l.Check.Command == "" || l.Merge.Empty {
		return l.job.Cancelled()
	}
	remark, failure := l.setUpAgain(ctx)
	if failure != nil {
		return failure
	}
	plan := l.Check
	plan.Tree = l.Merge.Tree
	result, output, failure := l.job.check(ctx, l.name("check"), plan)
	if failure != nil && failure.Code == api.CodeCheckFailed {
		l.Result.Prompt = fmt.Sprintf("Your work cannot land, because the check `%s` fails on it. Your branch has been brought up to date with %s. "+
			"Mend the cause, and commit. Do not weaken the check.%s", plan.Command, l.Route.Base, printed(output))
		return &api.Failure{Code: failure.Code, Message: failure.Message + remark + " Nothing was landed."}
	} else if failure != nil {
		return failure
	}
	l.Passed = result
	return cmp.Or(l.job.Cancelled(), l.inGit(ctx, func(ctx context.Context) error {
		if err := l.git.Verify(ctx, l.Route, l.Merge.Updated, "during the check"); err != nil || !l.request.Push {
			return err
		}
		return l.git.MayMoveBase(ctx, l.Route, *l.Merge) // a push cannot be taken back
	}))
}

// setUpAgain gives the worktree the dependencies that the base has gained, without which the check would be wrong either way.
// Not every set-up can run twice, so one that fails leaves the verdict to the check, and returns a remark for it.
func (l *lander) setUpAgain(ctx context.Context) (remark string, _ *api.Failure) {
	if !l.Merge.BaseIsNewer {
		return "", nil
	}
	outcome, failure := l.job.setUp(ctx, l.name("setup"))
	if failure = cmp.Or(failure, l.job.Cancelled()); failure != nil || outcome == nil {
		return "", failure
	}
	if !outcome.Succeeded() {
		remark = " The set-up, which ran again for the newer base, " + outcome.How + ", so a dependency may be missing."
	}
	return remark, l.inGit(ctx, func(ctx context.Context) error {
		return l.git.Verify(ctx, l.Route, l.Merge.Updated, "during the set-up")
	})
}
