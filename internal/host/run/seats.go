package run

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/reins/reins/api"
)

// seats holds a host to its cap on sessions, whatever the hub asks for. Runs in terminals take none, and nor do parked ones.
type seats struct {
	hostName string
	limit    int // 0: any number

	mu    sync.Mutex
	taken []*Run
}

// TakeSeat waits, for so long, until the host has room for the run's agent.
func (w *Worker) TakeSeat(ctx context.Context, patience time.Duration) *api.Failure {
	s := &w.Runs.seats
	if s.limit == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// A keeper may have been started by a host that was killed before it could say so.
	if Until(ctx, func() bool { return s.try(w.Run, w.Run.Keeper.Alive()) }) != nil {
		return &api.Failure{Code: api.CodeHostFull, Message: fmt.Sprintf(
			"The host %s has no room for another session: it takes %d. Stop one, and try again.", s.hostName, s.limit)}
	}
	return nil
}

// try reports whether the run has a seat now. One whose agent has started gets it even past the limit.
func (s *seats) try(r *Run, started bool) bool {
	if s.limit == 0 {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.taken = slices.DeleteFunc(s.taken, func(r *Run) bool { return r.HasEnded() || r.Standing().Phase == Parked })
	if slices.Contains(s.taken, r) {
		return true
	}
	if !started && len(s.taken) >= s.limit {
		return false
	}
	s.taken = append(s.taken, r)
	return true
}
