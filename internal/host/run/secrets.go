package run

import (
	"slices"
	"sync/atomic"

	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/base/secret"
	"github.com/reins/reins/internal/host/mask"
)

// Secrets are the secret variables of a run's agent. They are never stored: a host that adopts the agent reads them again.
type Secrets struct {
	set atomic.Pointer[secret.Set]

	// These are for the run's own goroutine alone.
	env    []string // all that has been seen, as the agent's last words are read after it has gone
	readAt *agentStage
}

// agentStage changes when an agent may have other variables: a wrapper adds its own, and then starts the real one.
type agentStage struct {
	started, ready bool
	pid            int // in a terminal
}

// Known returns those that have been found so far. It is safe for any goroutine.
func (s *Secrets) Known() *secret.Set { return s.set.Load() }

// refresh returns them as they are now.
func (s *Secrets) refresh(w *Worker) *secret.Set {
	stage, terminal := agentStage{started: w.Agent.started(), ready: w.Agent.ready()}, w.State.Terminal
	if terminal != nil {
		stage.pid = terminal.PID
	}
	if s.readAt != nil && *s.readAt == stage {
		return s.Known()
	}
	if s.readAt == nil {
		s.env = mask.HostVariables(w.Env.Folders.Machine)
	}
	processes := []proc.ID{w.Run.Keeper.Agent()}
	if terminal != nil {
		processes = append(processes, terminal.Process, terminal.AgentProcess())
	}
	for _, process := range processes {
		if process.Running() {
			s.env = append(s.env, proc.Environ(process.PID)...)
		}
	}
	s.env = secret.Keep(slices.Concat(s.env, mask.SettingsVariables(w.Place.Machine(), w.State.Cwd)))
	s.readAt = &stage
	s.set.Store(secret.FromEnv(s.env))
	return s.Known()
}
