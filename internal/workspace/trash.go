package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/text"
)

// trashStamp starts the name of each folder in the trash.
const trashStamp = "20060102T150405Z"

// Trash is a folder that keeps what a release would otherwise delete, for [api.TrashDays].
type Trash string

// take moves the folder top to the trash, and then deletes from it the files that git holds. So whatever git did not know of is
// kept, even if it came after the check. The clones of submodules in record go along. It returns where all that is, or "" if nothing is left.
func (t Trash) take(ctx context.Context, top, record string, inGit []heldFile) (string, error) {
	if !filepath.IsAbs(string(t)) {
		return "", errors.New("there is no trash to move files to")
	}
	if err := os.MkdirAll(string(t), 0o700); err != nil {
		return "", err
	}
	kept, err := os.MkdirTemp(string(t), time.Now().UTC().Format(trashStamp)+"-"+text.Head(filepath.Base(top), 100)+"-")
	if err != nil {
		return "", err
	}
	files := filepath.Join(kept, "files")
	if err = move(top, files); err == nil && record != "" {
		err = move(filepath.Join(record, "modules"), filepath.Join(kept, "submodules"))
	}
	prune(ctx, kept, inGit)
	if os.Remove(kept) == nil { // it fails unless the folder is empty
		kept = ""
	}
	return kept, err
}

// Keep moves a folder to the trash, under a name.
func (t Trash) Keep(dir, name string) error {
	if err := os.MkdirAll(string(t), 0o700); err != nil {
		return err
	}
	kept, err := os.MkdirTemp(string(t), time.Now().UTC().Format(trashStamp)+"-"+text.Head(name, 100)+"-")
	if err != nil {
		return err
	}
	return move(dir, filepath.Join(kept, "files"))
}

// move does nothing if from does not exist.
func move(from, to string) error {
	if !exists(from) {
		return nil
	}
	err := os.Rename(from, to)
	if errors.Is(err, syscall.EXDEV) { // mv copies modes, times and links to another disk
		if out, err := exec.Command("mv", "--", from, to).CombinedOutput(); err != nil {
			return fmt.Errorf("move %s to the trash: %w: %s", from, err, text.Line(string(out), 300))
		}
		return nil
	}
	return err
}

// prune deletes the files in kept that are still as git holds them, and the folders which that leaves empty.
// What it cannot delete, or has no time to compare, stays until it expires.
func prune(ctx context.Context, kept string, inGit []heldFile) {
	root, err := os.OpenRoot(kept)
	if err != nil {
		return
	}
	defer root.Close()
	folders := map[string]bool{}
	for _, f := range inGit {
		name := filepath.Join("files", f.path)
		if f.id == "" || ctx.Err() == nil && f.isAt(root, name) {
			_ = root.Remove(name)
		}
		for dir := name; dir != "." && !folders[dir]; dir = filepath.Dir(dir) { // a submodule is a folder itself
			folders[dir] = true
		}
	}
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(folders))) { // the innermost first
		if info, err := root.Lstat(dir); err == nil && info.IsDir() {
			_ = root.Remove(dir)
		}
	}
	// A sandbox that was killed leaves its placeholders.
	if hasOnlyFolders(root, "files") {
		_ = root.RemoveAll("files")
	}
}

func hasOnlyFolders(root *os.Root, top string) bool {
	info, err := root.Lstat(top)
	return err == nil && info.IsDir() && fs.WalkDir(root.FS(), top, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			return fs.ErrExist
		}
		return err
	}) == nil
}

// Expire deletes what releases put in the trash over [api.TrashDays] before now.
func (t Trash) Expire(now time.Time) (err error) {
	entries, _ := os.ReadDir(string(t)) // no folder, no trash
	for _, entry := range entries {
		stamp, _, _ := strings.Cut(entry.Name(), "-")
		if at, foreign := time.Parse(trashStamp, stamp); foreign == nil && now.After(at.AddDate(0, 0, api.TrashDays)) {
			err = errors.Join(err, removeAll(filepath.Join(string(t), entry.Name())))
		}
	}
	return err
}

// removeAll also deletes read-only folders, such as Go's module cache makes.
func removeAll(top string) error {
	if err := os.RemoveAll(top); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) //nolint:gosec // a folder needs its x
		}
		return nil
	})
	return os.RemoveAll(top)
}
