package host

import (
	"context"
	"errors"
	"time"
)

var errForgotten = errors.New("the run is forgotten")

// persist repeats a step of one run until it works, ctx ends or the run is forgotten. Only that
// run waits meanwhile: hanging up would cost every other its link, and bring the same step again.
func (r *run) persist(ctx context.Context, what string, step func() error) error {
	const firstPause = 50 * time.Millisecond
	for pause := firstPause; ; pause = min(2*pause, retryTime) {
		err := step()
		if err == nil || ctx.Err() != nil {
			return err
		}
		if !r.host.foundFull(err) && pause == firstPause {
			r.host.Log.Warn("a run waits, as it cannot "+what+"; that is tried again", "run", r.id, "error", err)
		}
		select {
		case <-ctx.Done():
			return err
		case <-r.gone:
			return errForgotten
		case <-time.After(pause):
		}
	}
}
