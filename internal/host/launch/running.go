package launch

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host/sandboxes"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/terminal/bridge"
)

// parkedFile is in the folder of a run that is parked. Removing it stops the run, which has no process to stop.
const parkedFile = "parked"

// MarkParked records that the run in dir is to stay without a process.
func MarkParked(dir string) error { return os.WriteFile(filepath.Join(dir, parkedFile), nil, 0o600) }

// MarkedParked reports whether that still holds.
func MarkedParked(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, parkedFile))
	return err == nil
}

// StopParked stops the run in dir if it is parked.
func StopParked(dir string) { _ = os.Remove(filepath.Join(dir, parkedFile)) } // most runs have none

// UnderTerminal reports whether a person's terminal depends on the keeper or the sandbox in dir. Only they, or a stop of its session, end it.
func UnderTerminal(dir string) bool {
	if t, err := TerminalIn(dir); err == nil && t.Owner.Running() {
		return true
	}
	_, err := os.Lstat(filepath.Join(dir, bridge.Socket))
	return err == nil && keeper.Alive(dir)
}

// RunIDs returns those of the runs that have a folder.
func RunIDs(dir home.Dir) []string {
	entries, _ := os.ReadDir(dir.Path("runs")) // no folder, no runs
	var ids []string
	for _, entry := range entries {
		if entry.IsDir() {
			ids = append(ids, entry.Name())
		}
	}
	return ids
}

// LiveAgents counts the agents that run under a home, outside terminals.
func LiveAgents(dir home.Dir) int {
	return countRuns(dir, func(dir string) bool { return keeper.Alive(dir) && !UnderTerminal(dir) })
}

func countRuns(dir home.Dir, fits func(dir string) bool) int {
	n := 0
	for _, id := range RunIDs(dir) {
		if fits(dir.RunDir(id)) {
			n++
		}
	}
	return n
}

// EndAgents ends the agents outside terminals, with all that they have started. It needs
// no host: the one that runs, or the next, finds the ends in the journals.
func EndAgents(ctx context.Context, dir home.Dir) error {
	ids := RunIDs(dir)
	errs := make([]error, len(ids))
	var wg sync.WaitGroup
	for i, id := range ids {
		if !UnderTerminal(dir.RunDir(id)) {
			StopParked(dir.RunDir(id))
			wg.Go(func() { errs[i] = endAll(ctx, KeeperIn, dir.RunDir(id)) })
		}
	}
	wg.Wait()
	return errors.Join(errs...)
}

// End returns nil once no process of the run in dir is left.
func (l *Launcher) End(ctx context.Context, dir string) error { return endAll(ctx, l.Keeper, dir) }

func endAll(ctx context.Context, keeperIn func(dir string) Keeper, dir string) error {
	err := errors.Join(keeperIn(dir).End(ctx), endTerminal(ctx, dir))
	for _, command := range sandboxes.CommandDirs(dir) {
		err = errors.Join(err, keeperIn(command).End(ctx))
	}
	return err
}

// Remove ends whatever is left of a run's processes, and deletes its folder.
func (l *Launcher) Remove(ctx context.Context, id string) {
	dir := l.Home.RunDir(id)
	err := l.End(ctx, dir)
	if err == nil {
		for _, command := range sandboxes.CommandDirs(dir) {
			l.Sandboxes.Of(command).Sweep()
			l.Sandboxes.Of(command).Close()
		}
		err = l.Sandboxes.Of(dir).Salvage(ctx)
	}
	if err == nil {
		err = sandbox.RemoveAll(dir)
	}
	if err != nil && ctx.Err() == nil {
		l.Log.Warn("could not clean up a run", "run", id, "error", err)
	}
}

// LiveTerminals counts the terminals that [EndAgents] leaves running.
func LiveTerminals(dir home.Dir) int { return countRuns(dir, UnderTerminal) }
