package workspace

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Ignore keeps git from showing a file of reins' own in a work tree, until [Unignore].
// Git has one such list for all worktrees, so the same path is ignored in the others meanwhile.
func Ignore(path string) error {
	common, entry, list := exclusionOf(path)
	if common == "" || strings.Contains(list, entry) {
		return nil
	}
	return appendTo(common, "info/exclude", entry)
}

// Unignore takes that back.
func Unignore(path string) error {
	common, entry, list := exclusionOf(path)
	if common == "" || !strings.Contains(list, entry) {
		return nil
	}
	root, err := os.OpenRoot(common)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.WriteFile("info/exclude", []byte(strings.ReplaceAll(list, entry, "")), 0o666)
}

// exclusionOf returns the git folder for a path, if it has one, with the path's entry for its list, and that list.
func exclusionOf(path string) (common, entry, list string) {
	top := Locate(filepath.Dir(path)).Worktree
	if top == "" {
		return "", "", ""
	}
	common = absolute(gitDirOf(top), firstLine(filepath.Join(gitDirOf(top), "commondir")))
	name, _ := filepath.Rel(top, path)                                        // it lies below
	data, _ := ReadStart(filepath.Join(common, "info/exclude"), maxGitOutput) // there may be none
	return common, "\n# While a sandbox of reins has " + strconv.Quote(path) + ":\n" + ignorePattern(filepath.ToSlash(name)), string(data)
}
