package host

import (
	"context"
	"fmt"
	"time"

	"github.com/reins/reins/api"
)

// seatTime is how long a run waits for room. The hub counts a run as gone once it has asked for its stop.
const seatTime = 10 * time.Second

// takeSeat holds the host to its cap, whatever the hub asks for.
func (r *run) takeSeat(ctx context.Context) *api.Failure {
	h, patience := r.host, seatTime
	if r.plain { // its controller can stop nothing
		patience = time.Second
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for !r.trySeat() {
		select {
		case <-ctx.Done():
			return &api.Failure{Code: api.CodeHostFull, Message: fmt.Sprintf(
				"The host %s has no room for another session: it takes %d. Stop one, and try again.", h.Name, h.MaxSessions)}
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}

func (r *run) trySeat() bool {
	h := r.host
	if h.MaxSessions == 0 {
		return true
	}
	started := r.keeperAlive() // by a host that was killed before it could say so
	h.mu.Lock()
	defer h.mu.Unlock()
	taken := 0
	for _, other := range h.runs {
		if other.seated && !other.hasEnded() {
			taken++
		}
	}
	r.seated = r.seated || started || taken < h.MaxSessions
	return r.seated
}
