package host

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/panics"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/terminal/hooked"
	wire "github.com/reins/reins/wire/link"
)

const (
	retryTime = 2 * time.Second        // after a failure of the disk or the database
	pruneTime = 500 * time.Millisecond // acknowledged frames are deleted off the hot path
)

// run is one agent process. Its work goroutine owns all but the first members.
type run struct {
	host     *Host
	id       string
	key      string // on the link: its id, or what a plain controller chose
	plain    bool
	process  proc.ID // of a terminal
	terminal atomic.Pointer[api.Terminal]
	dir      string
	standing atomic.Pointer[standing]
	commands chan command
	poke     chan struct{} // acked or disowned has changed
	ended    chan struct{} // closed when no process of it is left
	gone     chan struct{} // closed when the host has forgotten it
	received atomic.Int64  // as committed, like the next two
	sent     atomic.Int64
	pruned   atomic.Int64
	acked    atomic.Int64
	disowned atomic.Bool                 // the hub does not know it: end it, and tell nobody
	seated   bool                        // it counts toward the cap; under the host's mu
	latest   atomic.Pointer[link.Stored] // a small frame of the outbox, which saves reading it back
	entry    atomic.Pointer[wire.SessionEntry]
	folder   atomic.Pointer[string] // where it works; never nil

	secrets    runSecrets
	deltas     deltaMasker
	cp         checkpoint
	driver     agent.Driver
	journal    *keeper.Reader
	keeper     *keeper.Conn
	step       step
	startBy    time.Time
	parkAt     time.Time // zero unless it is idle
	restarted  bool      // and no step has been taken since
	markEnded  func()
	posts      sync.WaitGroup // of decisions
	download   *download      // nil unless a prompt waits for its attachments
	lines      lineWatch
	others     otherTurns
	homeReadOf proc.ID  // in a terminal
	inHand     *command // the last one received, which a panic may have left without its reply
}

func (h *Host) newRun(id string, cp checkpoint) *run {
	r := &run{
		host: h, id: id, key: id, plain: cp.Plain != nil, dir: RunDir(h.Home, id), cp: cp, deltas: deltaMasker{},
		commands: make(chan command), poke: make(chan struct{}, 1), ended: make(chan struct{}), gone: make(chan struct{}),
	}
	if r.seated = cp.Driver != nil && cp.Terminal == nil; r.plain {
		r.key = cp.Plain.Key
	}
	if t := cp.Terminal; t != nil {
		r.process = t.Process
		r.terminal.Store(new(t.Terminal))
	}
	r.lines.dir = r.dir
	r.markEnded = sync.OnceFunc(func() { close(r.ended) })
	r.folder.Store(&cp.Cwd)
	r.publish()
	r.acked.Store(cp.Pruned)
	return r
}

func (r *run) publish() {
	r.received.Store(r.cp.Received)
	r.sent.Store(r.cp.Sent)
	r.pruned.Store(r.cp.Pruned)
	r.standing.Store(r.cp.standing())
	r.entry.Store(r.listing())
}

// hasEnded is safe for any goroutine.
func (r *run) hasEnded() bool {
	select {
	case <-r.ended:
		return true
	default:
		return false
	}
}

// disown is safe for any goroutine.
func (r *run) disown() {
	r.disowned.Store(true)
	link.Signal(r.poke)
}

func (r *run) keeperAlive() bool { return keeper.Alive(r.dir) }

// work sees the run to its end. It treats a failure as a restart would: it
// drops what is not committed and carries on from the checkpoint. One that would only come again ends the run.
func (r *run) work(ctx context.Context) {
	defer r.host.crashes.enter(r.id)()
	var failure *api.Failure
	if crashedHost(r.dir) {
		r.host.Log.Error("a run has crashed the host, and is ended", "run", r.id)
		failure = &failureCrashed
	}
	for {
		err := panics.Catch(func() error {
			if failure != nil {
				return r.abandon(ctx, failure)
			}
			return r.attempt(ctx)
		})
		if p, ok := errors.AsType[*panics.Error](err); ok {
			_ = r.inHand.reply(p)
		}
		if err == nil || ctx.Err() != nil {
			return
		}
		if failure == nil {
			if failure = r.hopeless(err); failure != nil {
				continue
			}
		}
		if !r.host.foundFull(err) && !errors.Is(err, home.ErrGone) {
			r.host.Log.Error("a run is held up, and will be tried again", "run", r.id, "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(retryTime):
		}
	}
}

// reload drops all that is not committed.
func (r *run) reload() error {
	r.cp, r.driver, r.homeReadOf = checkpoint{}, nil, proc.ID{}
	r.begin()
	if err := r.host.loadJSON(&r.cp, `SELECT checkpoint FROM runs WHERE id = $1`, r.id); err != nil {
		return fmt.Errorf("load checkpoint: %w", err)
	}
	return nil
}

func (r *run) attempt(ctx context.Context) error {
	if r.host.HomeGone() {
		return home.ErrGone
	}
	if err := r.reload(); err != nil {
		return err
	}
	r.restarted = true
	if r.cp.Protocol == hooked.Protocol && !r.cp.Ended {
		if err := r.attend(ctx); err != nil {
			return err
		}
	}
	if r.replacing() && r.cp.Driver != nil {
		if err := r.discard(ctx); err != nil {
			return err
		}
	}
	if r.cp.Driver == nil && !r.cp.Ended {
		if err := r.spawn(ctx); err != nil {
			return err
		}
	}
	if !r.cp.Ended && !r.cp.Parked {
		if err := r.follow(ctx); err != nil {
			return err
		}
	}
	if r.replacing() {
		return r.attempt(ctx)
	}
	if !r.cp.Ended {
		if err := r.rest(ctx); err != nil {
			return err
		}
	}
	r.markEnded()
	return r.linger(ctx)
}

// follow relays between the agent and the hub until the agent is gone, or is to be replaced.
func (r *run) follow(ctx context.Context) (err error) {
	if r.driver, err = restore(r.cp.Protocol, r.cp.Driver, r.hooks()); err != nil {
		return r.finish(ctx, &api.Failure{Code: agent.CodeHostLostRun, Message: err.Error() + ". Resume the session to carry on."})
	}
	if r.journal, err = keeper.OpenReader(r.dir, r.cp.Journal); err != nil {
		return r.unreadable(ctx, err)
	}
	defer func() {
		_ = r.journal.Close()
		r.journal = nil
	}()
	// The time that a host was down is not held against the agent.
	r.startBy = time.Now().Add(r.startTime())

	grew, lost := make(chan struct{}, 1), make(chan struct{})
	r.keeper, err = keeper.Dial(ctx, r.dir)
	switch {
	case errors.Is(err, keeper.ErrGone):
		return r.afterKeeper(ctx)
	case errors.Is(err, keeper.ErrProtocolVersion):
		return r.unreadable(ctx, err)
	case err != nil:
		return err
	}
	go func(conn *keeper.Conn) {
		defer close(lost)
		for conn.Wait() == nil {
			link.Signal(grew)
		}
	}(r.keeper)
	defer func() {
		_ = r.keeper.Close()
		<-lost
		r.keeper = nil
	}()
	if err := r.resend(); err != nil {
		return err
	}
	return r.relay(ctx, grew, lost)
}

func (r *run) relay(ctx context.Context, grew chan struct{}, lost <-chan struct{}) error {
	posting, abort := context.WithCancel(ctx)
	defer r.posts.Wait()
	defer abort()
	timer := time.NewTimer(0)
	defer timer.Stop()
	defer func() {
		r.download.stop()
		r.download = nil
	}()
	var cmd *command
	for {
		// The journal comes first, so that a command meets the agent as it is now.
		r.begin()
		more, err := r.read()
		if err != nil {
			return r.late(cmd, r.unreadable(ctx, err))
		}
		if r.step.exit != nil {
			return r.late(cmd, r.exited(ctx))
		}
		r.claimThread(ctx)
		r.noteReports()
		r.dropCarriers()
		r.expire()
		if more {
			link.Signal(grew)
		} else {
			r.tick()
		}
		if err := r.take(cmd); err != nil {
			return cmd.reply(err)
		}
		if err := r.fetchAttachments(ctx); err != nil {
			return cmd.reply(err)
		}
		if err := r.release(); err != nil {
			return cmd.reply(err)
		}
		r.withdrawBudgetAsk()
		r.expire() // an ask that has only just opened may have no time at all
		r.parkIfDue(more)
		if err := cmd.reply(r.commit()); err != nil || r.replacing() {
			return err
		}

		if cmd = nil; r.plain {
			r.postDecisions(posting)
		}
		if due := r.due(); due.IsZero() {
			timer.Stop()
		} else {
			timer.Reset(time.Until(due))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-lost:
			if r.keeperAlive() {
				r.awaitExit(ctx)
			}
			if r.keeperAlive() {
				return errors.New("the keeper hung up")
			}
			return r.afterKeeper(ctx)
		case c := <-r.commands:
			cmd, r.inHand = &c, &c
		case <-grew:
		case <-timer.C:
		case <-r.poke:
		}
	}
}

// awaitExit waits out the moment between a dying keeper's socket closing and its lock being freed.
func (r *run) awaitExit(ctx context.Context) {
	for deadline := time.Now().Add(time.Second); r.keeperAlive() && ctx.Err() == nil && time.Now().Before(deadline); {
		time.Sleep(2 * time.Millisecond)
	}
}

// linger keeps an ended run until the hub has all of it, and then forgets it.
func (r *run) linger(ctx context.Context) error {
	if err := r.waitWhile(ctx, func() bool { return r.acked.Load() < r.cp.Sent && !r.disowned.Load() }); err != nil {
		return err
	}
	return r.forget(ctx)
}

// waitWhile answers the commands of a run that has no agent.
func (r *run) waitWhile(ctx context.Context, holds func() bool) error {
	for holds() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-r.poke:
		case cmd := <-r.commands:
			r.inHand = &cmd
			if err := r.late(&cmd, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// late answers a command that finds the agent gone, or the run failing to end. A hub learns from
// the end which came too late, but the lane of a parked run goes on, as does a plain controller's.
func (r *run) late(cmd *command, err error) error {
	if err == nil && (r.plain || !r.cp.Ended) && cmd != nil {
		r.begin()
		if err = r.take(cmd); err == nil {
			err = r.commit()
		}
	}
	return cmd.reply(err)
}
