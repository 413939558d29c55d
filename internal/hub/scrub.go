package hub

import (
	"context"
	"time"

	"github.com/reins/reins/internal/hub/store"
)

const (
	scrubTime  = 2 * time.Second // that a removal waits; a large search index takes longer
	scrubRetry = time.Minute
)

// scrub clears the database's files after removals, including one that a crash came after.
func (h *Hub) scrub(ctx context.Context) {
	removed, stop := h.store.Watch(store.TopicRemoved)
	defer stop()
	for {
		var retry <-chan time.Time
		if err := h.store.Scrub(ctx); err != nil && ctx.Err() == nil {
			h.Log.Error("could not yet clear a removed session from the database's files", "error", err)
			retry = time.After(scrubRetry)
		}
		select {
		case <-ctx.Done():
			return
		case <-removed:
		case <-retry:
		}
	}
}

func (h *Hub) awaitScrub(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, scrubTime)
	defer cancel()
	scrubbed, stop := h.store.Watch(store.TopicScrubbed)
	defer stop()
	for {
		if rev, err := h.store.Unscrubbed(); rev == 0 || err != nil {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-scrubbed:
		}
	}
}
