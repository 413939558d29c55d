package run

import (
	"context"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/host/sandboxes"
)

// upkeep keeps a sandbox and its repository in step. It holds up the run's loop on purpose:
// no turn may read as done before its commits are out, and no call may run on a git that is behind.
type upkeep struct {
	life  context.Context
	box   sandboxes.Box
	step  *Step
	notes *notes

	stranded *string // as in the checkpoint
}

// TurnEnded implements [TurnWatcher].
func (u *upkeep) TurnEnded(*api.Failure) {
	if failure := u.conclude(); failure != nil {
		u.step.Report(agent.Report{Failure: failure})
	}
}

// conclude is settle at the end of a turn or a run. Git reports a refusal once, and that
// may have been in the middle of the turn, or to a host that was killed before its commit.
func (u *upkeep) conclude() *api.Failure {
	failure, tip := u.settle(), u.box.Stranded()
	if failure == nil && tip != "" && tip != *u.stranded {
		failure = &api.Failure{
			Code:    sandboxes.CodeCommitsNotTaken,
			Message: "The agent's commits were not put on its branch. `git for-each-ref refs/reins/kept` lists those that were kept.",
		}
	}
	*u.stranded = tip
	return failure
}

// settle returns why the agent's commits are not on its branch, if they are not.
func (u *upkeep) settle() *api.Failure {
	remarks, failure := u.box.Settle(u.life)
	u.step.cutShort = u.life.Err()
	for _, remark := range remarks {
		u.step.Notice(api.LevelWarning, remark.Code, remark.Text)
		u.notes.add(remark.Text)
	}
	return failure
}

func (u *upkeep) refresh() {
	err := u.box.Refresh(u.life)
	if u.step.cutShort = u.life.Err(); err != nil {
		u.step.Notice(api.LevelWarning, sandboxes.NoticeGit, "The agent's git does not show what has changed outside: "+text.Line(err.Error(), 500))
	}
}
