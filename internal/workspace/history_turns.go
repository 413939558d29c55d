package workspace

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
)

// Past either limit, a session's oldest turns are dropped until it is a quarter below.
const (
	MaxKeptTurns    = 200
	MaxHistoryBytes = 1 << 30
)

// promptLength is how much of a prompt names its turn.
const promptLength = 200

// TurnStart describes a turn that is about to begin.
type TurnStart struct {
	Key    string // the same if the start is repeated
	Prompt string
	Top    string // of the work tree
	At     Mark
}

// BeginTurn takes the snapshot before a turn, and returns what the agent has to be told of turns that were undone.
// If it fails to take one, the turn is kept with the reason.
func (h *History) BeginTurn(ctx context.Context, start TurnStart) (note string, err error) {
	if i := slices.IndexFunc(h.Turns, func(t *keptTurn) bool { return t.Key == start.Key }); i >= 0 {
		return h.Turns[i].Note, nil
	}
	last, number := h.lastTurn(), 1
	if last != nil {
		number = last.Number + 1
	}
	if last != nil && last.EndedAt == nil {
		last.Doubt = "reins did not see its end"
		_ = h.EndTurn(ctx, last.Key, start.Top, start.At) // the turn has the reason
	}
	turn := &keptTurn{Key: start.Key, Before: start.At, Note: h.takeNote(start.At)}
	if !start.At.isKnown() && last == nil { // a copy has the entries of its origin, under the same ids
		turn.Before.Tip = h.Origin.Tip
	}
	turn.Number, turn.Prompt = number, text.Line(start.Prompt, promptLength)
	if err = h.advanceBaseline(ctx, start.Top, number); errors.Is(err, context.Canceled) {
		return "", err
	} else if err != nil {
		turn.NoUndo = whyNoSnapshot(err)
	}
	turn.StartedAt, h.Turns, h.Top = time.Now().UTC(), append(h.Turns, turn), start.Top
	h.forgetUndos()
	return turn.Note, errors.Join(err, h.trim(), h.save())
}

// NameTurn gives the turn with a key its prompt, unless it has one.
func (h *History) NameTurn(key, prompt string) error {
	turn := h.lastTurn()
	if turn == nil || turn.Key != key || turn.Prompt != "" {
		return nil
	}
	turn.Prompt = text.Line(prompt, promptLength)
	return h.save()
}

// Doubt notes of each turn that is under way in a work tree why its changes may not all be its own. Its undo then takes force.
func (s Snapshots) Doubt(top, why string) (err error) {
	underWay := func(h *History) bool { return h.Top == top && h.lastTurn() != nil && h.lastTurn().EndedAt == nil }
	for _, session := range s.Sessions() {
		if h, unread := s.Open(session); unread != nil || h.Top != top { // first without the lock, which a snapshot elsewhere may hold for long
			continue
		}
		if h, done, unread := s.Edit(session); unread == nil {
			if underWay(h) {
				h.lastTurn().Doubt = why
				err = errors.Join(err, h.save())
			}
			done()
		}
	}
	return err
}

func whyNoSnapshot(err error) string {
	return "It could not be taken: " + strings.TrimSuffix(text.Line(err.Error(), 300), ".") + "."
}

func (h *History) advanceBaseline(ctx context.Context, top string, turn int) error {
	g, done, err := openInTurn(ctx, top)
	if err != nil {
		return err
	}
	defer done()
	if err := h.finishRestoring(ctx, g); ctx.Err() != nil {
		return cmp.Or(err, ctx.Err())
	} else if err != nil { // the turn builds on what is there
		h.Last.Pending = false
	}
	last, store := h.baseline(), h.contents()
	if last.Top != top {
		last = new(snapshot)
		for _, t := range h.Turns {
			t.NoUndo = cmp.Or(t.NoUndo, "The session has moved to another folder since, or its snapshots were damaged.")
		}
	} else if last.Turn == turn {
		return nil
	}
	if rebasing(top) {
		return errors.New("a rebase was unfinished, and reins cannot restore one")
	}
	now, err := takeSnapshot(ctx, g, store, last, nil)
	if h.Bytes += store.added.Load(); err != nil {
		return err
	}
	var since []change
	if last.Top != "" {
		since = last.changesTo(now)
	}
	now.Turn = turn
	if err := h.store(sinceFile(turn), since); err != nil {
		return err
	}
	return h.store(baselineFile, now)
}

// openInTurn waits until no other snapshot or restore is under way in a work tree.
func openInTurn(ctx context.Context, top string) (g git, done func(), err error) {
	if Locate(top).Worktree != top {
		return g, nil, refuse(ReadFailed, api.CodeNoRepository, "%s is no longer a git work tree.", top)
	}
	if done, err = takeTurn(ctx, "snapshots of "+top); err != nil {
		return g, nil, err
	}
	if g, err = openGit(ctx, top); err != nil {
		done()
	}
	return g, done, err
}

func rebasing(top string) bool {
	return exists(filepath.Join(gitDirOf(top), "rebase-merge")) || exists(filepath.Join(gitDirOf(top), "rebase-apply"))
}

// EndTurn notes what the turn with a key has changed, unless it has ended already. top is where the agent is by now.
func (h *History) EndTurn(ctx context.Context, key, top string, at Mark) (err error) {
	turn := h.lastTurn()
	if turn == nil || turn.Key != key || turn.EndedAt != nil {
		return nil
	}
	if turn.NoUndo == "" && top != h.Top {
		turn.NoUndo = "The agent moved to another folder in it."
	} else if turn.NoUndo == "" {
		if err = h.noteChanges(ctx, turn); errors.Is(err, context.Canceled) {
			return err
		} else if err != nil {
			turn.NoUndo = whyNoSnapshot(err)
		}
	}
	turn.EndedAt, turn.After = new(time.Now().UTC()), at
	return errors.Join(err, h.save())
}

func (h *History) noteChanges(ctx context.Context, turn *keptTurn) error {
	g, done, err := openInTurn(ctx, h.Top)
	if err != nil {
		return err
	}
	defer done()
	before, store := h.baseline(), h.contents()
	if before.Turn != turn.Number {
		return errors.New("the one from its start is damaged")
	}
	defer func() { h.Bytes += store.added.Load() }()
	after, err := takeSnapshot(ctx, g, store, before, nil)
	if err != nil {
		return err
	}
	changes := before.changesTo(after)
	if err := markUnseen(ctx, g, store, before, after, changes); err != nil {
		return err
	}
	if err := store.copyFromGit(ctx, g, before.lenders(), blobsOf(changes)); err != nil {
		return err
	}
	turn.Files, turn.Head, turn.Committed = countFiles(changes), after.Head, before.Head != after.Head || before.commit() != after.commit()
	return h.store(changesFile(turn.Number), changes)
}

func countFiles(changes []change) (n int) {
	for _, c := range changes {
		if c.Item.Part == partFile {
			n++
		}
	}
	return n
}

// trim drops the oldest turns of a history that is over a limit, and the contents that only they need.
func (h *History) trim() error {
	if len(h.Turns) <= MaxKeptTurns && h.Bytes <= MaxHistoryBytes {
		return nil
	}
	store, wanted, size := h.contents(), map[string]bool{}, int64(0)
	want := func(ids []string) {
		for _, id := range ids {
			if !wanted[id] && isID(id) {
				if info, err := os.Stat(store.path(id)); err == nil {
					wanted[id], size = true, size+info.Size()
				}
			}
		}
	}
	for _, f := range h.baseline().Files {
		want(item{Part: partFile}.blobs(f.Value))
	}
	first := len(h.Turns) - 1
	for ; first > 0 && len(h.Turns)-first < MaxKeptTurns*3/4 && size < MaxHistoryBytes*3/4-MaxSnapshotBytes; first-- {
		for _, name := range []string{sinceFile(h.Turns[first].Number), changesFile(h.Turns[first-1].Number)} {
			changes, _ := h.changes(name) // a turn may have none
			want(blobsOf(changes))
		}
	}
	dropped := h.Turns[:first]
	h.Turns = slices.Clone(h.Turns[first:])
	if err := h.save(); err != nil {
		return err
	}
	for _, t := range dropped {
		_, _ = os.Remove(h.path(changesFile(t.Number))), os.Remove(h.path(sinceFile(t.Number))) // as above
	}
	var err error
	h.Bytes, err = store.keepOnly(wanted)
	return err
}
