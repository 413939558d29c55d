package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// settingsNames are what an agent, or reins, would load from a folder, and that can run a command or loosen a rule.
var settingsNames = []string{
	".claude", ".mcp.json", ".codex", ".agents", ".gemini", ".opencode", "opencode.json", "opencode.jsonc", ".reins.toml",
}

// IsSettings reports whether a path leads to or through one of those names.
func IsSettings(path string) bool {
	return slices.ContainsFunc(steps(path), func(name string) bool { return slices.Contains(settingsNames, name) })
}

// Placeholders are empty folders that keep the names of absent settings taken. A mount needs something to cover,
// and git shows no empty folder. The sticky bit tells them from a person's own.
type Placeholders []string

const placeholderMode = fs.ModeSticky | 0o755

// PlaceholdersIn returns those that some folders need, or have for another sandbox already.
func PlaceholdersIn(folders []string) (needed Placeholders) {
	for _, folder := range folders {
		for _, name := range settingsNames {
			if path := filepath.Join(folder, name); lstat(path) == nil || IsPlaceholder(path) {
				needed = append(needed, path)
			}
		}
	}
	return needed
}

// Make makes those that are not there.
func (p Placeholders) Make() error {
	for _, path := range p {
		// Where reins may not write, no agent may.
		if err := os.Mkdir(path, placeholderMode); err != nil && !errors.Is(err, fs.ErrExist) && !errors.Is(err, syscall.EROFS) {
			return err
		}
	}
	return nil
}

// Remove removes those that nobody has put anything in, but for the ones that another sandbox still has.
func (p Placeholders) Remove(inUse Placeholders) {
	for _, path := range p {
		if IsPlaceholder(path) && !slices.Contains(inUse, path) {
			_ = os.Remove(path) // one that stays is taken up by the next sandbox
		}
	}
}

// IsPlaceholder reports whether a path is one.
func IsPlaceholder(path string) bool {
	info := lstat(path)
	return info != nil && info.Mode()&fs.ModeSticky != 0 && isEmptyFolder(path)
}

func isEmptyFolder(path string) bool {
	if info := lstat(path); info == nil || !info.IsDir() {
		return false
	}
	entries, err := os.ReadDir(path)
	return err == nil && len(entries) == 0
}
