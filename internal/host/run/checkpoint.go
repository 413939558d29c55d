package run

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/host/mask"
	"github.com/reins/reins/internal/terminal/control"
)

// Checkpoint is all that a host remembers of a run. Later hosts must read it, so members are only ever added.
// A feature keeps its own in a struct that is embedded here, which leaves the JSON flat.
type Checkpoint struct {
	Session   string    `json:"session"`
	Agent     string    `json:"agent"`
	Protocol  string    `json:"protocol,omitempty"` // names the driver, whatever the settings say of the agent by now
	Member    *api.Join `json:"member,omitempty"`
	StartedAt time.Time `json:"started_at,omitzero"`

	Driver   json.RawMessage `json:"driver,omitempty"`   // set once the agent is started
	Terminal *TerminalState  `json:"terminal,omitempty"` // if the agent was found in one
	Upstream json.RawMessage `json:"plain,omitempty"`    // the state of an [Upstream] other than a reins hub
	Masked   mask.Labels     `json:"masked,omitempty"`

	Cursors
	Lifecycle
	Location
	keeperState
	startupState
	conversationState
	queueState
	mailState
	budgetState
	deadlineState
	sandboxState
	backgroundState
	jobsState
	autoCheckState

	History historyState   `json:"history,omitzero"`
	Answers answerState    `json:"answers,omitzero"`
	Parking parkingState   `json:"park_request,omitzero"`
	Time    timeLimitState `json:"time,omitzero"`
}

// Cursors say how far a run has got in the two directions of its lane.
type Cursors struct {
	Received int64 `json:"received"` // the last command stored
	Taken    int64 `json:"taken"`    // the last one acted on; none is once the run is ending
	Sent     int64 `json:"sent"`     // the last frame put in the outbox
	Pruned   int64 `json:"pruned"`   // the last frame taken out of it
}

// TerminalState is what a run that was found in a terminal adds to its checkpoint.
type TerminalState struct {
	api.Terminal
	Process proc.ID `json:"process"` // that its token names; the run lasts as long

	Inbox        control.Inbox `json:"inbox,omitzero"`
	Conversation string        `json:"conversation,omitempty"`
	Transcript   string        `json:"transcript,omitempty"`
	Offset       int64         `json:"offset,omitempty"`
	Leaving      bool          `json:"leaving,omitempty"` // the agent has said that it quits

	After    []string `json:"after,omitempty"`    // the runs that have made way for it
	Barred   int      `json:"barred,omitempty"`   // the agent's pid, while its hooks keep it from writing to the conversation
	Unplaced string   `json:"unplaced,omitempty"` // the conversation that it has entered, until the hub says whose that is
	Used     Amount   `json:"used,omitzero"`      // by the run's session when it entered: the rest is that conversation's

	// The turns that the log lacks lie after the entry Recalled, and before the offset at which the terminal entered.
	Recalling bool   `json:"recalling,omitempty"`
	Recalled  string `json:"recalled,omitempty"`
	Entered   int64  `json:"entered,omitempty"`
}

// AgentProcess returns the agent's process behind a wrapper, and else the run's.
// A wrapper may outlive its agent, whose pid then goes to another process.
func (t *TerminalState) AgentProcess() proc.ID {
	if own, err := proc.Find(t.PID); err == nil && descends(own, t.Process) {
		return own.ID
	}
	return t.Process
}

// descends reports whether p is a process, or was started by it.
func descends(p proc.Process, from proc.ID) bool {
	for err := error(nil); err == nil; p, err = proc.Find(p.Parent) {
		if p.ID == from {
			return true
		}
	}
	return false
}

// errDamaged marks a record of a run that cannot be read or written, however often that is tried.
var errDamaged = errors.New("the host's record of the run is damaged")

func damaged(what string, err error) error { return fmt.Errorf("%w: %s: %w", errDamaged, what, err) }

// decode reads JSON that the host has stored.
func decode(data []byte, v any) error {
	if err := json.Unmarshal(data, v); err != nil {
		return damaged("it is not the JSON that was stored", err)
	}
	return nil
}
