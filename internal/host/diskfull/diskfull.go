// Package diskfull tells when the disk that holds a host's home is full.
package diskfull

import (
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/disk"
	"github.com/reins/reins/internal/home"
)

const (
	// leastRoom is kept for the agents that run already. It is looked at because a keeper
	// that cannot write says nothing. Twice as much ends the trouble, so that it does not flicker.
	leastRoom = 16 << 20

	// fullFor is how long the disk counts as full after a write has found no room. A run tries its write again twice in that time.
	fullFor = 4 * time.Second
)

// Watch is what a host knows of that disk. It is safe for concurrent use.
type Watch struct {
	Home     home.Dir
	HostName string
	Log      *slog.Logger

	mu       sync.Mutex
	failedAt time.Time
	full     bool
}

// Caused reports whether err is from a full disk, and if so remembers that.
func (w *Watch) Caused(err error) bool {
	if !disk.Full(err) {
		return false
	}
	w.mu.Lock()
	w.failedAt = time.Now()
	w.mu.Unlock()
	w.Trouble() // for the log
	return true
}

// Trouble returns why the host starts no agent, or nil.
func (w *Watch) Trouble() *api.Failure {
	free, err := disk.Free(string(w.Home))
	w.mu.Lock()
	defer w.mu.Unlock()
	was := w.full
	short := err == nil && (free < leastRoom || was && free < 2*leastRoom)
	w.full = short || time.Since(w.failedAt) < fullFor
	switch {
	case w.full && !was:
		w.Log.Error("the disk is full; no agent starts, and those that run wait for room", "home", w.Home)
	case was && !w.full:
		w.Log.Info("the disk has room again", "home", w.Home)
	}
	if !w.full {
		return nil
	}
	return &api.Failure{Code: api.CodeDiskFull, Message: fmt.Sprintf(
		"The disk that holds %s on the host %s is full. No agent starts there, and those that run wait whenever they cannot be recorded. "+
			"Free %d MiB or more, and it carries on by itself.", w.Home, w.HostName, 2*leastRoom>>20)}
}
