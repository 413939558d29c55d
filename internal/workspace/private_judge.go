package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// objection is why a tip is not taken.
type objection struct {
	reason string
	advice string // KEPT stands for the ref that has the tip
}

func (o *objection) Error() string { return o.reason }

const commitAgain = "From the next turn on the sandbox is where the repository is, with the changes still staged, so they can be committed again."

// judgeHistory says whether the branch may go from now to tip.
func (t *taking) judgeHistory(ctx context.Context, branch, base, now, floor, tip string) *objection {
	switch {
	case t.busyOutside():
		return &objection{"a merge, a rebase or the like is unfinished outside the sandbox", "If they finish it, `git reset KEPT` there takes them."}
	case t.real.current() != branch:
		return &objection{"another branch has been checked out outside the sandbox", commitAgain}
	case now != base && (now == "" || !t.g.descends(ctx, tip, now) || !t.g.descends(ctx, now, base)):
		return &objection{"it has moved outside the sandbox meanwhile", commitAgain}
	case !t.g.descends(ctx, tip, floor):
		return &objection{
			"that would drop commits which are not this session's own",
			fmt.Sprintf("In the sandbox, `git reset --soft %.12s` and a new commit keep the changes and the history.", now),
		}
	}
	return nil
}

// judgeFiles returns what differs between now and tip, and the real index by path, unless a commit on the way must be refused.
func (t *taking) judgeFiles(ctx context.Context, now, tip string) (changes []indexEntry, index map[string]indexEntry, err error) {
	from := now
	if now == "" {
		if from, err = t.g.run(ctx, "hash-object", "-t", "tree", "--stdin"); err != nil {
			return nil, nil, err
		}
	}
	if changes, err = t.changes(ctx, "", from, tip, "--"); err != nil {
		return nil, nil, err
	}
	// Each commit counts, since a rebase or a bisection outside checks each out.
	commits, err := t.g.run(ctx, "rev-list", "--parents", tip, "--not", from, "--branches", "--tags", "--remotes", "--")
	if err != nil {
		return nil, nil, err
	}
	var pairs strings.Builder
	for line := range strings.Lines(commits) {
		ids := strings.Fields(line)
		pairs.WriteString(strings.Join(ids[:min(len(ids), 2)], " ") + "\n")
	}
	steps, err := t.changes(ctx, pairs.String(), "--root", "--stdin")
	if err != nil {
		return nil, nil, err
	}
	entries, err := t.g.entries(ctx)
	if err != nil {
		return nil, nil, err
	}
	index = make(map[string]indexEntry, len(entries))
	for _, e := range entries {
		index[e.path] = e
	}
	top, err := os.OpenRoot(t.Top)
	if err != nil {
		return nil, nil, err
	}
	defer top.Close()
	for _, c := range slices.Concat(changes, steps) {
		if reason := t.faultOf(c, index[c.path], top); reason != "" {
			advice := "In the sandbox, make the commits anew without that change."
			if now != "" {
				advice = fmt.Sprintf("In the sandbox, run `git reset %.12s`, and commit again without that change.", now)
			}
			return nil, nil, &objection{reason, advice}
		}
	}
	return changes, index, nil
}

// changes returns the paths that git diff-tree lists, as they are after the change.
func (t *taking) changes(ctx context.Context, stdin string, args ...string) (changes []indexEntry, err error) {
	out, err := t.g.output(ctx, strings.NewReader(stdin),
		append([]string{"diff-tree", "-r", "-z", "--raw", "--no-renames", "--no-commit-id", "--ignore-submodules=none"}, args...)...)
	fields := strings.Split(out, "\x00")
	for i := 1; i < len(fields); i += 2 {
		raw := strings.Fields(strings.TrimPrefix(fields[i-1], ":")) // mode mode id id status
		if len(raw) != 5 {
			return nil, fmt.Errorf("git diff-tree printed %s", quoted(fields[i-1]))
		}
		changes = append(changes, indexEntry{mode: raw[1], id: raw[3], path: fields[i]})
	}
	return changes, err
}

// faultOf says why a change may not leave the sandbox, given what the real index has at its path. It is "" for most.
func (t *taking) faultOf(c, staged indexEntry, top *os.Root) string {
	switch {
	case c.mode == staged.mode && c.id == staged.id, c.mode == gitlink && staged.mode == gitlink:
		return ""
	case c.mode == gitlink:
		// However harmless it is now, the agent can change its settings later, and git status outside would enter it.
		return "a commit adds the nested repository " + quoted(c.path) + ", whose settings git outside would obey"
	case !t.isProtected(c.path):
		return ""
	// An agent can write .lfsconfig where there was none. It says where Git LFS connects to with the user's login.
	case !isInWorkTree(top, c), path.Base(c.path) == ".lfsconfig" && !t.covers(c.path):
		return "a commit changes " + quoted(c.path) + ", which the agent may not change"
	}
	return ""
}

func (t *taking) isProtected(name string) bool {
	return path.Base(name) == ".lfsconfig" || t.covers(name) || t.protected != nil && t.protected(name)
}

// covers reports whether a path is, holds or lies in one that is protected for git's sake, or masked.
func (p *PrivateGit) covers(name string) bool {
	touches := func(other string) bool {
		return strings.HasPrefix(name+"/", other+"/") || strings.HasPrefix(other, name+"/")
	}
	return slices.ContainsFunc(p.record.Masked, touches) || slices.ContainsFunc(p.Protect, func(path string) bool {
		return path == p.Top || touches(strings.TrimPrefix(path, p.Top+"/"))
	})
}

// isInWorkTree reports whether the work tree has just what an entry says. A folder, such as a placeholder, is no file.
func isInWorkTree(top *os.Root, e indexEntry) bool {
	info, err := top.Lstat(e.path)
	if err != nil || info.IsDir() {
		return e.mode == noMode
	}
	isLink := info.Mode()&fs.ModeSymlink != 0
	if e.mode == noMode || info.Size() > maxGitOutput || isLink != (e.mode == "120000") || e.mode == "100755" && info.Mode()&0o100 == 0 {
		return false
	}
	return heldFile{path: e.path, id: e.id}.isAt(top, e.path)
}
