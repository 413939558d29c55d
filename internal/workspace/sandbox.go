package workspace

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/reins/reins/internal/base/text"
)

// A sandboxed agent can change what a filter loads, and can swap a folder for a link just as git opens a file in it.
// So in its work tree, git reads files only from inside a sandbox. A checkout has to write, and runs just the filters there.

// Sandbox runs commands on a work tree, with no network. The work tree and its repository are readable, and /tmp is its own.
type Sandbox struct {
	Prefix []string               // runs the command that follows it, with an environment of its own
	Hides  func(path string) bool // reports whether an absolute path may be masked there
	Close  func()
}

// Confine returns a sandbox for the work tree at top, or nil if that needs none. A nil Confine stands for no sandbox anywhere.
type Confine func(top string) (*Sandbox, error)

// in calls use with the sandbox of a work tree, which may be nil.
func (c Confine) in(top string, use func(*Sandbox) error) error {
	if c == nil {
		return use(nil)
	}
	box, err := c(top)
	if err != nil {
		return fmt.Errorf("a sandboxed agent has worked in %s, so git reads it only from a sandbox, and none can be made: %w", top, err)
	}
	if box != nil {
		defer box.Close()
	}
	return use(box)
}

// MarkSandboxed records that a sandboxed agent works in a worktree. That lasts as long as its branch.
func (p Provider) MarkSandboxed(key string) error {
	if err := os.MkdirAll(p.Bases, 0o700); err != nil {
		return err
	}
	return os.WriteFile(p.sandboxMark(key), nil, 0o600)
}

// WasSandboxed reports whether a worktree is so marked.
func (p Provider) WasSandboxed(key string) bool { return p.Bases != "" && exists(p.sandboxMark(key)) }

// sandboxMark is no base's record, since no key has a space.
func (p Provider) sandboxMark(key string) string { return filepath.Join(p.Bases, key+" sandboxed") }

// readsWorkTree reports whether what a command prints comes from the work tree's files.
func readsWorkTree(args []string) bool {
	return slices.Contains([]string{"diff", "diff-files", "diff-index", "status", treeCommand}, args[0]) || slices.Contains(args, "--others")
}

// withIndex is a script that runs a command with its input for an index, of a given time.
const withIndex = `export GIT_INDEX_FILE=$(mktemp -d)/index; cat >"$GIT_INDEX_FILE"; touch -d "@$0" "$GIT_INDEX_FILE"
	test -s "$GIT_INDEX_FILE" || rm "$GIT_INDEX_FILE"; exec env "$@" </dev/null`

// confined is how a view's git reads the work tree.
type confined struct {
	*Sandbox
	index     string      // the view's, which the sandbox gets a copy of
	overrides [][2]string // with the approved filters, which git outside does not get
}

// command returns what runs git inside, and its input.
func (c *confined) command(g git, args []string) (argv []string, stdin io.Reader) {
	var written int64
	if info, err := os.Stat(c.index); err == nil {
		written = info.ModTime().Unix()
	}
	index, _ := os.ReadFile(c.index) // a new repository has none
	// Git LFS stores each file that it cleans, and the repository is read-only.
	g.overrides = append(slices.Clone(c.overrides), [2]string{"lfs.storage", "/tmp/reins-lfs"})
	g.env = fixedVariables
	script := []string{"sh", "-ec", withIndex, strconv.FormatInt(written, 10)}
	return slices.Concat(c.Prefix, script, g.environment(), []string{"git", "-C", g.dir}, args), bytes.NewReader(index)
}

// passOverMasks keeps git from taking a mask for a change, and notes the hidden files that have really changed.
func (v *view) passOverMasks(ctx context.Context) error {
	names, err := v.list(ctx, "diff-files", "--name-only", "--ignore-submodules", "--no-renames", "-z")
	names = slices.DeleteFunc(names, func(name string) bool { return !v.isHidden(name) })
	if err != nil || len(names) == 0 {
		return err
	}
	top, err := os.OpenRoot(v.dir)
	if err != nil {
		return err
	}
	defer top.Close()
	fields, err := v.pipe(ctx, names, "check-attr", "-z", "--stdin", "filter")
	if err != nil {
		return err
	}
	// Nothing can be said of one that has a filter, which must not see it.
	filters, compared := v.filters(), map[string]bool{}
	for i := 0; i+2 < len(fields); i += 3 {
		compared[fields[i]] = filters[fields[i+2]] == nil
	}
	var entries []indexEntry
	for _, e := range v.index {
		if comparable, hidden := compared[e.path]; hidden {
			entries = append(entries, indexEntry{tag: 'h', mode: e.mode, id: e.id, path: e.path})
			if comparable && !isInWorkTree(top, e) {
				v.hiddenChanges = append(v.hiddenChanges, e.path)
			}
		}
	}
	return setEntries(entries, func(input string, args ...string) error {
		_, err := v.output(ctx, strings.NewReader(input), args...)
		return err
	})
}

func (v *view) isHidden(name string) bool {
	return v.confined != nil && v.confined.Hides(filepath.Join(v.dir, name))
}

// enclose returns a filter's setting with its command run inside.
func (b *Sandbox) enclose(s setting) setting {
	if s.value == "" || strings.HasSuffix(s.key, ".required") {
		return s
	}
	var words []string
	for _, word := range b.Prefix {
		words = append(words, text.ShellQuote(word))
	}
	shell := strings.Join(words, " ") + " sh -c "
	if strings.HasSuffix(s.key, ".process") {
		s.value = shell + text.ShellQuote(s.value)
		return s
	}
	// In the others git puts the file's name, quoted, for %f. That is left to the shell inside, which is given the name.
	const quoteName = `f=$(printf '%s.' "$1" | sed "s/'/'\\\\''/g"); f="'${f%.}'"; eval `
	command := strings.NewReplacer("%%", "%", "%f", `'"$f"'`).Replace(text.ShellQuote(s.value))
	s.value = strings.ReplaceAll(shell+text.ShellQuote(quoteName+command), "%", "%%") + " sh %f"
	return s
}
