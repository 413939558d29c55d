package hub

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/hostlink"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

const (
	dropTime  = 30 * time.Second // that a host has to answer
	dropPause = time.Second      // between rounds, which also lets a removed session's run end
	dropTries = 30               // for one host, after which it waits for the next removal or connection
)

// snapshotSweep has hosts delete the snapshots of sessions that the hub no longer has. It keeps no list of those:
// it asks each host what it has, after every removal and whenever the host connects, so one that was offline misses none.
type snapshotSweep struct {
	store *store.Store
	links *hostlink.Hosts
}

// sweptHost is how far the sweep has got with one connection of a host, since the last removal.
type sweptHost struct {
	epoch int64
	tries int
}

func (s snapshotSweep) run(ctx context.Context) {
	removed, stopRemoved := s.store.Watch(store.TopicRemoved)
	defer stopRemoved()
	changed, stopChanged := s.store.Watch(store.TopicHosts)
	defer stopChanged()
	swept := map[string]sweptHost{}
	for {
		var again <-chan time.Time
		if !s.sweepAll(ctx, swept) {
			again = time.After(dropPause)
		}
		select {
		case <-ctx.Done():
			return
		case <-removed:
			clear(swept)
		case <-changed:
		case <-again:
		}
		select {
		case <-ctx.Done():
		case <-time.After(dropPause):
		}
	}
}

// sweepAll reports whether there is nothing left to do.
func (s snapshotSweep) sweepAll(ctx context.Context, swept map[string]sweptHost) bool {
	hosts, err := s.store.AllHosts()
	done := err == nil
	for _, host := range hosts {
		last := swept[host.ID]
		if last.epoch != host.Epoch {
			last = sweptHost{epoch: host.Epoch}
		}
		if !host.Online || last.tries == dropTries || !slices.Contains(host.Features, link.FeatureOfJob(api.JobUndo)) {
			continue
		}
		if last.tries++; s.sweep(ctx, host.ID) {
			last.tries = dropTries
		}
		swept[host.ID], done = last, done && last.tries == dropTries
	}
	return done
}

// sweep reports whether the host has snapshots only of sessions that exist.
func (s snapshotSweep) sweep(ctx context.Context, host string) bool {
	var request link.DropSnapshots
	for range 2 {
		kept, err := hostlink.Try(ctx, s.links, host, request, dropTime)
		request.Sessions = slices.DeleteFunc(kept, func(id string) bool {
			_, err := s.store.Session(id)
			return !errors.Is(err, store.ErrNotFound)
		})
		if err != nil || len(request.Sessions) == 0 {
			return err == nil
		}
	}
	return false
}
