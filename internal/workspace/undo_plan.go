package workspace

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/api"
)

const forceAdvice = "With force it is done all the same."

// wanted is what a restore should do, if the work tree is still as it expects.
type wanted struct {
	changes []change
	head    string        // as it expects that
	since   string        // what it expects things to be unchanged since
	mixed   map[item]bool // what somebody else changed between the turns
	unseen  []string      // files that it leaves, as in [change.Unseen]
	commits string        // a pack that has any that git has pruned
}

// planning compares what is wanted with the work tree as it is.
type planning struct {
	g      git
	store  *contents
	now    *snapshot
	r      Restore
	result api.Restored
}

func packFile(plan int) string { return planFile(plan) + ".pack" }

// plan stores what has to change, with all that a redo needs, and makes that the history's last restore. It does not save the history.
func (h *History) plan(ctx context.Context, g git, want wanted, r Restore) (*restoring, error) {
	if rebasing(g.dir) {
		return nil, refuse(ReadFailed, api.CodeFolderBusy, "A rebase is unfinished in %s. Finish it, or run `git rebase --abort` there.", g.dir)
	}
	p := &planning{g: g, store: h.contents(), r: r}
	defer func() { h.Bytes += p.store.added.Load() }()
	var err error
	if p.now, err = takeSnapshot(ctx, g, p.store, h.baseline(), fileNames(want.changes)); err != nil {
		return nil, err
	}
	for _, name := range want.unseen {
		p.leave(name, "git ignored it before, so it may not be new")
	}
	changes, err := p.reconcile(want)
	if err == nil {
		err = p.store.copyFromGit(ctx, g, slices.Concat(p.now.lenders(), h.baseline().lenders()), blobsOf(changes))
	}
	if err != nil {
		return nil, err
	}
	changes = slices.DeleteFunc(changes, p.cannotMake)
	if err := cmp.Or(p.checkWay(changes), p.checkRefs(ctx, changes, want.commits)); err != nil {
		return nil, err
	}
	h.Plans++
	plan := &restoring{Key: r.Key, Plan: h.Plans, Cwd: r.Cwd, Was: h.Place(r.At), Result: p.result, Pending: true}
	after := p.refsAfter(changes)
	if plan.Head, plan.Result.Files = after.Head, countFiles(changes); after.commit() != p.now.commit() {
		plan.Result.Commit = after.commit()
	}
	if err := cmp.Or(p.packDropped(ctx, changes, h.path(packFile(plan.Plan))), h.store(planFile(plan.Plan), changes)); err != nil {
		return nil, err
	}
	h.Last = plan
	return plan, nil
}

func fileNames(changes []change) (names []string) {
	for _, c := range changes {
		if c.Item.Part == partFile {
			names = append(names, c.Item.Name)
		}
	}
	return names
}

// reconcile returns the changes from how things are now.
func (p *planning) reconcile(want wanted) (changes []change, err error) {
	var conflicts []string
	now, head := p.now.values(), want.head
	for _, c := range want.changes {
		present := now[c.Item]
		if c.Item.Part == partHead && present == c.To {
			head = present
		}
		switch {
		case present == c.To:
		case c.Item.Part == partFile && p.r.Fixed != nil && p.r.Fixed(filepath.Join(p.g.dir, c.Item.Name)):
			p.leave(c.Item.Name, "it is closed to the agent")
		default:
			if present != c.From || want.mixed[c.Item] {
				conflicts = append(conflicts, c.Item.describe())
			}
			changes = append(changes, change{Item: c.Item, From: present, To: c.To})
		}
	}
	if bothDetached := isID(head) && isID(p.now.Head); head != p.now.Head && !bothDetached {
		return nil, refuse(ReadFailed, api.CodeFolderBusy, "%s is checked out in %s, and it was %s. Check that out again first.",
			describeHead(p.now.Head), p.g.dir, describeHead(head))
	}
	if len(conflicts) > 0 && !p.r.Force {
		return nil, refuse(ReadFailed, api.CodeUndoConflict, "Nothing was changed, as that would overwrite what others have done since %s: %s. %s",
			want.since, firstFew(conflicts), forceAdvice)
	}
	return changes, nil
}

func (it item) describe() string {
	switch it.Part {
	case partFile:
		return quoted(it.Name)
	case partIndex:
		return "what is staged of " + quoted(it.Name)
	case partBranch:
		return "the commits of " + quoted(shortName(it.Name))
	}
	return "git's " + cmp.Or(it.Name, "HEAD")
}

func describeHead(head string) string {
	if name, ok := strings.CutPrefix(head, symbolic); ok {
		return quoted(shortName(name))
	}
	return fmt.Sprintf("%.12s", head)
}

func firstFew(names []string) string {
	const few = 10
	if len(names) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
	}
	return strings.Join(names, ", ")
}

func (p *planning) leave(name, why string) {
	const maxNamed = 50
	if len(p.result.Left) == maxNamed {
		p.result.MoreLeft++
	} else {
		p.result.Left = append(p.result.Left, api.LeftFile{Path: valid(name), Why: why})
	}
}

// cannotMake reports whether a file's content is missing on either side. Without the present one, there would be no way back.
func (p *planning) cannotMake(c change) bool {
	if c.Item.Part != partFile {
		return false
	}
	for _, id := range blobsOf([]change{c}) {
		if _, err := p.store.get(id); err != nil {
			p.leave(c.Item.Name, "it was too large to keep, or could not be read")
			return true
		}
	}
	return false
}

// checkWay refuses if a file is to go where a folder has other files, or below one that stays. No snapshot may have those.
func (p *planning) checkWay(changes []change) error {
	removed, open := map[string]bool{}, map[string]bool{".": true}
	for _, c := range changes {
		removed[c.Item.Name] = removed[c.Item.Name] || c.Item.Part == partFile && c.To == ""
	}
	var blocking []string
	for _, c := range changes {
		if c.Item.Part != partFile || c.To == "" || c.From != "" {
			continue
		}
		reachable := true
		for _, above := range slices.Backward(slices.Collect(Upward(path.Dir(c.Item.Name), "."))) {
			if open[above] || !reachable {
				continue
			}
			info, err := os.Lstat(filepath.Join(p.g.dir, above))
			if reachable = err == nil && info.IsDir(); err == nil && !reachable && !removed[above] {
				blocking = append(blocking, quoted(above))
			}
			open[above] = reachable
		}
		if reachable {
			blocking = append(blocking, p.filesBelow(c.Item.Name, removed)...)
		}
	}
	if len(blocking) > 0 {
		return refuse(ReadFailed, api.CodeFolderBusy, "Nothing was changed, as this is in the way of a file that has to come back: %s. Move it away first.",
			firstFew(slices.Compact(blocking)))
	}
	return nil
}

// filesBelow returns what is at or below a name, but for folders and some files.
func (p *planning) filesBelow(name string, but map[string]bool) (names []string) {
	_ = filepath.WalkDir(filepath.Join(p.g.dir, name), func(path string, entry fs.DirEntry, err error) error { // the visits never fail
		if below := strings.TrimPrefix(path, p.g.dir+"/"); err == nil && !entry.IsDir() && !but[below] {
			names = append(names, quoted(below))
		}
		return nil
	})
	return names
}

// tips returns the commits that some changes of refs lead from, and those that they lead to.
func tips(changes []change) (from, to []string) {
	for _, c := range changes {
		if c.Item.Part != partBranch && c.Item.Part != partHead {
			continue
		}
		if isID(c.From) {
			from = append(from, c.From)
		}
		if isID(c.To) {
			to = append(to, c.To)
		}
	}
	return from, to
}

// checkRefs sees to it that git has the commits that are wanted, and that no other worktree has a branch that is to change.
func (p *planning) checkRefs(ctx context.Context, changes []change, pack string) error {
	_, wanted := tips(changes)
	missing := func(id string) bool { return p.g.commit(ctx, id) == "" }
	if f, err := os.Open(pack); err == nil {
		defer f.Close()
		if slices.ContainsFunc(wanted, missing) {
			_, _ = p.g.output(ctx, f, "index-pack", "--stdin") // the next lines say what is still missing
		}
	}
	if i := slices.IndexFunc(wanted, missing); i >= 0 {
		return refuse(ReadFailed, api.CodeNoSnapshot, "The repository no longer has the commit %.12s, so nothing was changed.", wanted[i])
	}
	for _, c := range changes {
		branch := strings.TrimPrefix(c.To, symbolic)
		if c.Item.Part == partBranch {
			branch = c.Item.Name
		} else if c.Item.Part != partHead || branch == c.To {
			continue
		}
		if branch == p.now.branch() {
			continue
		}
		listed, err := p.g.run(ctx, "worktree", "list", "--porcelain")
		if err != nil {
			return err
		} else if slices.Contains(strings.Split(listed, "\n"), "branch "+branch) {
			return refuse(ReadFailed, api.CodeFolderBusy, "Nothing was changed, as another worktree has %s checked out.", quoted(shortName(branch)))
		}
	}
	return nil
}

// refsAfter returns HEAD and the branches as some changes leave them.
func (p *planning) refsAfter(changes []change) *snapshot {
	after := &snapshot{Head: p.now.Head, Branches: maps.Clone(p.now.Branches)}
	for _, c := range changes {
		switch c.Item.Part {
		case partHead:
			after.Head = c.To
		case partBranch:
			after.Branches[c.Item.Name] = c.To
		}
	}
	return after
}

// packDropped copies the commits that some changes leave without a ref, as git may prune them before a redo.
func (p *planning) packDropped(ctx context.Context, changes []change, file string) error {
	from, to := tips(changes)
	if len(from) == 0 {
		return nil
	}
	if kept := p.refsAfter(changes).commit(); kept != "" {
		to = append(to, kept)
	}
	objects, err := p.g.output(ctx, nil, slices.Concat([]string{"rev-list", "--objects", "--missing=allow-promisor"}, from, []string{"--not", "--remotes"}, to, []string{"--"})...)
	if err != nil {
		return err
	}
	return writeWhole(file, func(w io.Writer) error {
		return p.g.stream(ctx, strings.NewReader(objects), func(r io.Reader) error {
			_, err := io.Copy(w, r)
			return err
		}, "pack-objects", "--quiet", "--stdout")
	})
}
