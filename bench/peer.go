package main

import (
	"context"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	pacedMessages = 100
	pacedGap      = 50 * time.Millisecond
	burstMessages = 3000
	sessions      = 10

	idleTime   = 12 * time.Second // before memory is read: HAPI takes about 8 s to give back what it needed to start
	settleTime = time.Second      // between phases, for the last one's work to end
)

// contender is a product and its figures, one sample a round.
type contender struct {
	name string
	in   func(*scratch) product

	p50, p95, burst                   samples
	idle, perSession, firstSession    samples
	startInEmptyHome, startInUsedHome samples
}

func peer(ctx context.Context, l *lab) error {
	if err := l.needHAPI(); err != nil {
		return err
	}
	ours := &contender{name: "reins", in: func(s *scratch) product { return reinsUp{s} }}
	theirs := &contender{name: "HAPI", in: newHAPI}
	first, second := ours, theirs
	var least samples
	for round := 1; round <= l.rounds; round++ {
		for _, c := range []*contender{first, second} {
			if err := l.inScratch(ctx, c.speed); err != nil {
				return fmt.Errorf("speed of %s: %w", c.name, err)
			}
		}
		delay, err := floor(ctx, l)
		if err != nil {
			return fmt.Errorf("the floor: %w", err)
		}
		least.add(delay)
		fmt.Printf("speed, round %d of %d, load %s\n", round, l.rounds, load())
		first, second = second, first
	}

	// Memory is mostly waiting and varies little, so it gets fewer rounds, with both products at once.
	for round, rounds := 1, (l.rounds+1)/2; round <= rounds; round++ {
		group, ctx := errgroup.WithContext(ctx)
		for _, c := range []*contender{ours, theirs} {
			group.Go(func() error {
				if err := l.inScratch(ctx, c.memory); err != nil {
					return fmt.Errorf("memory of %s: %w", c.name, err)
				}
				return nil
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		fmt.Printf("memory, round %d of %d\n", round, rounds)
	}
	fmt.Printf("\nThe floor (a pipe, one sync, two loopback hops), p50: %v ms, %.3f of HAPI's\n", least, least.median()/theirs.p50.median())
	return compare(ours, theirs)
}

func (c *contender) speed(ctx context.Context, s *scratch) error {
	p := c.in(s)
	took, err := s.start(ctx, p)
	if err != nil {
		return err
	}
	c.startInEmptyHome.add(millis(took))

	if err := pause(ctx, settleTime); err != nil {
		return err
	}
	if err := s.converse(ctx, p, func(talk *conversation) error { return c.stream(ctx, talk) }); err != nil {
		return err
	}

	if err := s.stop(); err != nil {
		return err
	}
	took, err = s.start(ctx, p)
	c.startInUsedHome.add(millis(took))
	return err
}

func (c *contender) stream(ctx context.Context, talk *conversation) error {
	// Neither the agent's start nor cold caches are held against a product.
	if _, err := talk.turn(ctx, 200, 2*time.Millisecond); err != nil {
		return fmt.Errorf("warm up: %w", err)
	}
	if err := pause(ctx, settleTime); err != nil {
		return err
	}
	paced, err := talk.turn(ctx, pacedMessages, pacedGap)
	if err != nil {
		return fmt.Errorf("paced turn: %w", err)
	}
	c.p50.add(paced.delays.median())
	c.p95.add(paced.delays.quantile(0.95))

	burst, err := talk.turn(ctx, burstMessages, 0)
	if err != nil {
		return fmt.Errorf("burst: %w", err)
	}
	c.burst.add(burst.total)
	return nil
}

func (c *contender) memory(ctx context.Context, s *scratch) error {
	p := c.in(s)
	if _, err := s.start(ctx, p); err != nil {
		return err
	}
	// The first start in a home does work that no later one does.
	if err := s.stop(); err != nil {
		return err
	}
	if _, err := s.start(ctx, p); err != nil {
		return err
	}
	idle, err := addSessions(ctx, s, p, 0, 0)
	if err != nil {
		return err
	}
	one, err := addSessions(ctx, s, p, 0, 1)
	if err != nil {
		return err
	}
	all, err := addSessions(ctx, s, p, 1, sessions)
	if err != nil {
		return err
	}
	c.idle.add(idle.rss)
	c.firstSession.add(one.pss - idle.pss)
	c.perSession.add((all.pss - idle.pss) / sessions)
	return nil
}

// addSessions brings the sessions that have had a turn from have to want, and reads the memory at rest.
func addSessions(ctx context.Context, s *scratch, p product, have, want int) (footprint, error) {
	for range want - have {
		err := s.converse(ctx, p, func(talk *conversation) error {
			_, err := talk.turn(ctx, 10, 0)
			return err
		})
		if err != nil {
			return footprint{}, err
		}
	}
	if err := pause(ctx, idleTime); err != nil {
		return footprint{}, err
	}
	f, err := s.footprint()
	if err == nil && f.agents != want {
		err = fmt.Errorf("%d agents run for %d sessions", f.agents, want)
	}
	return f, err
}

func compare(ours, theirs *contender) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\nMedian (range)\t%s\t%s\tRatio\tTarget\tMet\n", ours.name, theirs.name)
	for _, row := range []struct {
		what         string
		ours, theirs samples
		share        float64 // the target: theirs divided by this
		mib          float64 // or at most this
	}{
		{what: "Print to client, p50, ms", ours: ours.p50, theirs: theirs.p50, share: 2},
		{what: "Print to client, p95, ms", ours: ours.p95, theirs: theirs.p95},
		{what: fmt.Sprintf("Burst of %d messages, ms", burstMessages), ours: ours.burst, theirs: theirs.burst, share: 3},
		{what: "Idle RSS, MiB", ours: ours.idle, theirs: theirs.idle, share: 5},
		{what: fmt.Sprintf("PSS per session, over %d, MiB", sessions), ours: ours.perSession, theirs: theirs.perSession, mib: 5},
		{what: "PSS of the first session, MiB", ours: ours.firstSession, theirs: theirs.firstSession},
		{what: "Start-up, empty home, ms", ours: ours.startInEmptyHome, theirs: theirs.startInEmptyHome, share: 5},
		{what: "Start-up, used home, ms", ours: ours.startInUsedHome, theirs: theirs.startInUsedHome, share: 5},
	} {
		target, limit := "", row.mib
		if row.share > 0 {
			target, limit = fmt.Sprintf("1/%g", row.share), row.theirs.median()/row.share
		} else if row.mib > 0 {
			target = fmt.Sprintf("%g MiB", row.mib)
		}
		met := ""
		if target != "" {
			met = map[bool]string{true: "yes", false: "NO"}[row.ours.median() <= limit]
		}
		fmt.Fprintf(table, "%s\t%v\t%v\t%.3f\t%s\t%s\n", row.what, row.ours, row.theirs, row.ours.median()/row.theirs.median(), target, met)
	}
	fmt.Fprintln(table, "\nEvery message reached the client once and in order, in both products.")
	return table.Flush()
}
