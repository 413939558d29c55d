package workspace

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/api"
)

// ForkPoint returns the turn that a fork starts after, and where the conversation stood then. With 0 it is the last that stands.
func (h *History) ForkPoint(number int) (int, Mark, error) {
	for _, t := range slices.Backward(h.Turns) {
		if number == 0 && !t.Undone {
			number = t.Number
		}
	}
	if number == 0 {
		return 0, Mark{}, refuse(ReadFailed, api.CodeNoSnapshot, "The session has no snapshot of a turn, which a fork in a new worktree starts from.")
	}
	t, err := h.turn(number)
	if err != nil {
		return 0, Mark{}, err
	}
	return number, t.After, nil
}

// Tip returns where a conversation stands between turns, if it has not gone on since the history's last.
func (h *History) Tip(conversation string) (at Mark, ok bool) {
	if to, behind := h.RewindOf(conversation); behind {
		return to, true
	}
	t := h.lastTurn()
	if t == nil || t.EndedAt == nil || t.After.Conversation != conversation || t.After.Tip == "" {
		return Mark{}, false
	}
	return t.After, true
}

// Descend records that the session is a fork, with what its agent has to be told of that.
func (h *History) Descend(origin Mark, note string) error {
	h.Origin, h.Note, h.Forked = origin, note, true
	return h.save()
}

// ForkNote tells an agent whose conversation could not be cut at a turn that its files were.
func (h *History) ForkNote(number int) string {
	t, err := h.turn(number)
	if err != nil {
		return ""
	}
	return "This session was forked into a new folder, with the files as they were at the end of " + describeTurn(t) +
		". Whatever this conversation did after that is not in them."
}

// CopyFiles makes the new worktree at top what the work tree of another history was at the end of a turn: its files, what
// was staged, and the commit. The worktree keeps its own branch. Whatever it had that the snapshots look at is replaced.
func (h *History) CopyFiles(ctx context.Context, from *History, number int, top string, r Restore) (api.Restored, error) {
	h.Top, r.Force = top, true
	return h.restore(ctx, r, func(g git) error {
		then, err := from.valuesAfter(number)
		if err != nil {
			return err
		}
		now, err := takeSnapshot(ctx, g, h.contents(), new(snapshot), nil)
		if err != nil {
			return err
		}
		present, tip := now.values(), then[item{Part: partHead}]
		if branch, ok := strings.CutPrefix(tip, symbolic); ok {
			tip = then[item{partBranch, branch}]
		}
		for _, side := range []values{present, then} {
			maps.DeleteFunc(side, func(it item, _ string) bool {
				return it.Part != partFile && it.Part != partIndex || filepath.Base(it.Name) == ".git" // a submodule's leads to its own folder
			})
		}
		if own := (item{partBranch, now.branch()}); tip != "" && own.Name != "" {
			present[own], then[own] = now.commit(), tip
		}
		want := wanted{changes: present.changesTo(then), head: now.Head}
		source, store := from.contents(), h.contents()
		for _, id := range blobsOf(want.changes) {
			if source.has(id) { // else git has it
				_ = os.MkdirAll(filepath.Dir(store.path(id)), 0o700)
				_ = os.Link(source.path(id), store.path(id)) // the plan names a file whose content is missing
			}
		}
		if err := h.store(baselineFile, now); err != nil {
			return err
		}
		_, err = h.plan(ctx, g, want, r)
		return err
	})
}

// valuesAfter returns the whole work tree as a turn left it.
func (h *History) valuesAfter(number int) (values, error) {
	if _, err := h.turn(number); err != nil {
		return nil, err
	}
	last := h.baseline()
	all := last.values()
	for n := last.Turn; n > number; n-- {
		since, err := h.changes(sinceFile(n))
		if err != nil && !os.IsNotExist(err) { // a turn without a snapshot has none, and the next one's spans it
			return nil, err
		}
		for _, c := range since {
			all[c.Item] = c.From
		}
	}
	changes, err := h.changes(changesFile(number))
	for _, c := range changes {
		all[c.Item] = c.To
	}
	return all, err
}
