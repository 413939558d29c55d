package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
)

// taking is one call of [PrivateGit.Take].
type taking struct {
	*PrivateGit
	g         git // on the real repository
	inside    Inside
	root      *os.Root // of Folder
	protected func(name string) bool
	real      refs
	remarks   []string
}

// Take moves the session's own branch, or its detached HEAD, to where the agent has committed, and updates the real
// index for the paths that this changes. It moves no other ref. A tip that it refuses, and whatever else the agent
// has committed, is kept under refs/reins/kept/SESSION, and a remark says so once. protected gets paths from the top, as git names them.
//
// It returns an [Error], once for each tip, if the commits of the session's branch have not arrived.
// Calling Take again mends one that was cut off. Where nothing has changed, it starts no process.
func (p *PrivateGit) Take(ctx context.Context, inside Inside, protected func(relPath string) bool) (remarks []string, err error) {
	defer wrap(ReadFailed, &err)
	p.mu.Lock()
	defer p.mu.Unlock()
	root, err := os.OpenRoot(p.Folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	t := &taking{PrivateGit: p, inside: inside, root: root, protected: protected}
	bounded, cancel := context.WithTimeout(ctx, exchangeTime)
	defer cancel()
	tip, acted, err := t.take(bounded)
	if ctx.Err() != nil {
		return t.remarks, cmp.Or(err, ctx.Err())
	}
	reported := p.record.Reported
	switch {
	case err != nil && reported == tip:
		err = nil
	case err != nil:
		p.record.Reported = tip
	case acted && p.record.RefusedAt == "":
		p.record.Reported = ""
	}
	if acted || reported != p.record.Reported {
		err = cmp.Or(err, p.save())
	}
	return t.remarks, err
}

// Stranded returns the tip that Take has last returned an error for, or "" if the branch has arrived since.
func (p *PrivateGit) Stranded() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.record.Reported
}

// HasUnsavedCommits reports whether Folder holds commits that Take has been unable to bring out. It should not be deleted then.
func (p *PrivateGit) HasUnsavedCommits() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	root, err := os.OpenRoot(p.Folder)
	if err != nil {
		return false
	}
	defer root.Close()
	private, err := readRefs(root, p.own("HEAD"))
	return err != nil || len(p.unsaved(root, private, "")) > 0
}

// isUnsaved reports whether the agent has moved a ref to where the real repository may not have its commits.
func (p *PrivateGit) isUnsaved(private refs, name string) bool {
	id := private.id(name)
	return id != "" && id != p.record.Given[name] && id != p.record.Saved[name]
}

// take returns what an error is about, and whether there was anything to do.
func (t *taking) take(ctx context.Context) (about string, acted bool, err error) {
	private, err := readRefs(t.root, t.own("HEAD"))
	if err != nil {
		return "unreadable", false, t.notArrived("the sandbox's git folder cannot be read: %v", err)
	}
	branch := t.record.Given.current()
	if branch == "HEAD" && t.busyInside(t.root) { // it is only on its way
		branch = ""
	}
	tip, others := private.id(branch), t.unsaved(t.root, private, branch)
	maps.DeleteFunc(others, func(name, id string) bool { return t.record.Lost[name] == id })
	moved := tip != "" && tip != t.record.Given[branch]
	if !moved && len(others) == 0 {
		return "", false, nil
	}
	about = cmp.Or(tip, "unborn")
	if t.real, err = t.realRefs(ctx); err != nil {
		return about, false, t.notArrived("%v", err)
	}
	if tip == t.record.Saved[branch] && t.record.RefusedAt == t.standing(branch) {
		moved = false
	}
	if !moved && len(others) == 0 {
		return "", false, nil
	}
	if t.g, err = t.openReal(ctx); err != nil {
		return about, false, t.notArrived("%v", err)
	}
	if moved {
		err = t.takeBranch(ctx, branch, tip)
	}
	t.keepOthers(ctx, others)
	return about, true, err
}

// standing is all outside that can turn a refusal into a yes.
func (t *taking) standing(branch string) string {
	return fmt.Sprint(t.real["HEAD"], " ", t.real[branch], " ", t.busyOutside())
}

func (t *taking) notArrived(format string, args ...any) error {
	return refuse(ReadFailed, api.CodeGitFailed, "The agent's commits have not reached the repository: %s.",
		strings.TrimSuffix(text.Line(fmt.Sprintf(format, args...), 1000), "."))
}

func (t *taking) takeBranch(ctx context.Context, branch, tip string) error {
	if err := t.fetch(ctx, tip); err != nil {
		return t.notArrived("%v", err)
	}
	if t.g.commit(ctx, tip) != tip {
		return t.notArrived("the branch points to something that is no commit")
	}
	base, now := t.record.Given.id(branch), t.real.id(branch)
	var err error
	switch {
	case now == tip:
	case now != base && now != "" && t.g.descends(ctx, now, tip) && t.g.descends(ctx, tip, base): // somebody has merged them
	default:
		err = t.move(ctx, branch, base, now, tip)
	}
	if err == nil {
		t.record.Given[branch], t.record.RefusedAt = tip, ""
		delete(t.record.Saved, branch)
		return nil
	}
	kept, _, keepErr := t.keep(ctx, branch, tip)
	if keepErr != nil {
		return t.notArrived("%v", errors.Join(err, keepErr))
	}
	t.record.Saved[branch], t.record.RefusedAt = tip, "failed" // the next Take tries again
	advice := ""
	if no, ok := errors.AsType[*objection](err); ok {
		t.record.RefusedAt, advice = t.standing(branch), " "+strings.ReplaceAll(no.advice, "KEPT", kept)
	}
	message := fmt.Sprintf("The agent's commits were not put on %s: %s. They are kept as %s, which `git log` and `git cherry-pick` accept.%s",
		shortName(branch), strings.TrimSuffix(err.Error(), "."), kept, advice)
	if t.record.Reported != tip {
		t.remarks = append(t.remarks, message)
	}
	return refuse(ReadFailed, api.CodeGitFailed, "%s", message)
}

// move puts the branch, which was at base when the agent got it, from now to tip.
func (t *taking) move(ctx context.Context, branch, base, now, tip string) error {
	floor := t.floor(ctx, branch, now)
	if no := t.judgeHistory(ctx, branch, base, now, floor, tip); no != nil {
		return no
	}
	changes, index, err := t.judgeFiles(ctx, now, tip)
	if err != nil {
		return err
	}
	// The index comes first. If the rest is cut off the changes are only staged, where otherwise a person's next commit would undo them.
	if err := t.takeEntries(ctx, t.g, changes, index); err != nil {
		return err
	}
	message := t.reflogStart() + cmp.Or(floor, "nothing")
	if _, err = t.g.run(ctx, "update-ref", "--no-deref", "--create-reflog", "-m", message, branch, tip, now); err == nil {
		t.real[branch] = tip
	}
	return err
}

func (t *taking) reflogStart() string {
	return "reins: commits of the sandboxed session " + t.record.Session + ", on top of "
}

// floor returns the newest tip of the branch that was not this session's doing. The session may rewrite only what is above it.
// Each move notes it in the reflog, so a later run of the session finds it, and any other move of the branch raises it.
func (t *taking) floor(ctx context.Context, branch, now string) string {
	last, _ := t.g.run(ctx, "log", "--walk-reflogs", "--max-count=1", "--format=%H %gs", branch, "--") // there may be no reflog
	switch floor, ours := strings.CutPrefix(last, now+" "+t.reflogStart()); {
	case ours && floor == "nothing":
		return ""
	case ours && isID(floor):
		return floor
	}
	return now
}

// descends reports whether commit has ancestor in its history. Every commit descends from none.
func (g git) descends(ctx context.Context, commit, ancestor string) bool {
	if ancestor == "" {
		return true
	}
	_, err := g.run(ctx, "merge-base", "--is-ancestor", ancestor, commit)
	return err == nil
}
