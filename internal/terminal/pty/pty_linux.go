package pty

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/base/proc"
)

const (
	glance = 50 * time.Millisecond
	// suspendTime is how long after Ctrl-Z an agent may take to stop.
	suspendTime = 10 * time.Second
	// drainTime bounds the wait for the last output. It ends sooner once no process has the terminal.
	drainTime = 2 * time.Second
)

// ctrlZ knows that key in its plain form, and in those of the two protocols that agents turn on.
var ctrlZ = lazy.MustCompile(`\x1a|\x1b\[122[:\d]*;\d|\x1b\[27;\d+;122~`)

// Relay joins a job's terminal to the person's.
type Relay struct {
	job    Job
	outer  *os.File // the person's; nil if there is none, and then nothing is relayed
	master *os.File
	modes  *term.State // as the shell had them, if keys are relayed

	drained chan struct{}
	stop    context.CancelFunc
	running sync.WaitGroup
}

// Start starts a job. The caller waits for its command, and then calls [Relay.Drain] and [Relay.Close] from the same goroutine.
func Start(job Job) (_ *Relay, err error) {
	runtime.LockOSThread() // the kernel kills the job when this thread ends
	ctx, stop := context.WithCancel(context.Background())
	r := &Relay{job: job, stop: stop, drained: make(chan struct{})}
	defer func() {
		if err != nil {
			r.Close()
		}
	}()
	cmd, files := job.Cmd, []*os.File{os.Stdin, os.Stdout, os.Stderr}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	var inner *os.File
	for fd, f := range files {
		if !term.IsTerminal(fd) {
			continue
		}
		if inner == nil {
			if r.master, inner, err = openLike(fd); err != nil {
				return nil, fmt.Errorf("make a terminal for the sandbox: %w", err)
			}
			defer inner.Close()
		}
		r.outer, files[fd] = f, inner
		cmd.SysProcAttr.Setctty, cmd.SysProcAttr.Ctty = true, fd
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = files[0], files[1], files[2]
	if inner == nil {
		close(r.drained)
		return r, cmd.Start()
	}
	r.followSize(ctx)
	if files[0] == inner {
		if r.modes, err = term.MakeRaw(0); err != nil {
			return nil, err
		}
		r.running.Go(func() { r.passKeys(ctx) })
	}
	go func() {
		defer close(r.drained)
		_, _ = io.Copy(r.outer, r.master)    // until either side has gone
		_, _ = io.Copy(io.Discard, r.master) // or an agent that is hung up on could not write its last, and exit
	}()
	return r, cmd.Start()
}

// openLike returns the two ends of a new terminal that has another's settings.
func openLike(other int) (master, inner *os.File, err error) {
	settings, err := unix.IoctlGetTermios(other, unix.TCGETS)
	if err != nil {
		return nil, nil, err
	}
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	master = os.NewFile(uintptr(fd), "terminal")
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	if err = errors.Join(err, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0), unix.IoctlSetTermios(fd, unix.TCSETS, settings)); err == nil {
		inner, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	}
	return master, inner, err
}

func (r *Relay) followSize(ctx context.Context) {
	changed := make(chan os.Signal, 1)
	signal.Notify(changed, syscall.SIGWINCH, syscall.SIGCONT) // a job that is suspended hears of no change
	r.resize()
	r.running.Go(func() {
		defer signal.Stop(changed)
		for {
			select {
			case <-ctx.Done():
				return
			case <-changed:
				r.resize()
			}
		}
	})
}

func (r *Relay) resize() {
	size, err := unix.IoctlGetWinsize(int(r.outer.Fd()), unix.TIOCGWINSZ)
	if raw, closed := r.master.SyscallConn(); err == nil && closed == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, size) }) // the agent may have gone
	}
}

// passKeys suspends this process when the agent stops, but only after Ctrl-Z.
// Else a script could bring the shell to the front just as a remote prompt is typed.
func (r *Relay) passKeys(ctx context.Context) {
	var suspendBy time.Time
	for keys := make([]byte, 32<<10); ctx.Err() == nil; {
		if time.Now().Before(suspendBy) && r.suspendWithAgent() {
			suspendBy = time.Time{}
		}
		if ready, _ := unix.Poll([]unix.PollFd{{Fd: 0, Events: unix.POLLIN}}, int(glance.Milliseconds())); ready <= 0 { // a read could not be ended
			continue
		}
		n, err := os.Stdin.Read(keys)
		if err != nil {
			return
		}
		if ctrlZ().Match(keys[:n]) {
			suspendBy = time.Now().Add(suspendTime)
		}
		_, _ = r.master.Write(keys[:n]) // those that come after the agent's end are dropped
	}
}

// suspendWithAgent reports whether the agent had stopped. If so, it returns once the person has resumed both.
func (r *Relay) suspendWithAgent() bool {
	agent, err := proc.Find(r.job.Agent())
	if err != nil || !agent.Stopped {
		return false
	}
	time.Sleep(glance) // for its last output
	r.restore()
	_ = unix.Kill(0, unix.SIGTSTP) // without a shell to go back to, the kernel drops it
	time.Sleep(glance)             // another thread may be the one that takes it
	_, _ = term.MakeRaw(0)         // it has worked before
	r.resize()
	_ = unix.Kill(-agent.Group, unix.SIGCONT) // it may have been killed meanwhile
	return true
}

// restore also drops what is unread, such as the terminal's replies to the agent: a shell would take those for keys.
func (r *Relay) restore() {
	if r.modes != nil {
		_, _ = unix.IoctlSetInt(0, unix.TCFLSH, unix.TCIFLUSH), term.Restore(0, r.modes) // the terminal may have gone
	}
}

// Drain returns once the job's last output has been shown. Until [Relay.Close], no key reaches the shell.
func (r *Relay) Drain() {
	select {
	case <-r.drained:
	case <-time.After(drainTime):
	}
}

// Close gives the person's terminal back.
func (r *Relay) Close() {
	r.stop()
	if r.master != nil {
		_ = r.master.Close()
	}
	r.running.Wait()
	r.restore()
}
