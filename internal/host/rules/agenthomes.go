package rules

import (
	"slices"
	"time"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/builtin"
	"github.com/reins/reins/internal/gate"
)

// maxAgentHomes bounds those that a host remembers. The oldest makes room.
const maxAgentHomes = 32

// AgentHome is the folder of an agent's settings and conversations, where a terminal has another than the host.
// Only the host remembers these: the settings there run commands, so no hub may name one. Nil stands for the host's own.
type AgentHome struct {
	Agent string `json:"agent"`
	Value string `json:"value,omitempty"` // of the agent's variable, which is unset for the usual folder
}

// kind returns nil for the host's own folder, and for an agent that only a newer reins knows.
func (a *AgentHome) kind() *agent.Home {
	if a == nil {
		return nil
	}
	return builtin.Named(a.Agent).Home
}

// In returns a gate for an agent that has this folder.
func (a *AgentHome) In(g gate.Gate) gate.Gate {
	if kind := a.kind(); kind != nil {
		return kind.In(g, a.Value)
	}
	return g
}

// Environment returns env with this folder in it.
func (a *AgentHome) Environment(env []string) []string {
	kind := a.kind()
	if kind == nil {
		return env
	}
	env = agent.Without(env, kind.Variable)
	if a.Value != "" {
		env = append(env, kind.Variable+"="+a.Value)
	}
	return env
}

// HomeOf returns the folder that has one of an agent's conversations.
func (r *Rules) HomeOf(name, conversation string) *AgentHome {
	r.mu.Lock()
	others := slices.DeleteFunc(slices.Clone(r.stored.Homes), func(a AgentHome) bool { return a.Agent != name })
	r.mu.Unlock()
	kind := builtin.Named(name).Home
	if len(others) == 0 || conversation == "" || kind == nil || kind.Has(r.machine, conversation) {
		return nil
	}
	for _, other := range slices.Backward(others) {
		if kind.Has(other.In(r.machine), conversation) {
			return &other
		}
	}
	return nil
}

// AddAgentHome has the gate close the login and the settings in a folder, to every session.
func (r *Rules) AddAgentHome(a AgentHome) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	next := r.stored
	if slices.Contains(next.Homes, a) {
		return nil
	}
	next.Homes = append(slices.Clone(next.Homes[max(0, len(next.Homes)+1-maxAgentHomes):]), a)
	r.builtAt = time.Time{}
	return r.store(next, true)
}

// withHomes returns a gate that guards those folders.
func withHomes(g gate.Gate, homes []AgentHome) gate.Gate {
	for _, a := range homes {
		if kind := a.kind(); kind != nil {
			g = kind.Close(g, a.Value)
		}
	}
	return g
}
