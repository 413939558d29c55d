package claude

import (
	"encoding/json"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/base/text"
)

// frame has the members that we read, of every type of line.
type frame struct {
	Type    string `json:"type"`
	Subtype string `json:"subtype"`
	Parent  string `json:"parent_tool_use_id"`
	UUID    string `json:"uuid"` // as in the transcript

	Message  message                  `json:"message"`
	IsReplay bool                     `json:"isReplay"`
	Local    struct{ Command string } `json:"local_command_run"` // whose output the message is
	Error    string                   `json:"error"`
	Event    *streamEvent             `json:"event"`

	RequestID string    `json:"request_id"`
	Request   incoming  `json:"request"`
	Response  *response `json:"response"`

	CommandUUID string `json:"command_uuid"`
	State       string `json:"state"`

	system
	result
}

// response answers a control request: one of ours, or one of Claude's, echoed.
type response struct {
	Subtype   string          `json:"subtype"`
	RequestID string          `json:"request_id"`
	Response  json.RawMessage `json:"response"`
	Error     string          `json:"error"`
	ErrorCode string          `json:"error_code"`
}

// incoming is a control request of Claude's.
type incoming struct {
	Subtype   string          `json:"subtype"`
	ToolName  string          `json:"tool_name"`
	ToolUseID string          `json:"tool_use_id"`
	AgentID   string          `json:"agent_id"`
	Reason    string          `json:"decision_reason"`
	Input     json.RawMessage `json:"input"`

	// Why Claude asks:
	ReasonType  string `json:"decision_reason_type"`
	Approvable  *bool  `json:"classifier_approvable"` // set if one of its safety checks is a reason
	HookAsked   any    `json:"hook_asked"`
	MatchedRule any    `json:"matched_ask_rule"`
}

// callbackInput has the members that we read, of every hook.
type callbackInput struct {
	Event       string          `json:"hook_event_name"`
	Cwd         string          `json:"cwd"`
	AgentID     string          `json:"agent_id"`
	AgentType   string          `json:"agent_type"`
	ToolName    string          `json:"tool_name"`
	ToolInput   json.RawMessage `json:"tool_input"`
	Transcript  string          `json:"agent_transcript_path"`
	CommandName string          `json:"command_name"`
	CommandArgs string          `json:"command_args"`
}

// task is work that Claude runs beside its turns.
type task struct {
	ID          string `json:"task_id"`
	Description string `json:"description"`
	Type        string `json:"task_type"`
	Ambient     bool   `json:"ambient"` // Claude's own housekeeping, which nobody waits for
}

// system has the members of the frames of that type.
type system struct {
	SessionID      string   `json:"session_id"`
	Model          string   `json:"model"`
	Status         string   `json:"status"`
	PermissionMode string   `json:"permissionMode"`
	Tools          []string `json:"tools"`
	Tasks          []task   `json:"tasks"`
	Attempt        int      `json:"attempt"`
	Text           string   `json:"content"`
	RateLimit      struct {
		Status   string `json:"status"`
		ResetsAt int64  `json:"resetsAt"`
	} `json:"rate_limit_info"`

	PreventContinuation bool `json:"prevent_continuation"`
	SubmitOutcome       struct {
		Reason string `json:"reason"`
	} `json:"prompt_submit_outcome"`

	DeniedTool string `json:"tool_name"`
	Use        string `json:"tool_use_id"` // that was denied, or has started a task

	TaskID   string `json:"task_id"`
	TaskType string `json:"task_type"`
}

// result has the members of the frame that ends a turn.
type result struct {
	IsError        bool     `json:"is_error"`
	TerminalReason string   `json:"terminal_reason"`
	Result         string   `json:"result"`
	Errors         []string `json:"errors"`
	Usage          tokens   `json:"usage"`
	APIStatus      int      `json:"api_error_status"`
	// Structured is the answer of a Claude that was given a schema. The model hands it in with a call of [answerTool].
	Structured json.RawMessage `json:"structured_output"`
	// A resume restores the totals, unless the last run was killed, so a turn's cost is not their difference.
	Spent  bill `json:"model_usage_since_last_result"`
	Totals bill `json:"modelUsage"`
}

// explanation returns what a result says of its turn.
func (r *result) explanation() string {
	return text.Head(strings.TrimSpace(r.Result+"\n"+strings.Join(r.Errors, "\n")), 4<<10)
}

var requestStart = lazy.MustCompile(`^\{"type": ?"control_request", ?"request_id": ?"([\w-]+)"`)

func unreadable(line []byte, cut bool, out *agent.Output) {
	// Claude would wait for ever on a request; an error blocks the call instead.
	if m := requestStart().FindSubmatch(line); m != nil {
		refuse(out, string(m[1]), "reins could not read this request; it may be too large")
	}
	out.Event(api.Event{Kind: api.EventRaw, Text: string(line), Cut: cut})
}
