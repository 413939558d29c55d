// Package host runs agents on one machine for a hub.
//
// Whatever an agent prints reaches the hub once and in order, and each command
// from the hub takes effect once, however the host is killed: one transaction
// moves a run's cursors, checkpoints its driver and fills its outboxes, and
// nothing is sent before that commits. Agents belong to their keepers, so they
// outlive the host, and the next host adopts them.
package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/sqldb"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/terminal/control"
	wire "github.com/reins/reins/wire/link"
)

// drainTime is how long a host that is shutting down gives the hub to hear of runs that have ended.
const drainTime = 3 * time.Second

// Options are a host's settings.
type Options struct {
	Home       home.Dir
	Name       string
	Roots      []string // absolute
	Config     home.Config
	Credential Credential
	Hooks      *control.Server
	Log        *slog.Logger
	HomeGone   func() bool // reports whether Home is missing just now
	Opened     func()      // if set, is called once the host's files have proved sound

	Labels      []string
	MaxSessions int // 0: any number
}

// Host is one machine's end of the link.
type Host struct {
	Options
	db         *sqldb.DB
	generation string
	process    string    // an id of this one
	machine    gate.Gate // with no rules
	rules      *rules
	programs   []agent.Program
	exe        func() (string, error) // the binary that keepers run

	configuration configuration
	room          room
	scrubDue      chan struct{}
	crashes       *crashLog
	catalogues    catalogues
	patches       patchSpools
	working       slots    // of the hub's requests
	abandoned     sync.Map // the processes in terminals whose runs were, as a new run would get the same input

	opening sync.Mutex     // so that one process in a terminal gets one run
	workers sync.WaitGroup // the runs' goroutines

	mu   sync.Mutex
	runs map[string]*run
	conn *connection // nil while the hub is away
}

// Run serves until ctx ends or the hub refuses the credential, and leaves the agents
// running unless it was revoked. The caller makes sure that it is the only host on its home.
func Run(ctx context.Context, opts Options) (err error) {
	machine, err := machineGate(opts.Home, opts.Name, opts.Credential.HostID)
	if err != nil {
		return err
	}
	h := &Host{
		Options:  opts,
		machine:  machine,
		programs: configured(opts.Config.Agents),
		process:  ids.New(),
		scrubDue: make(chan struct{}, 1),
		working:  make(slots, maxWorking),
		runs:     map[string]*run{},
	}
	if h.db, h.generation, err = openDB(opts.Home); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, h.db.Close()) }()
	// Before any run is adopted, so that no call is judged without them.
	if h.rules, err = h.loadRules(); err != nil {
		return err
	}
	if err := h.loadConfiguration(); err != nil {
		return err
	}
	if opts.Opened != nil {
		opts.Opened()
	}
	h.exe = pinOnce(opts.Home)
	h.crashes = openCrashLog(opts.Home)
	defer h.crashes.close()

	// The link and the runs outlast ctx by the drain.
	inner, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer h.workers.Wait()
	defer stop()
	// Now, before an upgrade can replace the file. A failure is reported by the run that needs it.
	h.workers.Go(func() { _, _ = h.exe() })
	if err := h.adopt(inner); err != nil {
		return err
	}
	h.workers.Go(func() { h.scrub(inner) })
	h.workers.Go(func() { h.expireTrash(inner) })
	h.workers.Go(func() {
		opts.Hooks.Serve(inner, func(ctx context.Context, call control.Call) (any, func(bool)) { return h.answerHook(ctx, inner, call) })
	})
	group, linkCtx := errgroup.WithContext(inner)
	group.Go(func() error { return h.stayConnected(linkCtx, inner) })
	select {
	case <-ctx.Done():
		if h.HomeGone() {
			defer h.endHomeless(context.WithoutCancel(ctx), h.allRuns())
		} else {
			h.drain()
		}
		if c := h.connection(); c != nil {
			c.conn.Leave("the host is shutting down")
		}
		stop()
		_ = group.Wait() // cancelled, as asked
		return nil
	case <-linkCtx.Done():
		if err = group.Wait(); errors.Is(err, ErrRevoked) { // nobody could watch or stop them any more
			stop()
			h.workers.Wait()
			return errors.Join(err, EndAgents(context.WithoutCancel(ctx), h.Home))
		}
		return err
	}
}

// adopt takes up the runs of the host before.
func (h *Host) adopt(ctx context.Context) error {
	runs, err := h.loadRuns(ctx)
	if err != nil {
		return fmt.Errorf("load runs: %w", err)
	}
	known := map[string]bool{}
	for _, r := range runs {
		known[r.id] = true
		h.runs[r.id] = r
	}
	// A folder with no row is from a crash while cleaning up, or from a database that was lost.
	for _, id := range runIDs(h.Home) {
		if !known[id] && !underTerminal(RunDir(h.Home, id)) {
			h.workers.Go(func() { h.removeFolder(ctx, id) })
		}
	}
	for _, r := range runs {
		h.workers.Go(func() { r.work(ctx) })
	}
	return nil
}

// endHomeless ends the agents whose folders have gone, as nothing could find them again. Older keepers do not notice that.
func (h *Host) endHomeless(ctx context.Context, runs []*run) {
	var ending sync.WaitGroup
	for _, r := range runs {
		if !r.keeperAlive() {
			ending.Go(func() { h.removeFolder(ctx, r.id) })
		}
	}
	ending.Wait()
}

// drain lets the hub hear of runs that have just ended, as after `reins down`.
func (h *Host) drain() {
	timeout := time.After(drainTime)
	for _, r := range h.allRuns() {
		if h.connection() == nil || r.keeperAlive() || r.process.Running() || r.staysParked() {
			continue
		}
		link.Signal(r.poke) // one that was parked has no keeper to tell it
		select {
		case <-r.gone:
		case <-timeout:
			return
		}
	}
}

func (h *Host) allRuns() []*run {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Values(h.runs))
}

func (h *Host) run(id string) *run {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.runs[id]
}

func (h *Host) connection() *connection {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.conn
}

func (h *Host) create(ctx context.Context, id string, start *link.Start) (*run, error) {
	if !ids.Valid(id) { // it names a folder
		return nil, &link.Violation{Reason: "a run's id must be twelve lower-case letters or digits"}
	}
	cp := checkpoint{
		Session: start.Session, Agent: start.Agent, Cwd: start.Cwd, AskTimeoutMS: start.AskTimeoutMS,
		Member: start.Member, Received: startSeq, Taken: startSeq,
	}
	cp.inherit(start.Account)
	return h.add(ctx, id, start, cp)
}

// add stores a run with the command that starts it, if one does, and sets it to work.
func (h *Host) add(ctx context.Context, id string, start wire.Payload, cp checkpoint) (*run, error) {
	if t := cp.Terminal; t != nil {
		if _, abandoned := h.abandoned.Load(t.Process); abandoned {
			return nil, errors.New("reins has failed on this terminal, and follows it no more; start the agent again")
		}
	}
	h.approveFirstFilters(ctx)
	cp.StartedAt = time.Now()
	err := h.db.Write(true, func(tx *sqldb.Tx) error {
		state, err := json.Marshal(cp)
		tx.Fail(err)
		payload, err := json.Marshal(start)
		tx.Fail(err)
		tx.Exec(`INSERT INTO runs VALUES ($1, $2)`, id, state)
		if start != nil {
			tx.Exec(`INSERT INTO held VALUES ($1, $2, $3)`, id, startSeq, payload)
		}
		if cp.Plain != nil {
			tx.Exec(`INSERT INTO spent_keys VALUES ($1)`, cp.Plain.Key)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("store run %s: %w", id, err)
	}
	r := h.newRun(id, cp)
	h.mu.Lock()
	h.runs[id] = r
	h.mu.Unlock()
	h.workers.Go(func() { r.work(ctx) })
	return r, nil
}
