package hub

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/reins/reins/internal/base/panics"
	"github.com/reins/reins/internal/hub/cluster"
	"github.com/reins/reins/internal/hub/fleet"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/notify"
	"github.com/reins/reins/internal/hub/search"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/hub/trouble"
)

const (
	sweepEvery    = time.Hour
	strandedEvery = 10 * time.Second
	retryPause    = 10 * time.Second // after a failure of the chore itself
	lookEvery     = time.Minute      // a timer stands still while its machine sleeps
	scrubRetry    = time.Minute
)

// chores are the work that must happen once, so only the replica that leads does it.
type chores struct {
	store     *store.Store
	retention ledger.Retention
	sessions  ledger.Sessions
	queue     ledger.Queue
	schedules ledger.Schedules
	fleet     *fleet.Fleet
	mesh      ledger.Mesh
	links     ledger.Links
	snapshots snapshotSweep
	index     *search.Index
	notifier  *notify.Notifier
	trouble   *trouble.Monitor
	log       *slog.Logger
	keep      time.Duration
}

func (c chores) run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { c.keepDoing(ctx, "notify", c.notifier.Run) })
	running.Go(func() { c.keepDoing(ctx, "index", func(ctx context.Context) { c.index.Run(ctx, c.log) }) })
	running.Go(func() { c.keepDoing(ctx, "scrub", c.scrub) })
	running.Go(func() { c.keepDoing(ctx, "snapshots", c.snapshots.run) })
	running.Go(func() { c.keepDoing(ctx, "sweep", c.sweep) })
	running.Go(func() { c.keepDoing(ctx, "stranded work", c.moveStrandedWork) })
	running.Go(func() {
		c.keepDoing(ctx, "retries", c.whenDue("carry a session on", c.sessions.RetryDue, store.TopicRetries))
	})
	running.Go(func() {
		c.keepDoing(ctx, "queue", c.whenDue("move the queue", c.queue.Advance, store.TopicQueue, store.TopicHosts))
	})
	fire := func(now time.Time) (time.Time, error) { return c.schedules.FireDue(now, c.fleet.Placer(ctx)) }
	running.Go(func() {
		c.keepDoing(ctx, "schedules", c.whenDue("start a schedule's task", fire, store.TopicSchedules))
	})
	if c.store.Shared() {
		c.log.Info("this replica leads", "replica", c.store.Replica)
		running.Go(func() { cluster.CallRoll(ctx, c.links) })
	}
}

// keepDoing runs a chore until ctx ends. A chore reads what is stored, so a row that made it panic would end the hub at every start.
func (c chores) keepDoing(ctx context.Context, name string, chore func(context.Context)) {
	for {
		err := panics.Catch(func() error { chore(ctx); return nil })
		p, panicked := errors.AsType[*panics.Error](err)
		if !panicked {
			return
		}
		c.log.Error("a chore has panicked, and will be started again", "chore", name, "error", err, "stack", p.Stack)
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Minute):
		}
	}
}

// whenDue makes a chore of work that says when it next has something to do, or the zero time. The topics may bring that forward.
func (c chores) whenDue(what string, work func(now time.Time) (next time.Time, err error), topics ...store.Topic) func(context.Context) {
	return func(ctx context.Context) {
		changed, stop := c.store.Watch(topics...)
		defer stop()
		for {
			rest, wake := lookEvery, changed
			if next, err := work(time.Now()); err != nil {
				if rest, wake = retryPause, nil; ctx.Err() == nil && !c.trouble.FoundFull(err) {
					c.log.Error("could not "+what, "error", err)
				}
			} else if !next.IsZero() {
				rest = min(rest, time.Until(next))
			}
			select {
			case <-ctx.Done():
				return
			case <-wake:
			case <-time.After(rest):
			}
		}
	}
}

func (c chores) sweep(ctx context.Context) {
	for rest := time.Minute; ; rest = sweepEvery {
		select {
		case <-ctx.Done():
			return
		case now := <-time.After(rest):
			gone, err := c.retention.Tidy(ctx, now, c.keep)
			if gone.Sessions+gone.Messages > 0 {
				c.log.Info("deleted what is older than hub.keep", "sessions", gone.Sessions, "messages", gone.Messages)
			}
			if err != nil && ctx.Err() == nil && !c.trouble.FoundFull(err) {
				c.log.Error("could not sweep the database", "error", err)
			}
		}
	}
}

// moveStrandedWork begins late, so that hosts have their time to come back to a hub that was down.
func (c chores) moveStrandedWork(ctx context.Context) {
	for rest := ledger.StrandedTime; ; rest = strandedEvery {
		select {
		case <-ctx.Done():
			return
		case now := <-time.After(rest):
			if err := c.mesh.MoveStrandedWork(now); err != nil && ctx.Err() == nil && !c.trouble.FoundFull(err) {
				c.log.Error("could not move role work off a host that is offline", "error", err)
			}
		}
	}
}

// scrub clears the database's files after removals, including one that a crash came after.
func (c chores) scrub(ctx context.Context) {
	removed, stop := c.store.Watch(store.TopicRemoved)
	defer stop()
	for {
		var retry <-chan time.Time
		if err := c.store.Scrub(ctx); err != nil && ctx.Err() == nil {
			c.log.Error("could not yet clear a removed session from the database's files", "error", err)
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
