package hostlink

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

// lanes sends a host the commands that wait for its runs.
type lanes struct {
	store    *store.Store
	conn     *link.Conn
	host     string
	endpoint Endpoint

	mu    sync.Mutex
	byRun map[string]*link.Lane
}

// run keeps the host briefed, and a lane going for each run that has had a command.
func (ls *lanes) run(ctx context.Context, group *errgroup.Group) error {
	changed, stop := ls.store.Watch(store.TopicCommands(ls.host), store.TopicPolicy)
	defer stop()
	for {
		if err := ls.endpoint.Brief(ctx); err != nil {
			return err
		}
		runs, err := ls.store.RunsWithCommands(ls.host)
		if err != nil {
			return err
		}
		ls.mu.Lock()
		for _, run := range runs {
			if lane := ls.byRun[run]; lane != nil {
				lane.Wake()
			} else if !ls.endpoint.Withholds(run) {
				// What the host has acknowledged is deleted, so the lane starts with whatever is left.
				lane := link.NewLane(0)
				ls.byRun[run] = lane
				group.Go(func() error { return ls.send(ctx, run, lane) })
			}
		}
		ls.mu.Unlock()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		}
	}
}

func (ls *lanes) send(ctx context.Context, run string, lane *link.Lane) error {
	return lane.Run(ctx, ls.conn, func(after int64) ([]link.Stored, bool, error) {
		if !ls.endpoint.AcksCommands() {
			lane.Ack(after) // so there is no window
		}
		frames, more, err := ls.store.Commands(run, after)
		if err == nil && len(frames) > 0 {
			err = ls.endpoint.Brief(ctx) // the policy is read after them, so it is no older than any of them
		}
		return frames, more, err
	})
}

func (ls *lanes) acknowledged(cursors []wire.Cursor) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for _, cursor := range cursors {
		if lane := ls.byRun[cursor.SessionID]; lane != nil {
			lane.Ack(cursor.Seq)
		}
	}
}

// close ends a run's lane. If commands are left, the next change starts another from the first of them.
func (ls *lanes) close(run string) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if lane := ls.byRun[run]; lane != nil {
		lane.Close()
	}
	delete(ls.byRun, run)
}
