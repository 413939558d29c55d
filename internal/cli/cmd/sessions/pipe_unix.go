//go:build unix

package sessions

import (
	"os"

	"golang.org/x/sys/unix"
)

// isDry reports whether a pipe is empty and closed, as many programs leave their children's stdin.
func isDry(pipe *os.File) bool {
	state := []unix.PollFd{{Fd: int32(pipe.Fd()), Events: unix.POLLIN}}
	_, err := unix.Poll(state, 0)
	return err == nil && state[0].Revents == unix.POLLHUP
}
