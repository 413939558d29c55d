package sandbox

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/reins/reins/internal/workspace"
)

// IsGitFolder reports whether git would take a folder for a bare repository.
func IsGitFolder(dir string) bool {
	entries, _ := os.ReadDir(dir) // a file is none
	return holdsRepository(entries)
}

// KeepFromGit sees to it that the folder does not itself become a bare repository, whose settings git outside would obey.
func (s *Survey) KeepFromGit() { s.Expect(filepath.Join(s.Top, "HEAD")) }

// Exposes reports whether the survey's sandbox can write a path, which has no symlinks.
func (s Survey) Exposes(path string) bool {
	if !workspace.Within(s.Top, path) {
		return false
	}
	for above := range workspace.Upward(path, s.Top) {
		if slices.ContainsFunc(s.Known, entryAt(above).same) {
			return false
		}
	}
	return true
}
