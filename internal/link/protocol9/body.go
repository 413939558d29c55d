// Package protocol9 translates between reins and a peer that knows only protocol 9.
//
// It does no I/O. What it writes has only that protocol's kinds, reasons and
// sizes: a message that is too large goes cut and marked, and is never dropped.
// Each of its states is JSON, to be stored with the frames that led to it.
package protocol9

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	wire "github.com/reins/reins/wire/link"
)

// Body is that of an update or a delta. Update says which other members are set.
type Body struct {
	Update     string          `json:"update"`
	Message    json.RawMessage `json:"message,omitempty"`
	Transition *Transition     `json:"transition,omitempty"`
	Refusal    *wire.Refusal   `json:"refusal,omitempty"`
	Expected   *int64          `json:"expected,omitempty"`
	Received   *int64          `json:"received,omitempty"`
}

// The values of [Body.Update].
const (
	UpdateMessage    = "agent_message"
	UpdateTransition = "state_transition"
	UpdateRefusal    = "wire_refusal"
)

// Transition is a change of state, or of activity alone.
type Transition struct {
	Conversation *string   `json:"sessionId"`
	Seq          int64     `json:"seq"`
	At           string    `json:"at"`
	From         api.State `json:"from"`
	To           api.State `json:"to"`
	Activity     *Activity `json:"activity"`
	Entry        *string   `json:"entryId"`
	Cause        Cause     `json:"cause"`
	Where        Where     `json:"where"`
	Correlation  *string   `json:"correlationId"`
}

// Activity is the newest entry that is open.
type Activity struct {
	Kind string  `json:"kind"`
	Name *string `json:"name"`
}

// Cause converts to [api.Cause], but always has its detail on the wire.
type Cause struct {
	Kind   string `json:"kind"`
	Event  string `json:"event"`
	Detail string `json:"detail"`
}

// Where is the place that an agent works in.
type Where struct {
	Cwd           string  `json:"cwd"`
	Worktree      *string `json:"worktree"`
	Branch        *string `json:"branch"`
	UnknownReason *string `json:"unknownReason"`
}

// raw leaves a message's bytes as they are, which [json.Marshal] would not.
func (b Body) raw() json.RawMessage {
	if b.Message != nil {
		return slices.Concat([]byte(`{"update":"`+UpdateMessage+`","message":`), b.Message, []byte("}"))
	}
	data, _ := json.Marshal(b) // strings and numbers
	return data
}

// Refuse tells a controller that its lane stands still at expected.
func Refuse(refusal wire.Refusal, expected, received int64) wire.Payload {
	return &wire.SessionUpdate{Body: Body{Update: UpdateRefusal, Refusal: &refusal, Expected: &expected, Received: &received}.raw()}
}

// Refusal words one.
func Refusal(reason wire.Reason, format string, args ...any) *wire.Refusal {
	return &wire.Refusal{Reason: reason, Detail: fmt.Sprintf(format, args...)}
}

// Null returns nil for the empty string.
func Null(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

// Value returns the zero value for nil.
func Value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

type lane int

const (
	updateLane lane = iota
	deltaLane
	noLane
)

var (
	deltaMessages = strings.Fields(`stream_event tool_progress system/thinking_tokens system/status system/task_progress system/hook_progress`)
	// The second line is the talk between Claude Code and whoever drives it.
	unsentMessages = strings.Fields(`
		system/session_state_changed system/control_request_progress system/hook_started system/hook_response system/files_persisted
		control_request control_response control_cancel_request keep_alive command_lifecycle`)
)

// message has the members of an agent's line that protocol 9 goes by.
type message struct {
	Type         string `json:"type"`
	Subtype      string `json:"subtype"`
	Conversation string `json:"session_id"`
	IsReplay     bool   `json:"isReplay"`
	IsError      bool   `json:"is_error"`
	Status       string `json:"status"`
	Task         string `json:"task_id"`
	TaskType     string `json:"task_type"`
	AgentType    string `json:"subagent_type"`
	Background   bool   `json:"is_backgrounded"`
	Patch        struct {
		Background bool `json:"is_backgrounded"`
	} `json:"patch"`
	Message struct {
		Content []struct {
			Type    string `json:"type"`
			Use     string `json:"tool_use_id"`
			IsError bool   `json:"is_error"`
		} `json:"content"`
	} `json:"message"`
	Request request `json:"request"`
	Cut     any     `json:"reins_cut"`
}

// read returns nil for a line that is no message. A member of another type is left unset.
func read(line []byte) *message {
	m := new(message)
	_ = json.Unmarshal(line, m)
	if m.Type == "" {
		return nil
	}
	return m
}

func (m *message) name() string {
	if m.Type == "system" {
		return "system/" + m.Subtype
	}
	return m.Type
}

func (m *message) lane() lane {
	switch {
	case m.IsReplay || slices.Contains(unsentMessages, m.name()):
		return noLane
	case slices.Contains(deltaMessages, m.name()):
		return deltaLane
	}
	return updateLane
}
