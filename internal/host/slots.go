package host

import "context"

const (
	maxWorking = 16  // of the hub's requests at a time; each may run git
	maxInHand  = 512 // with those that wait their turn
)

// slots bounds how many of something there are at a time.
type slots chan struct{}

// take waits for a slot.
func (s slots) take(ctx context.Context) error {
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// tryTake reports whether one was free.
func (s slots) tryTake() bool {
	select {
	case s <- struct{}{}:
		return true
	default:
		return false
	}
}

func (s slots) free() { <-s }
