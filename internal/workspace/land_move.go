package workspace

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/api"
)

// ErrMoved says that a branch is no longer where a landing found it.
var ErrMoved error = &Error{LandFailed, api.CodeBaseMoved, "The branch has moved meanwhile, so nothing was landed. Land again."}

// MayMoveBase refuses what [Landing.MoveBase] would refuse now, and changes nothing.
func (l Landing) MayMoveBase(ctx context.Context, route Route, m Merge) error {
	repository, err := openGit(ctx, l.Repository)
	if err != nil || m.Local == "" || m.Local == m.Result {
		return err
	}
	checkout, found, err := repository.checkoutOf(ctx, route.Base)
	if err != nil || !found {
		return err
	}
	if checkout.commit(ctx, "HEAD") != m.Local {
		return ErrMoved
	}
	return l.Confine.in(checkout.dir, func(box *Sandbox) error {
		_, err := l.planAdvance(ctx, checkout, box, m.Local, m.Result)
		return err
	})
}

// MoveBase puts the base at the result, unless it has moved since the merge was made.
func (l Landing) MoveBase(ctx context.Context, route Route, m Merge) error {
	repository, err := openGit(ctx, l.Repository)
	if err != nil {
		return err
	}
	return l.move(ctx, repository, route.Base, m.Local, m.Result)
}

// Retreat comes if a [Landing.MoveBase] was cut off, and the base has moved since. It takes back what that may have staged in the checkout.
func (l Landing) Retreat(ctx context.Context, route Route, m Merge) error {
	repository, err := openGit(ctx, l.Repository)
	if err != nil || m.Local == "" {
		return err
	}
	checkout, found, err := repository.checkoutOf(ctx, route.Base)
	if err != nil || !found {
		return err
	}
	ours, ourErr := checkout.differences(ctx, m.Local, m.Result)
	since, err := checkout.differences(ctx, m.Local, "HEAD")
	committed := pathsOf(since)
	if err = cmp.Or(ourErr, err); err != nil || slices.ContainsFunc(ours, func(d difference) bool { return committed[d.path] }) {
		return err
	}
	return l.advance(ctx, checkout, m.Result, m.Local)
}

// move takes a branch from one commit, or from "" if it is new, to another, with the work tree that has it checked out.
//
// Git holds the branch's lock meanwhile, so nobody commits in between. The files come first: if the
// rest is cut off they are only staged, where otherwise the person's next commit would undo them.
func (l Landing) move(ctx context.Context, repository git, branch, from, to string) error {
	ref := "refs/heads/" + branch
	if now := repository.commit(ctx, ref); now != "" && repository.descends(ctx, now, to) {
		return nil
	} else if now != from {
		return cmp.Or(ctx.Err(), ErrMoved)
	}
	g, checkedOut, err := repository.checkoutOf(ctx, branch)
	if err != nil {
		return err
	} else if !checkedOut {
		g = repository
	} else if l.Changes != nil {
		l.Changes(g.dir)
		defer l.Changes(g.dir)
	}
	err = g.swapRef(ctx, ref, from, to, func() error {
		switch {
		case !checkedOut:
			return nil
		case g.branch(ctx) != branch:
			return ErrMoved
		}
		return l.advance(ctx, g, from, to)
	})
	if err != nil && ctx.Err() == nil && repository.commit(ctx, ref) != from {
		return ErrMoved
	}
	return err
}

// swapRef locks a ref at one commit, and sets it to another if meanwhile succeeds. If reins dies, git sees its input end, and lets go.
func (g git) swapRef(ctx context.Context, ref, from, to string, meanwhile func() error) error {
	input, commands, err := os.Pipe()
	if err != nil {
		return err
	}
	defer input.Close()
	defer commands.Close()
	if _, err := fmt.Fprintf(commands, "start\nupdate %s %s %s\nprepare\n", ref, to, cmp.Or(from, strings.Repeat("0", len(to)))); err != nil {
		return err
	}
	return g.stream(ctx, input, func(output io.Reader) error {
		for lines := bufio.NewScanner(output); lines.Scan(); {
			if lines.Text() != "prepare: ok" {
				continue
			}
			if err := meanwhile(); err != nil {
				return err
			}
			_, err := commands.WriteString("commit\n")
			if err = errors.Join(err, commands.Close()); err != nil {
				return err
			}
		}
		return nil
	}, "update-ref", "-m", "reins: land", "--stdin")
}

func inTheWay(format string, args ...any) error {
	return refuse(LandFailed, api.CodeCheckoutInWay, format, args...)
}

// checkoutOf finds the work tree that has a branch checked out.
func (g git) checkoutOf(ctx context.Context, branch string) (_ git, found bool, _ error) {
	listed, err := g.list(ctx, "worktree", "list", "--porcelain", "-z")
	if err != nil {
		return git{}, false, err
	}
	var top string
	var holders []string
	for _, field := range listed {
		if path, ok := strings.CutPrefix(field, "worktree "); ok {
			// Of a submodule, or one whose git folder lies apart, git names that folder.
			if top = path; resolve(path) == resolve(g.common) {
				top = g.dir
			}
			for _, rebase := range []string{"rebase-merge", "rebase-apply"} {
				if firstLine(filepath.Join(gitDirOf(top), rebase, "head-name")) == "refs/heads/"+branch {
					return git{}, false, inTheWay("%s is being rebased in %s. Finish or abort that, and land again.", branch, top)
				}
			}
		} else if field == "branch refs/heads/"+branch && exists(filepath.Join(top, ".git")) {
			holders = append(holders, top)
		}
	}
	switch {
	case len(holders) == 0:
		return git{}, false, nil
	case len(holders) > 1:
		return git{}, false, inTheWay("%s is checked out in both %s and %s. Switch one to another branch.", branch, holders[0], holders[1])
	case unfinishedIn(holders[0]) != "":
		return git{}, false, inTheWay("%s is in the middle of a merge or the like. Finish or abort that, and land again.", holders[0])
	}
	checkout, err := openGit(ctx, holders[0])
	return checkout, err == nil, err
}

// difference is a path at which two commits differ. An absent side has [noMode].
type difference struct {
	path          string
	before, after indexEntry
}

func (g git) differences(ctx context.Context, from, to string) (all []difference, err error) {
	fields, err := g.list(ctx, "diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none", from, to, "--")
	for i := 1; i < len(fields); i += 2 {
		raw, path := strings.Fields(strings.TrimPrefix(fields[i-1], ":")), fields[i] // mode mode id id status
		if len(raw) != 5 {
			return nil, fmt.Errorf("git diff-tree printed %s", quoted(fields[i-1]))
		}
		all = append(all, difference{path, indexEntry{mode: raw[0], id: raw[2], path: path}, indexEntry{mode: raw[1], id: raw[3], path: path}})
	}
	return all, err
}

func pathsOf(differences []difference) map[string]bool {
	paths := make(map[string]bool, len(differences))
	for _, d := range differences {
		paths[d.path] = true
	}
	return paths
}

// advancePlan is what it takes to bring a work tree from one commit to another.
type advancePlan struct {
	write []difference
	enter []indexEntry // are on the disk already, as after a try that was cut off
}

// advance updates the index and the files of a work tree where two commits differ, and refuses if anyone's work is there.
func (l Landing) advance(ctx context.Context, g git, from, to string) error {
	return l.Confine.in(g.dir, func(box *Sandbox) error {
		if l.KeepOut != nil {
			release, err := l.KeepOut(ctx, g.dir)
			if err != nil {
				return err
			}
			defer release()
		}
		plan, err := l.planAdvance(ctx, g, box, from, to)
		if err != nil {
			return err
		}
		if g, err = g.withFilters(ctx, l.Approved, toCheckOut, box); err != nil {
			return err
		}
		if err := setEntries(plan.enter, func(input string, args ...string) error {
			_, err := g.output(ctx, strings.NewReader(input), args...)
			return err
		}); err != nil {
			return err
		}
		// Git takes a file that was only touched for a changed one. If this fails, the next command says why.
		_, _ = g.run(ctx, "update-index", "-q", "--ignore-submodules", "--refresh")
		if _, err = g.run(ctx, "read-tree", "-m", "-u", from, to); err != nil && ctx.Err() == nil {
			g.putBack(ctx, plan.write)
		}
		return err
	})
}

// putBack undoes what a read-tree has written before it failed, as for a full disk or a filter. The index is still as it was.
func (g git) putBack(ctx context.Context, written []difference) {
	root, err := os.OpenRoot(g.dir)
	if err != nil {
		return
	}
	defer root.Close()
	var missing []string
	for _, d := range slices.Backward(written) {
		if d.after.mode != noMode && isInWorkTree(root, d.after) {
			_ = root.Remove(d.path)
		}
		if d.before.mode != noMode {
			missing = append(missing, d.path)
		}
	}
	if len(missing) > 0 { // without --force, it replaces nothing
		_, _ = g.pipe(ctx, missing, "checkout-index", "--quiet", "--index", "-z", "--stdin")
	}
}

// planAdvance does not leave the refusal to git, which overwrites ignored files and brings back deleted ones.
func (l Landing) planAdvance(ctx context.Context, g git, box *Sandbox, from, to string) (plan advancePlan, err error) {
	if err := l.unexposed(g.dir); err != nil {
		return plan, err
	}
	differences, err := g.differences(ctx, from, to)
	if err != nil {
		return plan, err
	}
	root, err := os.OpenRoot(g.dir)
	if err != nil {
		return plan, err
	}
	defer root.Close()
	state := checkoutState{root: root, index: map[string]indexEntry{}, edited: map[string]bool{}, leaving: map[string]bool{}}
	err = g.look(ctx, l.Approved, box, func(v *view) error {
		for _, e := range v.index {
			state.index[e.path] = e
		}
		edited, err := v.list(ctx, "diff", "--name-only", "--no-renames", "--no-relative", "--no-ext-diff", "--no-textconv", "--ignore-submodules", "-z")
		for _, name := range append(edited, v.hiddenChanges...) {
			state.edited[name] = true
		}
		return err
	})
	if err != nil {
		return plan, err
	}
	for _, d := range differences {
		if d.after.mode == noMode {
			state.leaving[d.path] = true
		}
	}
	var obstacles []string
	for _, d := range differences {
		switch obstacle := state.obstacleTo(d); {
		case state.has(d.after):
		case obstacle == "":
			plan.write = append(plan.write, d)
		case obstacle == d.path && state.has(d.before) && state.holds(d.after):
			plan.enter = append(plan.enter, d.after)
		default:
			obstacles = append(obstacles, quoted(obstacle))
		}
	}
	if len(obstacles) > 0 {
		return plan, inTheWay("%s has uncommitted or ignored files that the landing would replace: %s. Commit or move them, and land again.",
			g.dir, some(slices.Compact(obstacles)))
	}
	return plan, nil
}

// checkoutState is a work tree that is about to be advanced.
type checkoutState struct {
	root    *os.Root
	index   map[string]indexEntry
	edited  map[string]bool // they differ from the index
	leaving map[string]bool // the advance deletes them
}

// has reports whether the index has just that entry.
func (s checkoutState) has(e indexEntry) bool {
	staged, ok := s.index[e.path]
	if e.mode == noMode {
		return !ok
	}
	return staged.mode == e.mode && staged.id == e.id && staged.stage == "0"
}

// holds reports whether the disk has just that entry.
func (s checkoutState) holds(e indexEntry) bool { return isInWorkTree(s.root, e) }

// obstacleTo returns the path of someone's work that a difference would replace, or "".
func (s checkoutState) obstacleTo(d difference) string {
	if !s.has(d.before) || s.edited[d.path] {
		return d.path
	}
	if d.after.mode == noMode || d.before.mode != noMode && (d.before.mode != gitlink || d.after.mode == gitlink) {
		return ""
	}
	for _, above := range slices.Backward(slices.Collect(Upward(filepath.Dir(d.path), "."))) {
		if info, err := s.root.Lstat(above); err == nil && !info.IsDir() {
			if s.leaving[above] {
				return ""
			}
			return above
		}
	}
	info, err := s.root.Lstat(d.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return ""
	case err != nil:
		return d.path
	case !info.IsDir():
		for name := range s.leaving { // on a disk that ignores case, a file that is renamed stands in its own way
			if strings.EqualFold(name, d.path) && s.isSame(name, info) {
				return ""
			}
		}
		return d.path
	case d.after.mode == gitlink: // its folder stays as it is
		return ""
	}
	obstacle := ""
	_ = fs.WalkDir(s.root.FS(), d.path, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() && !s.leaving[name] {
			obstacle = name
			return fs.SkipAll
		}
		return nil
	})
	return obstacle
}

func (s checkoutState) isSame(name string, info fs.FileInfo) bool {
	other, err := s.root.Lstat(name)
	return err == nil && os.SameFile(info, other)
}
