package proc

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Boot names this boot of the machine. An [ID] stored under another Boot means
// nothing, as start times count from the boot.
func Boot() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(id))
}

// AdoptOrphans makes the caller the parent of every descendant whose own parent
// exits, so that none can leave its tree. The caller must reap them.
func AdoptOrphans() error {
	return os.NewSyscallError("become subreaper", unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

func list() ([]Process, error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	var all []Process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		switch p, err := find(pid); {
		case err == nil:
			all = append(all, p)
		case !errors.Is(err, ErrGone) && !errors.Is(err, fs.ErrPermission):
			return nil, err
		}
	}
	return all, nil
}

// Fields of /proc/PID/stat, counted from the one after the command's name.
const (
	statState   = 0
	statParent  = 1
	statGroup   = 2
	statFront   = 5
	statTimes   = 11 // four: its own and its children's, as user and as system
	statThreads = 17
	statStart   = 19
)

// clockTick is the unit of those times, whatever the kernel's own.
const clockTick = 10 * time.Millisecond

func find(pid int) (Process, error) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH) {
		return Process{}, ErrGone
	}
	if err != nil {
		return Process{}, err
	}
	// The name may itself hold spaces and parentheses.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= statStart {
		return Process{}, fmt.Errorf("process %d: short stat %q", pid, stat)
	}
	// The state is the first thread's, which may exit ahead of the others.
	state, threads := fields[statState], fields[statThreads]
	if state == "X" || threads == "0" || (state == "Z" && threads == "1") {
		return Process{}, ErrGone
	}
	parent, parentErr := strconv.Atoi(fields[statParent])
	start, startErr := strconv.ParseUint(fields[statStart], 10, 64)
	group, groupErr := strconv.Atoi(fields[statGroup])
	front, frontErr := strconv.Atoi(fields[statFront])
	if err := errors.Join(parentErr, startErr, groupErr, frontErr); err != nil {
		return Process{}, fmt.Errorf("process %d: %w", pid, err)
	}
	p := Process{ID: ID{PID: pid, Start: start}, Parent: parent, Group: group, Foreground: front, Stopped: state == "T"}
	for _, field := range fields[statTimes : statTimes+4] {
		ticks, _ := strconv.ParseInt(field, 10, 64) // the fields around it are numbers
		p.CPU += time.Duration(ticks) * clockTick
	}
	return p, nil
}

func args(pid int) []string {
	line, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline") // gone, or not ours to read
	return strings.FieldsFunc(string(line), func(r rune) bool { return r == 0 })
}

func environ(pid int) []string {
	env, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ") // gone, or not ours to read
	return strings.Split(string(env), "\x00")
}

func peer(fd int) (int, error) {
	cred, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, err
	}
	return int(cred.Pid), nil
}
