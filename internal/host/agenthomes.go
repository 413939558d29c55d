package host

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/agent/codex"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/gate"
)

// maxAgentHomes bounds those that a host remembers. The oldest makes room.
const maxAgentHomes = 32

// homeVariables name the folder of an agent's settings and conversations.
var homeVariables = map[string]string{claude.Name: "CLAUDE_CONFIG_DIR", codex.Name: "CODEX_HOME"}

// agentHome is such a folder where a terminal has another than the host. Only the
// host remembers these: the settings there run commands, so no hub may name one.
type agentHome struct {
	Agent string `json:"agent"`
	Value string `json:"value,omitempty"` // of the variable, which is unset for the usual folder
}

// in returns a gate for an agent that has this folder.
func (a *agentHome) in(g gate.Gate) gate.Gate {
	switch {
	case a == nil:
	case a.Agent == claude.Name:
		g.ClaudeHome = a.Value
	default:
		g.CodexHome = a.Value
	}
	return g
}

// environment returns env with this folder in it.
func (a *agentHome) environment(env []string) []string {
	if a == nil {
		return env
	}
	name := homeVariables[a.Agent]
	if env = agent.Without(env, name); a.Value != "" {
		env = append(env, name+"="+a.Value)
	}
	return env
}

// has reports whether a conversation is stored there.
func (a *agentHome) has(machine gate.Gate, name, conversation string) bool {
	g := a.in(machine)
	if name == claude.Name {
		return transcriptIn(g.ClaudeFolder(), conversation) != ""
	}
	found, _ := fs.Glob(os.DirFS(g.CodexFolder()), "sessions/*/*/*/rollout-*-"+filepath.Base(conversation)+".jsonl*") // a bad id is in none
	return len(found) > 0
}

// homeOf returns the folder that has a conversation, or nil for the host's own.
func (h *Host) homeOf(name, conversation string) *agentHome {
	others := slices.DeleteFunc(h.rules.agentHomes(), func(a agentHome) bool { return a.Agent != name })
	if len(others) == 0 || conversation == "" || (*agentHome)(nil).has(h.machine, name, conversation) {
		return nil
	}
	for _, other := range slices.Backward(others) {
		if other.has(h.machine, name, conversation) {
			return &other
		}
	}
	return nil
}

// followHome notes the folder of the agent in a terminal. A wrapper may set it only for the process that it starts.
func (r *run) followHome() error {
	process, name := r.cp.Terminal.own(), homeVariables[r.cp.Agent]
	if process == r.homeReadOf || len(proc.Environ(process.PID)) == 0 {
		return nil
	}
	found := agentHome{Agent: r.cp.Agent, Value: proc.Getenv(process.PID, name)}
	if found.Value != "" && !filepath.IsAbs(found.Value) {
		found.Value = filepath.Join(cmp.Or(r.cp.Where.Origin, r.cp.Cwd), found.Value)
	}
	if r.cp.Home = nil; found.Value != os.Getenv(name) {
		r.cp.Home = &found
		if err := r.host.rules.addAgentHome(found); err != nil {
			return err
		}
	}
	r.homeReadOf = process
	return nil
}

// machine returns what the gate knows of this machine, as the run's agent sees it.
func (r *run) machine() gate.Gate { return r.cp.Home.in(r.host.machine) }

// gate returns the one that is in force for the run.
func (r *run) gate() gate.Gate { return r.cp.Home.in(r.host.rules.current()) }

func (r *run) claudeFolder() string { return r.machine().ClaudeFolder() }

func (r *rules) agentHomes() []agentHome {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.stored.Homes)
}

// addAgentHome has the gate close the login and the settings in a folder, to every session.
func (r *rules) addAgentHome(a agentHome) error {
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

// withHomes returns a gate that knows those folders.
func withHomes(g gate.Gate, homes []agentHome) gate.Gate {
	for _, a := range homes {
		if there := a.in(g); a.Agent == claude.Name {
			g.OtherClaudeHomes = append(g.OtherClaudeHomes, there.ClaudeFolder())
		} else {
			g.OtherCodexHomes = append(g.OtherCodexHomes, there.CodexFolder())
		}
	}
	return g
}
