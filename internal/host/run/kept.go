package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/host/launch"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/link"
)

type keeperState struct {
	Journal   keeper.Cursor `json:"journal"`
	LastWrite uint64        `json:"last_write"`       // the last id given to a write
	Stderr    string        `json:"stderr,omitempty"` // its end
}

// Kept is the part of a [Process] that follows an agent through its keeper.
type Kept struct {
	// MayExit is set if the status 0 means that the agent's work is over, as when its terminal has gone.
	MayExit bool

	afterRead func(context.Context)

	w       *Worker
	journal launch.Journal    // nil unless it is connected, like the next
	conn    launch.KeeperConn // and also if the keeper has gone
	hungUp  chan struct{}     // closed when conn has failed
}

// NewKept returns one that is not yet connected. AfterRead sees the reports of each
// stretch of the journal before anything acts on them, also those of an agent that has gone.
func NewKept(w *Worker, afterRead func(context.Context)) *Kept {
	return &Kept{w: w, afterRead: afterRead}
}

// Connect restores the driver of an agent that has been started, and picks up where the checkpoint left off.
// If the agent has gone meanwhile, it finishes the run.
func (k *Kept) Connect(ctx context.Context) error {
	w, cp := k.w, k.w.State
	*w.Agent = Agent{}
	driver, err := w.Env.Launcher.Programs.Restore(cp.Protocol, cp.Driver, w.Hooks)
	if err != nil {
		return w.Finish(ctx, &api.Failure{Code: agent.CodeHostLostRun, Message: err.Error() + ". " + agent.ResumeAdvice})
	}
	w.Agent.SetPiped(driver)
	if k.journal, err = w.Run.Keeper.OpenJournal(cp.Journal); err != nil {
		return k.finishIfUnreadable(ctx, err)
	}
	w.startup.restartClock() // the time that a host was down is not held against the agent

	conn, err := w.Run.Keeper.Dial(ctx)
	if errors.Is(err, keeper.ErrGone) {
		return k.readRest(ctx)
	} else if err != nil {
		return k.finishIfUnreadable(ctx, err)
	}
	k.conn, k.hungUp = conn, make(chan struct{})
	go func() {
		defer link.Signal(w.Run.poke)
		defer close(k.hungUp)
		for conn.Wait() == nil {
			link.Signal(w.Run.poke)
		}
	}()

	// The host before may not have made these. The keeper drops those that it did.
	writes, err := w.Env.DB.Writes(w.Run.ID)
	if err != nil {
		return fmt.Errorf("load writes: %w", err)
	}
	k.Stored(writes)
	w.Begin()
	return nil
}

// Close implements [Process].
func (k *Kept) Close() {
	if k.conn != nil {
		_ = k.conn.Close()
		<-k.hungUp
	}
	if k.journal != nil {
		_ = k.journal.Close()
	}
	k.conn, k.journal = nil, nil
}

// Read implements [Process].
func (k *Kept) Read(ctx context.Context, _ any) (more bool, err error) {
	select {
	case <-k.hungUp:
		if k.keeperStays(ctx) {
			return false, errors.New("the keeper hung up")
		}
		return false, k.readRest(ctx)
	default:
	}
	more, exit, err := k.readJournal(ctx)
	if err != nil {
		return false, k.finishIfUnreadable(ctx, err)
	} else if exit != nil {
		return false, k.w.Finish(ctx, k.failureOf(exit))
	}
	return more, nil
}

// readJournal feeds the journal to the driver, and reports whether it stopped short of the end.
func (k *Kept) readJournal(ctx context.Context) (more bool, exit *keeper.Status, err error) {
	more, exit, err = k.feedDriver()
	k.afterRead(ctx)
	return more, exit, err
}

func (k *Kept) feedDriver() (more bool, exit *keeper.Status, err error) {
	cp := k.w.State
	for size := 0; size < StepBytes; {
		item, ok, err := k.journal.Next()
		if err != nil || !ok {
			return false, nil, err
		}
		size += len(item.Data) + 256 // an empty line can make an event too
		switch item.Kind {
		case keeper.Line:
			k.w.WatchLine(k.journal.Cursor(), func() { k.line(item) })
		case keeper.Stderr:
			cp.Stderr = text.Tail(cp.Stderr+string(item.Data), launch.StderrBytes)
		case keeper.Stdin:
			k.w.Step.written = item.ID
		case keeper.Stop:
			k.stopBegan()
		case keeper.Exit:
			return false, item.Exit, nil
		}
	}
	return true, nil, nil
}

func (k *Kept) line(item keeper.Item) {
	w := k.w
	if w.State.Junk >= maxJunk { // the run is ending, and the log has enough of it
		return
	}
	from := len(w.Step.Reports)
	w.startup.sawLine(w.Upstream.Line(item.Data, launch.TooLarge(item)))
	// An agent that is being ended may see its command killed and still say that it has finished. Its turn was cut off all the same.
	if w.State.Phase() == Dying {
		kept := slices.DeleteFunc(w.Step.Reports[from:], func(report agent.Report) bool {
			ev := report.Event
			return report.Failure != nil || ev != nil && ev.Transition != nil && ev.Transition.To != api.StateWorking
		})
		w.Step.Reports = w.Step.Reports[:from+len(kept)]
	}
}

// stopBegan takes the journal's word that the agent is being ended, which `reins down` does without the host.
func (k *Kept) stopBegan() {
	w := k.w
	w.State.End(nil)
	if w.State.enter(Dying) && w.Agent.Busy() {
		w.Step.Notice(api.LevelDetail, agent.NoticeStopBegan, "The agent is being ended in the middle of a turn.")
	}
}

// Stage implements [Process].
func (k *Kept) Stage(due bool) (bool, error) {
	if k.journal == nil {
		return true, nil
	}
	// Deltas alone are not worth a commit: after a crash they are only sent again.
	if !due && (len(k.w.Step.Deltas) > 0 || k.journal.Cursor() == k.w.State.Journal) {
		return false, nil
	}
	k.w.State.Journal = k.journal.Cursor()
	return true, nil
}

// Stored tells the keeper what has been committed; writes are the latest. On any failure it
// hangs up, as a later write must not overtake a lost one. The next worker then starts over.
func (k *Kept) Stored(writes [][]byte) {
	if k.conn == nil {
		return
	}
	cp := k.w.State
	id := cp.LastWrite + 1 - uint64(len(writes))
	err := k.conn.Trim(cp.Journal)
	if cp.IsEnding() {
		// Nothing more is written: a run that is ending for want of a gate must not be told to go on.
		writes = nil
		if err == nil {
			err = k.conn.Stop()
		}
	}
	for i := 0; i < len(writes) && err == nil; i++ {
		err = k.conn.Write(id+uint64(i), writes[i])
	}
	if err != nil {
		_ = k.conn.Close()
	}
}

// Next implements [Process].
func (k *Kept) Next(more bool) (time.Time, <-chan struct{}) {
	if more {
		link.Signal(k.w.Run.poke)
	}
	return k.w.Agent.Piped.Due(), k.w.Run.poke
}

// WatchLine calls handle for a line of the agent's, and leaves evidence of its place if that kills the host.
func (w *Worker) WatchLine(place any, handle func()) { w.Run.lines.Handle(place, handle) }
