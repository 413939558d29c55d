// Package terminals follows the agents that a person runs in a terminal of their own.
//
// The host makes such a run itself, so the gate works without a hub, and the run's first frame
// makes the session. There are two kinds of [run.Process] here. A hooked agent has no keeper: the host
// learns what it does from its hooks, its transcript and its screen. A bridged one is a Codex
// whose keeper `reins codex` has started, so that it has the environment of the person's shell.
package terminals

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/builtin"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host/rules"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/terminal/hooked"
)

// ProcessOf returns the kind of process that a run in a terminal has.
func ProcessOf(cp *run.Checkpoint) func(*run.Worker) run.Process {
	if cp.Protocol == hooked.Protocol {
		return newHooked
	}
	return newBridged
}

// describe brings the run's terminal up to date, and returns it as the hub should have it.
func describe(w *run.Worker) agent.Found {
	cp, t := w.State, w.State.Terminal
	t.Keys = slices.Contains(w.Env.Launcher.Powers.Allowed, home.AllowKeys) && t.Pane != "" && !t.NotifyOnly
	w.Run.ShowTerminal(t.Terminal)
	return agent.Found{
		Session: cp.Session, Agent: cp.Agent, Cwd: cp.Cwd, Terminal: t.Terminal, Member: *cmp.Or(cp.Member, new(api.Join)),
		Confinement: cp.Confinement,
	}
}

// homeFinder notes where the agent keeps its settings. A wrapper may set that only for the process that it starts.
// For a sandbox, the host has settled it beforehand.
type homeFinder struct {
	readOf proc.ID
}

func (f *homeFinder) refresh(cp *run.Checkpoint, hostRules *rules.Rules) error {
	process := cp.Terminal.AgentProcess()
	if cp.Confinement.Sandboxed || process == f.readOf || len(proc.Environ(process.PID)) == 0 {
		return nil
	}
	variable := builtin.Named(cp.Agent).Home.Variable
	found := rules.AgentHome{Agent: cp.Agent, Value: proc.Getenv(process.PID, variable)}
	if found.Value != "" && !filepath.IsAbs(found.Value) {
		found.Value = filepath.Join(cmp.Or(cp.Where.Origin, cp.Cwd), found.Value)
	}
	cp.Home = nil
	if found.Value != os.Getenv(variable) {
		cp.Home = &found
		if err := hostRules.AddAgentHome(found); err != nil {
			return err
		}
	}
	f.readOf = process
	return nil
}
