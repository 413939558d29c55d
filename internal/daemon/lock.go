package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/reins/reins/internal/base/disk"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/host/launch"
)

const (
	roleHub  = "hub"
	roleHost = "host"

	lockPoll = 10 * time.Millisecond
	lockTime = 500 * time.Millisecond // outlasts a probe, and a process that has just been killed
	exitTime = 30 * time.Second

	watchEvery = 500 * time.Millisecond
)

// roleLock is a role that this process has on a home.
type roleLock struct {
	lock    *flock.Flock
	file    disk.Anchor
	pidFile string
}

type locks []roleLock

// gone reports whether the home is not in its place just now. Nothing can then find this process, or keep a second from starting.
func (all locks) gone() bool {
	return slices.ContainsFunc(all, func(l roleLock) bool { return l.file.Missing() })
}

// watch fails once they are gone for good.
func (all locks) watch(ctx context.Context) error {
	for !slices.ContainsFunc(all, func(l roleLock) bool { return l.file.StaysMissing(ctx) }) {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(watchEvery):
		}
	}
	return home.ErrGone
}

func (all locks) release() {
	for _, l := range slices.Backward(all) {
		if !l.file.Missing() { // else the file is another's
			_ = os.Remove(l.pidFile)
		}
		_, _ = l.file.Close(), l.lock.Close()
	}
}

func lock(ctx context.Context, dir home.Dir, role string) (roleLock, error) {
	ctx, cancel := context.WithTimeout(ctx, lockTime)
	defer cancel()
	l := flock.New(dir.Path(role + ".lock"))
	if _, err := l.TryLockContext(ctx, lockPoll); errors.Is(err, context.DeadlineExceeded) {
		return roleLock{}, fmt.Errorf("a %s is already running on %s (pid %d): use it, or end it with `reins down`", role, dir, pidOf(dir, role))
	} else if err != nil {
		return roleLock{}, fmt.Errorf("lock %s: %w", l.Path(), err)
	}
	// The pid means something only while the lock is held.
	taken := roleLock{lock: l, pidFile: dir.Path(role + ".pid")}
	err := os.WriteFile(taken.pidFile, []byte(strconv.Itoa(os.Getpid())+"\n"), 0o600)
	if err == nil {
		taken.file, err = disk.OpenAnchor(l.Path())
	}
	if err != nil {
		return roleLock{}, errors.Join(err, l.Close())
	}
	return taken, nil
}

func pidOf(dir home.Dir, role string) int {
	data, _ := os.ReadFile(dir.Path(role + ".pid"))
	pid, _ := strconv.Atoi(strings.TrimSpace(string(data))) // 0: not known
	return pid
}

func held(dir home.Dir, role string) (bool, error) {
	// It must not make the file: the home may be on its way out, as a demo's is.
	l := flock.New(dir.Path(role+".lock"), flock.SetFlag(os.O_RDONLY))
	defer l.Close()
	free, err := l.TryLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !free, err
}

// HostRuns reports whether one is known to run on a home.
func HostRuns(dir home.Dir) bool {
	running, err := held(dir, roleHost)
	return running && err == nil
}

// Stopped says what [Down] found running.
type Stopped struct {
	Agents int  `json:"agents"`
	Host   bool `json:"host"`
	Hub    bool `json:"hub"`

	TerminalsLeft int `json:"terminals_left"` // of reins codex, whose servers go on running
}

// Down ends the agents, the host and the hub of a home, and returns once they are gone.
func Down(ctx context.Context, dir home.Dir) (Stopped, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*exitTime)
	defer cancel()
	// The agents go first, while a host can still report their end; and last, for any started meanwhile.
	stopped := Stopped{Agents: launch.LiveAgents(dir), TerminalsLeft: launch.LiveTerminals(dir)}
	_ = launch.EndAgents(ctx, dir)
	hubRuns, err := held(dir, roleHub)
	if err != nil {
		return stopped, err
	}
	hostPID := pidOf(dir, roleHost)
	var hostErr, hubErr error
	stopped.Host, hostErr = terminate(ctx, dir, roleHost)
	// A second signal would kill a process that runs both, and is on its way out.
	stopped.Hub = hubRuns
	if !stopped.Host || pidOf(dir, roleHub) != hostPID {
		_, hubErr = terminate(ctx, dir, roleHub)
	}
	return stopped, errors.Join(hostErr, hubErr, launch.EndAgents(ctx, dir))
}

// terminate reports whether the role was running.
func terminate(ctx context.Context, dir home.Dir, role string) (bool, error) {
	if running, err := held(dir, role); err != nil || !running {
		return false, err
	}
	pid := pidOf(dir, role)
	if pid <= 0 {
		return true, fmt.Errorf("the %s is just starting or stopping: try again", role)
	}
	process, err := os.FindProcess(pid)
	if err != nil {
		return true, err
	}
	if err := process.Signal(syscall.SIGTERM); err != nil && !errors.Is(err, os.ErrProcessDone) {
		// Windows has no such signal, and a hub loses nothing by being killed.
		if err := process.Kill(); err != nil {
			return true, fmt.Errorf("stop the %s (pid %d): %w", role, pid, err)
		}
	}
	for deadline := time.Now().Add(exitTime); ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(lockPoll) {
		if running, err := held(dir, role); err != nil || !running && !proc.Running(pid) {
			return true, err
		}
	}
	return true, fmt.Errorf("the %s (pid %d) did not exit; killing it loses nothing", role, pid)
}
