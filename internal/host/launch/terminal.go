package launch

import (
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/reins/reins/internal/keeper"
)

// An agent in a terminal is started by the command that a person has typed there, and not by
// the host, so that it has the environment of their shell. The host has checked it by then.

// Become replaces this process with an agent, which so has the pid that its session is known by.
func Become(command, env []string) error { return syscall.Exec(command[0], command, env) }

// StartBridge starts a keeper in dir whose program is this binary, as the bridge that spec's arguments describe.
// It returns once the bridge listens at socket.
func StartBridge(dir, socket string, spec keeper.Spec) (err error) {
	if spec.Path, err = os.Executable(); err != nil {
		return err
	}
	k := KeeperIn(dir)
	if err := k.Start(spec.Path, spec); err != nil {
		return err
	}
	for {
		alive := k.Alive()
		if _, err := os.Stat(socket); err == nil {
			return nil
		} else if !alive {
			return fmt.Errorf("open the socket for Codex: %w", err)
		}
		time.Sleep(5 * time.Millisecond)
	}
}
