package undo

import (
	"context"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/host/folders"
	"github.com/reins/reins/internal/host/rules"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/workspace"
)

// Turns answers the requests about sessions' snapshots.
type Turns struct {
	Folders *folders.Folders
	Runs    *run.Registry
}

func (t Turns) snapshots() workspace.Snapshots { return t.Folders.Worktrees().Snapshots() }

// List returns a session's turns.
func (t Turns) List(_ context.Context, request link.ListTurns) (*api.Turns, *api.Failure) {
	history, err := t.snapshots().Open(request.Session)
	if err != nil {
		return nil, workspace.FailureOf(err)
	}
	list := history.List()
	if cwd, failure := t.Folders.Check(request.Cwd); failure == nil && len(list.Turns) == 0 {
		list.NoUndo = whyNone(rules.WorkspaceOf(t.Folders.Machine, cwd))
	}
	return &list, nil
}

// CheckFork returns the turn that a fork in a new worktree would start after.
func (t Turns) CheckFork(ctx context.Context, request link.CheckFork) (int, *api.Failure) {
	ctx, cancel := context.WithTimeout(ctx, folders.GitTime)
	defer cancel()
	spot, failure := t.Folders.Spot(request.Cwd, request.Worktree)
	if failure != nil {
		return 0, failure
	}
	history, err := t.snapshots().Open(request.Session)
	if err != nil {
		return 0, workspace.FailureOf(err)
	}
	turn, err := history.ForkTurn(request.Turn)
	if err == nil {
		err = spot.CheckUnused(ctx, spot.Key)
	}
	return turn, workspace.FailureOf(err)
}

// Drop deletes the snapshots of sessions that have been removed, once their runs have ended.
func (t Turns) Drop(_ context.Context, request link.DropSnapshots) ([]string, *api.Failure) {
	t.remove(func(session string) bool { return slices.Contains(request.Sessions, session) })
	return t.snapshots().Sessions(), nil
}

// Expire deletes those that have had their time: now, and then every day.
func (t Turns) Expire(ctx context.Context) {
	for {
		t.remove(func(session string) bool { return t.snapshots().Expired(session, time.Now()) })
		select {
		case <-ctx.Done():
			return
		case <-time.After(24 * time.Hour):
		}
	}
}

func (t Turns) remove(which func(session string) bool) {
	for _, session := range t.snapshots().Sessions() {
		if !which(session) || isRunning(t.Runs, session) {
			continue
		}
		if err := t.snapshots().Remove(session); err != nil {
			t.Folders.Log.Warn("could not delete a session's snapshots", "session", session, "error", err)
		}
	}
}
