//go:build linux

package warden

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/reins/reins/internal/sandbox"
)

// restrict adds the walls that mounts cannot give, to this thread and all that it starts.
func restrict(walls sandbox.Walls) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	// Whatever the host or a person's shell has left open goes no further.
	if err := closeOnExec(); err != nil {
		return err
	}
	if err := landlock(walls); err != nil {
		return fmt.Errorf("apply Landlock: %w", err)
	}
	filter := syscallFilter()
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if err := unix.Prctl(unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program)), 0, 0); err != nil {
		return fmt.Errorf("filter system calls: %w", err)
	}
	runtime.KeepAlive(&program)
	return nil
}

func closeOnExec() error {
	open, err := os.ReadDir("/proc/self/fd")
	for _, entry := range open {
		var fd int
		if _, err := fmt.Sscan(entry.Name(), &fd); err == nil && fd > 2 {
			unix.CloseOnExec(fd)
		}
	}
	return err
}

// The versions of Landlock that bring what is used here.
const (
	landlockRename  = 2 // before it, no file could be moved between folders
	landlockSignals = 6
	landlockSockets = 9
)

// landlock does nothing on a kernel that lacks it. Where there is one, it closes what a read-only mount leaves open: named
// pipes, a disk that is mounted later and, on newer kernels, signals to the process group and every socket outside.
func landlock(walls sandbox.Walls) error {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 || version < landlockRename {
		return nil
	}
	const writing = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_REFER |
		unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SYM
	attr := unix.LandlockRulesetAttr{Handled_access_fs: writing}
	if version >= landlockSignals {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL
	}
	if version >= landlockSockets { // sockets that are made inside need no rule
		attr.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return errno
	}
	rules := ruleset(fd)
	defer func() { _ = unix.Close(int(rules)) }()

	var err error
	for _, f := range walls.Writable {
		err = errors.Join(err, rules.allow(f.Path, writing))
	}
	for _, path := range walls.Private {
		err = errors.Join(err, rules.allow(path, writing))
	}
	if term.IsTerminal(2) { // which /dev/stderr leads to
		err = errors.Join(err, rules.allow("/proc/self/fd/2", writing))
	}
	if version >= landlockSockets {
		err = errors.Join(err, rules.allow(sandbox.InnerHome, unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX))
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, fd, 0, 0); errno != 0 {
		return errno
	}
	return err
}

type ruleset uintptr

// allow passes over a path that is not there.
func (r ruleset) allow(path string, access uint64) error {
	f, err := os.OpenFile(path, unix.O_PATH, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && !info.IsDir() {
		access &= unix.LANDLOCK_ACCESS_FS_WRITE_FILE
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(f.Fd())}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(r), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 {
		return fmt.Errorf("%s: %w", path, errno)
	}
	return nil
}

// Where a filter finds the parts of a system call. Only the low half of an argument counts, and both machines store that first.
const (
	numberOffset = 0
	archOffset   = 4
	argsOffset   = 16
)

// syscallFilter refuses the calls that reach past every namespace.
func syscallFilter() (filter []unix.SockFilter) {
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	// test goes on with the next instruction if the value matches, and else skips some.
	test := func(how uint16, value uint32, skip uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | how | unix.BPF_K, K: value, Jf: skip}
	}
	refuse := func(errno unix.Errno) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)}
	}

	// The same calls have other numbers for 32-bit programs, so those do not run.
	const x32 = 1 << 30
	arch := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	filter = append(filter, load(archOffset), unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: arch, Jt: 1}, refuse(unix.ENOSYS))
	filter = append(filter, load(numberOffset), test(unix.BPF_JGE, x32, 1), refuse(unix.ENOSYS))

	// The kernel's keyrings hold logins, and io_uring would make sockets past this filter. Programs do without either.
	for _, number := range []uint32{unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_IO_URING_SETUP} {
		filter = append(filter, test(unix.BPF_JEQ, number, 1), refuse(unix.ENOSYS))
	}
	for _, call := range []struct{ number, argument, value uint32 }{
		{unix.SYS_IOCTL, 1, unix.TIOCSTI},   // types into a terminal
		{unix.SYS_IOCTL, 1, unix.TIOCLINUX}, // pastes into a console
		{unix.SYS_SOCKET, 0, unix.AF_VSOCK}, // leads to a virtual machine's own host
	} {
		filter = append(filter, load(numberOffset), test(unix.BPF_JEQ, call.number, 3),
			load(argsOffset+8*call.argument), test(unix.BPF_JEQ, call.value, 1), refuse(unix.EPERM))
	}
	return append(filter, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
}
