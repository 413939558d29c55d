package workspace

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/reins/reins/api"
)

// treeCommand is an alias for treeScript. One command has to do it all, since a sandbox keeps its copy of the index only that long.
const treeCommand = "reins-write-tree"

// treeScript hashes the files that the index is not sure of, and prints the tree. New objects go beside the index, and with it.
// It avoids git add, which looks inside submodules with whatever their settings tell it to run.
const treeScript = `!set -e; objects="$GIT_INDEX_FILE.objects"; mkdir -p "$objects/info"
	git rev-parse --path-format=absolute --git-path objects >"$objects/info/alternates"; export GIT_OBJECT_DIRECTORY="$objects"
	git diff-files --name-only -z --no-renames --ignore-submodules=dirty >"$GIT_INDEX_FILE.changed"
	git update-index --remove --info-only -z --stdin <"$GIT_INDEX_FILE.changed"; git write-tree --missing-ok`

// Tree returns an id for the files of the work tree that Root is in: tracked and new ones, as git would commit them.
//
// It is the id of the tree that `git add --all` and a commit would make, so in a clean checkout it is that of HEAD^{tree}.
// Changes inside a submodule, which no such tree holds, give another id. No object is stored, and no index or ref is changed.
func (r Repository) Tree(ctx context.Context) (id string, err error) {
	defer wrap(ReadFailed, &err)
	top := Locate(resolve(r.Root)).Worktree
	if top == "" {
		return "", refuse(ReadFailed, api.CodeNoRepository, "%s is not in a git repository.", r.Root)
	}
	err = r.Confine.in(top, func(box *Sandbox) error {
		return lookThrough(ctx, top, "", r.Approved, box, func(v *view, way string) error {
			tree, err := v.tree(ctx)
			if way == "" {
				id = tree
			} else if committed, _ := v.run(ctx, "rev-parse", "--verify", "--quiet", "HEAD^{tree}"); err == nil && tree != committed {
				id = fingerprint(way, []byte(id+tree))[:len(id)]
			}
			return err
		})
	})
	return id, err
}

func (v *view) tree(ctx context.Context) (string, error) {
	if err := v.enterChangedNames(ctx); err != nil {
		return "", err
	}
	g, alias := v.git, [][2]string{{"alias." + treeCommand, treeScript}}
	g.overrides = slices.Concat(g.overrides, alias)
	if g.confined != nil {
		g.confined = &confined{v.box, v.confined.index, slices.Concat(v.confined.overrides, alias)}
	}
	return g.run(ctx, treeCommand)
}

// enterChangedNames takes deleted files out of the view's index, and enters new ones so that git has yet to read them.
func (v *view) enterChangedNames(ctx context.Context) error {
	deleted, err := v.list(ctx, "diff-files", "--name-only", "--diff-filter=D", "--ignore-submodules=dirty", "--no-renames", "-z")
	if err != nil {
		return err
	}
	if err := v.updateIndex(ctx, deleted, "--force-remove", "--stdin"); err != nil {
		return err
	}
	added, err := v.list(ctx, "ls-files", "--others", "--exclude-standard", "-z")
	if err != nil || len(added)+len(v.hiddenChanges) == 0 {
		return err
	}
	empty, err := v.run(ctx, "hash-object", "--stdin")
	if err != nil {
		return err
	}
	var entries []indexEntry
	for _, name := range slices.Concat(added, v.hiddenChanges) {
		entry := indexEntry{mode: "100644", id: empty, path: name}
		if folder, isRepository := strings.CutSuffix(name, "/"); isRepository {
			entry.mode, entry.path = gitlink, folder
		} else if v.isHidden(name) {
			entry = v.hiddenEntry(name, len(empty))
		}
		entries = append(entries, entry)
	}
	return setEntries(entries, func(input string, args ...string) error {
		_, err := v.output(ctx, strings.NewReader(input), args...)
		return err
	})
}

// hiddenEntry stands for a file of which git in the sandbox would only see the mask.
func (v *view) hiddenEntry(name string, idLength int) indexEntry {
	entry := indexEntry{tag: 'h', mode: noMode, id: strings.Repeat("0", idLength), path: name}
	top, err := os.OpenRoot(v.dir)
	if err != nil {
		return entry
	}
	defer top.Close()
	readsAs(top, name, func(content io.Reader, size int64) bool {
		if id, err := blobID(idLength, content, size); err == nil {
			entry.mode, entry.id = "100644", id
		}
		return true
	})
	return entry
}
