// Package proc lists processes and ends whole trees of them.
//
// A process is named by its pid together with its start time, so a pid that
// has been recycled is never taken for its earlier owner. Zombies count as
// gone. Linux and macOS are supported; elsewhere calls fail with
// [ErrUnsupported].
package proc

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

var (
	// ErrUnsupported is returned on systems other than Linux and macOS.
	ErrUnsupported = fmt.Errorf("processes cannot be listed on %s, only on Linux and macOS: %w", runtime.GOOS, errors.ErrUnsupported)
	// ErrGone means that the process has exited.
	ErrGone = errors.New("process is gone")
)

// ID names one process within one [Boot]. The zero ID names none.
type ID struct {
	PID   int
	Start uint64 // in the system's own unit; later is greater
}

// Process is a live process.
type Process struct {
	ID
	Parent     int
	Group      int  // its process group
	Foreground int  // the group that its terminal's keys go to; not positive if it has no terminal
	Stopped    bool // by a signal; known only on Linux

	CPU time.Duration // that it has used, with the children that it has waited for; known only on Linux
}

// Args returns the arguments that a process was started with, or none if we may not inspect it.
func Args(pid int) []string { return args(pid) }

// Environ returns the variables that a process was started with, or none if we may not inspect it.
func Environ(pid int) []string { return environ(pid) }

// Getenv returns a variable that a process was started with.
func Getenv(pid int, name string) string {
	for _, entry := range environ(pid) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// Find returns the live process with this pid, or [ErrGone].
func Find(pid int) (Process, error) {
	if pid <= 0 {
		return Process{}, ErrGone
	}
	return find(pid)
}

// Peer returns the process that made a connection.
func Peer(conn syscall.Conn) (Process, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return Process{}, err
	}
	var pid int
	if closed := raw.Control(func(fd uintptr) { pid, err = peer(int(fd)) }); closed != nil || err != nil {
		return Process{}, errors.Join(closed, err)
	}
	return Find(pid)
}

// List returns the live processes. It is no snapshot: one that starts or exits
// meanwhile may or may not be in it.
func List() ([]Process, error) {
	all, err := list()
	if err != nil {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	return all, nil
}

// Running reports whether a live process has this pid.
func Running(pid int) bool {
	_, err := Find(pid)
	return err == nil
}

// WithEnv returns the pids of the live processes that were started with entry
// ("NAME=value") in their environment, among those that we may inspect.
func WithEnv(entry string) ([]int, error) {
	all, err := List()
	if err != nil {
		return nil, err
	}
	var pids []int
	for _, p := range all {
		if hasEnv(p.PID, entry) {
			pids = append(pids, p.PID)
		}
	}
	return pids, nil
}

func hasEnv(pid int, entry string) bool {
	return entry != "" && slices.Contains(environ(pid), entry)
}

// Running reports whether this very process still lives.
func (id ID) Running() bool {
	p, err := Find(id.PID)
	return err == nil && p.ID == id
}

// Signal sends sig to this very process, or returns [ErrGone].
func (id ID) Signal(sig syscall.Signal) error {
	if id.PID <= 0 {
		return ErrGone
	}
	// On Linux the handle is a pidfd. Taking it before the start time is
	// checked leaves no moment in which the pid could change hands.
	handle, err := os.FindProcess(id.PID)
	if err != nil {
		return fmt.Errorf("signal process %d: %w", id.PID, err)
	}
	defer func() { _ = handle.Release() }()
	p, err := Find(id.PID)
	if err != nil {
		return err
	}
	if p.ID != id {
		return ErrGone
	}
	switch err := handle.Signal(sig); {
	case errors.Is(err, os.ErrProcessDone):
		return ErrGone
	case err != nil:
		return fmt.Errorf("signal process %d: %w", id.PID, err)
	}
	return nil
}
