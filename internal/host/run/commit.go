package run

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host/hostdb"
	"github.com/reins/reins/internal/keeper"
)

const (
	pruneTime          = 500 * time.Millisecond // acknowledged frames are deleted off the hot path
	maxCheckpointBytes = 2 * keeper.MaxLine     // a call that waits is in it, whole
)

// Commit stores the step, and only then acts on it.
func (w *Worker) Commit() error {
	s, cp := w.Step, w.State
	w.closeStep()
	if s.cutShort != nil {
		return s.cutShort
	}
	prune := w.pruneDue()
	needed, err := w.Process.Stage(w.Upstream.Stage() || prune || s.hasNews())
	if err != nil {
		return err
	} else if !needed {
		w.Process.Stored(nil)
		return nil
	}
	// The host's rules have gone with its home, so no verdict may take effect.
	if len(s.Reports) > 0 && w.Env.HomeGone() {
		return home.ErrGone
	}

	commit := hostdb.Commit{Run: w.Run.ID, Synced: s.synced, Keep: s.keep, Drop: s.drop, Written: s.written}
	if commit.Frames, err = w.Upstream.Frames(); err != nil {
		return err
	}
	commit.Blobs = slices.Collect(maps.Keys(s.Blobs))
	commit.Writes, commit.FirstWrite = s.Writes, cp.LastWrite+1
	cp.LastWrite += uint64(len(s.Writes))
	commit.Day, commit.Usage = w.Budget.usageOfStep()
	if prune {
		cp.Pruned, w.pruneAt = w.Run.Outbox.acked.Load(), time.Time{}
		commit.Prune = cp.Pruned
	}
	if commit.Checkpoint, err = w.encodeCheckpoint(); err == nil {
		err = w.Env.DB.Commit(commit)
	}
	if err != nil {
		return fmt.Errorf("commit: %w", err)
	}

	w.Run.Outbox.remember(commit)
	w.Run.publish(cp)
	if l := w.Runs.Link(); l != nil && len(commit.Frames) > 0 {
		l.Wake(w.Run)
	}
	w.Process.Stored(s.Writes)
	if prune {
		w.Run.Outbox.removeBlobs()
	}
	w.Begin() // lets go of big bodies
	return nil
}

// closeStep draws the conclusions that every commit needs, wherever it is made.
func (w *Worker) closeStep() {
	s := w.Step
	if slices.ContainsFunc(s.Writes, func(data []byte) bool { return len(data) > keeper.MaxWrite }) { // it would be tried for ever
		s.Writes = nil
		s.End(agent.CodeAgentProtocol, "A reply to the agent would have "+keeper.ErrTooLarge.Error()+". "+agent.ResumeAdvice)
	}
	if s.Abort != nil {
		w.State.End(s.Abort)
	}
	w.Background.followReports() // first, so that all others see its count
	w.answers.closeStep()
	w.Turns.tellWatchers()
	w.AutoCheck.addIfDue(w.State)
	w.timeLimit.closeStep()
	w.History.closeStep()
	w.Sandbox.followReports()
	w.Budget.count()
	if w.State.takesMail() {
		w.Mail.settle()
	}
}

func (w *Worker) pruneDue() bool {
	if w.Run.Outbox.acked.Load() <= w.State.Pruned {
		return false
	}
	if w.pruneAt.IsZero() {
		w.pruneAt = w.Step.Now.Add(pruneTime)
	}
	return !w.Step.Now.Before(w.pruneAt)
}

func (w *Worker) encodeCheckpoint() (data []byte, err error) {
	if w.Agent.started() {
		if w.State.Driver, err = w.Agent.Checkpoint(); err != nil {
			return nil, damaged("the driver's checkpoint", err)
		}
	}
	if data, err = json.Marshal(w.State); err != nil {
		return nil, damaged("its checkpoint", err)
	}
	if len(data) > maxCheckpointBytes {
		return nil, damaged("its checkpoint", fmt.Errorf("the agent has more than %d MiB of calls and requests open", maxCheckpointBytes>>20))
	}
	return data, nil
}
