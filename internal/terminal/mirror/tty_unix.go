//go:build linux || darwin

package mirror

import "golang.org/x/sys/unix"

// takesKeys reports whether a terminal passes on each key, as for an agent that has drawn its screen, and not whole lines.
func takesKeys(tty string) bool {
	fd, err := unix.Open(tty, unix.O_RDONLY|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(fd) }()
	settings, err := unix.IoctlGetTermios(fd, getTermios)
	return err == nil && settings.Lflag&unix.ICANON == 0
}
