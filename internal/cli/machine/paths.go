package machine

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host/launch"
	"github.com/reins/reins/internal/workspace"
)

// ExistingFolder returns a folder's absolute path, or an error if there is no such folder.
func ExistingFolder(path string) (string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return "", fmt.Errorf("there is no folder %s", path)
	}
	return filepath.Abs(path)
}

// ClaudeSettings returns the path of the user's settings for Claude Code.
func ClaudeSettings() (string, error) {
	userHome, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	return filepath.Abs(filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(userHome, ".claude")), "settings.json"))
}

// Executable returns a path to reins that will still work later, for a hook or a service to run.
// It prefers the reins on the PATH, which an upgrade replaces, and copies one that is about to vanish.
func Executable(dir home.Dir) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	// `go run` leaves its binary in the temporary folder, or in a cache that is trimmed.
	if workspace.Within(os.TempDir(), self) || strings.Contains(self, "go-build") {
		return launch.PinExecutable(dir)
	}
	found, notFound := exec.LookPath("reins")
	theirs, unread := os.Stat(found)
	if ours, err := os.Stat(self); errors.Join(notFound, unread, err) == nil && os.SameFile(ours, theirs) {
		return found, nil
	}
	return self, nil
}
