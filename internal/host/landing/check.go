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
	plan := l.Check
	plan.Tree = l.Merge.Tree
	result, output, failure := l.job.check(ctx, l.name("check"), plan)
	if failure != nil && failure.Code == api.CodeCheckFailed {
		l.Result.Prompt = fmt.Sprintf("Your work cannot land, because the check `%s` fails on it. Your branch has been brought up to date with %s. "+
			"Mend the cause, and commit. Do not weaken the check.%s", plan.Command, l.Route.Base, printed(output))
		return &api.Failure{Code: failure.Code, Message: failure.Message + " Nothing was landed."}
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
