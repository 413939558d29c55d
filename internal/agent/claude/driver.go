// Package claude drives Claude Code over its stream-json protocol.
//
// No prompt is sent until Claude has shown that the gate's callback is in
// force, and every tool call is answered only with the gate's verdict or a
// person's. An answer counts as delivered only when Claude echoes it, which it
// does for requests that were still pending.
package claude

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

// Name is the agent's name, and its command.
const Name = "claude"

const stateVersion = 1

// Driver is the state of one Claude Code process. It is not safe for concurrent use.
type Driver struct {
	hooks    agent.Hooks
	s        state
	reported agent.Facts
}

// state is the checkpoint. A later driver must read what an earlier one wrote.
type state struct {
	Version int    `json:"version"`
	Cwd     string `json:"cwd"`
	Here    string `json:"here,omitempty"` // where its shell is now

	Phase    api.State     `json:"phase"`
	Activity *api.Activity `json:"activity,omitempty"`
	Facts    agent.Facts   `json:"facts"`
	Settings api.Settings  `json:"settings"`
	Models   []model       `json:"models,omitempty"`
	NoLogin  bool          `json:"no_login,omitempty"`
	Copying  bool          `json:"copying,omitempty"` // a fork that Claude has not stored yet
	Note     string        `json:"note,omitempty"`    // the uuid of the message that makes it do so
	Meter    meter         `json:"meter,omitzero"`

	Guards    guards    `json:"guards,omitzero"`
	Workflows workflows `json:"workflows,omitzero"`

	Reply     string    `json:"reply,omitempty"`     // the model's last words in plan mode
	Tip       string    `json:"tip,omitempty"`       // the id of its last message, until that is reported
	Compacted bool      `json:"compacted,omitempty"` // in this turn
	HushUntil time.Time `json:"hush_until,omitzero"` // a stop waits for the reply that it has interrupted

	Turn        bool      `json:"turn,omitempty"`
	Interrupted bool      `json:"interrupted,omitempty"` // we asked to end this turn
	Running     bool      `json:"running,omitempty"`     // Claude's own word, which outlasts a turn
	WindUntil   time.Time `json:"wind_until,omitzero"`
	Hooked      bool      `json:"hooked,omitempty"`   // a callback has arrived
	Slashed     bool      `json:"slashed,omitempty"`  // a slash command was sent, which may fire none
	Rejected    bool      `json:"rejected,omitempty"` // the model's API refused the login in this turn
	Shells      bool      `json:"shells,omitempty"`   // a command runs in the background
	Doomed      bool      `json:"doomed,omitempty"`   // the run is being ended, and that settles the turn

	LastRequest int                `json:"last_request"`
	Requests    map[string]request `json:"requests"`           // ours, unanswered
	Prompts     map[string]string  `json:"prompts"`            // written and not yet taken: uuid to id
	Started     []string           `json:"started,omitempty"`  // the uuids among those that only the user's hooks can still block
	Asks        map[string]*held   `json:"asks"`               // by Claude's request id
	Approved    map[string]string  `json:"approved"`           // held calls that a person allowed, until their results: id to seal
	Carrying    []string           `json:"carrying,omitempty"` // the requests whose replies had peers' messages, until Claude echoes them
	Deferred    []toolUse          `json:"deferred,omitempty"`
	Warned      bool               `json:"warned,omitempty"`    // of a rate limit
	Billed      int                `json:"billed,omitempty"`    // turns
	Resumed     bool               `json:"resumed,omitempty"`   // and Priced is not known yet
	Priced      float64            `json:"priced,omitempty"`    // Claude's running total of known costs, as last read
	Unpriced    int64              `json:"unpriced,omitempty"`  // and of the tokens that have none
	ResetsAt    *time.Time         `json:"resets_at,omitempty"` // of a rate limit that has been hit
	Calls       []call             `json:"calls,omitempty"`
	Blocks      map[string]*block  `json:"blocks"` // being streamed, by parent
}

func newState(cwd string) state {
	return state{
		Version: stateVersion, Cwd: cwd, Phase: api.StateSpawning,
		Requests: map[string]request{}, Prompts: map[string]string{}, Asks: map[string]*held{}, Blocks: map[string]*block{}, Approved: map[string]string{},
	}
}

// request is a control request of ours.
type request struct {
	Subtype  string       `json:"subtype"`
	Settings api.Settings `json:"settings,omitzero"`
	Turn     int          `json:"turn,omitempty"`   // of a price: how many had been billed, or -1 for the total to start from
	Guards   bool         `json:"guards,omitempty"` // it changes the [guards]
	Then     *hookReply   `json:"then,omitempty"`   // and this waits for that
}

// Start returns the driver of a new process, and writes the handshake.
func Start(place agent.Place, launch agent.Launch, hooks agent.Hooks, out *agent.Output) agent.Driver {
	d := &Driver{hooks: hooks, s: newState(place.Cwd)}
	d.s.Settings, d.s.Resumed = launch.Settings, launch.Resume != ""
	d.s.Guards.Imports = place.Findings.Excluded
	d.s.Copying = launch.Fork && choicesOf(launch, place.Trust).notesFork
	d.handshake(launch, place.Mesh, out)
	return d
}

// Restore returns the driver of a process that is already running. It writes
// nothing: a second handshake would cancel the calls that are held.
func Restore(checkpoint []byte, hooks agent.Hooks) (agent.Driver, error) {
	d := &Driver{hooks: hooks}
	if err := json.Unmarshal(checkpoint, &d.s); err != nil {
		return nil, fmt.Errorf("restore claude driver: %w", err)
	}
	if d.s.Version != stateVersion {
		return nil, fmt.Errorf("restore claude driver: checkpoint version %d is from a newer reins", d.s.Version)
	}
	d.reported = d.s.Facts
	return d, nil
}

// Checkpoint returns all that [Restore] needs.
func (d *Driver) Checkpoint() ([]byte, error) { return json.Marshal(d.s) }

// Ready reports whether the handshake is over, so that commands may be given.
func (d *Driver) Ready() bool { return d.s.Phase != api.StateSpawning }

// Copying reports whether this is a fork that would be lost if the process ended now.
func (d *Driver) Copying() bool { return d.s.Copying }

// Busy reports whether a turn runs or is about to, so that a queued prompt must wait.
func (d *Driver) Busy() bool { return d.s.Turn || len(d.s.Prompts) > 0 }

// Idle reports whether nothing is under way. Only the transcript shows whether Claude has stored the conversation.
func (d *Driver) Idle() bool {
	s := &d.s
	return d.Ready() && !d.Busy() && !s.Running && s.WindUntil.IsZero() && !s.Workflows.awaitsResults() && s.Facts.Background+len(s.Asks)+len(s.Requests)+len(s.Deferred) == 0
}

// Due returns when [Driver.Tick] next has work, or the zero time.
func (d *Driver) Due() time.Time {
	if d.s.Workflows.awaitsResults() { // the soonest by far
		return d.s.Workflows.NextLook
	}
	if d.Hushing() {
		return d.s.HushUntil
	}
	return d.s.WindUntil
}

// Tick lets time pass.
func (d *Driver) Tick(out *agent.Output) {
	if w := d.s.Workflows; w.awaitsResults() && !out.Now.Before(w.NextLook) {
		d.closeWorkflowCalls(out)
		d.reportFacts(out)
	}
	if !out.Now.Before(d.s.HushUntil) {
		d.s.HushUntil = time.Time{}
	}
	if !d.s.WindUntil.IsZero() && !out.Now.Before(d.s.WindUntil) {
		d.s.WindUntil = time.Time{}
		d.reportFacts(out)
	}
}

func (d *Driver) reportFacts(out *agent.Output) {
	d.s.Facts.Winding = !d.s.Turn && (d.s.Running || !d.s.WindUntil.IsZero() || d.s.Workflows.awaitsResults())
	if facts := d.s.Facts; facts != d.reported {
		d.reported = facts
		out.Report(agent.Report{Facts: &facts})
	}
}

// reportTip says how far the log has the transcript.
func (d *Driver) reportTip(out *agent.Output) {
	if d.s.Tip != "" {
		out.Report(agent.Report{Tip: d.s.Tip})
		d.s.Tip = ""
	}
}

// abort ends the run in the middle of a turn. Claude goes idle before it is
// gone, and the turn must not look done in between.
func (d *Driver) abort(out *agent.Output, code, message string) {
	d.s.Doomed = true
	out.End(code, message)
}

// object is a JSON object that we write.
type object = map[string]any

func write(out *agent.Output, frame object) {
	line, err := json.Marshal(frame)
	if err != nil {
		// Claude exits on a line that is not JSON, so nothing is better than half.
		out.End(api.CodeInternal, "reins could not encode a message for Claude Code: "+err.Error())
		return
	}
	out.Writes = append(out.Writes, append(line, '\n'))
}

func (d *Driver) request(out *agent.Output, r request, members object) {
	d.s.LastRequest++
	id := "reins-" + strconv.Itoa(d.s.LastRequest)
	d.s.Requests[id] = r
	members["subtype"] = r.Subtype
	write(out, object{"type": "control_request", "request_id": id, "request": members})
}

func respond(out *agent.Output, id string, response object) {
	write(out, object{"type": "control_response", "response": object{"subtype": "success", "request_id": id, "response": response}})
}

func refuse(out *agent.Output, id, why string) {
	write(out, object{"type": "control_response", "response": object{"subtype": "error", "request_id": id, "error": why}})
}
