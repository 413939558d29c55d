// Package trust knows which folders may configure an agent: load their hooks,
// MCP servers and settings, all of which run code. It also knows which of git's filters reins may run.
//
// A folder is trusted only if the host's owner said so, here or in Claude Code.
// As in Claude Code, trust covers the folders below, but not a repository nested there.
package trust

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/workspace"
)

const (
	fileName    = "trusted.json"
	fileVersion = 1
)

type file struct {
	Version int      `json:"version"`
	Folders []string `json:"folders"`
}

// List returns the folders trusted with `reins trust`.
func List(dir home.Dir) ([]string, error) {
	f := file{Version: fileVersion, Folders: []string{}}
	data, err := os.ReadFile(dir.Path(fileName))
	if err == nil {
		err = json.Unmarshal(data, &f)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read %s: %w", dir.Path(fileName), err)
	}
	if f.Version > fileVersion {
		return nil, fmt.Errorf("read %s: it is from a newer reins", dir.Path(fileName))
	}
	return f.Folders, nil
}

// Set trusts folder, or stops trusting it. folder is absolute and has no symlinks.
func Set(dir home.Dir, folder string, trusted bool) error {
	folders, err := List(dir)
	if err != nil {
		return err
	}
	folders = slices.DeleteFunc(folders, func(f string) bool { return f == folder })
	if trusted {
		folders = append(folders, folder)
	}
	data, err := json.MarshalIndent(file{fileVersion, folders}, "", "  ")
	if err != nil {
		return err
	}
	return dir.WriteFile(fileName, data)
}

// Holds reports whether folder is trusted, in reins or in Claude Code's state file.
func Holds(dir home.Dir, claudeState, folder string) (bool, error) {
	folders, err := List(dir)
	if err != nil {
		return false, err
	}
	var claude struct {
		Projects map[string]struct {
			Accepted bool `json:"hasTrustDialogAccepted"`
		} `json:"projects"`
	}
	// A file that cannot be read trusts nothing.
	if data, err := os.ReadFile(claudeState); err == nil {
		_ = json.Unmarshal(data, &claude)
	}
	for above := range workspace.Upward(folder, workspace.Locate(folder).Worktree) {
		if slices.Contains(folders, above) || claude.Projects[above].Accepted {
			return true, nil
		}
	}
	return false, nil
}
