package host

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/keeper"
)

// RunDir belongs to the keeper, but for the blobs and files below it.
func RunDir(dir home.Dir, id string) string { return dir.Path("runs", id) }

func runIDs(dir home.Dir) []string {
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
	return countRuns(dir, func(dir string) bool { return keeper.Alive(dir) && !underTerminal(dir) })
}

func countRuns(dir home.Dir, fits func(dir string) bool) int {
	n := 0
	for _, id := range runIDs(dir) {
		if fits(RunDir(dir, id)) {
			n++
		}
	}
	return n
}

// EndAgents ends those, with all that it started. It needs
// no host: the one that runs, or the next, finds the ends in the journals.
func EndAgents(ctx context.Context, dir home.Dir) error {
	ids := runIDs(dir)
	errs := make([]error, len(ids))
	var wg sync.WaitGroup
	for i, id := range ids {
		if !underTerminal(RunDir(dir, id)) {
			_ = os.Remove(filepath.Join(RunDir(dir, id), parkedFile)) // most runs have none
			wg.Go(func() { errs[i] = keeper.End(ctx, RunDir(dir, id)) })
		}
	}
	wg.Wait()
	return errors.Join(errs...)
}

func (h *Host) removeFolder(ctx context.Context, id string) {
	dir := RunDir(h.Home, id)
	err := keeper.End(ctx, dir)
	if err == nil {
		err = os.RemoveAll(dir)
	}
	if err != nil && ctx.Err() == nil {
		h.Log.Warn("could not clean up a run", "run", id, "error", err)
	}
}
