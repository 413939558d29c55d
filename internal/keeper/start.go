//go:build linux || darwin

package keeper

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// keeperEnv is all of a keeper's environment. It keeps the runtime small, and a
// race build from lingering for a second with the lock.
var keeperEnv = []string{"GOMAXPROCS=1", "GOGC=50", "GORACE=atexit_sleep_ms=0"}

// Start creates dir and runs "exe keeper dir", which must call [Main]. It
// returns once the keeper listens, or has journalled why the agent could not
// start. If an agent has been started for dir, it starts nothing and returns
// nil, so it may be repeated after a crash at any moment.
func Start(exe, dir string, spec Spec) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("start keeper in %s: %w", dir, err)
		}
	}()
	abs, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(abs, 0o700); err != nil {
		return err
	}
	// The keeper inherits this lock, so from here until it exits there is no
	// moment at which a second one could start, or Alive could say no.
	lock, err := os.OpenFile(filepath.Join(abs, lockFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for !claimed(abs) {
		switch err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); {
		case err == nil && claimed(abs):
		case err == nil:
			return launch(ctx, exe, abs, lock, spec)
		case !errors.Is(err, syscall.EWOULDBLOCK):
			return os.NewSyscallError("flock", err)
		case !pause(ctx, pollEvery): // a probe, or a keeper that is coming up
			return errors.New("another keeper is starting and does not get ready")
		}
	}
	return nil
}

// Alive reports whether a keeper runs, or is starting, in dir. When it cannot
// tell it says yes, as nothing may be restarted on a guess.
func Alive(dir string) bool {
	lock, err := os.Open(filepath.Join(dir, lockFile))
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
	}
	defer func() { _ = lock.Close() }()
	// Shared, so that probes do not take each other for a keeper.
	return syscall.Flock(int(lock.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil
}

func claimed(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, agentFile))
	return err == nil
}

func launch(ctx context.Context, exe, dir string, lock *os.File, spec Spec) error {
	spec, err := resolve(spec)
	if err != nil {
		return err
	}
	if exe, err = locate(exe); err != nil {
		return err
	}
	stderr, err := os.OpenFile(filepath.Join(dir, logFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = stderr.Close() }()
	specR, specW, err := os.Pipe()
	if err != nil {
		return err
	}
	defer closeAll(specR, specW)
	readyR, readyW, err := os.Pipe()
	if err != nil {
		return err
	}
	defer closeAll(readyR, readyW)

	// This process only starts the keeper proper and exits, so that the keeper
	// is not our child and needs no reaping.
	cmd := exec.CommandContext(ctx, exe, "keeper", dir)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, keeperEnv, stderr
	cmd.ExtraFiles = []*os.File{lock, specR, readyW}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("run %s: %w%s", exe, err, lastWords(dir))
	}
	closeAll(specR, readyW)

	deadline, _ := ctx.Deadline()
	_ = specW.SetDeadline(deadline)
	_ = readyR.SetDeadline(deadline)
	_, writeErr := specW.Write(encodeSpec(spec))
	_, readErr := io.Copy(io.Discard, readyR) // closed when it is ready, or dead
	if claimed(dir) {
		return nil
	}
	return fmt.Errorf("the keeper did not get ready: %w%s", cmp.Or(readErr, writeErr, errors.New("it exited")), lastWords(dir))
}

// resolve fills in what depends on the caller, whose folder and environment the
// keeper does not share.
func resolve(spec Spec) (Spec, error) {
	// A program that is not found stays as it is, for the keeper to journal.
	if path, err := locate(spec.Path); err == nil {
		spec.Path = path
	}
	spec.JournalCap = max(cmp.Or(spec.JournalCap, DefaultJournalCap), minJournalCap)
	spec.Grace = max(cmp.Or(spec.Grace, DefaultGrace), time.Millisecond)
	var err error
	spec.Dir, err = filepath.Abs(spec.Dir)
	return spec, err
}

func locate(program string) (string, error) {
	if strings.Contains(program, "/") {
		return filepath.Abs(program)
	}
	return exec.LookPath(program)
}

// lastWords returns the end of the keeper's log, as the tail of an error.
func lastWords(dir string) string {
	text, _ := os.ReadFile(filepath.Join(dir, logFile))
	if text = bytes.TrimSpace(text[max(0, len(text)-512):]); len(text) == 0 {
		return ""
	}
	return ": " + string(text)
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}
