package landing

import (
	"context"
	"sync"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/workspace"
)

var turns sync.Map // by repository, a channel with room for one

// takeTurn only saves checks that would be wasted. What keeps the base safe is that it moves from one commit alone.
func (l *lander) takeTurn(ctx context.Context) *api.Failure {
	if failure := l.job.Cancelled(); failure != nil || l.endTurn != nil {
		return failure
	}
	stored, _ := turns.LoadOrStore(l.git.Repository, make(chan struct{}, 1))
	turn := stored.(chan struct{})
	select {
	case turn <- struct{}{}:
	default:
		if failure := l.job.Notice(ctx, api.LevelInfo, "landing_waits", "Another landing in this repository goes first."); failure != nil {
			return failure
		}
		select {
		case turn <- struct{}{}:
		case <-l.job.WhenCancelled():
			return l.job.Cancelled()
		case <-ctx.Done():
			return workspace.FailureOf(ctx.Err())
		}
	}
	l.endTurn = func() { <-turn }
	return nil
}
