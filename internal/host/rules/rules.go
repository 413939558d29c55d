// Package rules holds what a host enforces: the policy, the grants, the budget, and the powers that its owner has allowed.
// The hub can answer what these would ask, but never what they deny.
package rules

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/gate/policy"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host/hostdb"
	"github.com/reins/reins/internal/link"
)

// gateLife is how long the symlinks in rules' paths are taken to stay as they were.
const gateLife = 10 * time.Second

// storedAs is their name in the database.
const storedAs = "rules"

// Rules are what a host enforces: the hub's policy and grants, and its own file.
// The last good form of each is stored, so it holds over a restart and a bad edit.
type Rules struct {
	// HubSecrets, if set, is [home.Config.HubSecrets].
	HubSecrets func(userHome string) []string

	db      *hostdb.DB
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
	Homes    []AgentHome `json:"homes,omitempty"` // that terminals have had
}

// Load returns the rules that were last in force, with the host's own file as it is now.
// It fails if that file is bad and there is no earlier one to keep to.
func Load(db *hostdb.DB, dir home.Dir, machine gate.Gate, log *slog.Logger) (*Rules, error) {
	r := &Rules{db: db, log: log, file: ownPolicy{path: dir.Path(policy.HostFile)}, machine: machine}
	err := db.Load(storedAs, &r.stored)
	if err == nil {
		r.hub, err = policy.Parse(r.stored.Hub.Text, policy.OfHub)
	}
	if err == nil {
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
func (r *Rules) store(next storedRules, synced bool) error {
	err := r.db.Save(storedAs, next, synced)
	r.stored, r.unsaved = next, err != nil
	if err != nil {
		return fmt.Errorf("store the policy: %w", err)
	}
	return nil
}

// Flush writes what could not be written before.
func (r *Rules) Flush() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.unsaved {
		return nil
	}
	return r.store(r.stored, true)
}

// takeOwn puts the host's own file in force, as it was last read.
func (r *Rules) takeOwn() error {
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
func (r *Rules) refresh() {
	if !r.file.refresh() {
		return
	}
	if err := r.takeOwn(); err != nil {
		r.log.Error("the host's own policy is not taken", "error", err)
	}
}

// SetHub takes the hub's policy. One that this version cannot read leaves the last in force.
func (r *Rules) SetHub(p link.Policy) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	file, err := policy.Parse(p.Text, policy.OfHub)
	r.hubProblem = ""
	if err != nil {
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

// SetCalendar takes the hub's date, and what its other hosts have used on it.
func (r *Rules) SetCalendar(c link.Spent) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	next := r.stored
	next.Calendar = c
	if c.UTCOffset == r.stored.Calendar.UTCOffset && c.Day == r.stored.Calendar.Day {
		// This changes with every reply on another host, and is not worth a write each time.
		r.stored = next
		return nil
	}
	return r.store(next, false)
}

// Gate returns the gate that is in force now.
func (r *Rules) Gate() gate.Gate {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refresh()
	if time.Since(r.builtAt) > gateLife {
		r.gate, r.builtAt = r.with(r.hub), time.Now()
	}
	g := r.gate
	g.Unread = r.file.problem()
	return g
}

func (r *Rules) with(hub policy.File) gate.Gate {
	return withHomes(r.machine, r.stored.Homes).With(slices.Concat(r.own.Rules, hub.Rules), r.stored.Hub.AllGrants())
}

// Drafted returns the gate as it would be with another policy on the hub.
func (r *Rules) Drafted(text string) (gate.Gate, error) {
	draft, err := policy.Parse(text, policy.OfHub)
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.with(draft), err
}

// Budget returns the tighter of the hub's and the host's own.
func (r *Rules) Budget() api.Budget {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refresh()
	return policy.Tighter(r.hub.Budget, r.own.Budget)
}

// Day returns the hub's date at a time, and what its other hosts are known to have used on it.
func (r *Rules) Day(at time.Time) (string, api.Usage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.stored.Calendar
	day := at.In(time.FixedZone("", c.UTCOffset)).Format(time.DateOnly)
	if day != c.Day {
		return day, api.Usage{}
	}
	return day, c.Elsewhere
}

// Describe returns what the hub is told of them.
func (r *Rules) Describe() api.HostPolicy {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refresh()
	return api.HostPolicy{
		Revision: r.stored.Hub.Revision, Rules: r.own.Rules, Budget: r.own.Budget,
		Problem: cmp.Or(r.file.problem(), r.hubProblem, r.ownProblem),
	}
}
