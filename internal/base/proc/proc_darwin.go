package proc

import (
	"encoding/binary"
	"errors"
	"strings"

	"golang.org/x/sys/unix"
)

// Boot is empty on macOS, where start times are dates and an [ID] holds across
// boots.
func Boot() string { return "" }

// AdoptOrphans does nothing on macOS, which has no subreapers.
func AdoptOrphans() error { return nil }

const stateZombie = 5 // SZOMB in <sys/proc.h>

func list() ([]Process, error) {
	infos, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	if err != nil {
		return nil, err
	}
	var all []Process
	for i := range infos {
		if infos[i].Proc.P_stat != stateZombie && infos[i].Proc.P_pid > 0 {
			all = append(all, process(&infos[i]))
		}
	}
	return all, nil
}

func find(pid int) (Process, error) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	// The kernel's answer for an unknown pid is empty, which unix calls EIO.
	if errors.Is(err, unix.EIO) || errors.Is(err, unix.ESRCH) {
		return Process{}, ErrGone
	}
	if err != nil {
		return Process{}, err
	}
	if info.Proc.P_stat == stateZombie {
		return Process{}, ErrGone
	}
	return process(info), nil
}

func process(info *unix.KinfoProc) Process {
	return Process{
		ID:         ID{PID: int(info.Proc.P_pid), Start: uint64(info.Proc.P_starttime.Nano())},
		Parent:     int(info.Eproc.Ppid),
		Group:      int(info.Eproc.Pgid),
		Foreground: int(info.Eproc.Tpgid),
	}
}

func args(pid int) []string {
	words, _ := procargs(pid)
	return words
}

func environ(pid int) []string {
	_, env := procargs(pid)
	return env
}

// procargs reads kern.procargs2: the number of arguments, the program's path,
// padding, the arguments, and then the environment.
func procargs(pid int) (args, env []string) {
	raw, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(raw) < 4 {
		return nil, nil // gone, or not ours to read
	}
	argc := int(binary.NativeEndian.Uint32(raw))
	_, rest, _ := strings.Cut(string(raw[4:]), "\x00")
	words := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	return words[:min(argc, len(words))], words[min(argc, len(words)):]
}

func peer(fd int) (int, error) { return unix.GetsockoptInt(fd, unix.SOL_LOCAL, unix.LOCAL_PEERPID) }
