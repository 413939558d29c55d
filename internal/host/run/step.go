package run

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/host/hostdb"
)

// StepBytes is how much of a journal or a transcript is read for one commit: a burst is sent on while it is still being read.
const StepBytes = 128 << 10

// Step is what has happened since the last commit.
type Step struct {
	agent.Output
	// WasReady says whether the agent was ready before this step. One that has only just come up has no turn to cancel yet.
	WasReady bool

	keep     map[int64][]byte // commands to keep for later, by seq
	drop     []int64          // kept commands that are done with
	written  uint64           // the last write that the journal shows
	today    tally            // to add to the day's total
	cutShort error            // set if the host's shutdown may have cut work of the step short, which the next host then does again
	synced   bool
	told     turnEnd // what the watchers have heard of this step
	followed int     // how many of its reports the sandbox has seen
	recorded int     // and the history
	counted  bool    // its facts are without the servers by now
}

// Sync makes the step's commit outlast even a loss of power.
func (s *Step) Sync() { s.synced = true }

// Drop lets go of a command that was kept.
func (s *Step) Drop(seq int64) { s.drop = append(s.drop, seq) }

func (s *Step) hasNews() bool {
	return len(s.Reports) > 0 || len(s.Writes) > 0 || s.written > 0 || s.Abort != nil || s.synced
}

// keptCommands reads the commands that wait their turn: a run's start, and its queued prompts.
type keptCommands struct {
	db   *hostdb.DB
	run  string
	step *Step
}

func (k keptCommands) load(seq int64, payload any) error {
	if data, fresh := k.step.keep[seq]; fresh {
		return json.Unmarshal(data, payload)
	}
	data, err := k.db.Command(k.run, seq)
	if errors.Is(err, hostdb.ErrMissing) {
		return damaged("a command is missing", err)
	} else if err == nil {
		err = decode(data, payload)
	}
	if err != nil {
		return fmt.Errorf("load command %d: %w", seq, err)
	}
	return nil
}
