package background

import (
	"cmp"
	"slices"
	"time"

	"github.com/reins/reins/internal/base/proc"
)

const (
	// settleTime is how long a task must hold a port, and be quiet, to count as a server.
	settleTime = 2 * time.Second
	// A quiet task starts and ends no process, and uses no more than this share of a core.
	quietPercent = 10
	// busyServerTime is how long a task that is never quiet must hold a port. Some servers poll their files all the time.
	busyServerTime = 10 * time.Minute
)

// serverFinder tells a run's servers from its other tasks. A test run may hold a port too, but it works while a server waits.
type serverFinder struct {
	held  map[taskPort]time.Time // since when
	quiet map[string]quietSpell  // by task
}

type taskPort struct {
	task string
	port int
}

// quietSpell is a task as it was when it was last seen at work.
type quietSpell struct {
	since   time.Time
	cpu     time.Duration
	members []proc.ID
}

// follow returns the same spell, or a new one if the command has worked since.
func (q quietSpell) follow(c *command, now time.Time) quietSpell {
	if q.since.IsZero() || !slices.Equal(q.members, c.members) || c.cpu-q.cpu > max(now.Sub(q.since), settleTime)/100*quietPercent {
		return quietSpell{since: now, cpu: c.cpu, members: c.members}
	}
	return q
}

// servers returns the ids of the tasks that are. Those that were known to be stay so, also while they restart after an edit.
func (f *serverFinder) servers(commands []*command, known []string) (servers []string) {
	now, before := time.Now(), *f
	f.held, f.quiet = map[taskPort]time.Time{}, map[string]quietSpell{}
	for _, c := range commands {
		id := c.task.ID
		if id == "" {
			continue
		}
		var longest time.Duration
		for _, port := range c.ports() {
			key := taskPort{id, port}
			f.held[key] = cmp.Or(before.held[key], now)
			longest = max(longest, now.Sub(f.held[key]))
		}
		if longest == 0 { // a spell counts only from when it listens
			delete(before.quiet, id)
		}
		f.quiet[id] = before.quiet[id].follow(c, now)
		settled := longest >= settleTime && now.Sub(f.quiet[id].since) >= settleTime
		if settled || longest >= busyServerTime || slices.Contains(known, id) {
			servers = append(servers, id)
		}
	}
	return servers
}
