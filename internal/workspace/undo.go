package workspace

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/reins/reins/api"
)

// Restore is what an undo, a redo or a fork needs to know of its session.
type Restore struct {
	Key   string // names the request. One that is repeated is finished if need be, and gets its first result
	Force bool
	Cwd   string // stays, even if it becomes empty
	// Fixed, if set, names the files that must be left alone, by their absolute paths.
	Fixed func(path string) bool
	// Running reports whether another session still has a run.
	Running func(session string) bool

	At      Mark // where the agent's record of the conversation stands
	Rewinds bool // the agent's next process can start from an earlier mark
}

// restoring is one undo, redo or fork. Its changes are in the file of its plan.
type restoring struct {
	Key     string       `json:"key"`
	Plan    int          `json:"plan"`
	Cwd     string       `json:"cwd,omitempty"`
	Head    string       `json:"head"`         // as it leaves that
	Was     Mark         `json:"was,omitzero"` // where the conversation stood before it
	Result  api.Restored `json:"result"`
	Pending bool         `json:"pending,omitempty"` // some of its changes may not have been made
}

// Undo takes back the turns after the one numbered to or, without that, the last. It refuses before it changes
// anything. Once it has begun to, it is finished by the next call of this, of [History.Redo] or of [History.BeginTurn].
func (h *History) Undo(ctx context.Context, to *int, r Restore) (api.Restored, error) {
	return h.restore(ctx, r, func(g git) error {
		turns, err := h.turnsAfter(to)
		if err != nil {
			return err
		}
		want, err := h.inverseOf(turns)
		if err != nil {
			return err
		}
		if err := h.checkOthers(turns, r); err != nil {
			return err
		}
		undo, err := h.plan(ctx, g, want, r)
		if err != nil {
			return err
		}
		for _, t := range turns {
			t.Undone, undo.Result.Turns = true, append(undo.Result.Turns, t.Number)
		}
		if back := turns[0].Before; r.Rewinds && back.isKnown() && undo.Was.isKnown() {
			undo.Result.Rewound = true
			h.rewind(r.At, back)
		}
		h.Undos = append(h.Undos, undo)
		return nil
	})
}

// Redo takes back the last undo, unless a turn has begun since.
func (h *History) Redo(ctx context.Context, r Restore) (api.Restored, error) {
	return h.restore(ctx, r, func(g git) error {
		if len(h.Undos) == 0 {
			return refuse(ReadFailed, api.CodeNothingToUndo, "There is nothing to redo. An undo can be redone until the next turn begins.")
		}
		undo := h.Undos[len(h.Undos)-1]
		made, err := h.changes(planFile(undo.Plan))
		if err = cmp.Or(err, h.checkOthers(nil, r)); err != nil {
			return err
		}
		want := wanted{head: undo.Head, since: "the undo", commits: h.path(packFile(undo.Plan))}
		for _, c := range made {
			want.changes = append(want.changes, change{Item: c.Item, From: c.To, To: c.From})
		}
		redo, err := h.plan(ctx, g, want, r)
		if err != nil {
			return err
		}
		for _, t := range h.Turns {
			t.Undone = t.Undone && !slices.Contains(undo.Result.Turns, t.Number)
		}
		if undo.Result.Rewound {
			h.rewind(r.At, undo.Was)
		}
		redo.Result.Turns, redo.Result.Rewound, h.Undos = undo.Result.Turns, undo.Result.Rewound, h.Undos[:len(h.Undos)-1]
		return nil
	})
}

// restore has decide make a plan, and carries that out. The plan is stored first, with all that follows from it.
func (h *History) restore(ctx context.Context, r Restore, decide func(git) error) (result api.Restored, err error) {
	defer wrap(ReadFailed, &err)
	if h.Top == "" {
		return result, refuse(ReadFailed, api.CodeNothingToUndo, "The session has no snapshot: it has had no turn in the last 30 days.")
	}
	g, done, err := openInTurn(ctx, h.Top)
	if err != nil {
		return result, err
	}
	defer done()
	if err := h.finishRestoring(ctx, g); err != nil {
		return result, err
	}
	if h.Last == nil || h.Last.Key != r.Key {
		if err := decide(g); err != nil {
			return result, err
		}
		if err := h.save(); err != nil {
			return result, err
		}
		err = h.finishRestoring(ctx, g)
	}
	return h.Last.Result, err
}

// Began reports whether the request with a key has got as far as to change anything.
func (h *History) Began(key string) bool { return h.Last != nil && h.Last.Key == key }

// turnsAfter returns the turns that an undo takes back.
func (h *History) turnsAfter(to *int) ([]*keptTurn, error) {
	turns := slices.DeleteFunc(slices.Clone(h.Turns), func(t *keptTurn) bool { return t.Undone || to != nil && t.Number <= *to })
	if to == nil {
		turns = turns[max(len(turns)-1, 0):]
	} else if i := slices.IndexFunc(h.Turns, func(t *keptTurn) bool { return t.Number == *to }); i >= 0 && h.Turns[i].Undone {
		return nil, refuse(ReadFailed, api.CodeInvalid, "Turn %d has been undone. `reins turns` shows which have not.", *to)
	} else if _, err := h.turn(max(*to, 1)); i < 0 && len(h.Turns) > 0 && *to != h.Turns[0].Number-1 {
		return nil, err
	}
	if len(turns) == 0 {
		return nil, refuse(ReadFailed, api.CodeNothingToUndo, "There is no turn left to undo.")
	}
	for _, t := range turns {
		if _, err := h.turn(t.Number); err != nil {
			return nil, err
		}
	}
	return turns, nil
}

// inverseOf returns what takes some turns back, and leaves alone whatever was done between them.
func (h *History) inverseOf(turns []*keptTurn) (wanted, error) {
	want := wanted{head: turns[len(turns)-1].Head, since: fmt.Sprint("turn ", turns[0].Number), mixed: map[item]bool{}}
	back := map[item]change{}
	for _, t := range turns {
		changes, err := h.changes(changesFile(t.Number))
		if err != nil {
			return want, err
		}
		for _, c := range changes {
			earlier, again := back[c.Item]
			switch {
			case c.Unseen && !again:
				want.unseen = append(want.unseen, c.Item.Name)
			case again:
				want.mixed[c.Item] = want.mixed[c.Item] || earlier.From != c.From
				back[c.Item] = change{Item: c.Item, From: c.To, To: earlier.To}
			default:
				back[c.Item] = change{Item: c.Item, From: c.To, To: c.From}
			}
		}
	}
	maps.DeleteFunc(back, func(_ item, c change) bool { return c.From == c.To })
	want.changes = slices.Collect(maps.Values(back))
	sortChanges(want.changes)
	return want, nil
}

// checkOthers refuses if another session works in the folder, or if what it did there may have been taken for some turns' work.
func (h *History) checkOthers(turns []*keptTurn, r Restore) error {
	doubts := map[int]string{}
	for _, session := range h.all.Sessions() {
		other, err := h.all.Open(session)
		if err != nil || session == h.session || other.Top != h.Top {
			continue
		}
		for _, theirs := range other.Turns {
			if theirs.EndedAt == nil && r.Running(session) {
				return refuse(ReadFailed, api.CodeFolderBusy, "Session %s is at work in the same folder. Wait for it, or stop it.", session)
			}
			for _, t := range turns {
				if theirs.overlaps(t) {
					doubts[t.Number] = "session " + session + " worked in the same folder meanwhile"
				}
			}
		}
	}
	for _, t := range turns {
		if doubt := cmp.Or(t.Doubt, doubts[t.Number]); doubt != "" && !r.Force && (t.Files > 0 || t.Committed) {
			return refuse(ReadFailed, api.CodeUndoConflict,
				"The changes of turn %d may not all be its own, as %s. Look at them with `reins diff --turn %[1]d`. %[3]s", t.Number, doubt, forceAdvice)
		}
	}
	return nil
}

// overlaps reports whether a turn may have changed something during another, which has ended.
func (t *keptTurn) overlaps(other *keptTurn) bool {
	if t.EndedAt == nil { // its run was lost, and nobody knows when
		return t.StartedAt.Before(*other.EndedAt) && t.StartedAt.Add(time.Hour).After(other.StartedAt)
	}
	return (t.Files > 0 || t.Committed || t.NoUndo != "") && t.StartedAt.Before(*other.EndedAt) && t.EndedAt.After(other.StartedAt)
}

// forgetUndos deletes what only a redo could have used.
func (h *History) forgetUndos() {
	if h.Undos = nil; h.Last != nil && h.Last.Pending {
		return
	}
	entries, _ := os.ReadDir(h.path("")) // there may be no folder yet
	for _, entry := range entries {
		if matches(entry.Name(), "plan-", "") {
			_ = os.Remove(h.path(entry.Name())) // the next turn tries again
		}
	}
}
