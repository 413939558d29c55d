//go:build linux

package warden

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// inFront makes a sandbox the foreground job of its terminal, if it has one that is the warden's alone.
// The agent can then suspend itself, which the kernel allows only under a parent that could resume it, and the warden works on.
func inFront() *syscall.SysProcAttr {
	for fd := range 3 {
		if leader, err := unix.IoctlGetInt(fd, unix.TIOCGSID); err == nil && int32(leader) == int32(unix.Getpid()) {
			return &syscall.SysProcAttr{Foreground: true, Ctty: fd}
		}
	}
	return nil
}
