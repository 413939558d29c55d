package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"time"

	"github.com/reins/reins/internal/testkit/pg"
)

const (
	fleetHosts    = 200
	fleetSessions = 2000
	fleetWatchers = 100

	eventBytes = 1024
	textBytes  = eventBytes - 95 // with the rest of its JSON, a message has eventBytes

	fleetRounds = 3 // at most
	floodTime   = 3 * time.Second
	burstEvents = 10
	answersEach = 400 // in each round, idle and under load

	rateTarget   = 0.25
	answerTarget = 5.0
)

// fleetFigures has one sample for each round, but of answers one for each.
type fleetFigures struct {
	raw, hub, searchable, carried samples // events a second
	idle, loaded                  samples // milliseconds
}

func fleetCost(ctx context.Context, l *lab) error {
	return l.withHub(ctx, func(ctx context.Context, hub *hubAlone) error {
		return measureFleet(ctx, hub, filepath.Join(hub.home, "raw.db"), min(l.rounds, fleetRounds))
	})
}

// postgresCost is one round of the fleet, with a server that shares the machine.
func postgresCost(ctx context.Context, l *lab) error {
	server, err := pg.New(filepath.Dir(l.dir))
	if err != nil {
		return err
	}
	defer server.Close()
	hubDB, hubErr := server.NewDatabase()
	rawDB, err := server.NewDatabase()
	if err := errors.Join(hubErr, err); err != nil {
		return err
	}
	return l.inScratch(ctx, func(ctx context.Context, s *scratch) error {
		s.env = append(s.env, "REINS_DB="+hubDB)
		return s.serveHub(ctx, func(ctx context.Context, hub *hubAlone) error { return measureFleet(ctx, hub, rawDB, 1) })
	})
}

func measureFleet(ctx context.Context, hub *hubAlone, rawDB string, rounds int) (err error) {
	// Real hosts and watchers would not wait for each other's turn in one scheduler.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	f := &fleet{hubAlone: hub}
	if err := f.gather(ctx, 2*rounds*answersEach); err != nil {
		return err
	}
	if f.raw, err = openRawStore(rawDB, fleetSessions); err != nil {
		return err
	}
	defer f.raw.db.Close()
	var m fleetFigures
	for range rounds {
		if err := f.round(ctx, &m); err != nil {
			return err
		}
	}
	memory, memoryErr := hub.footprint()
	rawBursts, rawErr := f.raw.rate(ctx, burstEvents)
	bursts, err := f.flood(ctx, burstEvents)
	if err := errors.Join(memoryErr, rawErr, err, f.heard(ctx)); err != nil {
		return err
	}
	events, err := f.check(ctx)
	if err != nil {
		return err
	}

	ratio, delay := m.hub.median()/m.raw.median(), m.loaded.quantile(0.99)/m.idle.quantile(0.99)
	row := func(name, format string, args ...any) { fmt.Printf("  %-28s %s\n", name, fmt.Sprintf(format, args...)) }
	row("the raw store", "%s events/s", m.raw)
	row("the hub", "%s events/s, ratio %.2f; RSS %.0f MiB", m.hub, ratio, memory.rss)
	row("the hub, until searchable", "%s events/s, ratio %.2f", m.searchable, m.searchable.median()/m.raw.median())
	row(fmt.Sprintf("%d events at a time", burstEvents), "%.0f against %.0f events/s, ratio %.2f", bursts, rawBursts, bursts/rawBursts)
	row("an answer, idle", "p50 %.2f ms, p99 %.2f ms", m.idle.median(), m.idle.quantile(0.99))
	row("an answer, at half the load", "p50 %.2f ms, p99 %.2f ms, ratio %.2f, at %s events/s", m.loaded.median(), m.loaded.quantile(0.99), delay, m.carried)
	fmt.Printf("None of %d events was lost, doubled or reordered.\n", events)
	fmt.Printf("Target: at least %.2f of the raw rate. Met: %v\n", rateTarget, ratio >= rateTarget)
	fmt.Printf("Target: an answer's p99 within %.0f times. Met: %v\n", answerTarget, delay <= answerTarget)
	return nil
}

// round begins and ends with a hub that has nothing left to do.
func (f *fleet) round(ctx context.Context, m *fleetFigures) error {
	raw, err := f.raw.rate(ctx, 1)
	if err := errors.Join(err, pause(ctx, settleTime), f.answer(ctx, &m.idle), f.drain(ctx)); err != nil {
		return err
	}
	began := time.Now()
	rate, err := f.flood(ctx, 1)
	stored := time.Since(began)
	if err := errors.Join(err, f.index(ctx)); err != nil {
		return err
	}
	m.raw.add(raw)
	m.hub.add(rate)
	m.searchable.add(rate * stored.Seconds() / time.Since(began).Seconds())
	carried, err := f.under(ctx, rate/2, func() error { return f.answer(ctx, &m.loaded) })
	m.carried.add(carried)
	return err
}
