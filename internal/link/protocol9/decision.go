package protocol9

import (
	"bytes"
	"cmp"
	"encoding/json"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
)

// Call is the body of a decision request.
type Call struct {
	Tool         string          `json:"toolName"`
	Use          string          `json:"toolUseId"`
	Input        json.RawMessage `json:"toolInput"`
	Conversation string          `json:"sessionId"`
	Key          string          `json:"sessionKey"`
	Cwd          string          `json:"cwd"`
	Subagent     *string         `json:"agentId"`
	SubagentType *string         `json:"agentType"`
}

// Decision answers a [Call].
type Decision struct {
	Behavior api.Decision    `json:"behavior"`
	Message  string          `json:"message,omitempty"`
	Input    json.RawMessage `json:"updatedInput,omitempty"`
}

// ReadDecision returns a controller's answer, or why it is none.
func ReadDecision(data []byte) (Decision, *Cause) {
	if !json.Valid(data) {
		return Decision{}, Unavailable("the controller's answer is not JSON")
	}
	// A map, as a struct would take members in any case.
	var members map[string]json.RawMessage
	var d Decision
	if json.Unmarshal(data, &members) == nil && json.Unmarshal(members["behavior"], &d.Behavior) == nil {
		input, interrupt := members["updatedInput"], string(members["interrupt"])
		switch {
		case d.Behavior == api.Allow && (input == nil || isObject(input)):
			return Decision{Behavior: api.Allow, Input: input}, nil
		case d.Behavior == api.Deny && json.Unmarshal(members["message"], &d.Message) == nil && d.Message != "" &&
			(interrupt == "" || interrupt == "true" || interrupt == "false"):
			return d, nil
		}
	}
	return Decision{}, &Cause{"refusal", "permission-decision-unrecognised", "the controller answered " + text.Line(string(data), 512)}
}

// Unavailable is the cause of a denial for want of an answer.
func Unavailable(why string) *Cause { return &Cause{"refusal", "permission-decision-unavailable", why} }

func isObject(raw json.RawMessage) bool { return bytes.HasPrefix(bytes.TrimSpace(raw), []byte("{")) }

// request is a control request of Claude Code's.
type request struct {
	Subtype  string          `json:"subtype"`
	Use      string          `json:"tool_use_id"`
	Tool     string          `json:"tool_name"`
	Subagent string          `json:"agent_id"`
	Input    json.RawMessage `json:"input"`
}

// call returns the call that the request is about, if any, and the hook that made it, if one did.
func (r request) call(s *Story) (*Call, string) {
	call := &Call{Tool: r.Tool, Use: r.Use, Input: r.Input, Conversation: s.Conversation, Cwd: s.Cwd, Subagent: Null(r.Subagent)}
	if r.Subtype == "can_use_tool" {
		return call, ""
	}
	var hook struct {
		Event        string          `json:"hook_event_name"`
		Cwd          string          `json:"cwd"`
		Tool         string          `json:"tool_name"`
		Input        json.RawMessage `json:"tool_input"`
		Subagent     string          `json:"agent_id"`
		SubagentType string          `json:"agent_type"`
	}
	if r.Subtype != "hook_callback" || json.Unmarshal(r.Input, &hook) != nil || hook.Event != "PreToolUse" {
		return nil, hook.Event
	}
	call.Tool, call.Input, call.Cwd = hook.Tool, hook.Input, cmp.Or(hook.Cwd, s.Cwd)
	call.Subagent, call.SubagentType = Null(hook.Subagent), Null(hook.SubagentType)
	return call, hook.Event
}
