package api

import "time"

// Status is what a person wants to know of a session, derived from its state,
// open asks, queued prompts and background work.
type Status string

// The statuses of a session.
const (
	StatusStarting Status = "starting"
	StatusWorking  Status = "working"
	StatusNeedsYou Status = "needs_you"
	StatusDone     Status = "done"
	StatusFailed   Status = "failed"
	StatusStopped  Status = "stopped"
)

// State is where a session's agent process stands.
type State string

// The states of a session.
const (
	StateSpawning    State = "spawning"
	StateReady       State = "ready"
	StateWorking     State = "working"
	StateIdle        State = "idle"
	StateErrored     State = "errored"
	StateInterrupted State = "interrupted"
	StateEnded       State = "ended"
)

// The modes that every agent offers where it can. Others pass through by name.
const (
	ModeDefault     = "default"
	ModeAcceptEdits = "acceptEdits"
	ModePlan        = "plan"
	ModeBypass      = "bypassPermissions"
)

// Settings are what can change while a session runs. In a request, an empty
// member is left as it is, and "default" returns it to the agent's own choice.
type Settings struct {
	Model    string `json:"model,omitempty" maxLength:"200"`
	Mode     string `json:"mode,omitempty" maxLength:"100" doc:"default, acceptEdits, plan, bypassPermissions, or one of the agent's own."`
	Effort   string `json:"effort,omitempty" maxLength:"100"`
	Thinking string `json:"thinking,omitempty" doc:"on, off or default."`
}

// Session is one conversation with an agent.
type Session struct {
	ID     string `json:"id"`
	Title  string `json:"title"`
	Agent  string `json:"agent"`
	Host   string `json:"host" doc:"The host's id."`
	Cwd    string `json:"cwd"`
	Branch string `json:"branch" doc:"Empty outside a git branch."`

	Worktree   string `json:"worktree,omitempty" doc:"The key of the worktree that it runs in."`
	WorktreeOf string `json:"worktree_of,omitempty" doc:"With a worktree: the folder that was asked for."`

	WorktreeBase   string `json:"worktree_base,omitempty" doc:"The base that was asked for, if one was."`
	WorktreeBranch string `json:"worktree_branch,omitempty" doc:"The branch that was asked for, if one was."`

	Confinement

	Settings           // Mode is always set
	Pending  *Settings `json:"pending,omitempty" doc:"Changes that the agent has yet to confirm."`

	ActiveModel  string        `json:"active_model,omitempty" doc:"The model that the agent says it used last."`
	Capabilities *Capabilities `json:"capabilities,omitempty" doc:"Absent until a host has described the agent."`

	Mesh     *Join     `json:"mesh,omitempty" doc:"While it is a member."`
	Terminal *Terminal `json:"terminal,omitempty" doc:"While its agent runs in a terminal of its own."`

	Status   Status    `json:"status" doc:"starting, working, needs_you, done, failed or stopped."`
	State    State     `json:"state" doc:"spawning, ready, working, idle, errored, interrupted or ended."`
	Activity *Activity `json:"activity,omitempty"`
	Failure  *Failure  `json:"failure,omitempty" doc:"Why the last turn did not finish. The next prompt or a resume clears it."`

	Job       *Job         `json:"job,omitempty" doc:"What reins itself does for it, or did last."`
	Check     *CheckResult `json:"check,omitempty" doc:"Of its last check."`
	AutoCheck *AutoCheck   `json:"auto_check,omitempty" doc:"If a check follows each turn."`

	Queue    bool     `json:"queue,omitempty" doc:"Whenever its host has no room for its agent, it waits."`
	Waiting  *Waiting `json:"waiting,omitempty" doc:"While it is in the queue."`
	Race     *Attempt `json:"race,omitempty"`
	Schedule string   `json:"schedule,omitempty" doc:"The name of the one that started it."`

	Limits
	KeepGoing bool   `json:"keep_going,omitempty"`
	Retry     *Retry `json:"retry,omitempty" doc:"While it waits to carry its turn on by itself."`
	CutOff    bool   `json:"cut_off,omitempty" doc:"A rate limit, a restart or a crash has cut its work short, and it waits for a person to resume it."`

	Unread   bool `json:"unread" doc:"A turn has finished or failed since it was last marked read or prompted."`
	Archived bool `json:"archived"`
	Parked   bool `json:"parked" doc:"Its idle agent has no process for now. Whatever needs one starts it again."`

	OpenAsks        int `json:"open_asks"`
	QueuedPrompts   int `json:"queued_prompts"`
	HeldPrompts     int `json:"held_prompts" doc:"Those of the queued prompts that wait for a resume or another prompt, as the turn before them did not finish."`
	BackgroundTasks int `json:"background_tasks"`
	DeniedCalls     int `json:"denied_calls" doc:"Tool calls of its latest work that a rule, a person, a time-out or the agent's own settings denied."`

	Background *Background `json:"background,omitempty" doc:"While it has commands in the background. Servers among them are no background tasks."`

	HostName   string `json:"host_name"`
	HostOnline bool   `json:"host_online" doc:"While false, work for the session waits."`

	Run          string `json:"run,omitempty" doc:"The current or last agent process."`
	AgentSession string `json:"agent_session,omitempty" doc:"The agent's own id for the conversation."`
	ForkedFrom   string `json:"forked_from,omitempty"`
	CIToken      string `json:"ci_token,omitempty" doc:"The id of the token that started it, if that has the role ci."`
	AskTimeoutMS *int64 `json:"ask_timeout_ms,omitempty" doc:"Absent: asks wait for ever."`

	Usage       Usage     `json:"usage" doc:"The sum over all turns."`
	LastMessage string    `json:"last_message,omitempty" doc:"The start of what the agent said last."`
	LastSeq     int64     `json:"last_seq" doc:"The newest event that this description includes."`
	CreatedAt   time.Time `json:"created_at"`
	UpdatedAt   time.Time `json:"updated_at"`

	RestoredAt *time.Time `json:"restored_at,omitempty" doc:"When a restore last cut its log back. If this changes, read the log again."`
}

// ReadyToLand reports whether the session has finished a change in a worktree, that has passed its check, and no landing of it has been tried.
func (s Session) ReadyToLand() bool {
	c := s.Check
	if job := s.Job; job != nil && job.Kind == JobLand && (job.Failure == nil || job.Failure.Code != CodeJobCancelled) {
		return false
	}
	return (s.Status == StatusDone || s.Status == StatusStopped) && s.Failure == nil && s.Worktree != "" &&
		c != nil && c.State == CheckPassed && (c.Changes == nil || c.Changes.Files > 0)
}

// Failure names why a turn or a run did not finish.
type Failure struct {
	Code     string     `json:"code"`
	Message  string     `json:"message" doc:"What happened and what to do next."`
	ResetsAt *time.Time `json:"resets_at,omitempty" doc:"With rate_limited: when the limit resets, if the agent says."`
}

// Usage counts tokens and money.
type Usage struct {
	InputTokens      int64    `json:"input_tokens"`
	OutputTokens     int64    `json:"output_tokens"`
	CacheReadTokens  int64    `json:"cache_read_tokens"`
	CacheWriteTokens int64    `json:"cache_write_tokens"`
	CostUSD          *float64 `json:"cost_usd,omitempty" doc:"Absent when unknown."`
	UnpricedTokens   int64    `json:"unpriced_tokens,omitempty" doc:"Those of the tokens whose price is unknown, and which the cost leaves out."`
}

// NewSession asks for a session.
type NewSession struct {
	Agent string `json:"agent,omitempty" maxLength:"100" doc:"Default: the host's only agent, or else claude."`
	Host  string `json:"host,omitempty" maxLength:"200" doc:"A name, a label, an id or a prefix of one. May be left out when only one host is online."`
	Cwd   string `json:"cwd,omitempty" maxLength:"4096" doc:"An absolute path on the host. Default: its first root."`
	Title string `json:"title,omitempty" maxLength:"200" doc:"Default: the start of the prompt."`

	Worktree string `json:"worktree,omitempty" maxLength:"200" doc:"A key. The session runs in that git worktree of the folder's repository, which is made if need be."`
	Base     string `json:"base,omitempty" maxLength:"400" doc:"With a worktree: the branch, tag or commit that it starts from. Default: the repository's HEAD."`
	Branch   string `json:"branch,omitempty" maxLength:"400" doc:"With a worktree: its branch, which is made if need be. Default: reins/KEY."`

	Confinement
	Settings
	SystemPrompt       string `json:"system_prompt,omitempty" doc:"Replaces the agent's own."`
	AppendSystemPrompt string `json:"append_system_prompt,omitempty"`
	AskTimeoutMS       *int64 `json:"ask_timeout_ms,omitempty" minimum:"0" maximum:"31536000000" doc:"Deny asks left open this long; 0 denies at once. Absent: wait for ever."`
	Mesh               *Join  `json:"mesh,omitempty" doc:"To make it a member, which can message other agents."`

	AutoCheck *AutoCheck `json:"auto_check,omitempty" doc:"To have a check follow each turn, and a failure go back to the agent."`
	Schema    string     `json:"schema,omitempty" doc:"The text of a JSON Schema. An answer that does not fit it fails the session."`

	Limits
	Allow     []string `json:"allow,omitempty" maxItems:"100" doc:"Patterns of shell commands, as in a policy. They become a grant for the session."`
	KeepGoing bool     `json:"keep_going,omitempty" doc:"Wait out a rate limit, and carry the turn on after that or a restart, with no person."`
	Queue     bool     `json:"queue,omitempty" doc:"If no matching host has room, wait for the first that has."`

	Prompt      string       `json:"prompt,omitempty" doc:"Without one, the agent starts and waits."`
	Attachments []Attachment `json:"attachments,omitempty"`
}

// SessionUpdate changes a session. Empty members are left as they are.
type SessionUpdate struct {
	Title    string `json:"title,omitempty" maxLength:"200"`
	Unread   *bool  `json:"unread,omitempty"`
	Archived *bool  `json:"archived,omitempty" doc:"Archiving stops an idle agent and clears unread, and is refused in the middle of a turn. A prompt or a resume undoes it."`
	Settings
}

// View selects sessions for a list.
type View string

// The views.
const (
	ViewCurrent  View = "current" // not archived
	ViewInbox    View = "inbox"   // starting, working, waiting for a person, cut off, or unread; but not in the queue
	ViewArchived View = "archived"
	ViewAll      View = "all"
)

// Fork asks for a new session that starts from another's conversation.
type Fork struct {
	Title  string `json:"title,omitempty" maxLength:"200"`
	Prompt string `json:"prompt,omitempty"`

	Sandboxed bool `json:"sandboxed,omitempty" doc:"Puts the fork in a sandbox. That of a sandboxed session is in one anyway."`

	Worktree string `json:"worktree,omitempty" maxLength:"200" doc:"The key of a new worktree for the fork, which gets the files and commits that a turn has left."`
	At       int    `json:"at,omitempty" minimum:"0" doc:"That turn, where the conversation ends too. It needs a worktree. Default: the last."`
}
