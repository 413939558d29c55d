// Package codex drives Codex over the JSON-RPC of `codex app-server`.
//
// Codex's hooks fail open, so the gate works through its approvals. No prompt is
// sent until Codex has shown that it will ask about every command and patch, and
// that no command can be given a terminal to type further ones into.
package codex

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
)

// Name is the agent's name, and its command.
const Name = "codex"

const stateVersion = 1

// Driver is the state of one Codex process, and its JSON is the checkpoint. A
// later driver must read what an earlier one wrote.
type Driver struct {
	rpc.Core
	Version int `json:"version"`

	Launch    agent.Launch `json:"launch,omitzero"` // until the handshake is over
	Catalogue []api.Model  `json:"catalogue,omitempty"`
	Defaults  api.Settings `json:"defaults"`       // the model and the effort of Codex's own settings
	Desk      *desk        `json:"desk,omitempty"` // if it is shared with Codex's own terminal
	Backlog   *backlog     `json:"backlog,omitempty"`
	Unasked   unasked      `json:"unasked,omitzero"`

	Main    string             `json:"main,omitempty"` // the session's thread; the others are subagents
	Threads map[string]*thread `json:"threads"`
	Items   map[string]*call   `json:"items"`  // tool calls without results
	Blocks  map[string]*block  `json:"blocks"` // being streamed

	LastInput int      `json:"last_input"`
	Inputs    []*input `json:"inputs,omitempty"` // that Codex has not read yet

	Ended      string     `json:"ended,omitempty"`      // the last turn to do so
	Cancelling bool       `json:"cancelling,omitempty"` // the turn that runs, or is about to
	Plan       string     `json:"plan,omitempty"`       // proposed in this turn
	Goal       bool       `json:"goal,omitempty"`       // Codex starts turns by itself until it is met
	WindUntil  time.Time  `json:"wind_until,omitzero"`
	Used       api.Usage  `json:"used,omitzero"` // since the last usage event
	ResetsAt   *time.Time `json:"resets_at,omitempty"`
}

// thread is a conversation of the process.
type thread struct {
	Turn       string  `json:"turn,omitempty"`   // the one that runs
	First      string  `json:"first,omitempty"`  // the first that this run has logged
	Parent     string  `json:"parent,omitempty"` // the call that started a subagent
	Compacting bool    `json:"compacting,omitempty"`
	Total      *tokens `json:"total,omitempty"`

	// With a terminal:
	Own      bool `json:"own,omitempty"`      // it is or was the session's
	Aside    bool `json:"aside,omitempty"`    // neither that now, nor a subagent: its calls are gated, and its words are not logged
	Stored   bool `json:"stored,omitempty"`   // it can be resumed
	Prompted bool `json:"prompted,omitempty"` // its turn has had a message
}

func newDriver(core rpc.Core, hooks agent.Hooks) *Driver {
	d := &Driver{Core: core, Threads: map[string]*thread{}, Items: map[string]*call{}, Blocks: map[string]*block{}}
	d.Hooks, d.Reply, d.Opening = hooks, d.reply, d.shown
	return d
}

// Restore returns the driver of a process that is already running.
func Restore(checkpoint []byte, hooks agent.Hooks) (agent.Driver, error) {
	d := newDriver(rpc.Core{}, hooks)
	if err := json.Unmarshal(checkpoint, d); err != nil {
		return nil, fmt.Errorf("restore codex driver: %w", err)
	}
	if d.Version != stateVersion {
		return nil, fmt.Errorf("restore codex driver: checkpoint version %d is from a newer reins", d.Version)
	}
	return d, nil
}

// Checkpoint returns all that [Restore] needs.
func (d *Driver) Checkpoint() ([]byte, error) { return json.Marshal(d) }

// Copying reports whether a fork has yet to be made. Codex stores one at once.
func (d *Driver) Copying() bool { return d.Launch.Fork }

// Idle reports whether nothing is under way, and Codex pursues no goal.
func (d *Driver) Idle() bool { return d.Settled() && !d.Busy() && !d.Goal && d.WindUntil.IsZero() }

// Gone logs what was being written when the process ended.
func (d *Driver) Gone(out *agent.Output) {
	for _, id := range sorted(d.Threads) {
		d.cutBlocks(id, out)
	}
	d.reportUsage(out)
}

func (d *Driver) thread(id string) *thread {
	if d.Threads[id] == nil {
		d.Threads[id] = &thread{}
	}
	return d.Threads[id]
}

func (d *Driver) inTurn() bool { return d.Main != "" && d.thread(d.Main).Turn != "" }

// send makes a request about a thread.
func (d *Driver) send(out *agent.Output, method, threadID string, params rpc.Object) {
	params["threadId"] = threadID
	d.Request(out, rpc.Sent{Method: method}, params)
}
