package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/ids"
)

// fleet is one hub, with simulated hosts and watchers in this process.
type fleet struct {
	*hubAlone
	hosts    []*simHost
	runs     []*simRun
	watchers []*watcher
	raw      *rawStore
	flooding atomic.Int64 // events in a frame, while it does
	asks     []openAsk
}

type openAsk struct {
	run *simRun
	ref string
}

func (f *fleet) gather(ctx context.Context, asks int) error {
	for i := range fleetHosts {
		h, err := f.join(ctx, "host"+strconv.Itoa(i), func(r *simRun) error { return f.refill(ctx, r) })
		if err != nil {
			return err
		}
		f.hosts = append(f.hosts, h)
	}
	// Neighbours in runs are on different hosts.
	f.runs = make([]*simRun, fleetSessions)
	var starts errgroup.Group
	for i, h := range f.hosts {
		starts.Go(func() (err error) {
			for ; i < fleetSessions && err == nil; i += fleetHosts {
				f.runs[i], err = h.start(ctx, f.api)
			}
			return err
		})
	}
	if err := starts.Wait(); err != nil {
		return err
	}
	for i := range fleetWatchers {
		w := &watcher{seen: map[string]*int64{}}
		if i%2 == 0 {
			w.run = f.runs[i*fleetSessions/fleetWatchers+i/10]
		}
		f.watchers = append(f.watchers, w)
		f.group.Go(func() error { return w.watch(ctx, &f.client) })
	}
	return errors.Join(f.openAsks(ctx, asks), f.heard(ctx), f.index(ctx))
}

func (f *fleet) stored() (frames int64, all bool) {
	all = true
	for _, r := range f.runs {
		acked := r.acked.Load()
		frames, all = frames+acked, all && acked == r.sent.Load()
	}
	return frames, all
}

func (f *fleet) drain(ctx context.Context) error {
	return until(ctx, 2*time.Millisecond, func() error {
		if _, all := f.stored(); !all {
			return errors.New("not every frame is acknowledged")
		}
		return nil
	})
}

// flood has every session send a frame of so many events, and the next as soon as that is acknowledged. It returns the events a second.
func (f *fleet) flood(ctx context.Context, together int) (float64, error) {
	before, _ := f.stored()
	began := time.Now()
	f.flooding.Store(int64(together))
	for _, r := range f.runs {
		if err := f.refill(ctx, r); err != nil {
			return 0, err
		}
	}
	err := pause(ctx, floodTime)
	f.flooding.Store(0)
	err = errors.Join(err, f.drain(ctx))
	after, _ := f.stored()
	return float64(together) * float64(after-before) / time.Since(began).Seconds(), err
}

func (f *fleet) refill(ctx context.Context, r *simRun) error {
	reports := make([]agent.Report, f.flooding.Load())
	if len(reports) == 0 {
		return nil
	}
	for i := range reports {
		reports[i] = message(prose(textBytes))
	}
	return r.send(ctx, reports...)
}

// under runs fn while the sessions take turns to send at a rate, whether or not the hub keeps up. It returns the rate that was stored.
func (f *fleet) under(ctx context.Context, rate float64, fn func() error) (float64, error) {
	var (
		sender errgroup.Group
		over   atomic.Bool
	)
	before, _ := f.stored()
	began := time.Now()
	sender.Go(func() error {
		for n := 0; !over.Load(); time.Sleep(time.Millisecond) {
			for due := int(rate * time.Since(began).Seconds()); n < due; n++ {
				if err := f.runs[n%len(f.runs)].send(ctx, message(prose(textBytes))); err != nil {
					return err
				}
			}
		}
		return nil
	})
	err := pause(ctx, 2*time.Second) // until the search index is at work too
	if err == nil {
		err = fn()
	}
	after, _ := f.stored()
	took := time.Since(began)
	over.Store(true)
	return float64(after-before) / took.Seconds(), errors.Join(err, sender.Wait(), f.drain(ctx), f.index(ctx), f.heard(ctx))
}

// answer times answers, from the start of the request until the host has read the command.
func (f *fleet) answer(ctx context.Context, took *samples) error {
	for _, ask := range f.asks[:answersEach] {
		if err := pause(ctx, 5*time.Millisecond+rand.N(10*time.Millisecond)); err != nil {
			return err
		}
		began := time.Now()
		if _, err := f.api.Answer(ctx, ids.From(ask.run.id, ask.ref), api.Answer{Decision: api.Allow}); err != nil {
			return err
		}
		at, err := receive(ctx, ask.run.host.answered)
		if err != nil {
			return err
		}
		took.add(millis(at.Sub(began)))
		if err := ask.run.send(ctx, agent.Report{Ask: &agent.AskOutcome{Ref: ask.ref, State: api.AskDelivered}}); err != nil {
			return err
		}
	}
	f.asks = f.asks[answersEach:]
	return nil
}

func (f *fleet) openAsks(ctx context.Context, n int) error {
	for i := range n {
		ask := openAsk{f.runs[rand.IntN(len(f.runs))], strconv.Itoa(i)}
		if err := ask.run.send(ctx, permission(ask.ref)); err != nil {
			return err
		}
		f.asks = append(f.asks, ask)
	}
	return f.drain(ctx)
}

func (f *fleet) sessions(ctx context.Context) (map[string]api.Session, error) {
	list, err := f.api.Sessions(ctx, api.SessionQuery{})
	byID := map[string]api.Session{}
	for _, s := range list {
		byID[s.ID] = s
	}
	return byID, err
}

// heard returns once every watcher is up to date.
func (f *fleet) heard(ctx context.Context) error {
	sessions, err := f.sessions(ctx)
	lengths := map[string]int64{}
	for id, s := range sessions {
		lengths[id] = s.LastSeq
	}
	for _, w := range f.watchers {
		if err == nil {
			err = until(ctx, 20*time.Millisecond, func() error { return w.behind(lengths) })
		}
	}
	return err
}

// check reads every log back, and returns how many events there are.
func (f *fleet) check(ctx context.Context) (events int64, err error) {
	sessions, err := f.sessions(ctx)
	for _, r := range f.runs {
		events += sessions[r.session].LastSeq
		if err == nil {
			err = r.checkLog(ctx, &f.client, sessions[r.session])
		}
	}
	return events, err
}
