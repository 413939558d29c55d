// Package leftovers releases the worktrees that nobody has used for long.
//
// It asks only for a plain release, so uncommitted files and unmerged commits keep a worktree, and ignored files go to the trash.
package leftovers

import (
	"context"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/host/repofile"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/workspace"
	wire "github.com/reins/reins/wire/link"
)

const (
	firstLook = 10 * time.Minute // which leaves the disk to the sessions of a host that has just started
	lookEvery = 24 * time.Hour
)

// Worktrees is the retention of those in one home.
type Worktrees struct {
	Home    workspace.Home
	Keep    time.Duration // 0 is for ever
	Release func(context.Context, link.Release) ([]link.Released, *api.Failure)
	Log     *slog.Logger
}

// Run returns when ctx ends.
func (w Worktrees) Run(ctx context.Context) {
	for pause := firstLook; w.Keep > 0; pause = lookEvery {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
			w.expire(ctx, time.Now().Add(-w.Keep))
		}
	}
}

// expire releases those that were last used before a time.
func (w Worktrees) expire(ctx context.Context, before time.Time) {
	for _, p := range w.Home.Providers() {
		// A teardown runs code that an agent may have written, which takes a person's yes.
		if commands, failure := repofile.Read(p.Repository); failure != nil || commands.Teardown != "" {
			continue
		}
		entries, _ := os.ReadDir(p.Root) // no folder, no worktrees
		for _, entry := range entries {
			if top := filepath.Join(p.Root, entry.Name()); entry.IsDir() && untouchedSince(ctx, top, before) {
				w.release(ctx, top)
			}
		}
	}
}

func (w Worktrees) release(ctx context.Context, top string) {
	var request link.Release
	request.Releases = []wire.Release{{Path: &top, DeleteBranch: true}}
	results, _ := w.Release(ctx, request) // the next look tries again
	if len(results) == 1 && results[0].DirectoryRemoved {
		w.Log.Warn("released a worktree that nobody has used for as long as host.keep_worktrees", "path", top, "trash", results[0].Trash)
	}
}

// untouchedSince says no if it cannot tell. It looks at every file, since a person may work there without any session.
func untouchedSince(ctx context.Context, top string, since time.Time) bool {
	return filepath.WalkDir(top, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, err := entry.Info(); err != nil || info.ModTime().After(since) {
			return fs.ErrExist
		}
		return ctx.Err()
	}) == nil
}
