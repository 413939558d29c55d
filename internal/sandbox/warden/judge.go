package warden

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/terminal/control"
)

const (
	// outcomeTime is how long an outcome holds for further connections. An install makes hundreds to one name.
	outcomeTime = control.AskAgainTime
	// maxUntold bounds the verdicts that wait for a host to come back.
	maxUntold = 1000
)

// judge gets the verdict on each connection: from the host or, while that is down, from the rules that it has left.
type judge struct {
	dir sandbox.Dir
	ask func(context.Context, control.Connection) (control.Outcome, error)

	asking sync.Mutex // one question at a time, so that the others find its outcome
	recent map[string]control.Outcome
	since  time.Time

	mu     sync.Mutex
	untold []control.Connection
	news   chan struct{}
}

func newJudge(dir sandbox.Dir, ask func(context.Context, control.Connection) (control.Outcome, error)) *judge {
	return &judge{dir: dir, ask: ask, recent: map[string]control.Outcome{}, news: make(chan struct{}, 1)}
}

// judge waits for as long as the client does. The card stays after that, for its next try.
func (j *judge) judge(ctx context.Context, call gate.Call) (allowed bool, why string) {
	for {
		if outcome := j.outcome(context.WithoutCancel(ctx), call); !outcome.Waiting {
			return outcome.Allowed, outcome.Text
		}
		select {
		case <-ctx.Done():
			return false, "A person has yet to allow this connection."
		case <-time.After(control.AskAgainTime):
		}
	}
}

func (j *judge) outcome(ctx context.Context, call gate.Call) control.Outcome {
	j.asking.Lock()
	defer j.asking.Unlock()
	if time.Since(j.since) >= outcomeTime {
		clear(j.recent)
		j.since = time.Now()
	}
	key := call.Domain + " " + call.Via
	outcome, known := j.recent[key]
	if !known {
		var err error
		if outcome, err = j.ask(ctx, control.Connection{Call: call}); err != nil {
			outcome = j.withoutHost(call)
		}
		j.recent[key] = outcome
	}
	return outcome
}

func (j *judge) withoutHost(call gate.Call) control.Outcome {
	var network sandbox.Network
	_ = j.dir.Read(sandbox.NetworkFile, &network) // without rules, every name waits
	verdict := gate.Gate{}.With(network.Rules, nil).Judge(call)
	switch {
	case verdict.Action == gate.Deny, verdict.Action == gate.Allow:
		j.remember(call, verdict)
		return control.Outcome{Allowed: verdict.Action == gate.Allow, Text: verdict.Reason}
	case slices.Contains(network.Allowed, call.Domain):
		return control.Outcome{Allowed: true}
	}
	return control.Outcome{Waiting: true}
}

// refused takes what the proxy has refused by itself.
func (j *judge) refused(call gate.Call, why string) {
	j.remember(call, gate.Verdict{Action: gate.Deny, Rule: gate.RuleSandbox, Reason: why})
}

func (j *judge) remember(call gate.Call, verdict gate.Verdict) {
	j.mu.Lock()
	defer j.mu.Unlock()
	same := func(c control.Connection) bool { return c.Call.Domain == call.Domain && *c.Decided == verdict }
	if len(j.untold) < maxUntold && !slices.ContainsFunc(j.untold, same) {
		j.untold = append(j.untold, control.Connection{Call: call, Decided: &verdict})
	}
	select {
	case j.news <- struct{}{}:
	default:
	}
}

// tellHost gives the host the verdicts that it has not made itself, for the log and the audit.
func (j *judge) tellHost(ctx context.Context) {
	for {
		var again <-chan time.Time
		if !j.tellAll(ctx) {
			again = time.After(control.AskAgainTime)
		}
		select {
		case <-ctx.Done():
			return
		case <-j.news:
		case <-again:
		}
	}
}

func (j *judge) tellAll(ctx context.Context) (done bool) {
	j.mu.Lock()
	untold := j.untold
	j.mu.Unlock()
	for _, connection := range untold {
		if _, err := j.ask(ctx, connection); err != nil {
			return false
		}
		j.mu.Lock()
		j.untold = j.untold[1:]
		j.mu.Unlock()
	}
	return true
}
