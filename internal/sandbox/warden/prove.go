//go:build linux

package warden

import (
	"errors"
	"fmt"
	"net"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/reins/reins/internal/sandbox"
)

// prove checks from inside that the sandbox is as it was planned. A bubblewrap may differ
// from ours, and another sandbox may have swapped a folder for a link while it was being mounted.
func prove(walls sandbox.Walls) error {
	for _, f := range walls.Hidden {
		if f.IsThere() {
			return fmt.Errorf("%s is not hidden in it", f.Path)
		}
	}
	for _, f := range walls.Protected {
		if !f.IsThere() || !isReadOnly(f.Path) {
			return fmt.Errorf("%s is not read-only in it", f.Path)
		}
	}
	for _, f := range walls.Writable {
		if !f.IsThere() {
			return fmt.Errorf("%s is another folder in it than outside", f.Path)
		}
	}
	for _, path := range []string{"/", "/etc", os.Getenv("HOME")} {
		if !isReadOnly(path) {
			return fmt.Errorf("%s is not read-only in it", path)
		}
	}
	return errors.Join(proveAlone(), provePowerless())
}

func isReadOnly(path string) bool {
	var stat unix.Statfs_t
	return unix.Statfs(path, &stat) == nil && stat.Flags&unix.ST_RDONLY != 0
}

// proveAlone checks that the sandbox has its own processes and its own network.
func proveAlone() error {
	if os.Getppid() != 1 || os.Getpid() != 2 {
		return errors.New("it shares the machine's processes")
	}
	interfaces, err := net.Interfaces()
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return errors.New("it has the machine's network, on " + i.Name)
		}
	}
	return err
}

func provePowerless() error {
	var capabilities [2]unix.CapUserData
	if err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &capabilities[0]); err != nil {
		return err
	}
	if capabilities[0].Permitted|capabilities[1].Permitted != 0 {
		return errors.New("it has root's capabilities")
	}
	// No file has this descriptor, so only the filter answers with EPERM.
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, ^uintptr(0), unix.TIOCSTI, uintptr(unsafe.Pointer(new(byte)))); errno != unix.EPERM {
		return errors.New("it could type into a terminal")
	}
	return nil
}
