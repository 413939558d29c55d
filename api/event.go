package api

import (
	"encoding/json"
	"time"
)

// EventKind says what an event records, and so which of its members are set.
type EventKind string

// The kinds of event.
const (
	EventPrompt     EventKind = "prompt"      // Text, Prompt: once, when the hub accepts it
	EventMessage    EventKind = "message"     // Text: what the agent said
	EventThinking   EventKind = "thinking"    // Text
	EventToolCall   EventKind = "tool_call"   // Tool
	EventToolResult EventKind = "tool_result" // Text, Tool, Images
	EventAsk        EventKind = "ask"         // Ask: once, when it opens
	EventAnswer     EventKind = "answer"      // Ask: once, with the answer that won
	EventState      EventKind = "state"       // Transition
	EventUsage      EventKind = "usage"       // Usage, of one turn
	EventPeer       EventKind = "peer"        // Text, Message: once the agent has it
	EventNotice     EventKind = "notice"      // Text, Notice; Prompt, Ask or Tool if it is about one
	EventJob        EventKind = "job"         // Job: at each change of its state
	EventJobOutput  EventKind = "job_output"  // Text, Output: what a job's command prints
	EventRaw        EventKind = "raw"         // Text: output that the driver does not know
)

// Event is one entry of a session's log. Seq counts from 1 without holes.
type Event struct {
	Session string    `json:"session"`
	Seq     int64     `json:"seq"`
	At      time.Time `json:"at"`
	Kind    EventKind `json:"kind" doc:"prompt, message, thinking, tool_call, tool_result, ask, answer, state, usage, peer, notice, job, job_output or raw."`
	Text    string    `json:"text,omitempty"`
	Blob    *Blob     `json:"blob,omitempty" doc:"The whole text, when text holds only its start."`
	Cut     bool      `json:"cut,omitempty" doc:"The agent's line was over 64 MiB, and only that much is kept."`
	Parent  string    `json:"parent,omitempty" doc:"For a subagent's event, the id of the tool call that started it."`
	Block   string    `json:"block,omitempty" doc:"The deltas with this block are replaced by this event."`

	Prompt     *Prompt     `json:"prompt,omitempty"`
	Message    *Message    `json:"message,omitempty"`
	Tool       *Tool       `json:"tool,omitempty"`
	Images     []Blob      `json:"images,omitempty"`
	Ask        *Ask        `json:"ask,omitempty"`
	Transition *Transition `json:"transition,omitempty"`
	Usage      *Usage      `json:"usage,omitempty"`
	Notice     *Notice     `json:"notice,omitempty"`
	Job        *Job        `json:"job,omitempty"`
	Output     *JobOutput  `json:"output,omitempty"`

	Native     string `json:"native,omitempty" doc:"On request: the agent's own line, verbatim, on the first event made from it."`
	NativeBlob *Blob  `json:"native_blob,omitempty" doc:"The same, for a line that is long or not UTF-8."`
}

// ToolKind sorts every agent's tools into a few families.
type ToolKind string

// The families of tool.
const (
	ToolShell  ToolKind = "shell"
	ToolRead   ToolKind = "read"
	ToolEdit   ToolKind = "edit"
	ToolSearch ToolKind = "search"
	ToolFetch  ToolKind = "fetch"
	ToolAgent  ToolKind = "agent"
	ToolMCP    ToolKind = "mcp"

	ToolNetwork ToolKind = "network" // a connection from a sandbox

	ToolOther ToolKind = "other"
)

// Tool describes a tool call or, with only ID, Name, Kind and Failed, its result.
type Tool struct {
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name"`
	Kind      ToolKind        `json:"kind,omitempty" doc:"shell, read, edit, search, fetch, agent, mcp or other."`
	Summary   string          `json:"summary,omitempty" doc:"One short line. Never approve from this alone."`
	Command   string          `json:"command,omitempty" doc:"The command line of a shell call."`
	Path      string          `json:"path,omitempty" doc:"The file that is read or edited."`
	Diff      string          `json:"diff,omitempty" doc:"What an edit changes, as the hunks of a unified diff."`
	Input     json.RawMessage `json:"input,omitempty" doc:"The arguments, in the agent's own form."`
	InputBlob *Blob           `json:"input_blob,omitempty" doc:"In place of a long input. Command and diff then hold only their start."`
	Failed    bool            `json:"failed,omitempty"`
}

// Transition is a change of a session's state.
type Transition struct {
	From     State     `json:"from"`
	To       State     `json:"to"`
	Activity *Activity `json:"activity,omitempty"`
	Cause    Cause     `json:"cause"`
	Where    *Where    `json:"where,omitempty"`
}

// Activity is what a working agent is busy with.
type Activity struct {
	Kind string `json:"kind" doc:"requesting, compacting, tool, subagent, permission or elicitation."`
	Name string `json:"name,omitempty"`
}

// Cause is what brought a transition about.
type Cause struct {
	Kind   string `json:"kind" doc:"control, process, timeout, refusal, sdk-message or hook."`
	Event  string `json:"event"`
	Detail string `json:"detail,omitempty"`
}

// Where is the place an agent works in.
type Where struct {
	Cwd      string `json:"cwd"`
	Worktree string `json:"worktree,omitempty"`
	Branch   string `json:"branch,omitempty"`
}

// Notice classifies something that reins itself has to say.
type Notice struct {
	Code  string `json:"code"`
	Level Level  `json:"level" doc:"detail, info, warning or error."`
}

// Level says how much a notice matters.
type Level string

// The levels of a notice. LevelDetail is bookkeeping that a transcript can leave out.
const (
	LevelDetail  Level = "detail"
	LevelInfo    Level = "info"
	LevelWarning Level = "warning"
	LevelError   Level = "error"
)

// The codes of notices that carry on the story of a prompt, an ask or a change of settings.
const (
	NoticePromptDelivered = "prompt_delivered" // with Prompt
	NoticePromptFailed    = "prompt_failed"    // with Prompt
	NoticeQueueHeld       = "queue_held"
	NoticeAskDelivered    = "ask_delivered" // with Ask, as are the next three
	NoticeAskWithdrawn    = "ask_withdrawn"
	NoticeAskExpired      = "ask_expired"
	NoticeAskUncertain    = "ask_uncertain"
	NoticeSettingsChanged = "settings_changed"
	NoticeSettingsRefused = "settings_refused"
	NoticeParked          = "parked"
)

// NoticeRestored marks where a restore from a backup has cut a log back.
const NoticeRestored = "restored"

// Delta is a piece of a message or a thought as it is written. Deltas are
// never stored and may be dropped; the event with the same Block has it all.
type Delta struct {
	Kind   EventKind `json:"kind" doc:"message or thinking."`
	Block  string    `json:"block"`
	Offset int       `json:"offset" doc:"How many UTF-8 bytes of the block came before."`
	Text   string    `json:"text"`
	Parent string    `json:"parent,omitempty"`
}

// Change is one message of the stream over all sessions. It carries the whole
// new value of one thing; changes in quick succession arrive as the last one.
type Change struct {
	Cursor  string   `json:"cursor" doc:"Resume after this."`
	Kind    string   `json:"kind" doc:"session, ask, host, removed; ready once caught up; reset when the cursor is of no use and everything must be reloaded."`
	Session *Session `json:"session,omitempty"`
	Ask     *Ask     `json:"ask,omitempty"`
	Host    *Host    `json:"host,omitempty"`
	Removed string   `json:"removed,omitempty" doc:"The id of a session that is gone, with its asks."`
}

// The kinds of [Change].
const (
	ChangeSession = "session"
	ChangeAsk     = "ask"
	ChangeHost    = "host"
	ChangeRemoved = "removed"
	ChangeReady   = "ready"
	ChangeReset   = "reset"
)
