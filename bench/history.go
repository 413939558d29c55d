package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/gate"
)

const (
	shortHistory  = 50_000 // events
	eventsEach    = 1000   // on average, of a past session
	turnEvents    = 100
	liveSessions  = 30
	readsEach     = 100 // in each round
	restTime      = 5 * time.Second
	historyTarget = 1.5
)

// past is a hub's history, and what reading it cost.
type past struct {
	events  int
	longest string // the session with a tenth of them
	hub     *hubAlone
	reads   map[string]*samples
}

// historyCost fills two hubs, restarts them, and reads from both in turns while each has the same live sessions.
func historyCost(ctx context.Context, l *lab) error {
	short, long := &past{events: shortHistory}, &past{events: 10 * shortHistory}
	return short.serve(ctx, l, func(ctx context.Context) error {
		return long.serve(ctx, l, func(ctx context.Context) error { return compareReads(ctx, l.rounds, short, long) })
	})
}

func (p *past) serve(ctx context.Context, l *lab, fn func(context.Context) error) error {
	return l.inScratch(ctx, func(ctx context.Context, s *scratch) error {
		if err := s.serveHub(ctx, p.fill); err != nil {
			return err
		}
		return s.serveHub(ctx, func(ctx context.Context, hub *hubAlone) error {
			p.hub, p.reads = hub, map[string]*samples{}
			return fn(ctx)
		})
	})
}

// fill stores sessions that have ended and been read, from the last 30 days.
func (p *past) fill(ctx context.Context, hub *hubAlone) error {
	host, err := hub.join(ctx, "past", nil)
	if err != nil {
		return err
	}
	sessions, turns := p.events/eventsEach, p.events/turnEvents
	for i := range sessions {
		r, err := host.start(ctx, hub.api)
		if err != nil {
			return err
		}
		mine := turns / (sessions - i)
		if i == 0 {
			p.longest, mine = r.session, turns/10
		}
		turns -= mine
		for n := range mine {
			if err := r.send(ctx, turn(strconv.Itoa(n), time.Now().AddDate(0, 0, -29+i*30/sessions))...); err != nil {
				return err
			}
		}
		if err := r.store(ctx, agent.Report{End: &agent.End{Taken: 1, Cause: api.Cause{Kind: "control", Event: "simulated"}}}); err != nil {
			return err
		}
		s, err := hub.api.UpdateSession(ctx, r.session, api.SessionUpdate{Unread: new(false)})
		if err := errors.Join(err, r.checkLog(ctx, &hub.client, s)); err != nil {
			return err
		}
	}
	return hub.index(ctx)
}

// turn returns the reports that make turnEvents events, with an ask, verdicts and usage among them.
func turn(ref string, at time.Time) []agent.Report {
	usage := api.Usage{InputTokens: 1000, OutputTokens: 200, CostUSD: new(0.01)}
	reports := []agent.Report{transition(api.StateWorking), permission(ref), {Ask: &agent.AskOutcome{Ref: ref, State: api.AskWithdrawn}}}
	for range 5 {
		tool := &api.Tool{Name: "Bash", Kind: api.ToolShell, Command: prose(30)}
		reports = append(reports,
			agent.Report{Event: &api.Event{Kind: api.EventToolCall, Tool: tool}},
			agent.Report{Judged: &agent.Judged{At: at, Call: gate.Call{Tool: tool.Name, Command: tool.Command}, Verdict: api.Verdict{Action: gate.Allow}}},
			agent.Report{Event: &api.Event{Kind: api.EventToolResult, Tool: tool, Text: prose(200)}})
	}
	for range turnEvents - 15 {
		reports = append(reports, message(prose(120)))
	}
	return append(reports, agent.Report{Event: &api.Event{Kind: api.EventUsage, Usage: &usage}}, agent.Report{Spent: &agent.Spent{At: at, Usage: usage}}, transition(api.StateIdle))
}

// enliven starts the live sessions, of which a third wait for a person.
func (p *past) enliven(ctx context.Context) error {
	host, err := p.hub.join(ctx, "live", nil)
	for i := 0; i < liveSessions && err == nil; i++ {
		var r *simRun
		if r, err = host.start(ctx, p.hub.api); err == nil && i%3 == 0 {
			err = r.store(ctx, permission("open"))
		}
	}
	return errors.Join(err, p.hub.index(ctx))
}

type read struct {
	name  string
	paths []string
}

func (p *past) requests() []read {
	return []read{
		{"the inbox", []string{"/sessions?view=inbox", "/asks"}},
		{"the list's first 50", []string{"/sessions?limit=50"}},
		{"the longest log's last page", []string{"/sessions/" + p.longest + "/events?last=100"}},
		{"usage", []string{"/usage"}},
	}
}

func (p *past) read(ctx context.Context) error {
	for _, r := range p.requests() {
		began := time.Now()
		for _, path := range r.paths {
			if err := p.hub.client.call(ctx, "/api/v1"+path, nil, nil); err != nil {
				return err
			}
		}
		if p.reads[r.name] == nil {
			p.reads[r.name] = new(samples)
		}
		p.reads[r.name].add(millis(time.Since(began)))
	}
	return nil
}

func compareReads(ctx context.Context, rounds int, short, long *past) error {
	err := errors.Join(short.enliven(ctx), long.enliven(ctx))
	for n := 0; n < 2*rounds*readsEach && err == nil; n++ {
		err = []*past{short, long}[n%2].read(ctx)
	}
	if err := errors.Join(err, pause(ctx, restTime)); err != nil {
		return err
	}
	shortCPU, longCPU := short.hub.cpu(), long.hub.cpu()
	err = pause(ctx, restTime)
	shortCPU, longCPU = short.hub.cpu()-shortCPU, long.hub.cpu()-longCPU
	shortMemory, shortErr := short.hub.footprint()
	longMemory, longErr := long.hub.footprint()
	if err := errors.Join(err, shortErr, longErr); err != nil {
		return err
	}

	worst := 0.0
	row := func(name, unit string, a, b float64) {
		worst = max(worst, b/a)
		fmt.Printf("  %-28s %10.2f %10.2f %-4s ratio %.2f\n", name, a, b, unit, b/a)
	}
	fmt.Printf("  %-28s %10d %10d\n", "events", short.events, long.events)
	for _, r := range short.requests() {
		row(r.name, "ms", short.reads[r.name].median(), long.reads[r.name].median())
	}
	row("idle RSS", "MiB", shortMemory.rss, longMemory.rss)
	fmt.Printf("  %-28s %10.2f %10.2f ms in %v\n", "idle CPU", millis(shortCPU), millis(longCPU), restTime)
	fmt.Printf("Target: a ratio of at most %.1f. Met: %v\n", historyTarget, worst <= historyTarget)
	return nil
}
