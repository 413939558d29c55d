package host

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/base/secret"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/workspace"
)

// runSecrets are the secret variables of a run's agent. They are never stored: a host that adopts the agent reads them again.
type runSecrets struct {
	set atomic.Pointer[secret.Set] // for any goroutine

	env    []string // all that has been seen, as the agent's last words are read after it has gone
	readAt *agentStage
}

// agentStage changes when an agent may have other variables: a wrapper adds its own, and then starts the real one.
type agentStage struct {
	started, ready bool
	pid            int // in a terminal
}

// knownSecrets brings the run's secrets up to date. Only its work goroutine may call it.
func (r *run) knownSecrets() *secret.Set {
	s := &r.secrets
	stage := agentStage{started: r.driver != nil, ready: r.driver != nil && r.driver.Ready()}
	if t := r.cp.Terminal; t != nil {
		stage.pid = t.PID
	}
	if s.readAt != nil && *s.readAt == stage {
		return s.set.Load()
	}
	if s.readAt == nil {
		s.env = r.host.variables()
	}
	kept, _ := keeper.Agent(r.dir) // a terminal has none
	for _, process := range []proc.ID{kept, r.process, r.ownProcess()} {
		if process.Running() {
			s.env = append(s.env, proc.Environ(process.PID)...)
		}
	}
	for _, name := range []string{"settings.json", "settings.local.json"} {
		s.env = append(s.env, settingsEnv(filepath.Join(r.cp.Cwd, ".claude", name))...)
	}
	s.env = append(s.env, settingsEnv(filepath.Join(r.claudeFolder(), "settings.json"))...)
	s.env, s.readAt = secret.Keep(s.env), &stage
	s.set.Store(secret.FromEnv(s.env))
	return s.set.Load()
}

func (r *run) ownProcess() proc.ID {
	if r.cp.Terminal == nil {
		return proc.ID{}
	}
	return r.cp.Terminal.own()
}

// variables returns those that any agent of this host may have.
func (h *Host) variables() []string {
	return append(os.Environ(), settingsEnv(filepath.Join(h.claudeFolder(), "settings.json"))...)
}

// settingsEnv returns the variables that Claude Code takes from a file of settings. People keep its key there.
func settingsEnv(path string) (env []string) {
	var settings struct{ Env map[string]string }
	data, _ := workspace.ReadStart(path, maxSettingsBytes)                  // most are not there
	_ = json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &settings) // a value that is no string is left out
	for name, value := range settings.Env {
		env = append(env, name+"="+value)
	}
	return env
}
