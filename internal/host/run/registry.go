package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host/crash"
	"github.com/reins/reins/internal/host/diskfull"
	"github.com/reins/reins/internal/host/folders"
	"github.com/reins/reins/internal/host/hostdb"
	"github.com/reins/reins/internal/host/launch"
	"github.com/reins/reins/internal/host/pairing"
	"github.com/reins/reins/internal/host/rules"
	"github.com/reins/reins/internal/host/sandboxes"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/workspace"
	wire "github.com/reins/reins/wire/link"
)

// Env is what runs need of their host.
type Env struct {
	Home     home.Dir
	HomeGone func() bool // reports whether Home is missing just now
	HostName string
	Log      *slog.Logger
	Hub      pairing.Credential

	DB       *hostdb.DB
	Rules    *rules.Rules
	Folders  *folders.Folders
	Launcher *launch.Launcher
	Disk     *diskfull.Watch
	Crashes  *crash.Log

	MaxSessions int           // 0: any number
	ParkAfter   time.Duration // 0: never

	Jobs map[api.JobKind]Performer

	// KindOf fails only if its part of the checkpoint cannot be read.
	KindOf func(*Checkpoint) (Kind, error)
	// Forgotten is called after each run that has been deleted from the database.
	Forgotten func()
	// MayHaveStarted is called when a run may have another command in the background, or one less. It must not block.
	MayHaveStarted func(*Run)
}

// Link is the connection to the hub, as runs use it. No method blocks.
type Link interface {
	// Wake says that a run's outbox has grown. A run that the host has made itself gets its lane by that.
	Wake(*Run)
	// SendDeltas drops them if the link is behind, as the events will have it all.
	SendDeltas(*link.Deltas)
	// PlacesTerminals reports whether the hub says whose conversation a terminal has entered. An old one does not.
	PlacesTerminals() bool
}

// Registry has a host's runs, and owns their goroutines. It is safe for concurrent use.
type Registry struct {
	env       *Env
	life      context.Context // of the runs' goroutines
	workers   sync.WaitGroup
	seats     seats
	abandoned sync.Map // the processes in terminals whose runs were abandoned, as a new run would get the same input

	mu   sync.Mutex
	runs map[string]*Run
	link Link // nil while the hub is away
}

// NewRegistry returns one whose runs are worked on until ctx ends. Their agents outlive that.
func NewRegistry(ctx context.Context, env Env) *Registry {
	return &Registry{env: &env, life: ctx, runs: map[string]*Run{}, seats: seats{hostName: env.HostName, limit: env.MaxSessions}}
}

// Wait returns once the runs' goroutines have, which needs the end of the registry's context.
func (g *Registry) Wait() { g.workers.Wait() }

// Add stores a run with the command that starts it, if one does, and sets it to work.
func (g *Registry) Add(id string, cp Checkpoint, start wire.Payload) (*Run, error) {
	if t := cp.Terminal; t != nil {
		if _, abandoned := g.abandoned.Load(t.Process); abandoned {
			return nil, errors.New("reins has failed on this terminal, and follows it no more; start the agent again")
		}
	}
	g.env.Folders.ApproveFirstFilters(g.life)
	cp.StartedAt = time.Now()
	kind, err := g.env.KindOf(&cp)
	if err == nil {
		err = g.store(id, &cp, kind, start)
	}
	if err != nil {
		return nil, fmt.Errorf("store run %s: %w", id, err)
	}
	r := g.register(id, &cp, kind)
	g.workers.Go(func() { r.supervise(g.life) })
	return r, nil
}

func (g *Registry) store(id string, cp *Checkpoint, kind Kind, start wire.Payload) (err error) {
	row := hostdb.NewRun{ID: id, Key: kind.Key}
	if row.Checkpoint, err = json.Marshal(cp); err != nil {
		return err
	}
	if start != nil {
		payload, err := json.Marshal(start)
		if err != nil {
			return err
		}
		row.Commands = map[int64][]byte{StartSeq: payload}
	}
	return g.env.DB.AddRun(row)
}

func (g *Registry) register(id string, cp *Checkpoint, kind Kind) *Run {
	dir := g.env.Home.RunDir(id)
	r := &Run{
		ID: id, Key: cmp.Or(kind.Key, id), Dir: dir, Keeper: g.env.Launcher.Keeper(dir), Secrets: new(Secrets),
		runs: g, kind: kind, lines: crash.LineWatch{Dir: dir},
		commands: make(chan command), poke: make(chan struct{}, 1), ended: make(chan struct{}), gone: make(chan struct{}),
	}
	r.Outbox = &Outbox{run: r}
	r.Outbox.acked.Store(cp.Pruned)
	r.Occupy(cp.Cwd)
	r.publish(cp)
	if t := cp.Terminal; t != nil {
		r.TerminalProcess = t.Process
		r.ShowTerminal(t.Terminal)
	} else if cp.Driver != nil || cp.NoAgent {
		g.seats.try(r, true)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.runs[id] = r
	return r
}

func (g *Registry) forget(ctx context.Context, r *Run) error {
	g.env.Folders.NoteUse(*r.folder.Load())
	if err := g.env.DB.RemoveRun(r.ID); err != nil {
		return fmt.Errorf("forget: %w", err)
	}
	g.mu.Lock()
	delete(g.runs, r.ID)
	g.mu.Unlock()
	g.env.Forgotten()
	g.env.Launcher.Remove(ctx, r.ID)
	close(r.gone)
	return nil
}

// Get returns a run by its id, or nil.
func (g *Registry) Get(id string) *Run {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.runs[id]
}

// All returns the runs, in no order, with those whose end the hub has yet to hear of.
func (g *Registry) All() []*Run {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Collect(maps.Values(g.runs))
}

// Unended returns those whose end has not been committed.
func (g *Registry) Unended() []*Run {
	return slices.DeleteFunc(g.All(), func(r *Run) bool { return r.Standing().Phase == Ended })
}

// In returns those that work in a folder, or are about to.
func (g *Registry) In(top string) []*Run {
	return slices.DeleteFunc(g.All(), func(r *Run) bool { return r.HasEnded() || !workspace.Within(top, *r.folder.Load()) })
}

// OwnerOf returns the run that a process belongs to. The kernel names the caller, so no agent can speak as another.
func (g *Registry) OwnerOf(pid int) *Run {
	agents := map[proc.ID]*Run{}
	for _, r := range g.Unended() {
		if id := r.Keeper.Agent(); id.PID != 0 {
			agents[id] = r
		} else {
			agents[r.TerminalProcess] = r
		}
	}
	return ownerAmong(agents, pid)
}

// OwnerOfCommand is [Registry.OwnerOf] for a process of a job's command, which has a sandbox but is no agent.
func (g *Registry) OwnerOfCommand(pid int) *Run {
	commands := map[proc.ID]*Run{}
	for _, r := range g.Unended() {
		for _, dir := range sandboxes.CommandDirs(r.Dir) {
			commands[g.env.Launcher.Keeper(dir).Agent()] = r
		}
	}
	return ownerAmong(commands, pid)
}

func ownerAmong(owners map[proc.ID]*Run, pid int) *Run {
	for p, err := proc.Find(pid); err == nil; p, err = proc.Find(p.Parent) {
		if r := owners[p.ID]; r != nil {
			return r
		}
	}
	return nil
}

// PolicyChanged has each sandbox's warden given the new rules, in case the host goes down next. It does not block.
func (g *Registry) PolicyChanged() {
	for _, r := range g.Unended() {
		if r.Standing().Sandboxed {
			g.workers.Go(func() {
				_, _ = r.Do(g.life, func(w *Worker) { w.Sandbox.Network.PolicyChanged() }) // a new worker starts with that
			})
		}
	}
}

// Link returns nil while the hub is away.
func (g *Registry) Link() Link {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.link
}

// SetLink takes a new connection, or nil when that has ended.
func (g *Registry) SetLink(l Link) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.link = l
}
