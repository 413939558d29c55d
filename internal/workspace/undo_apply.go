package workspace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/api"
)

// finishRestoring makes the changes of the last plan that have not been made. It passes over whatever is no longer
// as the plan found it, so that one which was cut off can be finished at any time, and costs nobody their work.
func (h *History) finishRestoring(ctx context.Context, g git) error {
	plan := h.Last
	if plan == nil || !plan.Pending {
		return nil
	}
	changes, err := h.changes(planFile(plan.Plan))
	if err != nil {
		return err
	}
	a := applying{g: g, store: h.contents(), scratch: h.path(""), cwd: plan.Cwd}
	now, err := takeSnapshot(ctx, g, a.store, h.baseline(), fileNames(changes))
	if err != nil {
		return err
	}
	values := now.values()
	byPart := map[part][]change{}
	for _, c := range changes {
		if values[c.Item] == c.From {
			byPart[c.Item.Part] = append(byPart[c.Item.Part], c)
		}
	}
	left, err := a.writeFiles(ctx, byPart[partFile], changes)
	if err == nil {
		err = a.stage(ctx, byPart[partIndex])
	}
	if err == nil {
		err = a.moveRefs(ctx, slices.Concat(byPart[partBranch], byPart[partHead], byPart[partMergeFile]))
	}
	if err != nil {
		return refuse(ReadFailed, api.CodeGitFailed, "It is only partly done: %v. Once that is mended, the next undo, redo or turn finishes it first.", err)
	}
	plan.Pending, plan.Result.Files, plan.Result.Left = false, plan.Result.Files-len(left), append(plan.Result.Left, left...)
	return h.save()
}

// applying makes changes in a work tree.
type applying struct {
	g       git
	store   *contents
	scratch string
	cwd     string
}

// writeFiles makes the changes that are due, of all those of a plan. It returns the files that the user may not change.
func (a applying) writeFiles(ctx context.Context, due, all []change) (left []api.LeftFile, err error) {
	each := func(removals bool, do func(dir folder, name string, c change) error) error {
		for _, c := range due {
			if removals != (c.To == "") {
				continue
			}
			way, name := path.Split(c.Item.Name)
			dir, err := openFolder(a.g.dir, way, !removals)
			if err == nil {
				err = do(dir, name, c)
				dir.close()
			}
			if isDenied(err) && len(left) < maxLeftOut {
				left = append(left, api.LeftFile{Path: valid(c.Item.Name), Why: "its folder may not be changed"})
			} else if err = cmp.Or(err, ctx.Err()); err != nil {
				return fmt.Errorf("%s: %w", quoted(c.Item.Name), err)
			}
		}
		return nil
	}
	if err := each(true, func(dir folder, name string, _ change) error { return dir.remove(name) }); err != nil {
		return nil, err
	}
	err = each(false, a.write)
	for _, c := range all {
		if c.Item.Part == partFile && c.To == "" {
			a.removeEmptyAbove(c.Item.Name)
		}
	}
	return left, err
}

func (a applying) write(dir folder, name string, c change) error {
	mode, id := parseFile(c.To)
	content, err := a.store.get(id)
	if err != nil {
		return err
	}
	if c.From == "" {
		a.removeEmptyAt(c.Item.Name)
	}
	return dir.replace(name, mode, content)
}

// removeEmptyAt removes a folder that has only folders in it.
func (a applying) removeEmptyAt(name string) {
	var folders []string
	_ = filepath.WalkDir(filepath.Join(a.g.dir, name), func(path string, entry fs.DirEntry, err error) error { // the visits never fail
		if err == nil && entry.IsDir() {
			folders = append(folders, strings.TrimPrefix(path, a.g.dir+"/"))
		}
		return nil
	})
	for _, name := range slices.Backward(folders) {
		a.removeIfEmpty(name)
	}
}

// removeEmptyAbove removes the folders that a removed file has left empty, as git does.
func (a applying) removeEmptyAbove(name string) {
	for above := range Upward(path.Dir(name), ".") {
		if above == "." || filepath.Join(a.g.dir, above) == a.cwd || !a.removeIfEmpty(above) {
			return
		}
	}
}

func (a applying) removeIfEmpty(name string) (gone bool) {
	dir, err := openFolder(a.g.dir, path.Dir(name), false)
	if err == nil {
		defer dir.close()
		err = dir.removeIfEmpty(path.Base(name))
	}
	return err == nil || errors.Is(err, fs.ErrNotExist)
}

// stage changes git's index, for those paths alone.
func (a applying) stage(ctx context.Context, changes []change) error {
	var (
		removed, added []indexEntry
		intended       []string
	)
	for _, c := range changes {
		entries := parseEntries(strings.Split(c.To, "\x00"))
		if c.From != "" {
			removed = append(removed, indexEntry{mode: noMode, id: parseEntries(strings.Split(c.From, "\x00"))[0].id, path: c.Item.Name})
		}
		if len(entries) == 1 && onlyIntended(a.g.dir, entries[0]) {
			intended = append(intended, c.Item.Name)
		} else {
			added = append(added, entries...)
		}
	}
	missing, err := a.giveBlobs(ctx, added)
	if err != nil {
		return err
	}
	update := a.g.indexUpdater(ctx, a.scratch)
	err = setEntries(append(removed, slices.DeleteFunc(added, func(e indexEntry) bool { return missing[e.id] })...), update)
	if err != nil || len(intended) == 0 {
		return err
	}
	return update(strings.Join(intended, "\x00"), "add", "--intent-to-add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul")
}

// giveBlobs gives the repository back what was staged once, and has been pruned. It returns the ids of what no snapshot has either.
func (a applying) giveBlobs(ctx context.Context, entries []indexEntry) (missing map[string]bool, err error) {
	var ids strings.Builder
	for _, e := range entries {
		if e.mode != gitlink {
			ids.WriteString(e.id + "\n")
		}
	}
	if ids.Len() == 0 || a.g.isPartial() {
		return nil, nil
	}
	found, err := a.g.output(ctx, strings.NewReader(ids.String()), "cat-file", "--batch-check")
	missing = map[string]bool{}
	for line := range strings.Lines(found) {
		id, pruned := strings.CutSuffix(line, " missing\n")
		if !pruned {
			continue
		}
		content, err := a.store.get(id)
		if missing[id] = err != nil; missing[id] {
			continue
		}
		if _, err := a.g.output(ctx, bytes.NewReader(content), "hash-object", "-w", "--no-filters", "--stdin"); err != nil {
			return nil, err
		}
	}
	return missing, err
}

func (a applying) moveRefs(ctx context.Context, changes []change) (err error) {
	const message = "reins: undo or redo"
	for _, c := range changes {
		name := c.Item.Name
		branch, isSymbolic := strings.CutPrefix(c.To, symbolic)
		switch {
		case c.Item.Part == partMergeFile:
			err = a.setMergeFile(name, c.To)
		case c.Item.Part == partHead && isSymbolic:
			_, err = a.g.run(ctx, "symbolic-ref", "-m", message, "HEAD", branch)
		case c.Item.Part == partHead:
			_, err = a.g.run(ctx, "update-ref", "--no-deref", "-m", message, "HEAD", c.To)
		case c.To == "":
			_, err = a.g.run(ctx, "update-ref", "--no-deref", "-d", name, c.From)
		default:
			_, err = a.g.run(ctx, "update-ref", "--no-deref", "--create-reflog", "-m", message, name, c.To, c.From)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a applying) setMergeFile(name, value string) error {
	root, err := os.OpenRoot(gitDirOf(a.g.dir))
	if err != nil {
		return err
	}
	defer root.Close()
	if value == "" {
		return root.Remove(name)
	}
	return replaceIn(root, name, strings.NewReader(value[1:]))
}
