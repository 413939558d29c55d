// Package agent is the contract between a host and the drivers below it.
//
// A driver is a state machine without I/O: lines from the agent and commands
// from people go in, and an [Output] collects what follows from them. The host
// stores an Output and the driver's checkpoint in one transaction before it
// acts on either, so a driver restored from a checkpoint carries on as if
// nothing had happened.
package agent

import (
	"cmp"
	"encoding/json"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/gate"
	wire "github.com/reins/reins/wire/link"
)

// Launch says how to start one run.
type Launch struct {
	api.Settings
	api.Confinement
	// Guest is set where a person who is no admin has started the session on a guarded host.
	Guest bool `json:"guest,omitempty"`

	SystemPrompt       string `json:"system_prompt,omitempty"`
	AppendSystemPrompt string `json:"append_system_prompt,omitempty"`
	Schema             string `json:"schema,omitempty"`  // a JSON Schema for the agent's answers
	Resume             string `json:"resume,omitempty"`  // the agent's id of a conversation to carry on
	Fork               bool   `json:"fork,omitempty"`    // carry on in a copy
	ForkAt             string `json:"fork_at,omitempty"` // the tip that the copy ends at; only a host sets it, for a [Program] that ForksAt
	Probe              bool   `json:"-"`                 // it is started only to list its models, and should leave nothing behind

	Extras *Extras `json:"extras,omitempty"`

	// Only Claude Code takes these. A host sets them for itself, so they are neither sent nor stored.

	// OnlyNamedSettings loads the settings, plugins and servers that Extras name, and not what the folder's trust allows.
	OnlyNamedSettings bool `json:"-"`
	// SubagentTextOptIn leaves out what subagents write, unless Extras ask for it.
	SubagentTextOptIn bool `json:"-"`
	// RenewSystemPrompt has a resume take this launch's system prompt, where Claude would keep the conversation's first.
	RenewSystemPrompt bool `json:"-"`
	// NoForkNote lets a fork go unstored until its first prompt. Else a note stores it at once, and has a result as a turn does.
	NoForkNote bool `json:"-"`
}

// Extras are the further members of protocol 9's request. Only Claude Code takes them.
type Extras struct {
	SettingSources []string                   `json:"setting_sources,omitempty"` // exactly these, whatever the folder's trust would add
	Plugins        []wire.Plugin              `json:"plugins,omitempty"`
	MCPServers     map[string]json.RawMessage `json:"mcp_servers,omitempty"`
	LooseMCP       bool                       `json:"loose_mcp,omitempty"` // the servers of settings and plugins load too
	SubagentText   bool                       `json:"subagent_text,omitempty"`
	ThinkingTokens int64                      `json:"thinking_tokens,omitempty"`
	GateSeconds    int64                      `json:"gate_seconds,omitempty"` // that Claude waits for a verdict
	Env            wire.Env                   `json:"env,omitzero"`
}

// Prompt is a message for the agent, with its files loaded.
type Prompt struct {
	ID      string
	Text    string
	Steer   bool // join the running turn
	Literal bool // an @path or a /command in it must do nothing
	Files   []File
}

// File is an attachment's content.
type File struct {
	Name      string
	MediaType string
	Data      []byte
}

// Quoted returns a file of text under its name, for a model to read.
func (f File) Quoted() string {
	body, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), f.Data) // replaces what it cannot read
	return "The attached file " + f.Name + ":\n" + string(body)
}

// Report is one thing that a run tells the hub. Exactly one member is set.
type Report struct {
	Event    *api.Event      `json:"event,omitempty"` // without session and seq; an ask's id is the driver's own
	Prompt   *PromptOutcome  `json:"prompt,omitempty"`
	Ask      *AskOutcome     `json:"ask,omitempty"`
	Settings *SettingsChange `json:"settings,omitempty"`
	Facts    *Facts          `json:"facts,omitempty"`
	Failure  *api.Failure    `json:"failure,omitempty"` // the turn failed
	Held     *Held           `json:"held,omitempty"`    // follows that
	Judged   *Judged         `json:"judged,omitempty"`
	Spent    *Spent          `json:"spent,omitempty"`
	End      *End            `json:"end,omitempty"` // always a run's last report

	Capabilities *api.Capabilities `json:"capabilities,omitempty"`
	Found        *Found            `json:"found,omitempty"`
	Background   *api.Background   `json:"background,omitempty"`
	Mailed       *Mailed           `json:"mailed,omitempty"`
	Moved        *Moved            `json:"moved,omitempty"`

	// Sandboxed says that the run's agent is in a sandbox, as its host may insist on. So is its session from then on.
	Sandboxed bool `json:"sandboxed,omitempty"`
	// Entered is a conversation that a terminal has opened. If that is another session's, the run goes on in that one.
	Entered string `json:"entered,omitempty"`
	// Recalled is an event of a turn that the conversation had without reins.
	Recalled *api.Event `json:"recalled,omitempty"`
	// Unrecalled is the last entry before a terminal entered a conversation, which it has left too soon to catch up on.
	Unrecalled string `json:"unrecalled,omitempty"`
	// Tip is the id of the last entry of the agent's transcript that the log has.
	Tip string `json:"tip,omitempty"`
	// Repair is a prompt that the hub is to send, after a check has failed.
	Repair string `json:"repair,omitempty"`
	// Stays says why an idle agent cannot be parked, though the hub has asked for that.
	Stays string `json:"stays,omitempty"`
	// WorkedMS is how long the session has been at work by now, if it has a time limit.
	WorkedMS int64 `json:"worked_ms,omitempty"`
	// CheckAllowed is the command that a person lets run after each turn.
	CheckAllowed string `json:"check_allowed,omitempty"`
}

// Held gives a run's queue back to the hub.
type Held struct {
	Prompts []string `json:"prompts,omitempty"` // that were in it
	Taken   int64    `json:"taken"`             // the last command that the run acted on; it drops the prompts that follow
}

// Moved says that the session's folder or its branch has changed.
type Moved struct {
	Where api.Where `json:"where"`
	Key   string    `json:"key,omitempty"` // of the worktree of reins' that the folder is in, if any
	Of    string    `json:"of,omitempty"`  // the folder of the repository that it then stands for
}

// Mailed is the verdict on some peers' messages: the agent has them, unless there is a failure.
type Mailed struct {
	Refs    []int64 `json:"refs"`
	Failure string  `json:"failure,omitempty"`
	Final   bool    `json:"final,omitempty"` // trying this run again would not help
}

// MailCarrier starts the id of what carries only peers' messages. A driver reports its outcome as that of a prompt.
const MailCarrier = "mail-"

// Found describes a run that its host has made for an agent in a terminal. It is
// the run's first report, on which the hub makes the session, and is repeated when the terminal changes.
type Found struct {
	Session  string       `json:"session"`
	Agent    string       `json:"agent"`
	Cwd      string       `json:"cwd"`
	Terminal api.Terminal `json:"terminal"`
	Member   api.Join     `json:"member,omitzero"`
	api.Confinement
}

// PromptOutcome settles a prompt.
type PromptOutcome struct {
	ID     string          `json:"id"`
	State  api.PromptState `json:"state"`
	Reason string          `json:"reason,omitempty"`
}

// AskOutcome closes an ask. The first outcome for an ask stands.
type AskOutcome struct {
	Ref     string       `json:"ref"`
	State   api.AskState `json:"state"`
	Outcome string       `json:"outcome,omitempty"`
}

// SettingsChange says that the agent took on, or refused, the members that are set.
type SettingsChange struct {
	Settings api.Settings `json:"settings"`
	Refused  string       `json:"refused,omitempty"`
}

// Facts are what is true of a run now. Each replaces the one before.
type Facts struct {
	Conversation string `json:"conversation,omitempty"` // the agent's own id, once it can be resumed
	Model        string `json:"model,omitempty"`
	Background   int    `json:"background,omitempty"`
	Winding      bool   `json:"winding,omitempty"` // between turns, but the agent may start one by itself
	Parked       bool   `json:"parked,omitempty"`  // its process was ended for being idle; only the host says so
}

// Judged is the gate's verdict on one call, for the audit.
type Judged struct {
	At      time.Time   `json:"at"`
	Call    gate.Call   `json:"call"`
	Digest  string      `json:"digest,omitempty"` // the SHA-256 of a call's input that is too long to keep
	Verdict api.Verdict `json:"verdict"`
}

// Spent is usage as it happens. Totals are the sum of these; a usage event only repeats a turn's.
type Spent struct {
	At      time.Time `json:"at"`
	Usage   api.Usage `json:"usage"`
	Renewed bool      `json:"renewed,omitempty"` // after this, the session's budget counts from nothing again

	PriceWaived bool `json:"price_waived,omitempty"` // a person lets it run though a budget in dollars cannot count it
}

// End says that the agent's process and all its children are gone.
type End struct {
	Cause   api.Cause    `json:"cause"`
	Failure *api.Failure `json:"failure,omitempty"` // nil when it was asked to stop
	Taken   int64        `json:"taken"`             // the last command that the run acted on
	Unread  []string     `json:"unread,omitempty"`  // the prompts among those that the agent was never handed
	Parked  bool         `json:"parked,omitempty"`  // it was, and a later command wants an agent
}

// The codes of a run's failure, beside those it shares with [api.Problem].
const (
	CodeAgentExited         = "agent_exited"
	CodeAgentProtocol       = "agent_protocol"
	CodeBudgetReached       = "budget_reached"
	CodeRateLimited         = "rate_limited"
	CodeConversationInUse   = "conversation_in_use"
	CodeConversationMissing = "conversation_missing"
	CodeFolderUntrusted     = "folder_untrusted"
	CodeFrameRefused        = "frame_refused"
	CodeGateNotInForce      = "gate_not_in_force"
	CodeHostCrashed         = "host_crashed"
	CodeHostLostRun         = "host_lost_run"
	CodeKeeperLost          = "keeper_lost"
	CodeNotLoggedIn         = "not_logged_in"
	CodeStartTimedOut       = "start_timed_out"
	CodeStoppedMidTurn      = "stopped_mid_turn"
	CodeTurnFailed          = "turn_failed"
)

// NoticeGateDenied is the code of a notice whose Tool names the call that the gate refused.
const NoticeGateDenied = "gate_denied"

// NoticeAgentDenied is the code of a notice whose Tool names a call that the agent's own settings refused.
const NoticeAgentDenied = "agent_denied"

// NoticeCompacted is the code of a notice that the agent has summed its conversation up, which may be all that a turn does.
const NoticeCompacted = "compacted"

// NoticeStopBegan is the code of a notice after which a tool call may end only because it is killed.
const NoticeStopBegan = "stop_began"

// UnknownCost is why a budget in dollars asks about a session.
const UnknownCost = "What this session costs is unknown, so the budget in dollars cannot count it. One in tokens could."

// ResumeAdvice ends the message of a failure that a resume can carry on from.
const ResumeAdvice = "Resume the session to carry on."

// CancelledUnread is why a prompt fails that a cancel has found still waiting.
const CancelledUnread = "It was cancelled before the agent read it."

// NoticeFolderUntrusted is the code of a notice that lists what an agent did not load from its folder.
const NoticeFolderUntrusted = "folder_untrusted"

// NoticeStartedAgain is the code of a notice that an agent hung at its start, and is being replaced.
const NoticeStartedAgain = "started_again"

// RateLimited is the failure of a turn that hit a limit. When it resets may be unknown.
func RateLimited(why string, resetsAt *time.Time) *api.Failure {
	when := "It gave no time for the reset. Resume the session later to carry on."
	if resetsAt != nil {
		when = "It resets at " + resetsAt.Format("15:04 MST on 2 January") + ". Resume the session then to carry on."
	}
	return &api.Failure{Code: CodeRateLimited, Message: "A rate limit stopped the turn (" + why + "). " + when, ResetsAt: resetsAt}
}

// SchemaMismatch is the failure of a session whose answer is not the JSON that it was asked for.
func SchemaMismatch(why string) *api.Failure {
	return &api.Failure{Code: api.CodeSchemaMismatch, Message: "The answer does not fit the schema (" + why + "). Send a prompt to ask for another."}
}

// Merge returns base with the members that change sets.
func Merge(base, change api.Settings) api.Settings {
	return api.Settings{
		Model:    cmp.Or(change.Model, base.Model),
		Mode:     cmp.Or(change.Mode, base.Mode),
		Effort:   cmp.Or(change.Effort, base.Effort),
		Thinking: cmp.Or(change.Thinking, base.Thinking),
	}
}
