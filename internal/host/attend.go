package host

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/terminal/hooked"
)

const (
	activeLook = 100 * time.Millisecond
	idleLook   = 500 * time.Millisecond
	quitTime   = 10 * time.Second // from SIGTERM to SIGKILL
	typingTime = time.Minute
)

// attendant looks after an agent in a terminal, for one attempt of its run.
type attendant struct {
	*run
	driver  *hooked.Driver
	waiting map[string]chan json.RawMessage // hooks, by their process
	told    agent.Found
	can     api.Capabilities
	stored  []byte // the checkpoint
	killAt  time.Time
	status  hooked.Status // the last that could be read
	absent  string        // a conversation that was seen to have no transcript
	seeded  bool          // the driver has had the entries before the offset
	strayed time.Time     // since when Claude lists another conversation than its hooks have named

	typists sync.WaitGroup
	keys    sync.Mutex // one at a time
}

// typed is the outcome of an effect that presses keys.
type typed struct {
	ref string
	err error

	escaped string // a denial's message as it was typed, if that differs
}

// attend is [run.follow] for an agent that no keeper holds.
func (r *run) attend(ctx context.Context) (err error) {
	a := &attendant{run: r, waiting: map[string]chan json.RawMessage{}}
	if r.cp.Driver == nil {
		a.announce()
		a.driver = hooked.Start(r.cp.Agent, r.cp.Cwd, r.hooks(), &r.step.Output)
	} else if a.driver, err = hooked.Restore(r.cp.Driver, r.hooks()); err != nil {
		return r.finish(ctx, &api.Failure{Code: agent.CodeHostLostRun, Message: err.Error() + "."})
	}
	r.driver = a.driver
	if a.driver.Restarted(&r.step.Output); r.cp.Ending && r.quit() {
		a.killAt = time.Now().Add(quitTime)
	}

	typing, stopTyping := context.WithCancel(ctx)
	defer a.typists.Wait()
	defer stopTyping()
	defer func() {
		for _, reply := range a.waiting {
			close(reply) // they come again, or fall back
		}
	}()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for cmd := (*command)(nil); ; r.begin() {
		alive := r.process.Running()
		if err := cmp.Or(a.follows(cmd), a.recallTurns()); err != nil {
			return cmd.reply(err)
		}
		more := a.look(ctx, cmd)
		if !more && (!alive || r.cp.Ending && a.killAt.IsZero()) {
			return r.late(cmd, a.part(ctx))
		}
		if err := cmd.reply(a.step(cmd, more)); err != nil {
			return err
		}
		a.act(typing)

		switch cmd = nil; {
		case more || r.cp.Terminal.Recalling || r.cp.Ending && a.killAt.IsZero():
			timer.Reset(0)
		case a.driver.Active() || r.cp.Ending:
			timer.Reset(activeLook)
		default:
			timer.Reset(idleLook)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case c := <-r.commands:
			cmd, r.inHand = &c, &c
		case <-timer.C:
		}
	}
}

// follows notes which process the agent is, and where that keeps its files.
func (a *attendant) follows(cmd *command) error {
	if t := a.cp.Terminal; cmd != nil && cmd.hook != nil && cmd.hook.event != nil {
		t.PID = cmp.Or(cmd.hook.from.AgentPID, t.PID)
	}
	return a.followHome()
}

// step takes a command after the look that came before it, and stores what has changed.
func (a *attendant) step(cmd *command, behind bool) error {
	r, out := a.run, &a.run.step.Output
	r.dropCarriers()
	if cmd != nil && cmd.hook != nil {
		a.heard(cmd.hook)
	} else if cmd != nil && cmd.typed != nil {
		if cmd.typed.escaped != "" {
			out.Notice(api.LevelInfo, "prompt_escaped", "So that it is no command and reads no file in, the message was typed as: "+cmd.typed.escaped)
		}
		a.driver.Typed(cmd.typed.ref, cmd.typed.err, out)
	}
	a.announce()
	a.driver.HoldTyping(r.unplaced())
	if !behind {
		r.tick()
	}
	r.expire()
	if err := cmp.Or(r.take(cmd), r.release()); err != nil {
		return err
	}
	r.withdrawBudgetAsk()
	if r.cp.Ending && a.killAt.IsZero() && r.quit() {
		a.killAt = out.Now.Add(quitTime)
	} else if !a.killAt.IsZero() && out.Now.After(a.killAt) {
		own := r.cp.Terminal.own()
		_, _ = own.Signal(syscall.SIGKILL), r.process.Signal(syscall.SIGKILL) // they may have gone by themselves
	}

	driver, err := a.driver.Checkpoint()
	if err != nil {
		return err
	}
	r.cp.Driver = driver
	now, err := json.Marshal(r.cp)
	if err != nil || len(out.Reports) == 0 && out.Spent == (api.Usage{}) && bytes.Equal(now, a.stored) && !r.pruneDue() {
		return err
	}
	// A reservation must outlast even a loss of power, or its keys could be pressed again.
	r.step.command = r.step.command || a.driver.WillType()
	if err := r.commit(); err != nil {
		return err
	}
	a.stored, err = json.Marshal(r.cp)
	return err
}

func (a *attendant) heard(news *hooking) {
	t, out, from := a.cp.Terminal, &a.run.step.Output, news.from
	switch {
	case news.left:
		delete(a.waiting, from.Relay)
		a.driver.Left(from.Relay, out)
	case news.printed != nil:
		a.driver.Passed(from.Relay, *news.printed, out)
	case news.event == nil:
		t.NotifyOnly = from.NotifyOnly
		t.Pane, t.Socket = cmp.Or(from.Pane.ID, t.Pane), cmp.Or(from.Pane.Socket, t.Socket)
	default:
		t.Inbox = cmp.Or(from.Inbox, t.Inbox)
		t.Leaving = news.event.Name == "SessionEnd"
		if before := a.waiting[from.Relay]; before != nil {
			close(before)
		}
		a.waiting[from.Relay] = news.reply
		a.driver.Hook(from.Relay, from.Again, *news.event, out)
		if news.event.Name == "PostToolUse" {
			a.callRan()
		}
	}
}

// found brings the run's terminal up to date, and returns it as the hub should have it.
func (r *run) found() agent.Found {
	cp, t := &r.cp, r.cp.Terminal
	t.Keys = slices.Contains(r.host.Config.Host.Allow, "keys") && t.Pane != "" && !t.NotifyOnly
	r.terminal.Store(new(t.Terminal))
	return agent.Found{Session: cp.Session, Agent: cp.Agent, Cwd: cp.Cwd, Terminal: t.Terminal, Member: *cmp.Or(cp.Member, new(api.Join))}
}

// announce tells the hub of the terminal, and then of changes. The first word makes the session there.
func (a *attendant) announce() {
	cp, out := &a.cp, &a.run.step.Output
	if found := a.found(); found != a.told {
		a.told = found
		out.Report(agent.Report{Found: &found})
	}
	if a.driver == nil {
		return
	}
	p, _ := a.host.program(cp.Agent) // one of the two that every host knows
	if can := a.driver.Describe(cp.Terminal.Terminal, p.Capabilities.Title); !reflect.DeepEqual(can, a.can) {
		a.can = can
		out.Report(agent.Report{Capabilities: &can})
	}
}

// act carries out the effects of a step that is stored.
func (a *attendant) act(ctx context.Context) {
	target := a.target()
	for _, effect := range a.driver.Effects() {
		if effect.Reply != nil {
			if reply := a.waiting[effect.Ref]; reply != nil {
				reply <- effect.Reply
				delete(a.waiting, effect.Ref)
			}
			continue
		}
		if inbox := a.cp.Terminal.Inbox; effect.Hint != "" {
			a.typists.Go(func() {
				if err := inbox.Post(effect.Hint); err != nil {
					_, _ = a.hand(ctx, command{typed: &typed{ref: effect.Ref, err: err}}) // without this the keys are next too, but later
				}
			})
			continue
		}
		a.typists.Go(func() {
			a.keys.Lock()
			pressing, cancel := context.WithTimeout(ctx, typingTime)
			escaped, err := press(pressing, target, effect)
			cancel()
			a.keys.Unlock()
			if ctx.Err() == nil {
				_, _ = a.hand(ctx, command{typed: &typed{effect.Ref, err, escaped}}) // a run that fails starts over, with these keys in doubt
			}
		})
	}
}

// part ends the run. The session can then be resumed like any other.
func (a *attendant) part(ctx context.Context) error {
	p, failure := a.host.program(a.cp.Agent)
	if failure != nil {
		return errors.New(failure.Message)
	}
	a.announce()
	a.forgoRecall()
	a.run.step.Report(agent.Report{Capabilities: &p.Capabilities})
	if !a.cp.Terminal.Leaving {
		failure = &api.Failure{Code: agent.CodeAgentExited, Message: "The agent in the terminal has gone. Send a prompt to carry on without a terminal."}
	}
	return a.finish(ctx, failure)
}
