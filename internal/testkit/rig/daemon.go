package rig

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
)

// Daemon is a running reins up, hub or host.
type Daemon struct {
	m      *Machine
	cmd    *exec.Cmd
	exited chan struct{}
	stdout string // a file's name in the home
}

// Serve starts a daemon, and returns once it has greeted.
func (m *Machine) Serve(args ...string) *Daemon {
	m.T.Helper()
	log, err := os.OpenFile(filepath.Join(m.Home, "daemon.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	testkit.Check(m.T, err)
	defer log.Close()
	stdout, err := os.CreateTemp(m.Home, "greeting")
	testkit.Check(m.T, err)
	defer stdout.Close()

	cmd := exec.Command(filepath.Join(m.Bin, "reins"), args...) // takeDown ends it
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = m.Env, m.Work, stdout, log
	cmd.SysProcAttr = m.user
	testkit.Check(m.T, cmd.Start())
	d := &Daemon{m: m, cmd: cmd, exited: make(chan struct{}), stdout: filepath.Base(stdout.Name())}
	go func() {
		_ = cmd.Wait() // the status is in cmd
		close(d.exited)
	}()
	testkit.Eventually(m.T, "reins "+args[0]+" to start", func() bool {
		select {
		case <-d.exited:
			m.T.Fatalf("reins %q exited at start", args)
		default:
		}
		return strings.HasSuffix(d.Greeting(), "\n")
	})
	return d
}

// Up starts a hub and a host in one process.
func (m *Machine) Up(args ...string) *Daemon {
	m.T.Helper()
	return m.Serve(append([]string{"up", "--listen", m.Addr}, args...)...)
}

// Hub starts a hub alone.
func (m *Machine) Hub(args ...string) *Daemon {
	m.T.Helper()
	return m.Serve(append([]string{"hub", "--listen", m.Addr}, args...)...)
}

// Join pairs a host with the machine's hub, which it reaches at addr, and waits until it is online.
func (m *Machine) Join(addr string) *Daemon {
	m.T.Helper()
	d := m.Serve("host", "--hub", "http://"+addr, "--code", JSON[api.PairCode](m, "pair").Code, "--name", "desk")
	m.AwaitOnline(true)
	return d
}

// AwaitOnline waits until the hub has a host online, or none.
func (m *Machine) AwaitOnline(online bool) {
	m.T.Helper()
	testkit.Eventually(m.T, "the host to come or go", func() bool {
		hosts, err := m.Client().Hosts(m.T.Context())
		return err == nil && slices.ContainsFunc(hosts, func(h api.Host) bool { return h.Online }) == online
	})
}

// Greeting returns what the daemon has printed on stdout.
func (d *Daemon) Greeting() string { return d.m.ReadFile(d.stdout) }

// Signal sends sig, waits for the daemon to exit, and returns its status.
func (d *Daemon) Signal(sig syscall.Signal) int {
	d.m.T.Helper()
	testkit.Check(d.m.T, d.cmd.Process.Signal(sig))
	<-d.exited
	return d.cmd.ProcessState.ExitCode()
}

// Kill is SIGKILL.
func (d *Daemon) Kill() {
	d.m.T.Helper()
	d.Signal(syscall.SIGKILL)
}

// Exit waits for the daemon to exit by itself, and returns its status.
func (d *Daemon) Exit() int {
	d.m.T.Helper()
	select {
	case <-d.exited:
	case <-time.After(testkit.Patience):
		d.m.T.Fatal("reins did not exit")
	}
	return d.cmd.ProcessState.ExitCode()
}

// Freeze stops the daemon, as a machine that hangs does, until the result is called.
func (d *Daemon) Freeze() (thaw func()) {
	d.m.T.Helper()
	testkit.Check(d.m.T, d.cmd.Process.Signal(syscall.SIGSTOP))
	return func() { testkit.Check(d.m.T, d.cmd.Process.Signal(syscall.SIGCONT)) }
}
