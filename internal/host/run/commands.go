package run

import (
	"context"
	"errors"

	wire "github.com/reins/reins/wire/link"
)

// command is on its way to a run's worker. Besides done, one member is set.
type command struct {
	frame wire.Frame
	do    func(*Worker)
	news  any

	done chan error // buffered; gets nil once what follows from the command is stored
}

// errUnanswered is the reply to a command whose step has panicked.
var errUnanswered = errors.New("reins failed on this run")

// reply passes err to whoever waits for the command, if there is one, and returns it.
func (c *command) reply(err error) error {
	if c != nil {
		select {
		case c.done <- err:
		default: // it has had one
		}
	}
	return err
}

// Deliver gives the run a frame from the hub, and returns once that may be acknowledged, or the run is gone.
func (r *Run) Deliver(ctx context.Context, frame wire.Frame) error {
	err := r.persist(ctx, "take a command", func() error {
		_, err := r.hand(ctx, command{frame: frame})
		return err
	})
	if errors.Is(err, ErrGone) {
		return nil
	}
	return err
}

// Do has the worker call fn in its next step, and returns once that step is stored. It reports false if the run is gone.
// After the run's end fn is not called, unless its upstream is one that cannot resume.
func (r *Run) Do(ctx context.Context, fn func(*Worker)) (taken bool, err error) {
	return r.hand(ctx, command{do: fn})
}

// Tell is [Run.Do] for something that [Process.Read] is to have.
func (r *Run) Tell(ctx context.Context, news any) (taken bool, err error) {
	return r.hand(ctx, command{news: news})
}

func (r *Run) hand(ctx context.Context, cmd command) (bool, error) {
	cmd.done = make(chan error, 1)
	select {
	case r.commands <- cmd:
		return true, <-cmd.done
	case <-r.gone:
		return false, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

// take acts on a command, unless it is a repeat.
func (w *Worker) take(cmd *command) error {
	switch {
	case cmd == nil:
		return nil
	case cmd.do != nil:
		cmd.do(w)
		return nil
	case cmd.frame.Seq != w.State.Received+1:
		return nil
	}
	w.State.Received = cmd.frame.Seq
	w.Step.Sync() // the hub forgets a command once it is acknowledged
	if w.State.IsEnding() || w.Step.Abort != nil {
		w.State.Wanted = w.State.Wanted || needsAgent(cmd.frame.Payload)
		return nil
	}
	w.State.Taken = cmd.frame.Seq
	return w.Upstream.Take(cmd.frame)
}

// takeLate answers a command that finds the agent gone. A hub that can resume the session learns
// from the run's end which commands came too late. Until that end, or for another upstream, the lane goes on.
func (w *Worker) takeLate(cmd *command) error {
	defer func() { _ = cmd.reply(errUnanswered) }()
	if cmd == nil || w.State.Phase() == Ended && w.Upstream.CanResume() {
		return cmd.reply(nil)
	}
	w.Begin()
	err := w.take(cmd)
	if err == nil {
		err = w.Commit()
	}
	return cmd.reply(err)
}

// takeLateWhile answers commands for as long as a condition holds. Whatever may change that must poke the run.
func (w *Worker) takeLateWhile(ctx context.Context, holds func() bool) error {
	for holds() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-w.Run.poke:
		case cmd := <-w.Run.commands:
			if err := w.takeLate(&cmd); err != nil {
				return err
			}
		}
	}
	return nil
}
