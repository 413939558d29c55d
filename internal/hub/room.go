package hub

import (
	"context"
	"sync"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/disk"
	"github.com/reins/reins/internal/hub/store"
)

const (
	roomRetry = time.Second
	fullFor   = 10 * time.Second // after the last write that found no room; a host dials again sooner

	topicTrouble store.Topic = "trouble"
)

var diskFull = api.Failure{
	Code:    api.CodeDiskFull,
	Message: "The disk of the hub's database is full, so nothing new is stored. Hosts keep what their agents do. Free some space there, and the hub carries on by itself.",
}

// room is what the hub knows of its disk. It is in memory, as a full disk cannot record that it is.
type room struct {
	mu   sync.Mutex
	full *time.Timer // nil while there is room
}

// foundFull reports whether err is from a full disk, and if so lets those who follow a stream know.
func (h *Hub) foundFull(err error) bool {
	if !disk.Full(err) {
		return false
	}
	h.room.mu.Lock()
	defer h.room.mu.Unlock()
	if h.room.full == nil {
		h.Log.Error("the disk is full; nothing new is stored until there is room", "error", err)
		h.store.Ring(topicTrouble)
	} else {
		h.room.full.Stop()
	}
	h.room.full = time.AfterFunc(fullFor, h.foundRoom)
	return true
}

// foundRoom ends the trouble. If that was too soon, the next write that fails begins it again.
func (h *Hub) foundRoom() {
	h.room.mu.Lock()
	defer h.room.mu.Unlock()
	if h.room.full != nil {
		h.room.full.Stop()
		h.room.full = nil
		h.store.Ring(topicTrouble)
	}
}

// trouble returns why the hub stores nothing, or nil.
func (h *Hub) trouble() *api.Failure {
	h.room.mu.Lock()
	defer h.room.mu.Unlock()
	if h.room.full == nil {
		return nil
	}
	return &diskFull
}

// withRoom repeats a write for as long as the disk is full. A link waits so, as hanging up would only bring the same frames again.
func (h *Hub) withRoom(ctx context.Context, write func() error) error {
	for waited := false; ; waited = true {
		err := write()
		if waited && err == nil {
			h.foundRoom()
		}
		if !h.foundFull(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(roomRetry):
		}
	}
}

// sendTrouble tells the client when the hub's trouble has begun or ended.
func (s *stream) sendTrouble() {
	now := s.hub.trouble()
	if now != s.trouble {
		s.sendJSON("trouble", "", now)
		s.trouble = now
	}
}
