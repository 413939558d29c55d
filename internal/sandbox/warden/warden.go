//go:build linux

package warden

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/sandbox"
)

// The descriptors that bubblewrap is given, after the standard three.
const (
	handoverFD = 3
	argsFD     = 4
)

// Main is `reins sandbox DIR COMMAND...`, and returns its exit code.
func Main(args []string) int {
	if len(args) < 2 {
		fmt.Fprintln(os.Stderr, "reins sandbox is started by a host; use `reins run --sandboxed`")
		return 2
	}
	switch args[0] {
	case enterFlag:
		return enter(args[1:])
	case RestrictFlag:
		return restrictAndRun(args[1:])
	}
	_ = os.Unsetenv("GOMAXPROCS") // it is [OneProcessor]
	debug.SetGCPercent(50)
	// The kernel ends the sandbox when the thread that started it ends.
	runtime.LockOSThread()

	dir := sandbox.Dir(args[0])
	code, failure := (&warden{dir: dir}).run(args[1:])
	if failure != nil {
		if dir.Write(sandbox.FailureFile, failure) != nil || term.IsTerminal(2) {
			fmt.Fprintln(os.Stderr, "reins:", failure.Message)
		}
		return failedCode
	}
	return code
}

// failedCode is the exit status of a sandbox that could not be made, or kept.
const failedCode = 125

// warden is the process that stays outside a sandbox for as long as that lasts.
type warden struct {
	dir  sandbox.Dir
	plan sandbox.Plan
}

func unavailable(err error) *api.Failure {
	return &api.Failure{
		Code:    api.CodeSandboxUnavailable,
		Message: "The sandbox could not be made, so the agent was not started: " + err.Error() + ".",
	}
}

func (w *warden) run(command []string) (code int, failure *api.Failure) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGHUP)
	// A terminal sends these to bubblewrap too, which inherits this. They are for the agent.
	signal.Ignore(syscall.SIGINT, syscall.SIGQUIT)

	if err := w.dir.Read(sandbox.PlanFile, &w.plan); err != nil {
		return 0, unavailable(err)
	}
	door, err := openDoor(w.dir, w.plan)
	if err != nil {
		return 0, unavailable(err)
	}
	logins := copyLogins(w.plan.Logins)
	defer logins.sync()
	bwrap, handover, err := w.start(command)
	if err != nil {
		return 0, unavailable(err)
	}
	exited := make(chan struct{})
	go func() { defer close(exited); _ = bwrap.Wait() }() // its state says how
	defer func() { _ = bwrap.Process.Kill(); <-exited }() // and the kernel then ends all that is inside

	inside, err := receive(handover)
	if err != nil {
		return 0, unavailable(err)
	}
	watch, err := watchWalls(inside.mounts, w.plan.Walls.Held)
	if err = cmp.Or(err, w.dir.Write(sandbox.AgentFile, inside.agent), w.serveNetwork(ctx, inside)); err != nil {
		return 0, unavailable(err)
	}
	go door.serve(ctx)
	go logins.keep(ctx)
	if err := release(handover); err != nil {
		return 0, unavailable(err)
	}
	return supervise(bwrap, inside.agent, stop, exited, watch)
}

// supervise returns when the agent has exited, or has to be ended.
func supervise(bwrap *exec.Cmd, agent proc.ID, stop <-chan os.Signal, exited <-chan struct{}, gone <-chan string) (int, *api.Failure) {
	for {
		select {
		case sig := <-stop:
			_ = agent.Signal(sig.(syscall.Signal)) // it may have gone by itself
		case path := <-gone:
			return 0, &api.Failure{Code: api.CodeSandboxBroken, Message: path + " was replaced or removed outside the sandbox, " +
				"which could then no longer guard it, so the agent was ended. Resume the session to carry on in a new one."}
		case <-exited:
			if code := bwrap.ProcessState.ExitCode(); code >= 0 {
				return code, nil
			}
			return 128 + int(bwrap.ProcessState.Sys().(syscall.WaitStatus).Signal()), nil
		}
	}
}

// start starts bubblewrap, and returns the socket on which the first process inside reports.
func (w *warden) start(command []string) (_ *exec.Cmd, handover int, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, 0, err
	}
	theirs := os.NewFile(uintptr(pair[1]), "handover")
	defer theirs.Close()
	args, err := argsFile(append(w.plan.Args, "--chdir", w.plan.Cwd))
	if err != nil {
		return nil, 0, err
	}
	defer args.Close()
	entering := []string{"--args", fmt.Sprint(argsFD), sandbox.InnerReins, sandbox.Command, enterFlag}
	cmd := exec.Command(w.plan.Bubblewrap, append(entering, command...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = os.Stdin, os.Stdout, os.Stderr, []*os.File{theirs, args}
	cmd.Env, cmd.Dir, cmd.SysProcAttr = withoutProxies(os.Environ()), "/", inFront()
	// The kernel then says who has sent each message, by the pid that it has out here.
	err = unix.SetsockoptInt(pair[0], unix.SOL_SOCKET, unix.SO_PASSCRED, 1)
	return cmd, pair[0], errors.Join(err, cmd.Start())
}

// argsFile keeps hundreds of arguments out of the list of processes.
func argsFile(args []string) (*os.File, error) {
	fd, err := unix.MemfdCreate("arguments", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	f := os.NewFile(uintptr(fd), "arguments")
	var data bytes.Buffer
	for _, arg := range args {
		data.WriteString(arg + "\x00")
	}
	_, err = f.WriteAt(data.Bytes(), 0)
	return f, err
}

// withoutProxies drops the machine's own proxy, which is the warden's to use and may have a password.
func withoutProxies(env []string) (kept []string) {
	for _, entry := range env {
		if name, _, _ := strings.Cut(entry, "="); !strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			kept = append(kept, entry)
		}
	}
	return kept
}
