package host

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/disk"
)

const (
	// leastRoom is kept for the agents that run already. It is looked at because a keeper
	// that cannot write says nothing. Twice as much ends the trouble, so that it does not flicker.
	leastRoom = 16 << 20

	fullFor = 2 * retryTime // after the last write that found no room
)

// room is what a host knows of the disk that holds its home.
type room struct {
	mu       sync.Mutex
	failedAt time.Time
	full     bool
}

// foundFull reports whether err is from a full disk, and if so remembers that.
func (h *Host) foundFull(err error) bool {
	if !disk.Full(err) {
		return false
	}
	h.room.mu.Lock()
	h.room.failedAt = time.Now()
	h.room.mu.Unlock()
	h.trouble()
	return true
}

// trouble returns why the host starts no agent, or nil.
func (h *Host) trouble() *api.Failure {
	free, err := disk.Free(string(h.Home))
	r := &h.room
	r.mu.Lock()
	defer r.mu.Unlock()
	short := err == nil && (free < leastRoom || r.full && free < 2*leastRoom)
	was := r.full
	switch r.full = short || time.Since(r.failedAt) < fullFor; {
	case r.full && !was:
		h.Log.Error("the disk is full; no agent starts, and those that run wait for room", "home", h.Home)
	case was && !r.full:
		h.Log.Info("the disk has room again", "home", h.Home)
	}
	if !r.full {
		return nil
	}
	return &api.Failure{Code: api.CodeDiskFull, Message: fmt.Sprintf(
		"The disk that holds %s on the host %s is full. No agent starts there, and those that run wait whenever they cannot be recorded. Free %d MiB or more, and it carries on by itself.",
		h.Home, h.Name, 2*leastRoom>>20)}
}

// catchUp makes good, once there is room, what the link's reader could not wait to store.
func (c *connection) catchUp() error {
	h := c.host
	if err := h.rules.flush(); !h.foundFull(err) && err != nil {
		return err
	}
	if c.skipped.Load() && h.trouble() == nil {
		return errors.New("the disk has room again, so the hub is to repeat what was passed over")
	}
	return nil
}
