// Package trouble says what the hub's own failures mean: to the caller whose request met one, and, when the disk
// is full, to everyone who follows a stream.
package trouble

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/disk"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

const (
	roomRetry = time.Second
	fullFor   = 10 * time.Second // after the last write that found no room; a host dials again sooner

	// Topic rings when the hub's trouble begins or ends.
	Topic store.Topic = "trouble"
)

var diskFull = api.Failure{
	Code: api.CodeDiskFull,
	Message: "The disk of the hub's database is full, so nothing new is stored. Hosts keep what their agents do. " +
		"Free some space there, and the hub carries on by itself.",
}

// Monitor is what the hub knows of its disk. That is in memory, as a full disk cannot record that it is.
type Monitor struct {
	log  *slog.Logger
	bell *store.Bell

	mu   sync.Mutex
	full *time.Timer // nil while there is room
}

func NewMonitor(log *slog.Logger, bell *store.Bell) *Monitor { return &Monitor{log: log, bell: bell} }

// FoundFull reports whether err is from a full disk, and if so lets those who follow a stream know.
func (m *Monitor) FoundFull(err error) bool {
	if !disk.Full(err) {
		return false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.full == nil {
		m.log.Error("the disk is full; nothing new is stored until there is room", "error", err)
		m.bell.Ring(Topic)
	} else {
		m.full.Stop()
	}
	m.full = time.AfterFunc(fullFor, m.FoundRoom)
	return true
}

// FoundRoom ends the trouble. If that was too soon, the next write that fails begins it again.
func (m *Monitor) FoundRoom() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.full != nil {
		m.full.Stop()
		m.full = nil
		m.bell.Ring(Topic)
	}
}

// Current returns why the hub stores nothing, or nil.
func (m *Monitor) Current() *api.Failure {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.full == nil {
		return nil
	}
	return &diskFull
}

// WithRoom repeats a write for as long as the disk is full. A link waits so, as hanging up would only bring the same frames again.
func (m *Monitor) WithRoom(ctx context.Context, write func() error) error {
	for waited := false; ; waited = true {
		err := write()
		if waited && err == nil {
			m.FoundRoom()
		}
		if !m.FoundFull(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(roomRetry):
		}
	}
}

// Explain turns any error into a refusal.
func (m *Monitor) Explain(err error) *api.Problem {
	p, ok := errors.AsType[*api.Problem](err)
	switch {
	case ok:
	case errors.Is(err, store.ErrNotFound):
		p = problem.New(api.CodeNotFound, "That is not on this hub, or it has been removed.")
	case errors.Is(err, context.Canceled):
		p = problem.New(api.CodeUnavailable, "The hub is shutting down. Try again once it is back.")
	case errors.Is(err, store.ErrUnavailable):
		m.log.Warn("a request failed", "error", err)
		p = problem.New(api.CodeUnavailable, "The hub cannot reach its database. Try again once that is back.")
	case m.FoundFull(err):
		p = problem.New(diskFull.Code, "%s", diskFull.Message)
	default:
		m.log.Error("a request failed", "error", err)
		p = problem.New(api.CodeInternal, "The hub failed: %v", err)
	}
	return p
}
