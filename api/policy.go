package api

import (
	"strings"
	"time"
)

// Limits on a policy.
const (
	MaxPolicyBytes = 1 << 20
	MaxRules       = 5000
	MaxGrants      = 1000
)

// Action is what the gate does with a tool call.
type Action string

// The actions, from the most lenient rule to the strictest. Deny beats ask, which beats allow.
const (
	ActionAgent Action = "agent" // no rule matched: the agent's own mode decides
	ActionAllow Action = "allow"
	ActionAsk   Action = "ask"
	ActionDeny  Action = "deny"
)

// Verdict is the gate's decision on one call.
type Verdict struct {
	Action Action `json:"verdict" doc:"allow, ask, deny or agent."`
	Rule   string `json:"rule" doc:"The rule or grant that decided. Empty for agent."`
	Reason string `json:"reason"`
}

// Match says which calls a rule or a grant covers.
type Match struct {
	Tool    string `json:"tool" doc:"shell, read, edit, fetch, mcp, network, or a pattern for an agent's own tool names."`
	Command string `json:"command,omitempty"`
	Path    string `json:"path,omitempty"`
	Domain  string `json:"domain,omitempty" doc:"With the tool network: a name, which may start with *., an address, a CIDR range, or *. Each may have a port."`
}

// Text returns the tool, then the pattern if there is one.
func (m Match) Text() string { return strings.TrimSuffix(m.Tool+" "+m.Command+m.Path+m.Domain, " ") }

// Rule is one rule of a policy file.
type Rule struct {
	Name   string `json:"name"`
	Action Action `json:"action" doc:"allow, ask or deny."`
	Match
	Host  string     `json:"host,omitempty"`
	Agent string     `json:"agent,omitempty"`
	Repo  string     `json:"repo,omitempty"`
	Until *time.Time `json:"until,omitempty"`
	Lift  string     `json:"lift,omitempty" doc:"The built-in rule that it sets aside. Only a host's own file may have this."`
	Line  int        `json:"line"`

	Warning string `json:"warning,omitempty" doc:"Why it may never act."`
}

// Budget is how much agents may spend before a person is asked. Zero is no limit.
type Budget struct {
	SessionUSD    float64 `json:"session_usd,omitempty"`
	SessionTokens int64   `json:"session_tokens,omitempty"`
	DayUSD        float64 `json:"day_usd,omitempty"`
	DayTokens     int64   `json:"day_tokens,omitempty"`
}

// The names in [Ask.Rule] of an ask to go on past a budget.
const (
	RuleSessionBudget = "session-budget"
	RuleDayBudget     = "day-budget"

	RuleUncountedBudget = "uncounted-budget" // it is in dollars, and the session's cost is unknown
)

// Policy is the hub's policy file. Each host adds its own, which this cannot loosen.
type Policy struct {
	Revision int64      `json:"revision" doc:"Rises with every change to the file or the grants."`
	Text     string     `json:"text"`
	Rules    []Rule     `json:"rules"`
	Budget   Budget     `json:"budget"`
	SetBy    string     `json:"set_by,omitempty"`
	SetAt    *time.Time `json:"set_at,omitempty"`
}

// NewPolicy is a policy file to put in force, or to try on past calls.
type NewPolicy struct {
	Text     string `json:"text" doc:"TOML."`
	Revision *int64 `json:"revision,omitempty" minimum:"0" doc:"The one that you last read. If the file has changed since, the save is refused with policy_changed. Absent: replace whatever is there."`
}

// HostPolicy is what a host enforces.
type HostPolicy struct {
	Revision int64  `json:"revision" doc:"Of the hub's policy."`
	Rules    []Rule `json:"rules,omitempty" doc:"From its own policy.toml."`
	Budget   Budget `json:"budget"`
	Problem  string `json:"problem,omitempty" doc:"Why a file was refused. The one before it stays in force."`
}

// Offer is what a grant made from an ask would cover.
type Offer struct {
	Covers []Match `json:"covers"`
	Repo   string  `json:"repo" doc:"The repository, or else the folder, that the session works in."`

	Workspace string `json:"workspace,omitempty" doc:"If it covers files in this workspace, a grant for the repository covers the same files in each of its workspaces."`
}

// Scope is how far a grant reaches. Every grant keeps to the host of its ask.
type Scope string

// The scopes of a grant.
const (
	ScopeSession Scope = "session"
	ScopeRepo    Scope = "repo"
	ScopeToday   Scope = "today" // until midnight at the hub
)

// Grant allows calls like one that a person allowed. It never beats a rule that asks or denies.
type Grant struct {
	ID        string     `json:"id"`
	Scope     Scope      `json:"scope" doc:"session, repo or today."`
	Covers    []Match    `json:"covers"`
	Host      string     `json:"host"`
	Session   string     `json:"session,omitempty"`
	Repo      string     `json:"repo,omitempty"`
	Until     *time.Time `json:"until,omitempty"`
	By        string     `json:"by"`
	CreatedAt time.Time  `json:"created_at"`
}

// Check is a call to judge without running it.
type Check struct {
	Tool    string `json:"tool" minLength:"1" maxLength:"500" doc:"shell, read, edit, search, fetch, mcp, network, or an agent's own tool name."`
	Input   string `json:"input,omitempty" doc:"The shell line, the path, the name or address with its port (default 443), or else the arguments as JSON."`
	Host    string `json:"host,omitempty"`
	Agent   string `json:"agent,omitempty"`
	Cwd     string `json:"cwd,omitempty" doc:"Default: the host's first root."`
	Session string `json:"session,omitempty" doc:"Judge it as this session's, in place of host, agent, cwd, sandboxed and add_dirs."`

	Confinement
}

// Replay is what a draft policy would change about past calls, against the policy in force.
type Replay struct {
	Calls   int            `json:"calls" doc:"How many were judged."`
	Changed int            `json:"changed"`
	Skipped int            `json:"skipped" doc:"Calls whose host is offline, or whose input was erased."`
	Changes []ReplayChange `json:"changes" doc:"The most frequent first, and at most 500."`
}

// ReplayChange is one call, or several alike, with another verdict under a draft.
type ReplayChange struct {
	Tool    string    `json:"tool"`
	Summary string    `json:"summary"`
	From    Verdict   `json:"from"`
	To      Verdict   `json:"to"`
	Count   int       `json:"count"`
	Session string    `json:"session" doc:"Of the latest."`
	At      time.Time `json:"at"`
}
