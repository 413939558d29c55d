package api

import (
	"slices"
	"time"
)

// Host is a machine that runs agents.
type Host struct {
	ID       string     `json:"id"`
	Name     string     `json:"name"`
	Online   bool       `json:"online"`
	Agents   []string   `json:"agents" doc:"The agents found on its PATH."`
	Roots    []string   `json:"roots" doc:"The folders that sessions may run under."`
	OS       string     `json:"os,omitempty"`
	Version  string     `json:"version,omitempty"`
	Plain    bool       `json:"plain,omitempty" doc:"It knows only protocol 9, and so can do less."`
	Policy   HostPolicy `json:"policy"`
	LastSeen *time.Time `json:"last_seen,omitempty" doc:"When it last came or went."`
	Held     bool       `json:"held,omitempty" doc:"A restore could not tell whether it was revoked. It cannot connect until an admin admits it."`
	Trouble  *Failure   `json:"trouble,omitempty" doc:"Why it starts no agent though it is online: disk_full."`

	Labels      []string   `json:"labels,omitempty" doc:"A new session may name one in place of a host."`
	Sessions    int        `json:"sessions" doc:"How many have an agent running there, or are about to. A parked one has none."`
	MaxSessions int        `json:"max_sessions,omitempty" doc:"Absent: any number."`
	Allow       []string   `json:"allow,omitempty" doc:"What its owner lets the hub do: bypass, mcp_commands, plugins, env, roots, urls, keys, outside, unconfined."`
	RevokedAt   *time.Time `json:"revoked_at,omitempty" doc:"Set in the last change of a host, which is then no longer listed."`

	Capabilities map[string]Capabilities `json:"capabilities,omitempty" doc:"Of its agents, by name."`
	Sandbox      *HostSandbox            `json:"sandbox,omitempty" doc:"Absent if its reins knows neither sandboxes nor added folders."`
}

// DefaultAgent returns the agent of a session that names none: the host's only
// one, or else claude. It is empty if the host has several, and not that.
func (h Host) DefaultAgent() string {
	switch {
	case len(h.Agents) == 1:
		return h.Agents[0]
	case len(h.Agents) == 0 || slices.Contains(h.Agents, "claude"):
		return "claude"
	}
	return ""
}

// Model is one that an agent offers.
type Model struct {
	ID          string   `json:"id" doc:"What to pass as the model."`
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Efforts     []string `json:"efforts"`
}

// PairCode lets one host join a hub, once.
type PairCode struct {
	Code      string    `json:"code"`
	URL       string    `json:"url" doc:"The hub's address."`
	ExpiresAt time.Time `json:"expires_at"`
}

// ConfigureHost changes some of a host's [HostSettings], or none if one is refused.
type ConfigureHost struct {
	Set map[string]string `json:"set" minProperties:"1" maxProperties:"6" doc:"By the names of the settings. The empty string removes one."`
}

// HostSettings are a host's settings of protocol 9, as they are in force.
type HostSettings struct {
	RepositoryRoot string `json:"repository_root,omitempty"`
	WorkspaceRoot  string `json:"workspace_root,omitempty"`
	BranchScheme   string `json:"branch_scheme,omitempty"`
	AgentHome      string `json:"agent_home,omitempty"`
	ControllerURL  string `json:"controller_url,omitempty"`
	DecisionURL    string `json:"decision_url,omitempty"`

	PendingRestart []string `json:"pending_restart,omitempty" doc:"The settings that change when the host next starts."`
	Overridden     []string `json:"overridden,omitempty" doc:"Those that a variable on the host decides."`
}
