package workspace

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/reins/reins/api"
)

// ForkTurn returns the turn that a fork in a new worktree starts after. With 0 it is the last that has not been undone.
func (h *History) ForkTurn(number int) (int, error) {
	for _, t := range slices.Backward(h.Turns) {
		if number == 0 && !t.Undone {
			number = t.Number
		}
	}
	if number == 0 {
		return 0, refuse(ReadFailed, api.CodeNoSnapshot, "The session has no snapshot of a turn, which a fork in a new worktree starts from.")
	}
	_, err := h.turn(number)
	return number, err
}

// Claim records that the worktree which is about to be made is this fork's alone.
func (h *History) Claim() error {
	h.Claimed = true
	return h.save()
}

// Descend records that the session starts on a copy of a conversation of another's: as a turn
// left it or, with 0, as it stands. rewinds says whether the agent can start from an earlier mark.
// If not, a fork at a turn has a new conversation.
func (h *History) Descend(from *History, conversation string, number int, rewinds bool) error {
	h.Forked = true
	if number == 0 {
		h.Note = from.untold()
		if to, behind := from.RewindOf(conversation); behind {
			from.giveUpRewind() // it is not saved
			h.Rewind = &Rewind{conversation, to, strings.TrimPrefix(from.untold(), h.Note)}
		} else if t := from.lastTurn(); t != nil && t.After.Conversation == conversation {
			h.Origin = t.After
		}
		return h.save()
	}
	t, err := from.turn(number)
	if err != nil {
		return err
	}
	if !rewinds { // OpenCode would go on working in the first folder
		h.Rewind, h.Note = &Rewind{Of: conversation}, from.summaryUpTo(t)
		return h.save()
	}
	h.Note = "This session has been forked into the folder " + strconv.Quote(h.Top) + ". Work there, and no longer where this conversation has so far. "
	h.Rewind = &Rewind{conversation, t.After, "Its files are as they were at the end of " + describeTurn(t) + ", without anything that was done after that. "}
	if t.After.Tip == "" {
		h.giveUpRewind()
	}
	return h.save()
}

// summaryUpTo tells a new conversation how its files came about.
func (h *History) summaryUpTo(last *keptTurn) string {
	const maxNamed = 20
	var prompts []string
	for _, t := range h.Turns {
		if t.Prompt != "" && (t == last || t.Number < last.Number && !t.Undone) {
			prompts = append(prompts, strconv.Quote(t.Prompt))
		}
	}
	return "This session is a fork of another, whose conversation you do not have. The files are as that left them, " +
		"after it had worked on prompts that began so: " + strings.Join(prompts[max(len(prompts)-maxNamed, 0):], ", ") + ". "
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

// CheckUnused refuses a key that has a worktree or a branch already.
func (p Provider) CheckUnused(ctx context.Context, key string) (err error) {
	defer wrap(ProvisionFailed, &err)
	g, err := openGit(ctx, p.Repository)
	if err != nil {
		return err
	}
	branch, err := p.Branch(key)
	if err == nil && (exists(filepath.Join(p.Root, key)) || g.commit(ctx, "refs/heads/"+branch) != "") {
		return refuse(ProvisionFailed, api.CodeInvalid, "The worktree %s or its branch exists already, and a fork needs a new one. Use another key.", quoted(key))
	}
	return err
}
