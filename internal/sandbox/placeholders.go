package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/reins/reins/internal/workspace"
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
//
// OpenCode does not start where one of its files is a folder, or where it cannot write a .gitignore into its folder.
// So on a machine that has it, those are empty files that git is told to ignore, and that folder has its .gitignore.
type Placeholders []string

const placeholderMode = fs.ModeSticky | 0o755

// OpenCodeIgnores is the .gitignore that OpenCode writes into each folder of its settings.
const OpenCodeIgnores = "node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore"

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
	_, noOpenCode := exec.LookPath("opencode")
	for _, path := range p {
		// Where reins may not write, no agent may.
		if err := makePlaceholder(path, noOpenCode == nil); err != nil && !errors.Is(err, fs.ErrExist) && !errors.Is(err, syscall.EROFS) {
			return err
		}
	}
	return nil
}

func makePlaceholder(path string, forOpenCode bool) error {
	name := filepath.Base(path)
	if forOpenCode && strings.HasPrefix(name, "opencode.") && lstat(path) == nil {
		if err := workspace.Ignore(path); err != nil {
			return err
		}
		return create(path, "", fs.ModeSticky|0o644)
	}
	if err := os.Mkdir(path, placeholderMode); err != nil || !forOpenCode || name != ".opencode" {
		return err
	}
	return create(filepath.Join(path, ".gitignore"), OpenCodeIgnores, 0o644)
}

func create(path, content string, mode fs.FileMode) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = f.WriteString(content)
	return errors.Join(err, f.Close())
}

// Remove removes those that nobody has put anything in, but for the ones that another sandbox still has.
func (p Placeholders) Remove(inUse Placeholders) {
	for _, path := range p {
		if slices.Contains(inUse, path) {
			continue
		}
		// What stays is taken up by the next sandbox.
		if IsPlaceholder(path) {
			_ = os.Remove(filepath.Join(path, ".gitignore"))
			_ = os.Remove(path)
		}
		_ = workspace.Unignore(path)
	}
}

// IsPlaceholder reports whether a path is one.
func IsPlaceholder(path string) bool {
	info := lstat(path)
	if info == nil || info.Mode()&fs.ModeSticky == 0 {
		return false
	} else if !info.IsDir() {
		return info.Mode().IsRegular() && info.Size() == 0
	}
	entries, err := os.ReadDir(path)
	return err == nil && (len(entries) == 0 || len(entries) == 1 && entries[0].Name() == ".gitignore" && filepath.Base(path) == ".opencode")
}

func isEmptyFolder(path string) bool {
	if info := lstat(path); info == nil || !info.IsDir() {
		return false
	}
	entries, err := os.ReadDir(path)
	return err == nil && len(entries) == 0
}
