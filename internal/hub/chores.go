package hub

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/reins/reins/internal/base/panics"
	"github.com/reins/reins/internal/hub/ledger"
)

const (
	sweepEvery    = time.Hour
	strandedEvery = 10 * time.Second
	leadRetry     = time.Second
	rollEvery     = time.Second // a replica that misses two roll calls in a row has gone
)

// lead does the work that must happen once, whenever no other replica does it.
func (h *Hub) lead(ctx context.Context) {
	for {
		if leading, resign, err := h.store.Lock(ctx, "lead"); err == nil {
			h.doChores(leading)
			resign()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(leadRetry):
		}
	}
}

func (h *Hub) doChores(ctx context.Context) {
	var chores sync.WaitGroup
	defer chores.Wait()
	chores.Go(func() { h.keepDoing(ctx, "notify", h.notifier.Run) })
	chores.Go(func() { h.keepDoing(ctx, "index", func(ctx context.Context) { h.index.Run(ctx, h.Log) }) })
	chores.Go(func() { h.keepDoing(ctx, "scrub", h.scrub) })
	chores.Go(func() { h.keepDoing(ctx, "sweep", h.sweep) })
	chores.Go(func() { h.keepDoing(ctx, "stranded work", h.moveStrandedWork) })
	if h.store.Shared() {
		h.Log.Info("this replica leads", "replica", h.store.Replica)
		chores.Go(func() { h.callRoll(ctx) })
	}
}

// keepDoing runs a chore until ctx ends. A chore reads what is stored, so a row that made it panic would end the hub at every start.
func (h *Hub) keepDoing(ctx context.Context, name string, chore func(context.Context)) {
	for {
		err := panics.Catch(func() error { chore(ctx); return nil })
		p, panicked := errors.AsType[*panics.Error](err)
		if !panicked {
			return
		}
		h.Log.Error("a chore has panicked, and will be started again", "chore", name, "error", err, "stack", p.Stack)
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Minute):
		}
	}
}

func (h *Hub) sweep(ctx context.Context) {
	for rest := time.Minute; ; rest = sweepEvery {
		select {
		case <-ctx.Done():
			return
		case now := <-time.After(rest):
			gone, err := h.ledger.Tidy(ctx, now, h.Keep)
			if gone.Sessions+gone.Messages > 0 {
				h.Log.Info("deleted what is older than hub.keep", "sessions", gone.Sessions, "messages", gone.Messages)
			}
			if err != nil && ctx.Err() == nil && !h.foundFull(err) {
				h.Log.Error("could not sweep the database", "error", err)
			}
		}
	}
}

// moveStrandedWork begins late, so that hosts have their time to come back to a hub that was down.
func (h *Hub) moveStrandedWork(ctx context.Context) {
	for rest := ledger.StrandedTime; ; rest = strandedEvery {
		select {
		case <-ctx.Done():
			return
		case now := <-time.After(rest):
			if err := h.ledger.MoveStrandedWork(now); err != nil && ctx.Err() == nil && !h.foundFull(err) {
				h.Log.Error("could not move role work off a host that is offline", "error", err)
			}
		}
	}
}

// callRoll marks offline the hosts of replicas that have gone. Should one come back, it drops those links.
func (h *Hub) callRoll(ctx context.Context) {
	var missed map[string]bool
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(rollEvery):
		}
		absent := map[string]bool{}
		err := h.disconnectAbsent(func(replica string) bool {
			absent[replica] = true
			return missed[replica]
		})
		if missed = absent; err != nil {
			missed = nil
		}
	}
}

// disconnectAbsent marks a host offline if its replica is not there, and gone says that it will not be.
func (h *Hub) disconnectAbsent(gone func(replica string) bool) error {
	hosts, err := h.store.AllHosts()
	alive := map[string]bool{}
	for _, host := range hosts {
		if !host.Online {
			continue
		}
		if _, asked := alive[host.Replica]; !asked {
			if alive[host.Replica], err = h.store.Alive(host.Replica); err != nil {
				return err
			}
		}
		if !alive[host.Replica] && gone(host.Replica) {
			if err := h.ledger.Disconnect(ledger.Peer{Host: host.ID, Link: host.Link}); err != nil {
				return err
			}
		}
	}
	return err
}
