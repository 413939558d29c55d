package workspace

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxLooseRefs bounds the files and folders below refs.
const maxLooseRefs = 100_000

// symbolic starts the value of a ref that names another.
const symbolic = "ref: "

// refs are a repository's, HEAD among them. A value is an object's id, or [symbolic] and a name.
type refs map[string]string

// current returns the ref that a commit would move: a branch, or HEAD if that is detached.
func (r refs) current() string {
	name := "HEAD"
	for range 5 { // git follows no more
		if target, ok := strings.CutPrefix(r[name], symbolic); ok {
			name = target
		}
	}
	return name
}

// id returns the object that a ref itself names, or "".
func (r refs) id(name string) string {
	if strings.HasPrefix(r[name], symbolic) {
		return ""
	}
	return r[name]
}

// set deletes a ref that is given no value.
func (r refs) set(name, value string) {
	if value == "" {
		delete(r, name)
	} else {
		r[name] = value
	}
}

// add passes over what git would take for a broken ref, so that each name and value is safe on a command line.
func (r refs) add(name, value string) {
	target, isSymbolic := strings.CutPrefix(value, symbolic)
	if (name == "HEAD" || isRefName(name)) && (isID(value) || isSymbolic && isRefName(target)) {
		r[name] = value
	}
}

func isRefName(name string) bool {
	return strings.HasPrefix(name, "refs/") && len(name) <= 1024 && branchFault(name) == ""
}

func isID(s string) bool {
	return (len(s) == 40 || len(s) == 64) && strings.Trim(s, "0123456789abcdef") == "" && strings.Trim(s, "0") != ""
}

// isShared reports whether a ref passes between the two sides. The stash and the state of a bisection or a rebase are each side's own.
func isShared(name string) bool {
	return name != "refs/stash" && !slices.ContainsFunc([]string{"refs/bisect/", "refs/worktree/", "refs/rewritten/"}, func(start string) bool {
		return strings.HasPrefix(name, start)
	})
}

// readRefs reads those of a common folder in git's files format. It reads the loose ones first, as git does, so none is missed while they are packed.
func readRefs(root *os.Root, head string) (refs, error) {
	found := refs{}
	read := func(name, file string) error {
		value, err := readIn(root, file, 4096)
		found.add(name, strings.TrimSpace(value))
		return err
	}
	if err := read("HEAD", head); err != nil {
		return nil, err
	}
	err := walkIn(root, "refs", maxLooseRefs, func(name string) error {
		_ = read(name, name) // it is no ref then
		return nil
	})
	if err != nil {
		return nil, err
	}
	packed, err := readIn(root, "packed-refs", maxGitOutput)
	for line := range strings.SplitSeq(packed, "\n") {
		if id, name, _ := strings.Cut(line, " "); found[name] == "" {
			found.add(name, id)
		}
	}
	maps.DeleteFunc(found, func(name, _ string) bool { return !isShared(name) })
	return found, err
}

// realRefs starts a process only for a repository in the reftable format, and only if that has changed.
func (p *PrivateGit) realRefs(ctx context.Context) (refs, error) {
	root, err := os.OpenRoot(p.Common)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	shared, _ := readIn(root, "reftable/tables.list", maxGitOutput)
	if shared == "" {
		return readRefs(root, p.own("HEAD"))
	}
	own, _ := readIn(root, p.own("reftable/tables.list"), maxGitOutput)
	if shared+own != p.reftableList {
		if p.reftableRefs, err = p.askForRefs(ctx); err != nil {
			return nil, err
		}
		p.reftableList = shared + own
	}
	return maps.Clone(p.reftableRefs), nil
}

func (p *PrivateGit) askForRefs(ctx context.Context) (refs, error) {
	g, err := p.openReal(ctx)
	if err != nil {
		return nil, err
	}
	listed, err := g.run(ctx, "for-each-ref", "--format=%(refname) %(if)%(symref)%(then)"+symbolic+"%(symref)%(else)%(objectname)%(end)")
	found := refs{}
	for line := range strings.SplitSeq(listed, "\n") {
		if name, value, _ := strings.Cut(line, " "); isShared(name) {
			found.add(name, value)
		}
	}
	if branch := g.branch(ctx); branch != "" {
		found.add("HEAD", symbolic+"refs/heads/"+branch)
	} else {
		found.add("HEAD", g.commit(ctx, "HEAD"))
	}
	return found, err
}

// refFile returns the way from the common folder to a loose ref.
func (p *PrivateGit) refFile(name string) string {
	if name == "HEAD" {
		return p.own(name)
	}
	return filepath.FromSlash(name)
}

// seedRefs writes the private refs. They are always in the files format, which reins can read without running git.
func (p *PrivateGit) seedRefs(root *os.Root) error {
	var packed []byte
	for _, name := range slices.Sorted(maps.Keys(p.record.Given)) {
		value := p.record.Given[name]
		if name != "HEAD" && isID(value) {
			packed = fmt.Appendf(packed, "%s %s\n", value, name)
		} else if err := replaceIn(root, p.refFile(name), strings.NewReader(value+"\n")); err != nil {
			return err
		}
	}
	return root.WriteFile("packed-refs", packed, 0o600)
}

// unfinishedWork names the files that show a command of git's to be half done.
var unfinishedWork = []string{"rebase-merge", "rebase-apply", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"}

// busyOutside reports whether a merge, a rebase or the like is unfinished in the real work tree.
func (p *PrivateGit) busyOutside() bool {
	return slices.ContainsFunc(unfinishedWork, func(name string) bool { return exists(filepath.Join(p.Common, p.own(name))) })
}

// busyInside reports whether the agent has begun one, and not finished it.
func (p *PrivateGit) busyInside(root *os.Root) bool {
	return slices.ContainsFunc(unfinishedWork, func(name string) bool {
		_, err := root.Lstat(p.own(name))
		return err == nil && p.record.Files[p.own(name)] == ""
	})
}

// shortName returns a ref as people say it.
func shortName(ref string) string {
	return strings.TrimPrefix(strings.TrimPrefix(ref, "refs/"), "heads/")
}
