package run

import (
	"context"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/workspace"
)

// An undo leaves the agent alone, so that what it runs in the background shows the restored files, and a redo costs nothing.
// At the next prompt it is replaced by one that starts on a copy of the conversation without the undone turns.

// CodeRewindFailed ends a run whose agent could not start on such a copy.
const CodeRewindFailed = "rewind_failed"

// placeAt notes which conversation a start resumes.
func (h *History) placeAt(start *link.Start, tip string) {
	if h.At = (workspace.Mark{Conversation: start.Launch.Resume}); start.Launch.Resume != "" && !start.Launch.Fork {
		h.At.Tip = tip
	}
	h.Resumes = h.At
}

// rewindStart changes a start whose conversation an undo has left behind.
func (h *History) rewindStart(start *link.Start) {
	kept, err := h.snapshots().Open(h.w.State.Session)
	if err != nil { // the first turn warns of that
		return
	}
	if to, behind := kept.RewindOf(start.Launch.Resume); behind {
		start.Launch.Resume, start.Launch.Fork, start.Launch.ForkAt = to.Conversation, to.Tip != "", to.Tip
		h.At, h.Copying, h.w.State.Tip = to, true, to.Tip
	}
}

// Restoring returns where the conversation stands for an undo or a redo, and whether it can be rewound. The caller commits before that begins.
func (h *History) Restoring() (at workspace.Mark, rewinds bool) {
	h.Restored = true
	return h.Resumes, h.w.Place.program.ForksAt && h.w.State.Terminal == nil
}

// MayStart implements [TurnGuard]. It has an agent replaced that remembers other turns than those that stand.
func (h *History) MayStart() bool {
	if !h.Restored || h.w.State.Terminal != nil || h.w.Agent.Busy() {
		return true
	}
	if kept, err := h.snapshots().Open(h.w.State.Session); err != nil || kept.Place(h.Resumes) == h.At || !h.w.parking.park() {
		return true
	}
	h.Replacing, h.w.State.Wanted = true, true
	if h.w.parking.hasProcessesLeft() {
		h.w.Step.Notice(api.LevelWarning, "background_ended", "The agent is started anew, without the undone turns. That ends its commands in the background.")
	}
	return false
}

// runEnds ends the turn, once no process of the run is left. If the agent has failed at rewinding, the next is not asked to.
func (h *History) runEnds() {
	h.followReports()
	h.end()
	if h.Note != "" {
		h.snapshot(h.w.State.Session, func(_ context.Context, kept *workspace.History) error { return kept.KeepNote(h.Note) })
	}
	cp, causes := h.w.State, []string{api.CodeAgentFailed, agent.CodeAgentExited, agent.CodeConversationMissing}
	if !h.Copying || h.At.Tip == "" || h.w.Agent.ready() || cp.Failure == nil || !slices.Contains(causes, cp.Failure.Code) {
		return
	}
	if kept, err := h.snapshots().Open(cp.Session); err == nil && kept.GiveUpRewind() == nil {
		cp.Failure = &api.Failure{Code: CodeRewindFailed, Message: "The agent could not go back in its conversation. Send the prompt again: " +
			"the agent then has all of that, and is told which turns the files no longer have. The cause: " + cp.Failure.Message}
	}
}

// claimWorktree comes before a fork's worktree is made. One that is there already has somebody's work.
func (h *History) claimWorktree(ctx context.Context, start *link.Start) *api.Failure {
	if start.ForkOf == nil || start.ForkOf.Turn == 0 {
		return nil
	}
	kept, err := h.snapshots().Open(start.Session)
	if err != nil || kept.Claimed {
		return workspace.FailureOf(err)
	}
	spot, failure := h.w.Env.Folders.Spot(start.Cwd, start.Worktree)
	if failure != nil {
		return failure
	}
	if err = spot.CheckUnused(ctx, spot.Key); err == nil {
		err = kept.Claim()
	}
	return workspace.FailureOf(err)
}

// descend gives a fork what it takes over from the session that it is a copy of.
func (h *History) descend(ctx context.Context, start *link.Start) *api.Failure {
	if start.ForkOf == nil {
		return nil
	}
	all, turn := h.snapshots(), start.ForkOf.Turn
	kept, err := all.Open(start.Session)
	if err != nil || kept.Forked {
		return workspace.FailureOf(err)
	}
	from, err := all.Open(start.ForkOf.Session)
	if turn == 0 && (err != nil || len(from.Turns) == 0 && from.Rewind == nil) {
		return nil
	}
	if err == nil && turn != 0 {
		err = h.copyFiles(ctx, kept, from, start)
	}
	if err == nil {
		program, _ := h.w.Env.Launcher.Programs.Named(start.Agent) // the launch refuses one that it does not know
		err = kept.Descend(from, start.Launch.Resume, turn, program.ForksAt)
	}
	return workspace.FailureOf(err)
}

func (h *History) copyFiles(ctx context.Context, kept, from *workspace.History, start *link.Start) error {
	top := workspace.Locate(start.Cwd).Worktree
	// A rule may close a file by its place, and a copy of it would be open.
	closed := h.w.Env.Rules.Files(from.Top, from.Top, start.Agent).Protected
	done, err := kept.CopyFiles(ctx, from, start.ForkOf.Turn, top, workspace.Restore{
		Key: "fork", Cwd: start.Cwd, Fixed: func(path string) bool { return closed(from.Top + path[len(top):]) },
	})
	for _, f := range done.Left {
		h.w.Step.Notice(api.LevelWarning, "fork_incomplete", "The fork does not have "+f.Path+" as the turn left it: "+f.Why+".")
	}
	return err
}
