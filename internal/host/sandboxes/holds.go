package sandboxes

import (
	"context"
	"slices"
	"sync"

	"github.com/reins/reins/internal/workspace"
)

// holds keeps a sandbox from being laid out over a folder while reins writes there, and the other way round.
type holds struct {
	mu  sync.Mutex
	all []*folderHold
}

type folderHold struct {
	folders []string
	writes  bool // any number of the others go together
	done    chan struct{}
}

// KeepOut keeps new sandboxes from a folder until release is called. [Sandboxes.Reach] knows of every earlier one by then.
func (s *Sandboxes) KeepOut(ctx context.Context, folder string) (release func(), _ error) {
	return s.holds.take(ctx, []string{folder}, true)
}

func (h *holds) take(ctx context.Context, folders []string, writes bool) (release func(), _ error) {
	own := &folderHold{folders: folders, writes: writes, done: make(chan struct{})}
	for other := h.add(own); other != nil; other = h.add(own) {
		select {
		case <-other.done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.all = slices.DeleteFunc(h.all, func(held *folderHold) bool { return held == own })
		close(own.done)
	}, nil
}

// add adds a hold, or returns one that is in its way.
func (h *holds) add(own *folderHold) *folderHold {
	h.mu.Lock()
	defer h.mu.Unlock()
	if i := slices.IndexFunc(h.all, own.excludes); i >= 0 {
		return h.all[i]
	}
	h.all = append(h.all, own)
	return nil
}

func (h *folderHold) excludes(other *folderHold) bool {
	return (h.writes || other.writes) && slices.ContainsFunc(h.folders, func(a string) bool {
		return slices.ContainsFunc(other.folders, func(b string) bool { return workspace.Within(a, b) || workspace.Within(b, a) })
	})
}
