package host

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/sqldb"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/gate/policy"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/workspace"
)

// gateLife is how long the symlinks in rules' paths are taken to stay as they were.
const gateLife = 10 * time.Second

// rules are what a host enforces: the hub's policy and grants, and its own file.
// The last good form of each is stored, so it holds over a restart and a bad edit.
type rules struct {
	db      *sqldb.DB
	log     *slog.Logger
	machine gate.Gate

	mu                     sync.Mutex
	stored                 storedRules
	unsaved                bool // the database is behind that
	hub, own               policy.File
	hubProblem, ownProblem string
	file                   ownPolicy
	gate                   gate.Gate
	builtAt                time.Time
}

type storedRules struct {
	Hub      link.Policy `json:"hub"`
	Own      string      `json:"own,omitempty"`
	Calendar link.Spent  `json:"calendar"`
	Homes    []agentHome `json:"homes,omitempty"` // that terminals have had
}

func machineGate(dir home.Dir, names ...string) (gate.Gate, error) {
	userHome, err := os.UserHomeDir()
	return gate.Gate{
		ReinsHome: string(dir), UserHome: userHome, TempDir: os.TempDir(), Host: names,
		ClaudeHome: os.Getenv("CLAUDE_CONFIG_DIR"), CodexHome: os.Getenv("CODEX_HOME"),
		OnDisk: true, Unignored: workspace.Unignored, Patched: workspace.Patched,
	}, err
}

// LocalGate returns the gate that a host on this home would have, given the hub's policy and grants.
func LocalGate(dir home.Dir, hubText string, grants []api.Grant) (gate.Gate, error) {
	paired, _ := LoadCredential(dir) // without one, no rule can name this host
	config, err := dir.LoadConfig()
	if err != nil {
		return gate.Gate{}, err
	}
	hub, err := policy.Parse(hubText, policy.OfHub)
	if err != nil {
		return gate.Gate{}, err
	}
	file := ownPolicy{path: dir.Path(policy.HostFile)}
	if file.refresh(); file.unread != nil {
		return gate.Gate{}, file.unread
	}
	own, err := file.parse()
	if err != nil {
		return gate.Gate{}, err
	}
	g, err := machineGate(dir, cmp.Or(config.Host.Name, paired.Name), paired.HostID)
	return g.With(slices.Concat(own.Rules, hub.Rules), grants), err
}

// loadRules fails if the host's own file is bad and there is no earlier one to keep to.
func (h *Host) loadRules() (*rules, error) {
	r := &rules{db: h.db, log: h.Log, file: ownPolicy{path: h.Home.Path(policy.HostFile)}, machine: h.machine}
	err := h.loadJSON(&r.stored, `SELECT value FROM meta WHERE name = 'rules'`)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return nil, fmt.Errorf("load the stored policy: %w", err)
	}
	if r.hub, err = policy.Parse(r.stored.Hub.Text, policy.OfHub); err == nil {
		r.own, err = policy.Parse(r.stored.Own, policy.OfHost)
	}
	if err != nil {
		return nil, fmt.Errorf("load the stored policy: %w", err)
	}
	r.file.refresh()
	if err := cmp.Or(r.file.unread, r.takeOwn()); err != nil && r.stored.Own == "" {
		return nil, err
	} else if err != nil {
		r.log.Error("the host's own policy is not taken", "error", err)
	}
	return r, nil
}

// store puts next in force even if it cannot be written: a full disk must not hold up a stricter rule.
func (r *rules) store(next storedRules, durable bool) error {
	err := storeMeta(r.db, "rules", next, durable)
	if r.stored, r.unsaved = next, err != nil; err != nil {
		return fmt.Errorf("store the policy: %w", err)
	}
	return nil
}

// flush writes what could not be written before.
func (r *rules) flush() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.unsaved {
		return nil
	}
	return r.store(r.stored, true)
}

// takeOwn puts the host's own file in force, as it was last read.
func (r *rules) takeOwn() error {
	if r.file.unread != nil {
		return r.file.unread
	}
	file, err := r.file.parse()
	if err != nil {
		r.ownProblem = err.Error()
		return err
	}
	_ = file.Review(time.Now()) // a typo in one rule is its warning here, and must not hold back the others
	r.own, r.ownProblem, r.builtAt = file, "", time.Time{}
	if next, text := r.stored, policy.Text([]byte(r.file.text)); next.Own != text {
		next.Own = text
		return r.store(next, true)
	}
	return nil
}

// refresh notices a change to the host's own file. The caller holds mu.
func (r *rules) refresh() {
	if !r.file.refresh() {
		return
	}
	if err := r.takeOwn(); err != nil {
		r.log.Error("the host's own policy is not taken", "error", err)
	}
}

// setHub takes the hub's policy. One that this version cannot read leaves the last in force.
func (r *rules) setHub(p link.Policy) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	file, err := policy.Parse(p.Text, policy.OfHub)
	if r.hubProblem = ""; err != nil {
		r.hubProblem = "the hub's policy: " + err.Error() + "; this host may need a newer reins"
		r.log.Error("the hub's policy stays as it was", "error", err)
		// Grants are taken all the same, as one may have been removed.
		file, p.Text, p.Revision = r.hub, r.stored.Hub.Text, r.stored.Hub.Revision
	}
	r.hub, r.builtAt = file, time.Time{}
	next := r.stored
	next.Hub = p
	return r.store(next, true)
}

func (r *rules) setCalendar(c link.Spent) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	next := r.stored
	if next.Calendar = c; c.UTCOffset == r.stored.Calendar.UTCOffset && c.Day == r.stored.Calendar.Day {
		// This changes with every reply on another host, and is not worth a write each time.
		r.stored = next
		return nil
	}
	return r.store(next, false)
}

// current returns the gate that is in force now.
func (r *rules) current() gate.Gate {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.refresh(); time.Since(r.builtAt) > gateLife {
		r.gate, r.builtAt = r.with(r.hub), time.Now()
	}
	g := r.gate
	g.Unread = r.file.problem()
	return g
}

func (r *rules) with(hub policy.File) gate.Gate {
	return withHomes(r.machine, r.stored.Homes).With(slices.Concat(r.own.Rules, hub.Rules), r.stored.Hub.Grants)
}

// drafted returns the gate as it would be with another policy on the hub.
func (r *rules) drafted(text string) (gate.Gate, error) {
	draft, err := policy.Parse(text, policy.OfHub)
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.with(draft), err
}

func (r *rules) budget() api.Budget {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refresh()
	return policy.Tighter(r.hub.Budget, r.own.Budget)
}

// day returns the hub's date at a time, and what its other hosts are known to have used on it.
func (r *rules) day(at time.Time) (string, api.Usage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.stored.Calendar
	day := at.In(time.FixedZone("", c.UTCOffset)).Format(time.DateOnly)
	if day != c.Day {
		return day, api.Usage{}
	}
	return day, c.Elsewhere
}

func (r *rules) describe() api.HostPolicy {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refresh()
	return api.HostPolicy{Revision: r.stored.Hub.Revision, Rules: r.own.Rules, Budget: r.own.Budget, Problem: cmp.Or(r.file.problem(), r.hubProblem, r.ownProblem)}
}
