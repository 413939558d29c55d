package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/testkit"
)

const (
	scratchTime = 15 * time.Minute
	stopGrace   = 5 * time.Second
)

// scratch is a scratch home and a loopback port for one product, with every process started in it.
type scratch struct {
	*lab
	home, work string
	address    string
	client     client
	env        []string
	log        *os.File

	marker   string // in the environment, to find processes that detach
	started  []proc.ID
	children sync.WaitGroup
}

// inScratch runs fn in a new scratch home, for a bounded time, and leaves nothing of it.
func (l *lab) inScratch(ctx context.Context, fn func(context.Context, *scratch) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, scratchTime)
	defer cancel()
	s := &scratch{lab: l}
	if s.address, err = freeAddress(); err != nil {
		return err
	}
	if s.home, err = os.MkdirTemp(l.dir, "home-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(s.home)) }()
	s.work, s.marker, s.client = filepath.Join(s.home, "work"), "BENCH_SCRATCH="+s.home, newClient("http://"+s.address)
	s.env = append(testkit.Env(s.home, l.sink.URL, filepath.Dir(l.agent)), s.marker,
		"HTTP_PROXY="+l.sink.URL, "HTTPS_PROXY="+l.sink.URL, "NO_PROXY=127.0.0.1,localhost", "DO_NOT_TRACK=1")
	if err := os.Mkdir(s.work, 0o700); err != nil {
		return err
	}
	if s.log, err = os.Create(filepath.Join(s.home, "output.log")); err != nil {
		return err
	}
	defer s.log.Close()

	if err = fn(ctx, s); err != nil {
		output, _ := os.ReadFile(s.log.Name()) // only to explain err
		err = fmt.Errorf("%w\nthe end of its output:\n%s", err, text.Tail(string(output), 2<<10))
	}
	return errors.Join(err, s.stop())
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func (s *scratch) spawn(binary string, args ...string) error {
	cmd := exec.Command(binary, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.work, s.env, s.log, s.log
	if err := cmd.Start(); err != nil {
		return err
	}
	p, err := proc.Find(cmd.Process.Pid)
	s.children.Go(func() { _ = cmd.Wait() }) // one that dies early fails whatever waits for it
	if err != nil {
		return fmt.Errorf("start %s: %w", binary, err)
	}
	s.started = append(s.started, p.ID)
	return nil
}

// tree returns the processes that were started in it. A keeper detaches and drops its
// environment, so it is known as a member's parent that works inside the home.
func (s *scratch) tree() (*proc.Tree, error) {
	members, err := proc.NewTree(s.marker, s.started...).Members()
	if err != nil {
		return nil, err
	}
	roots := slices.Clone(members)
	for _, id := range members {
		child, _ := proc.Find(id.PID) // zero if it is gone, and so is its parent
		parent, _ := proc.Find(child.Parent)
		if cwd, _ := os.Readlink(procPath(parent.ID, "cwd")); strings.HasPrefix(cwd, s.home+"/") {
			roots = append(roots, parent.ID)
		}
	}
	return proc.NewTree(s.marker, roots...), nil
}

// stop ends every process of the scratch home, which can then be used again.
func (s *scratch) stop() error {
	ctx, cancel := context.WithTimeout(context.Background(), 4*stopGrace)
	defer cancel()
	s.client.http.CloseIdleConnections()
	tree, err := s.tree()
	if err == nil {
		err = tree.End(ctx, stopGrace)
	}
	if err != nil {
		return fmt.Errorf("stop: %w", err)
	}
	s.children.Wait()
	s.started = nil
	return nil
}
