package control

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os/exec"

	"github.com/reins/reins/internal/base/sockpath"
	"github.com/reins/reins/internal/home"
)

// Reach fails if a hook could not get to the home's host.
func Reach(dir home.Dir) error {
	if _, err := LoadKey(dir); err != nil {
		return err
	}
	short, done, err := sockpath.Short(socketPath(dir))
	if err != nil {
		return err
	}
	defer done()
	conn, err := net.DialTimeout("unix", short, replyTime)
	if err != nil {
		return err
	}
	return conn.Close()
}

// CheckHooks reports whether Claude Code's settings have hooks of ours, and fails if they would not all run for this home.
func CheckHooks(settings []byte, dir home.Dir) (installed bool, err error) {
	if !HasHooks(settings) {
		return false, nil
	}
	var file struct {
		Off   bool `json:"disableAllHooks"`
		Hooks map[string][]struct{ Hooks []struct{ Command string } }
	}
	if err := json.Unmarshal(bytes.TrimPrefix(settings, []byte("\xef\xbb\xbf")), &file); err != nil {
		return true, fmt.Errorf("it cannot be read: %w", err)
	} else if file.Off {
		return true, errors.New("disableAllHooks keeps them from running")
	}
	for _, event := range events {
		var command string
		for _, group := range file.Hooks[event] {
			for _, hook := range group.Hooks {
				if ours.MatchString(hook.Command) {
					command = hook.Command
				}
			}
		}
		if parts := ours().FindStringSubmatch(command); parts == nil {
			return true, fmt.Errorf("the hook for %s is missing", event)
		} else if pathOf(parts[3]) != string(dir) {
			return true, errors.New("they are for another reins home")
		} else if _, err := exec.LookPath(pathOf(parts[2])); err != nil {
			return true, fmt.Errorf("their program cannot run: %w", err)
		}
	}
	return true, nil
}
