package api

import (
	"net/netip"
	"strings"
)

// MaxAddDirs is how many folders a session may have beside its own.
const MaxAddDirs = 16

// Confinement says what a session's agent can reach on its host.
type Confinement struct {
	Sandboxed bool     `json:"sandboxed,omitempty" doc:"The whole agent runs in a sandbox. Resumes, forks and spawned agents keep that. It is false meanwhile only if a terminal opens the conversation outside."`
	AddDirs   []string `json:"add_dirs,omitempty" maxItems:"16" doc:"Further folders that count as its workspace: absolute paths under the host's roots."`
}

// HostSandbox says whether a host can run an agent in a sandbox, and when it insists on that.
type HostSandbox struct {
	Available bool   `json:"available"`
	Why       string `json:"why,omitempty" doc:"Why it is not available, and the remedy."`
	Always    bool   `json:"always,omitempty" doc:"Its owner has every session there sandboxed."`
	Guarded   bool   `json:"guarded,omitempty" doc:"It holds the hub's database or an admin's login, so only an admin may steer an agent there that is not sandboxed."`
}

// The codes of problems and failures that concern the sandbox.
const (
	CodeSandboxUnavailable = "sandbox_unavailable" // it cannot be made, so the agent was not started
	CodeSandboxRequired    = "sandbox_required"    // this is allowed only for a sandboxed session
	CodeSandboxBroken      = "sandbox_broken"      // one of its walls has gone, so the agent was ended
)

// The rules of the asks that a sandbox raises.
const (
	RuleNetwork        = "network"         // a connection to a name that no rule covers
	RulePrivateAddress = "private-address" // the same for an address of the host's own, or a private one
	RuleOutsideSandbox = "outside-sandbox" // one command that is to run outside
)

// ForConnection reports whether the ask is about a connection from a sandbox. Such an ask may outlast its turn.
func (a Ask) ForConnection() bool { return a.Tool != nil && a.Tool.Kind == ToolNetwork }

// RunsOutside reports whether the ask is to run a command outside the sandbox.
func (a Ask) RunsOutside() bool { return a.Rule == RuleOutsideSandbox }

// LeavesSandbox reports whether a yes could let the agent at its host's own files or services.
func (a Ask) LeavesSandbox() bool {
	if a.RunsOutside() || a.Rule == RulePrivateAddress {
		return true
	} else if !a.ForConnection() {
		return false
	}
	// A person's own rule takes the place of the one for private addresses, so any address counts as one.
	target, _, _ := strings.Cut(a.Tool.Summary, " ")
	_, err := netip.ParseAddrPort(target)
	return err == nil
}

// TakesGrant reports whether a grant could settle asks like this one. None beats a rule, but those of a sandbox stand for the lack of one.
func (a Ask) TakesGrant() bool {
	return a.Rule == "" || a.ForConnection() && (a.Rule == RuleNetwork || a.Rule == RulePrivateAddress)
}
