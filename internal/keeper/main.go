//go:build linux || darwin

package keeper

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/reins/reins/internal/base/disk"
)

// The descriptors that Start passes.
const (
	lockFD  = 3
	specFD  = 4
	readyFD = 5
)

// envDetached tells the keeper proper from the process that starts it.
const envDetached = "REINS_KEEPER"

// Main is the keeper process, and returns its exit code. The process must exit
// then: that ends the goroutines that serve hosts, and releases the lock.
func Main(dir string) int {
	log.SetFlags(0)
	if !holdsLock(dir) {
		log.Print("reins keeper is started by a host, never by hand")
		return 2
	}
	// Whatever the host inherited and leaked to us goes no further, and the
	// agent does not get the lock.
	err := closeOnExec()
	switch {
	case err != nil:
	case os.Getenv(envDetached) == "":
		err = detach(dir)
	default:
		err = keep(dir)
	}
	if err != nil {
		log.Print(err)
		return 1
	}
	return 0
}

func holdsLock(dir string) bool {
	var held, named syscall.Stat_t
	return syscall.Fstat(lockFD, &held) == nil && syscall.Stat(filepath.Join(dir, lockFile), &named) == nil &&
		held.Dev == named.Dev && held.Ino == named.Ino
}

func closeOnExec() error {
	fds, err := os.Open("/dev/fd")
	if err != nil {
		return err
	}
	defer closeAll(fds)
	names, err := fds.Readdirnames(0)
	for _, name := range names {
		if fd, err := strconv.Atoi(name); err == nil && fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}

func detach(dir string) error {
	_, err := syscall.ForkExec(os.Args[0], []string{os.Args[0], "keeper", dir}, &syscall.ProcAttr{
		Env:   append(os.Environ(), envDetached+"=1"),
		Files: []uintptr{0, 1, 2, lockFD, specFD, readyFD},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	return os.NewSyscallError("detach", err)
}

// keep runs the agent from its start to its exit record. The working folder is
// dir, which keeps the socket's path short.
func keep(dir string) error {
	// Catching these also undoes a nohup, which the agent would inherit.
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)

	specPipe := os.NewFile(specFD, "spec")
	spec, err := readSpec(specPipe)
	closeAll(specPipe)
	if err != nil {
		return fmt.Errorf("read what to run: %w", err)
	}
	srv, err := listen(stop)
	if err != nil {
		return err
	}
	defer srv.close()
	j, err := createJournal(".", spec.JournalCap, srv.wake)
	if err != nil {
		return err
	}
	lock, err := disk.OpenAnchor(filepath.Join(dir, lockFile))
	if err != nil {
		return err
	}
	defer lock.Close()
	// The point of no return: with this file, no other agent is ever started.
	claim, err := os.OpenFile(agentFile, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	a, err := startAgent(spec, marker(dir), claim)
	closeAll(claim)
	if err != nil {
		return finish(j, Status{Code: -1, Error: err.Error()}, true)
	}
	in := newFeeder(a.stdin, j)
	defer removeSpools()
	go in.run()
	go srv.serve(j, in)
	go watchFolder(lock, j, stop)
	_ = syscall.Close(readyFD)

	status, err := a.supervise(j, stop)
	if err != nil {
		log.Printf("end the agent's processes: %v", err)
	}
	return finish(j, status, err == nil)
}

// finish journals the exit. clean says that no process of the run is left.
func finish(j *journal, status Status, clean bool) error {
	if clean {
		_ = os.WriteFile(doneFile, nil, 0o600) // without it, End only looks harder
	}
	status.Error = status.Error[:min(len(status.Error), maxRecordData/8)]
	data, err := json.Marshal(status)
	if err != nil {
		return err
	}
	j.drain()
	return j.append(recordExit, data)
}
