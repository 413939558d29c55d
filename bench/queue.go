package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/link"
)

const (
	shortQueue  = 100
	startsEach  = 40 // in each round
	queueTarget = 1.5
)

// line is a hub with one host that has one place, and a queue that keeps its length.
type line struct {
	length          int
	hub             *hubAlone
	host            *simHost
	running         *simRun
	starts, inboxes samples
}

// queueCost measures on two hubs in turns.
func queueCost(ctx context.Context, l *lab) error {
	short, long := &line{length: shortQueue}, &line{length: api.MaxWaiting}
	return short.serve(ctx, l, func(ctx context.Context) error {
		return long.serve(ctx, l, func(ctx context.Context) (err error) {
			for n := 0; n < 2*l.rounds*startsEach && err == nil; n++ {
				err = []*line{short, long}[n%2].step(ctx)
			}
			if err != nil {
				return err
			}
			fmt.Printf("  %-20s %10d %10d\n", "waiting", short.length, long.length)
			worst := 0.0
			row := func(name string, a, b float64) {
				worst = max(worst, b/a)
				fmt.Printf("  %-20s %10.2f %10.2f ms   ratio %.2f\n", name, a, b, b/a)
			}
			row("starting the next", short.starts.median(), long.starts.median())
			row("loading the inbox", short.inboxes.median(), long.inboxes.median())
			fmt.Printf("Target: a ratio of at most %.1f. Met: %v\n", queueTarget, worst <= queueTarget)
			return nil
		})
	})
}

func (q *line) serve(ctx context.Context, l *lab, fn func(context.Context) error) error {
	return l.withHub(ctx, func(ctx context.Context, hub *hubAlone) (err error) {
		q.hub = hub
		if q.host, err = hub.join(ctx, "night", nil); err != nil {
			return err
		}
		q.host.description.MaxSessions, q.host.description.Features = 1, link.Features
		if err := q.host.conn.Send(ctx, &q.host.description); err != nil {
			return err
		}
		q.running, err = q.host.start(ctx, hub.api) // its reports are stored after the description
		for n := 0; n < q.length && err == nil; n++ {
			err = q.add(ctx)
		}
		if err := errors.Join(err, hub.index(ctx)); err != nil {
			return err
		}
		return fn(ctx)
	})
}

func (q *line) add(ctx context.Context) error {
	s, err := q.hub.api.CreateSession(ctx, api.NewSession{Host: q.host.pairing.HostID, Queue: true, Prompt: prose(200)})
	if err == nil && s.Waiting == nil {
		return errors.New("a task did not have to wait")
	}
	return err
}

// step times the app's requests for the inbox, and the way from one agent's parking to the next one's start.
func (q *line) step(ctx context.Context) (err error) {
	began := time.Now()
	for _, path := range []string{"/sessions?view=inbox", "/asks", "/queue"} {
		err = errors.Join(err, q.hub.client.call(ctx, "/api/v1"+path, nil, nil))
	}
	q.inboxes.add(millis(time.Since(began)))

	done := q.running
	began = time.Now()
	if err := errors.Join(err, done.send(ctx, agent.Report{Facts: &agent.Facts{Parked: true}})); err != nil {
		return err
	}
	if q.running, err = receive(ctx, q.host.started); err != nil {
		return err
	}
	q.starts.add(millis(time.Since(began)))

	// It leaves the inbox, and another joins the queue.
	_, stopErr := q.hub.api.Stop(ctx, done.session)
	return errors.Join(stopErr, done.store(ctx, agent.Report{End: &agent.End{Taken: 1}}), q.add(ctx))
}
