package host

import (
	"os"
	"path/filepath"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/codex"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/terminal/bridge"
)

// A bridged run is one of `reins codex`. That command has started its keeper, so
// that Codex has the environment of the person's shell. The rest is as for any run.

func (r *run) bridged() bool { return r.cp.Terminal != nil && r.cp.Protocol == codex.Name }

// attach is [run.spawn] for a bridged run.
func (r *run) attach() error {
	r.begin()
	if err := r.followHome(); err != nil {
		return err
	}
	r.step.Report(agent.Report{Found: new(r.found())})
	r.driver = codex.Attach(r.cp.Cwd, r.hooks(), &r.step.Output)
	return r.commit()
}

// reannounce tells the hub if a host with other settings has taken over a bridged run.
func (r *run) reannounce() {
	if was := *r.terminal.Load(); r.found().Terminal != was {
		r.step.Report(agent.Report{Found: new(r.found())})
	}
}

// underTerminal reports whether a person's terminal depends on the keeper in dir. Only they, or a stop of its session, end it.
func underTerminal(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, bridge.Socket))
	return err == nil && keeper.Alive(dir)
}

// LiveTerminals counts the terminals that [EndAgents] leaves running.
func LiveTerminals(dir home.Dir) int { return countRuns(dir, underTerminal) }
