package folders

import (
	"os"
	"path/filepath"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/workspace"
)

// SetupMark returns a file that exists from before a worktree is made until its set-up has succeeded. For another folder it returns "".
func (f *Folders) SetupMark(cwd string) string {
	if spot, ok := f.Worktrees().Find(cwd); ok {
		return setupMarkOf(spot)
	}
	return ""
}

// setupMarkOf is no base's record, since no key has a space.
func setupMarkOf(spot workspace.Spot) string {
	return filepath.Join(spot.Bases, spot.Key+" needs set-up")
}

// markIfNew comes before a worktree is provided.
func markIfNew(spot workspace.Spot) error {
	if workspace.Locate(spot.Top()).Worktree == spot.Top() {
		return nil
	}
	if err := os.MkdirAll(spot.Bases, 0o700); err != nil {
		return err
	}
	mark, err := os.OpenFile(setupMarkOf(spot), os.O_WRONLY|os.O_CREATE, 0o600) // another run may have its name there
	if err != nil {
		return err
	}
	return mark.Close()
}

// NeedsSetup reports whether a folder is in a worktree whose set-up has yet to succeed. If the repository names none, it never will again.
func (f *Folders) NeedsSetup(cwd string) bool {
	mark := f.SetupMark(cwd)
	if _, absent := os.Lstat(mark); absent != nil {
		return false
	}
	commands, unreadable := f.Commands(cwd)
	return unreadable != nil || commands.Setup != "" || os.Remove(mark) != nil
}

// CheckSetup says whether the set-up of a worktree that is yet to be made could run.
func (f *Folders) CheckSetup(cwd, key string, sandboxed bool) *api.Failure {
	spot, failure := f.Spot(cwd, key)
	if failure != nil || workspace.Locate(spot.Top()).Worktree == spot.Top() {
		return failure
	}
	commands, failure := f.Commands(spot.Repository)
	if failure != nil || commands.Setup == "" {
		return failure
	}
	return f.MayRun(spot.Repository, "setup", sandboxed)
}

// Revisit is [Folders.Enter] for a run that only does a job, and so makes no worktree.
func (f *Folders) Revisit(start *link.Start, occupy func(dir string)) *api.Failure {
	start.Cwd = f.Machine.Resolve(start.Cwd)
	if start.Worktree == "" {
		occupy(start.Cwd)
		return nil
	}
	spot, failure := f.Spot(start.Cwd, start.Worktree)
	if failure != nil {
		return failure
	}
	top := spot.Top()
	if occupy(top); workspace.Locate(top).Worktree != top {
		return &api.Failure{Code: api.CodeFolderMissing, Message: "The worktree " + spot.Key + " has been released, or was never made."}
	}
	start.Cwd = f.cwdIn(spot)
	return workspace.FailureOf(f.markSandboxed(spot, start.Launch.Confinement))
}

// cwdIn returns a spot's folder, or the top of its worktree if that lacks it. It may be one that git does not track.
func (f *Folders) cwdIn(spot workspace.Spot) string {
	cwd := f.Machine.Resolve(filepath.Join(spot.Top(), spot.Below))
	if info, err := os.Stat(cwd); err != nil || !info.IsDir() || !workspace.Within(spot.Top(), cwd) {
		return spot.Top()
	}
	return cwd
}
