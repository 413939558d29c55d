package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/api"
)

// Conflict is the error of a merge that needs a hand.
type Conflict struct {
	Files []string
	With  string // as `git merge` takes it
	Begun bool   // somebody has merged in the worktree, and not resolved these
}

func (c *Conflict) Error() string {
	names := make([]string, len(c.Files))
	for i, name := range c.Files {
		names[i] = quoted(name)
	}
	if c.Begun {
		return fmt.Sprintf("A merge in the worktree has conflicts that are not resolved, in %s.", some(names))
	}
	return fmt.Sprintf("The branch conflicts with %s in %s. Nothing was merged.", c.With, some(names))
}

// Unwrap gives it its code.
func (c *Conflict) Unwrap() error { return refuse(LandFailed, api.CodeConflict, "%s", c.Error()) }

// Merge is a branch that is up to date with its base. Its commits exist, but no ref need have them yet.
type Merge struct {
	Local   string `json:"local,omitempty"` // where the repository's own base was, if it has one
	Onto    string `json:"onto"`            // that, or the remote's if that is ahead
	Tip     string `json:"tip"`             // where the branch was
	Updated string `json:"updated"`         // where it is to be
	Result  string `json:"result"`          // where the base is to be, with the same files
	Tree    string `json:"tree"`
	Empty   bool   `json:"empty,omitempty"` // the base has it all, so the result is Onto

	BaseIsNewer bool `json:"base_is_newer,omitempty"` // Onto has commits that the worktree did not start with
}

// MergeOptions say how a [Merge] is made.
type MergeOptions struct {
	Squash   bool
	Message  string // as a person gave it
	Title    string // stands in for that
	Unsigned bool
	Onto     Onto
	// Unwritable, if set, names the files that the agent cannot write. After a conflict, the branch is given the base's changes to those.
	Unwritable func(name string) bool
}

// Onto says which copy of the base a branch is merged with.
type Onto int

// The remote's copy is as last fetched.
const (
	OntoLocal  Onto = iota // the remote's only if there is no other
	OntoNewer              // whichever has the other's commits
	OntoRemote             // for a pull request
)

// Merge returns a [*Conflict] if there is one.
func (l Landing) Merge(ctx context.Context, route Route, o MergeOptions) (m Merge, err error) {
	repository, g, err := l.open(ctx)
	if err != nil {
		return m, err
	}
	m.Local, m.Tip = g.commit(ctx, "refs/heads/"+route.Base), g.commit(ctx, "refs/heads/"+route.Branch)
	with, err := m.chooseOnto(ctx, g, route, o.Onto)
	if err != nil {
		return m, err
	}
	nothing := Merge{Local: m.Local, Onto: m.Onto, Tip: m.Tip, Updated: m.Tip, Result: m.Onto, Empty: true}
	if g.descends(ctx, m.Onto, m.Tip) {
		return nothing, nil
	}
	var conflicts []string
	if m.Tree, conflicts, err = g.mergeTrees(ctx, m.Onto, m.Tip); err != nil {
		return m, err
	}
	if len(conflicts) > 0 {
		if g.absorbed(ctx, m.Tip, m.Onto) { // it was squashed, and the base has changed those lines since
			return nothing, nil
		} else if o.Unwritable != nil {
			err = l.takeUnwritable(ctx, repository, g, route, m, o)
		}
		return m, cmp.Or(err, error(&Conflict{Files: conflicts, With: with}))
	}
	if before, _ := g.run(ctx, "rev-parse", m.Onto+"^{tree}"); before == m.Tree {
		return nothing, nil
	}
	if marked, err := g.withMarkers(ctx, m, with); err != nil || len(marked) > 0 {
		return m, cmp.Or(err, error(&Conflict{Files: marked, With: with, Begun: true}))
	}
	started, _ := l.recordedBase(l.Key)
	m.Updated, m.BaseIsNewer = m.Tip, !g.descends(ctx, started.Commit, m.Onto)
	if !g.descends(ctx, m.Tip, m.Onto) {
		// The base is the first parent, as if it had merged the branch.
		message := fmt.Sprintf("Merge branch '%s' into %s\n\n%s", route.Branch, route.Base, cmp.Or(o.Message, o.Title))
		parents := []string{m.Onto, m.Tip}
		if o.Onto == OntoRemote { // where it is the pull request that merges
			message, parents = "Merge "+with+" into "+route.Branch, []string{m.Tip, m.Onto}
		}
		if m.Updated, err = repository.commitTree(ctx, m.Tree, message, o.Unsigned, parents...); err != nil {
			return m, err
		}
	}
	m.Result = m.Updated
	if o.Squash {
		m.Result, err = repository.commitTree(ctx, m.Tree, cmp.Or(o.Message, g.squashMessage(ctx, m, o.Title)), o.Unsigned, m.Onto)
	}
	return m, err
}

// chooseOnto sets that, and returns its name.
func (m *Merge) chooseOnto(ctx context.Context, g git, route Route, how Onto) (name string, _ error) {
	remote := g.commit(ctx, route.Remote.Tracking())
	switch {
	case m.Tip == "" || m.Local == "" && remote == "":
		return "", cmp.Or(ctx.Err(), notLandable("The branch %s or its base %s is gone.", route.Branch, route.Base))
	case how == OntoRemote && remote == "":
		return "", notLandable("%s has no branch %s to open a pull request for. Push that first.", route.Remote.Name, route.Remote.Branch)
	case how != OntoRemote && m.Local != "" && (how == OntoLocal || g.descends(ctx, m.Local, remote)):
		m.Onto = m.Local
		return route.Base, nil
	case how == OntoNewer && !g.descends(ctx, remote, m.Local):
		return "", notLandable("Your %s and that of %s each have commits that the other lacks. Pull first.", route.Base, route.Remote.Name)
	}
	m.Onto = remote
	return strings.TrimPrefix(route.Remote.Tracking(), "refs/remotes/"), nil
}

// mergeTrees returns the tree of a merge, and the files that conflict in it.
func (g git) mergeTrees(ctx context.Context, ours, theirs string) (tree string, conflicts []string, err error) {
	out, err := g.output(ctx, nil, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs)
	fields := strings.Split(strings.TrimSuffix(out, "\x00"), "\x00")
	switch e, _ := errors.AsType[*gitError](err); {
	case err == nil || saidNo(err) && len(fields) > 1:
		return fields[0], fields[1:], nil
	case saidNo(err) && isID(fields[0]): // as when a folder was renamed in two ways
		return fields[0], []string{"."}, nil
	case e != nil && strings.Contains(e.message, "usage: git merge-tree"):
		return "", nil, refuse(LandFailed, api.CodeUnsupported, "Landing needs git 2.38 or later on this host.")
	}
	return "", nil, err
}

// withMarkers returns the files in which a merge with the base has left its marks. A sandbox keeps no other sign of one that is unfinished.
func (g git) withMarkers(ctx context.Context, m Merge, base string) ([]string, error) {
	pattern := "^>>>>>>> " + strings.NewReplacer(".", `\.`, "+", `\+`, "(", `\(`, ")", `\)`, "{", `\{`, "|", `\|`, "$", `\$`).Replace(base) + "\r?$"
	touched, err := g.list(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--no-textconv", "-G"+pattern, m.Onto, m.Tree)
	if err != nil || len(touched) == 0 {
		return nil, err
	}
	// Those lines may have been taken out.
	found, err := g.list(ctx, slices.Concat([]string{"grep", "-z", "-l", "-E", "--no-color", "--no-textconv", "-e", pattern, m.Tree, "--"}, touched)...)
	if saidNo(err) {
		return nil, nil
	}
	for i, name := range found {
		found[i] = strings.TrimPrefix(name, m.Tree+":")
	}
	return found, err
}

// squashMessage is that of the branch's only commit, or else a title over their subjects.
func (g git) squashMessage(ctx context.Context, m Merge, title string) string {
	messages, _ := g.list(ctx, "log", "-z", "--no-merges", "--reverse", "--max-count=100", "--format=%B", m.Tip, "--not", m.Onto, "--")
	if len(messages) == 1 {
		return messages[0]
	}
	lines := []string{title, ""}
	for _, message := range messages {
		if subject, _, _ := strings.Cut(message, "\n"); subject != title {
			lines = append(lines, "* "+subject)
		}
	}
	return strings.Join(lines, "\n")
}

// commitTree makes a commit in the person's name, and signs it if their settings say so.
func (g git) commitTree(ctx context.Context, tree, message string, unsigned bool, parents ...string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign"}
	if signs, _ := g.run(ctx, "config", "--type=bool", "commit.gpgSign"); signs == "true" && !unsigned {
		args[1] = "-S"
	}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	for _, entry := range os.Environ() {
		if strings.HasPrefix(entry, "GIT_AUTHOR_") || strings.HasPrefix(entry, "GIT_COMMITTER_") {
			g = g.with(entry)
		}
	}
	id, err := g.output(ctx, strings.NewReader(strings.TrimSpace(message)+"\n"), append(args, tree)...)
	if err != nil {
		return "", refuse(LandFailed, api.CodeCommitFailed, "The commit could not be made: %v", err)
	}
	return strings.TrimSpace(id), nil
}

// takeUnwritable commits on the branch the base's side of the files that its agent cannot write. The agent's own merge then need not touch them.
func (l Landing) takeUnwritable(ctx context.Context, repository, g git, route Route, m Merge, o MergeOptions) error {
	fork, err := g.run(ctx, "merge-base", m.Onto, m.Tip)
	if err != nil {
		return err
	}
	theirs, theirErr := g.differences(ctx, fork, m.Onto)
	ours, ourErr := g.differences(ctx, fork, m.Tip)
	protected, err := ProtectedIn(ctx, g.dir)
	if err := cmp.Or(theirErr, ourErr, err); err != nil {
		return err
	}
	var entries []string
	for _, d := range theirs {
		path := filepath.Join(g.dir, d.path)
		closed := o.Unwritable(d.path) || l.Protected != nil && l.Protected(path) ||
			slices.ContainsFunc(protected, func(above string) bool { return Within(above, path) })
		if closed && !slices.ContainsFunc(ours, func(own difference) bool { return own.path == d.path }) {
			entries = append(entries, d.after.mode+" "+d.after.id+"\t"+d.path)
		}
	}
	if len(entries) == 0 {
		return nil
	}
	scratch, err := os.MkdirTemp("", "reins-index-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	aside := g.with("GIT_INDEX_FILE=" + filepath.Join(scratch, "index"))
	if _, err := aside.run(ctx, "read-tree", m.Tip); err != nil {
		return err
	}
	if _, err := aside.pipe(ctx, entries, "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	tree, err := aside.run(ctx, "write-tree")
	if err != nil {
		return err
	}
	commit, err := repository.commitTree(ctx, tree, "Take the settings that have changed on "+route.Base, o.Unsigned, m.Tip)
	if err != nil {
		return err
	}
	return l.move(ctx, repository, route.Branch, m.Tip, commit)
}

// Subjects returns those of the branch's own commits, the oldest first.
func (l Landing) Subjects(ctx context.Context, m Merge) ([]string, error) {
	g, err := openGit(ctx, l.Repository)
	if err != nil {
		return nil, err
	}
	return g.list(ctx, "log", "-z", "--no-merges", "--reverse", "--max-count=100", "--format=%s", m.Tip, "--not", m.Onto, "--")
}
