//go:build unix

package ui

import (
	"os"

	"golang.org/x/sys/unix"
)

func enableEscapes(*os.File) bool { return true }

// inBackground reports whether reading f, or changing its mode, would stop this process.
func inBackground(f *os.File) bool {
	front, err := unix.IoctlGetInt(int(f.Fd()), unix.TIOCGPGRP)
	if err != nil {
		return false // not our controlling terminal, so there is no job control
	}
	own, err := unix.Getpgid(0)
	return err == nil && own != front
}
