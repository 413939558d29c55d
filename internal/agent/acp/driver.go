// Package acp drives any agent that speaks version 1 of the Agent Client Protocol.
//
// Updates are logged in the order of the wire, and history that a load replays
// is not logged again. Every request for permission goes through the gate, and a
// yes covers that call alone. The protocol cannot make an agent ask, so the gate is partial.
package acp

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
)

// Protocol names this driver in a host's checkpoints.
const Protocol = "acp"

const stateVersion = 1

// Driver is the state of one agent process, and its checkpoint: a later driver
// must read what an earlier one wrote. It is not safe for concurrent use.
type Driver struct {
	rpc.Core
	Version  int              `json:"version"`
	OpenCode bool             `json:"opencode,omitempty"` // one preset, whose habits are known
	Gemini   bool             `json:"gemini,omitempty"`   // the other
	Metered  bool             `json:"metered,omitempty"`  // usage comes from reins' plugin, reply by reply
	Unasked  []agent.Unasked  `json:"unasked,omitempty"`
	Caps     api.Capabilities `json:"caps"`
	Login    string           `json:"login,omitempty"`  // the agent's advice on how to
	Resume   string           `json:"resume,omitempty"` // as launched, like the next
	Fork     bool             `json:"fork,omitempty"`
	Mesh     []string         `json:"mesh,omitempty"`
	Unopened string           `json:"unopened,omitempty"` // why, while the agent is asked whether it has the conversation at all
	Session  string           `json:"session,omitempty"`
	Started  int64            `json:"started"` // in milliseconds

	Choices  map[string]*choice `json:"choices"`           // by category
	HomeMode string             `json:"home,omitempty"`    // the agent's mode under those that reins keeps
	Changes  []api.Settings     `json:"changes,omitempty"` // one member each; the first has been sent

	Turn    turn      `json:"turn,omitzero"`
	Block   block     `json:"block,omitzero"`
	Blocks  int       `json:"blocks,omitempty"`
	Tools   []*call   `json:"tools,omitempty"`   // that have not ended
	Failed  []string  `json:"failed,omitempty"`  // the ids of the last calls that did
	Early   []request `json:"early,omitempty"`   // that came before their call's input
	Reasons []string  `json:"reasons,omitempty"` // for denials, which the agent has yet to hear
	Cost    *float64  `json:"cost,omitempty"`    // the conversation's so far, if known

	line []byte // being read
}

// Restore returns the driver of a process that is already running. It writes nothing.
func Restore(checkpoint []byte, hooks agent.Hooks) (agent.Driver, error) {
	d := &Driver{}
	if err := json.Unmarshal(checkpoint, d); err != nil {
		return nil, fmt.Errorf("restore acp driver: %w", err)
	}
	if d.Version != stateVersion {
		return nil, fmt.Errorf("restore acp driver: checkpoint version %d is from a newer reins", d.Version)
	}
	d.Hooks, d.Reply = hooks, d.reply
	return d, nil
}

// Checkpoint returns all that [Restore] needs.
func (d *Driver) Checkpoint() ([]byte, error) { return json.Marshal(d) }

// Copying reports whether this is a fork that has not been made yet.
func (d *Driver) Copying() bool { return d.Fork && !d.Ready() }

// Busy reports whether a prompt must wait, for a turn or for a change of settings.
func (d *Driver) Busy() bool { return d.Working() || len(d.Changes) > 0 }

// Idle reports whether nothing is under way, and the agent can resume. It may store a conversation only with its first turn.
func (d *Driver) Idle() bool {
	return d.Settled() && !d.Busy() && len(d.Reasons) == 0 && d.Caps.Can(api.FeatureResume) && (d.Resume != "" || d.Phase != api.StateReady)
}

// Line takes one line of stdout.
func (d *Driver) Line(line []byte, cut bool, out *agent.Output) bool {
	d.line = line
	defer func() { d.line = nil }()
	return d.Core.Line(line, cut, out, func(f *rpc.Frame) bool { return d.dispatch(f, out) })
}

func (d *Driver) dispatch(f *rpc.Frame, out *agent.Output) bool {
	switch {
	case f.Method == "":
		return d.response(f, out)
	case f.Method == "session/update" && f.ID == nil:
		return d.update(f.Params, out)
	case f.Method == "session/request_permission" && f.ID != nil:
		d.permission(f, out)
	case f.Method == "_reins/usage" && f.ID == nil && d.Metered:
		d.metered(f.Params, out)
	case f.Method == "fs/write_text_file" && f.ID != nil && d.OpenCode:
		// It is only for an editor's sake: OpenCode writes the file itself.
		d.Refuse(out, f.ID, rpc.CodeUnknownMethod, "reins writes no files")
	default:
		return false
	}
	return true
}

func (d *Driver) response(f *rpc.Frame, out *agent.Output) bool {
	sent, ours := d.Answered(f)
	switch {
	case !ours:
		return false
	case sent.Method == methodInitialize:
		d.initialized(f, out)
	case sent.Method == methodPrompt:
		d.stopped(f, out)
	case sent.Method == methodList:
		d.listed(f, out)
	case sent.Settings != api.Settings{}:
		d.changed(f, out)
	default:
		d.opened(sent.Method, f, out)
	}
	return true
}

// Due returns when [Driver.Tick] next has work, or the zero time.
func (d *Driver) Due() time.Time {
	if len(d.Early) > 0 { // there are none while a turn is being cancelled
		return d.Early[0].Until
	}
	return d.Turn.CancelAt
}

// Tick lets time pass.
func (d *Driver) Tick(out *agent.Output) {
	d.seekEarly(out, func(r request) bool { return !out.Now.Before(r.Until) })
	if at := d.Turn.CancelAt; !at.IsZero() && !out.Now.Before(at) {
		d.sendCancel(out)
	}
}

// Gone takes the end of the process, and keeps what it was saying.
func (d *Driver) Gone(out *agent.Output) {
	d.flush(out)
	d.closeAccount(out)
}

// preset reports whether the agent is one that reins has made ask.
func (d *Driver) preset() bool { return d.OpenCode || d.Gemini }

// can adds or removes a feature, and reports whether that changed anything.
func (d *Driver) can(f api.Feature, has bool) bool {
	if d.Caps.Can(f) == has {
		return false
	}
	d.Caps.Features = slices.DeleteFunc(slices.Clone(d.Caps.Features), func(other api.Feature) bool { return other == f })
	if has {
		d.Caps.Features = append(d.Caps.Features, f)
	}
	return true
}

func (d *Driver) reportCaps(out *agent.Output) { out.Report(agent.Report{Capabilities: new(d.Caps)}) }
