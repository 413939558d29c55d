//go:build linux || darwin

package keeper

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/reins/reins/internal/base/proc"
)

const (
	// killPatience bounds the wait for a process that SIGKILL does not end.
	killPatience = 10 * time.Second
	// maxDrain is more than a pipe holds. It bounds what is taken from a writer
	// that outlived the tree.
	maxDrain = 2 << 20
)

// agent is the keeper's child.
type agent struct {
	id                    proc.ID
	tree                  *proc.Tree
	grace                 time.Duration
	stdin, stdout, stderr *os.File

	status    Status        // set before exited is closed
	exited    chan struct{} // closed when the agent is reaped
	childless chan struct{} // closed when all that we adopted is reaped too
}

// startAgent starts the agent and writes its identity to claim. On failure the
// keeper exits, which closes the pipes.
func startAgent(spec Spec, mark string, claim io.Writer) (*agent, error) {
	if !filepath.IsAbs(spec.Path) {
		return nil, fmt.Errorf("run %q: not found on PATH", spec.Path)
	}
	// ForkExec would blame the program for a missing folder.
	if err := unix.Access(spec.Dir+"/.", unix.X_OK); err != nil {
		return nil, fmt.Errorf("enter %s: %w", spec.Dir, err)
	}
	self, err := proc.Find(os.Getpid())
	if err != nil {
		return nil, err
	}
	if err := proc.AdoptOrphans(); err != nil {
		log.Print(err) // the marker still finds most of them
	}
	var reads, writes [3]*os.File
	for i := range 3 {
		if reads[i], writes[i], err = os.Pipe(); err != nil {
			return nil, err
		}
	}
	defer closeAll(reads[0], writes[1], writes[2])
	pid, err := syscall.ForkExec(spec.Path, append([]string{spec.Path}, spec.Args...), &syscall.ProcAttr{
		Dir:   spec.Dir,
		Env:   lastWins(append(spec.Env, mark)),
		Files: []uintptr{reads[0].Fd(), writes[1].Fd(), writes[2].Fd()},
		// In a session of its own, a signal to its group does not reach us.
		Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return nil, fmt.Errorf("run %s: %w", spec.Path, err)
	}
	child, _ := proc.Find(pid) // zero if it has exited already
	if _, err := fmt.Fprintf(claim, agentFormat, child.PID, child.Start, proc.Boot()); err != nil {
		log.Printf("record agent: %v", err)
	}
	a := &agent{
		id: child.ID, tree: proc.NewTree(mark, self.ID), grace: spec.Grace,
		stdin: writes[0], stdout: reads[1], stderr: reads[2],
		exited: make(chan struct{}), childless: make(chan struct{}),
	}
	go a.reap(pid)
	return a, nil
}

// lastWins keeps the last entry of each name, as os/exec does. Programs differ
// in which of two they would read.
func lastWins(env []string) []string {
	var kept []string
	seen := map[string]bool{}
	for _, entry := range slices.Backward(env) {
		if name, _, _ := strings.Cut(entry, "="); !seen[name] {
			seen[name] = true
			kept = append(kept, entry)
		}
	}
	slices.Reverse(kept)
	return kept
}

// reap collects the agent and every orphan that we adopt.
func (a *agent) reap(agentPID int) {
	defer close(a.childless)
	for {
		var ws syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &ws, 0, nil); {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return
		case pid == agentPID:
			agentPID = 0 // an orphan may get this pid next
			a.status.Code = ws.ExitStatus()
			if ws.Signaled() {
				if a.status.Signal = unix.SignalName(ws.Signal()); a.status.Signal == "" {
					a.status.Signal = ws.Signal().String()
				}
			}
			close(a.exited)
		}
	}
}

// supervise journals the agent's output until it exits or stop fires, ends its
// tree, and returns after the last output. The error names what is left of it.
func (a *agent) supervise(j *journal, stop <-chan os.Signal) (Status, error) {
	var pumps sync.WaitGroup
	pumps.Go(func() { pump(a.stdout, j, recordStdout) })
	pumps.Go(func() { pump(a.stderr, j, recordStderr) })

	stopped := false
	select {
	case <-a.exited:
		j.outwaitDisk()
		go func() { // it ends with the process
			<-stop
			j.stopping()
		}()
	case <-stop:
		j.stopping()
		j.markStop()
		// Without a subreaper, children are known only by their parent.
		_, _ = a.tree.Members()
		// Alone at first: it knows best how to end what it started.
		stopped = !errors.Is(a.id.Signal(syscall.SIGTERM), proc.ErrGone)
		select {
		case <-a.exited:
		case <-time.After(a.grace):
		}
	}
	closeAll(a.stdin)
	err := a.endTree()

	j.drain()
	_ = a.stdout.SetReadDeadline(time.Now())
	_ = a.stderr.SetReadDeadline(time.Now())
	pumps.Wait()

	status := Status{Code: -1}
	select {
	case <-a.exited:
		status = a.status
	default: // not even SIGKILL ended it
	}
	status.Stopped = stopped
	return status, err
}

// endTree goes on until we have no child, which unlike a listing cannot miss a
// process that keeps forking.
func (a *agent) endTree() error {
	grace := min(a.grace, treeGrace)
	ctx, cancel := context.WithTimeout(context.Background(), grace+killPatience)
	defer cancel()
	for ; ctx.Err() == nil; grace = 0 {
		if err := a.tree.End(ctx, grace); err != nil {
			return err
		}
		select {
		case <-a.childless:
			return nil
		case <-time.After(20 * time.Millisecond):
		}
	}
	return errors.New("a child is left that cannot be found")
}

// pump journals a pipe until its end. After a read deadline it takes only what
// is there, as something outside the tree may hold the pipe open for ever.
func pump(pipe *os.File, j *journal, kind byte) {
	buf := make([]byte, maxRecordData)
	for {
		n, err := pipe.Read(buf)
		if err != nil {
			break
		}
		if j.append(kind, buf[:n]) != nil {
			return
		}
	}
	raw, err := pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		for left := maxDrain; left > 0; {
			n, _ := syscall.Read(int(fd), buf) // the pipe does not block
			if n <= 0 || j.append(kind, buf[:n]) != nil {
				return
			}
			left -= n
		}
	})
}
