package protocol9

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
	wire "github.com/reins/reins/wire/link"
)

const permissionEntry = "permission:"

// Story tells a controller of one session: Claude Code's messages, each before the transitions that it causes.
type Story struct {
	Correlation  string    `json:"correlation"`
	NoPartials   bool      `json:"no_partials,omitempty"`
	Conversation string    `json:"conversation,omitempty"`
	Cwd          string    `json:"cwd,omitempty"`
	State        api.State `json:"state,omitempty"`
	Seq          int64     `json:"seq,omitempty"`
	Open         []entry   `json:"open,omitempty"`        // in the foreground, oldest first
	Interrupted  bool      `json:"interrupted,omitempty"` // the turn's result is still to come

	Locate func(cwd string) api.Where `json:"-"`
	told   []wire.Payload
}

type entry struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`
	Name string `json:"name,omitempty"`
}

// Say adds a payload to what is to be sent.
func (s *Story) Say(p wire.Payload) { s.told = append(s.told, p) }

// Pending reports whether there is something to send.
func (s *Story) Pending() bool { return len(s.told) > 0 }

// Drain returns what is to be sent, in order, and forgets it.
func (s *Story) Drain() []wire.Payload {
	told := s.told
	s.told = nil
	return told
}

func (s *Story) move(to api.State, id string, cause Cause) {
	s.Seq++
	cause.Detail = text.Head(cause.Detail, 4<<10)
	t := &Transition{
		Conversation: Null(s.Conversation), Seq: s.Seq, At: wire.Timestamp(time.Now()), From: cmp.Or(s.State, api.StateSpawning), To: to,
		Entry: Null(id), Cause: cause, Where: Where{Cwd: s.Cwd}, Correlation: &s.Correlation,
	}
	if n := len(s.Open); n > 0 {
		t.Activity = &Activity{s.Open[n-1].Kind, Null(s.Open[n-1].Name)}
	}
	var where api.Where
	if s.Cwd != "" {
		where = s.Locate(s.Cwd)
	}
	t.Where.Worktree, t.Where.Branch = Null(where.Worktree), Null(where.Branch)
	if where.Branch == "" {
		t.Where.UnknownReason = new("not on a branch of a git repository")
	}
	s.State = to
	s.Say(&wire.SessionUpdate{Body: Body{Update: UpdateTransition, Transition: t}.raw()})
}

// busy is the state of a session whose agent does something. What winds up after an interrupt does not undo that.
func (s *Story) busy() api.State {
	if s.Interrupted {
		return api.StateInterrupted
	}
	return api.StateWorking
}

func (s *Story) open(e entry, cause Cause) {
	s.drop(e.ID)
	s.Open = append(s.Open, e)
	s.move(s.busy(), e.ID, cause)
}

// drop reports whether the entry was open.
func (s *Story) drop(id string) bool {
	before := len(s.Open)
	s.Open = slices.DeleteFunc(s.Open, func(e entry) bool { return e.ID == id })
	return len(s.Open) < before
}

func (s *Story) close(id string, to api.State, cause Cause) {
	if s.drop(id) {
		s.move(to, id, cause)
	}
}

// Created is the first transition of a session that opens.
func (s *Story) Created(cwd string) {
	s.Cwd = cwd
	s.move(api.StateSpawning, "", Cause{"control", "create_requested", "the controller asked for a session"})
}

// Refused is the only transition of one that does not.
func (s *Story) Refused(key string, why wire.Refusal) {
	s.Correlation = key
	s.Ended(Cause{"refusal", string(why.Reason), why.Detail})
}

// Ended is the last.
func (s *Story) Ended(cause Cause) {
	s.Open = nil
	s.move(api.StateEnded, "", cause)
}

// Prompted takes a prompt's arrival.
func (s *Story) Prompted() {
	to := api.StateWorking
	if s.State == api.StateSpawning {
		to = s.State
	}
	s.move(to, "", Cause{"control", "prompt_submitted", "a prompt was taken"})
}

// Cancelled takes an interrupt. Running says that it met a turn.
func (s *Story) Cancelled(running bool) {
	s.Interrupted = running
	s.move(api.StateInterrupted, "", Cause{"control", "interrupt_requested", "the controller cancelled the turn"})
}

// NotApplied says that a member of a session's settings has no effect. The protocol has no answer for that but a transition.
func (s *Story) NotApplied(member, why string) {
	s.move(s.State, "", Cause{"refusal", "config-value-invalid", member + " was not applied. " + why})
}

// Held says that a call has waited a while for its decision.
func (s *Story) Held(use, tool string) {
	s.open(entry{permissionEntry + use, "permission", tool}, Cause{"hook", "PreToolUse", tool + " waits for a decision"})
}

// Allowed ends a hold, if there was one.
func (s *Story) Allowed(use string) {
	s.close(permissionEntry+use, s.busy(), Cause{"hook", "PreToolUse", "the call was allowed"})
}

// Denied says why a call will not run.
func (s *Story) Denied(use string, cause Cause) {
	if s.drop(permissionEntry + use) {
		use = permissionEntry + use
	}
	s.move(s.busy(), use, cause)
}

// Line takes one of Claude Code's. Cut says that its end is missing. If the
// line asks permission for a call, the result describes that.
func (s *Story) Line(line []byte, cut bool) *Call {
	if cut {
		s.Say(&wire.SessionUpdate{Body: Body{Message: fmt.Appendf(nil,
			`{"type":"system","subtype":"informational","content":"reins left out a message of over %d bytes.",%q:{"bytes":%[1]d}}`, len(line), cutMark)}.raw()})
		return nil
	}
	m := read(line)
	if m == nil {
		return nil
	}
	switch lane := m.lane(); {
	case lane == updateLane:
		s.Say(&wire.SessionUpdate{Body: Body{Message: line}.raw()})
	case lane == deltaLane && (m.Type != "stream_event" || !s.NoPartials):
		s.Say(&wire.SessionDelta{Body: Body{Message: line}.raw()})
	}
	switch m.Type {
	case "control_request":
		return s.requested(m)
	case "user":
		s.results(m)
	case "result":
		s.result(m)
	case "system":
		s.system(m)
	}
	return nil
}

func (s *Story) requested(m *message) *Call {
	call, hook := m.Request.call(s)
	if call != nil && call.Subagent == nil && call.Cwd != s.Cwd {
		s.Cwd = call.Cwd
		s.move(s.State, "", Cause{"hook", "CwdChanged", "the agent changed its folder"})
	}
	switch hook {
	case "UserPromptSubmit":
		s.Interrupted = false
		s.move(api.StateWorking, "", Cause{"hook", hook, "a turn started"})
	case "PreToolUse":
		s.open(entry{call.Use, "tool", call.Tool}, Cause{"hook", hook, call.Tool + " started"})
	}
	return call
}

func (s *Story) results(m *message) {
	for _, block := range m.Message.Content {
		if block.Type != "tool_result" {
			continue
		}
		cause := Cause{"hook", "PostToolUse", "the call finished"}
		if block.IsError {
			cause = Cause{"hook", "PostToolUseFailure", "the call failed or was denied"}
		}
		s.close(block.Use, s.busy(), cause)
	}
}

func (s *Story) result(m *message) {
	to := api.StateIdle
	switch {
	case s.Interrupted:
		to = api.StateInterrupted
	case m.IsError || m.Subtype != "success":
		to = api.StateErrored
	}
	s.Open, s.Interrupted = nil, false
	s.move(to, "", Cause{"sdk-message", "result", m.Subtype})
}

func (s *Story) system(m *message) {
	cause := Cause{"sdk-message", m.name(), m.Status}
	switch m.Subtype {
	case "init":
		s.Conversation = m.Conversation
		s.move(api.StateReady, "", cause)
	case "status":
		s.status(m.Status, cause)
	case "compact_boundary":
		s.close("compaction", s.State, cause)
	case "task_started":
		if m.TaskType == "local_agent" && !m.Background {
			s.open(entry{m.Task, "subagent", m.AgentType}, Cause{"hook", "SubagentStart", "a subagent started"})
		}
	case "task_updated":
		if m.Patch.Background {
			s.close(m.Task, api.StateIdle, cause)
		}
	case "task_notification":
		s.close(m.Task, s.State, Cause{"hook", "SubagentStop", "a subagent finished"})
	}
}

func (s *Story) status(status string, cause Cause) {
	switch status {
	case "requesting":
		s.open(entry{ID: "request", Kind: status}, cause)
	case "compacting":
		s.open(entry{ID: "compaction", Kind: status}, cause)
	case "":
		s.close("request", s.busy(), cause)
		s.close("compaction", s.busy(), cause)
	}
}
