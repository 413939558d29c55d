// Package workspace tells where an agent works, gives it a worktree, and shows what it changed.
//
// An agent may have written anything in its repository, so git gets no hook,
// monitor, diff program, pager or network, and only the filters that the user
// has approved. [Locate] runs no git at all. No file outside the repository is
// given out, and no work is deleted without force. A refusal is an [Error].
package workspace

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/reins/reins/api"
)

// Locate returns dir with the top of its git work tree and its branch, where it has them.
func Locate(dir string) api.Where {
	where := api.Where{Cwd: dir}
	for top := range Upward(dir, "") {
		gitDir := filepath.Join(top, ".git")
		info, err := os.Lstat(gitDir)
		if err == nil && info.IsDir() { // Codex's sandbox leaves empty ones behind, in /tmp too
			_, err = os.Lstat(filepath.Join(gitDir, "HEAD"))
		}
		if err != nil {
			continue
		}
		gitDir = gitDirOf(top)
		where.Worktree = top
		// A repository in the reftable format has ".invalid" here.
		if branch, ok := strings.CutPrefix(firstLine(filepath.Join(gitDir, "HEAD")), "ref: refs/heads/"); ok && branch != ".invalid" {
			where.Branch = branch
		}
		break
	}
	return where
}

// gitDirOf returns the folder that the .git of a work tree is, or points to.
func gitDirOf(top string) string {
	own := filepath.Join(top, ".git")
	if linked, ok := strings.CutPrefix(firstLine(own), "gitdir: "); ok {
		return absolute(top, linked)
	}
	return own
}

// absolute returns a path that may be relative to dir.
func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Upward yields dir and the folders above it, as far as last or the root.
func Upward(dir, last string) func(yield func(string) bool) {
	return func(yield func(string) bool) {
		for yield(dir) && dir != last && filepath.Dir(dir) != dir {
			dir = filepath.Dir(dir)
		}
	}
}

// Within reports whether path is root or lies below it. Both must be clean and absolute.
func Within(root, path string) bool {
	rel, err := filepath.Rel(root, path)
	return err == nil && filepath.IsLocal(rel)
}

// ReadStart returns at most limit bytes of a regular file. A repository may hold a pipe or a device under any name.
func ReadStart(path string, limit int64) ([]byte, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, &os.PathError{Op: "read", Path: path, Err: os.ErrInvalid}
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, limit))
}

func firstLine(path string) string {
	data, _ := ReadStart(path, 4096) // what cannot be read names nothing
	line, _, _ := strings.Cut(string(data), "\n")
	return strings.TrimSpace(line)
}
