// Package run sees agent processes through from their start to their end.
//
// Whatever an agent prints reaches the hub once and in order, and each command
// from the hub takes effect once, however the host is killed: one transaction
// moves a run's cursors, checkpoints its driver and fills its outbox, and
// nothing is sent before that commits.
//
// A [Run] is what the rest of the host holds, and is safe for any goroutine. Its own
// goroutine makes a [Worker] from the last checkpoint, which goes round one loop: read
// the agent, take a command, commit. On any failure the worker is dropped, with all that
// it had not committed, and the next starts from the checkpoint, just as after a restart.
//
// Two things differ between kinds of run, and are chosen once: the [Process] is how it
// reaches its agent, and the [Upstream] is what it speaks to the other end of the link.
package run

import (
	"cmp"
	"encoding/json"
	"slices"
	"sync/atomic"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/host/crash"
	"github.com/reins/reins/internal/host/launch"
	"github.com/reins/reins/internal/link"
)

// Run is one agent process of a session.
type Run struct {
	ID      string
	Key     string // its name on the link
	Dir     string
	Keeper  launch.Keeper
	Outbox  *Outbox
	Secrets *Secrets
	// TerminalProcess is the process in a terminal that the run lasts as long as. It is zero for other runs.
	TerminalProcess proc.ID

	runs     *Registry
	kind     Kind
	standing atomic.Pointer[Standing]
	terminal atomic.Pointer[api.Terminal]
	folder   atomic.Pointer[string]
	activity atomic.Pointer[Activity]
	disowned atomic.Bool

	commands chan command
	poke     chan struct{} // the worker has something new to look at
	ended    chan struct{}
	gone     chan struct{}

	// These outlast a worker, and are for the run's own goroutine alone.
	lines       crash.LineWatch
	transcripts agent.TranscriptReader
}

// Standing is what other goroutines may know of a run, as last committed.
type Standing struct {
	Session      string
	Conversation string // that it writes to
	Cwd          string
	StartedAt    time.Time
	Started      bool // its agent has been
	Sandboxed    bool
	Phase        Phase
	Received     int64           // the last command stored
	Upstream     json.RawMessage // as in the [Checkpoint]

	// These are as in [TerminalState].
	Barred   int
	After    []string
	Unplaced bool
}

// Standing is never nil, and is not to be changed.
func (r *Run) Standing() *Standing { return r.standing.Load() }

func (r *Run) publish(cp *Checkpoint) {
	s := &Standing{
		Session: cp.Session, Conversation: cp.Conversation, Cwd: cp.Cwd, StartedAt: cp.StartedAt,
		Started: cp.Driver != nil, Sandboxed: cp.Confinement.Sandboxed, Phase: cp.Phase(), Received: cp.Received, Upstream: cp.Upstream,
	}
	if t := cp.Terminal; t != nil {
		s.Barred, s.After, s.Unplaced = t.Barred, slices.Clone(t.After), t.Unplaced != ""
		if t.Transcript != "" { // the first release noted it only here
			s.Conversation = cmp.Or(s.Conversation, t.Conversation)
		}
	}
	r.standing.Store(s) // before the frames that go with it can be read
	r.Outbox.sent.Store(cp.Sent)
	r.Outbox.pruned.Store(cp.Pruned)
}

// Terminal returns the one that the agent runs in, or nil.
func (r *Run) Terminal() *api.Terminal { return r.terminal.Load() }

// ShowTerminal makes a change to that known to other goroutines.
func (r *Run) ShowTerminal(t api.Terminal) { r.terminal.Store(&t) }

// Occupy records the folder that the run works in, or is about to, so that it is not released.
func (r *Run) Occupy(dir string) { r.folder.Store(&dir) }

// Ended is closed when no process of the run is left.
func (r *Run) Ended() <-chan struct{} { return r.ended }

// HasEnded reports whether that is so now.
func (r *Run) HasEnded() bool {
	select {
	case <-r.ended:
		return true
	default:
		return false
	}
}

// Gone is closed when the hub has all of the run, and the host has forgotten it.
func (r *Run) Gone() <-chan struct{} { return r.gone }

// Disown ends a run that the hub does not know, and tells nobody.
func (r *Run) Disown() {
	r.disowned.Store(true)
	link.Signal(r.poke)
}

// Disowned reports whether [Run.Disown] has been called.
func (r *Run) Disowned() bool { return r.disowned.Load() }

// Unannounced reports whether the host has made the run itself, and the hub has heard nothing of it yet.
func (r *Run) Unannounced() bool { return r.Terminal() != nil && r.Outbox.acked.Load() == 0 }

func (r *Run) staysParked() bool { return launch.MarkedParked(r.Dir) && !r.Disowned() }

// ForHub reports whether the run's outbox has the frames of a reins hub. No other kind of peer could carry on with it.
func (r *Run) ForHub() bool { return r.kind.Key == "" }
