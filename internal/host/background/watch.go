package background

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/link"
)

const (
	// A run is looked at often after it may have started something, then less and less, and not at all while it has nothing.
	shortestPause = time.Second
	longestPause  = 5 * time.Second
	// serversPause is for a run that has only servers, which may stay for days. Listing the sockets takes the kernel milliseconds.
	serversPause = 30 * time.Second
	// handTime is how long a busy run may keep the others waiting. It is then told in the next round.
	handTime = 100 * time.Millisecond
)

// Watcher keeps each run told of what it has in the background. One listing of the processes serves them all.
type Watcher struct {
	log  *slog.Logger
	wake chan struct{}

	mu    sync.Mutex
	asked map[*run.Run]bool
}

func NewWatcher(log *slog.Logger) *Watcher {
	return &Watcher{log: log, wake: make(chan struct{}, 1), asked: map[*run.Run]bool{}}
}

// Look has a run looked at soon. It does not block.
func (w *Watcher) Look(r *run.Run) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.asked[r] = true
	link.Signal(w.wake)
}

// watched is a run that has something in the background, or may have.
type watched struct {
	due   time.Time
	pause time.Duration
	tasks serverFinder
}

// schedule sets the time of the next look. The long pauses of all runs end together, so that they share a listing.
func (w *watched) schedule(now time.Time, onlyServers bool) {
	w.pause = min(w.pause+shortestPause/2, longestPause)
	wait := w.pause
	if wait == longestPause {
		if onlyServers {
			wait = serversPause
		}
		wait -= time.Duration(now.UnixNano()) % wait
	}
	w.due = now.Add(wait)
}

// Run returns when ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	runs := map[*run.Run]*watched{}
	for {
		if len(runs) == 0 {
			select {
			case <-ctx.Done():
				return
			case <-w.wake:
			}
		}
		w.takeAsked(runs)
		processes := sync.OnceValues(readTable)
		maps.DeleteFunc(runs, func(r *run.Run, state *watched) bool {
			return !time.Now().Before(state.due) && !w.lookAt(ctx, r, state, processes)
		})
		select {
		case <-ctx.Done():
			return
		case <-time.After(shortestPause):
		}
	}
}

func (w *Watcher) takeAsked(runs map[*run.Run]*watched) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for r := range w.asked {
		if runs[r] == nil {
			runs[r] = new(watched)
		}
		runs[r].due, runs[r].pause = time.Time{}, 0
	}
	clear(w.asked)
}

// lookAt reports whether the run is to be looked at again.
func (w *Watcher) lookAt(ctx context.Context, r *run.Run, state *watched, processes func() (*table, error)) bool {
	s, live := subjectOf(r)
	if !live {
		return false
	}
	t, err := processes()
	if err != nil {
		w.log.Warn("could not look for commands in the background", "error", err)
		return true
	}
	commands := t.commands(s)
	summary, servers := summarize(commands), state.tasks.servers(commands, s.Servers)
	allListen := !slices.ContainsFunc(commands, func(c *command) bool { return len(c.listeners) == 0 })
	state.schedule(time.Now(), allListen && len(servers) == len(s.Tasks))
	if !s.Knows(summary, servers) {
		ctx, cancel := context.WithTimeout(ctx, handTime)
		defer cancel()
		if _, err := r.Do(ctx, func(w *run.Worker) { w.Background.Found(summary, servers) }); err != nil {
			state.due = time.Time{}
			return true
		}
	}
	return len(commands) > 0 || len(s.Tasks) > 0
}

func summarize(commands []*command) api.Background {
	summary := api.Background{Commands: len(commands)}
	for _, c := range commands {
		summary.Ports = append(summary.Ports, c.ports()...)
	}
	slices.Sort(summary.Ports)
	summary.Ports = slices.Compact(summary.Ports)
	return summary
}
