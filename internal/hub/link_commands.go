package hub

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

// sendCommands keeps the policy fresh, and a lane going for each run that has had a command.
func (l *hostLink) sendCommands(ctx context.Context, group *errgroup.Group) error {
	db := l.hub.store
	changed, stop := db.Watch(store.TopicCommands(l.peer.Host), store.TopicPolicy)
	defer stop()
	for {
		if err := l.sendPolicy(ctx); err != nil {
			return err
		}
		runs, err := db.RunsWithCommands(l.peer.Host)
		if err != nil {
			return err
		}
		l.mu.Lock()
		for _, run := range runs {
			if lane := l.lanes[run]; lane != nil {
				lane.Wake()
				continue
			} else if slices.Contains(l.missing, run) {
				continue
			}
			// What the host has acknowledged is deleted, so the lane starts with whatever is left.
			lane := link.NewLane(0)
			l.lanes[run] = lane
			group.Go(func() error {
				return lane.Run(ctx, l.conn, func(after int64) ([]link.Stored, bool, error) {
					if l.conn.Plain {
						lane.Ack(after) // it acknowledges nothing, so there is no window
					}
					frames, more, err := db.Commands(run, after)
					if err == nil && len(frames) > 0 {
						err = l.sendPolicy(ctx) // read after them, so it is no older than any of them
					}
					return frames, more, err
				})
			})
		}
		l.mu.Unlock()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		}
	}
}

func (l *hostLink) closeLanes(runs []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, run := range runs {
		if lane := l.lanes[run]; lane != nil {
			lane.Close()
		}
		delete(l.lanes, run)
		delete(l.sessions, run)
	}
}
