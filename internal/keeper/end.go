package keeper

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/reins/reins/internal/base/proc"
)

// End returns nil once no process of the run in dir is left. It stops a living
// keeper, and ends what a dead one left behind: the recorded agent, whatever
// carries the run's [EnvRun], and their descendants. The journal stays.
func End(ctx context.Context, dir string) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("end run in %s: %w", dir, err)
		}
	}()
	abs, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	for Alive(abs) {
		if err := stopKeeper(ctx, abs); err != nil && !errors.Is(err, ErrGone) {
			return err
		}
	}
	if Finished(abs) {
		return nil
	}
	return endOrphans(ctx, abs)
}

// Finished reports whether the keeper of dir has seen its run to the end. It journals the exit just after that.
func Finished(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, doneFile))
	return err == nil
}

// Reset is [End], and then removes the record of that agent, so that [Start]
// starts another. The caller's own files stay. After a crash it must be repeated.
func Reset(ctx context.Context, dir string) error {
	if err := End(ctx, dir); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		name := entry.Name()
		if name == agentFile || name == doneFile || strings.HasPrefix(name, segmentPrefix) || strings.HasPrefix(name, spoolPrefix) {
			err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
		}
	}
	if err != nil {
		return fmt.Errorf("reset run: %w", err)
	}
	return nil
}

// stopKeeper returns ErrGone once the keeper has exited, or nil if the
// connection broke before that.
func stopKeeper(ctx context.Context, dir string) error {
	c, err := Dial(ctx, dir)
	if err != nil {
		return err
	}
	defer func() { _ = c.Close() }()
	defer context.AfterFunc(ctx, func() { _ = c.Close() })()
	for err = c.Stop(); err == nil; {
		err = c.Wait()
	}
	if errors.Is(err, ErrGone) {
		return err
	}
	return context.Cause(ctx)
}

func endOrphans(ctx context.Context, dir string) error {
	agent, err := Agent(dir)
	if err != nil {
		return err
	}
	tree := proc.NewTree(marker(dir), agent)
	// Note its children while they still have a parent to be known by.
	if _, err := tree.Members(); err != nil {
		return err
	}
	if agent.Signal(syscall.SIGTERM) == nil {
		grace, cancel := context.WithTimeout(ctx, DefaultGrace)
		defer cancel()
		proc.Await(grace, agent)
	}
	return tree.End(ctx, treeGrace)
}

// Agent returns the process that the keeper of dir started, or the zero value.
func Agent(dir string) (proc.ID, error) {
	text, err := os.ReadFile(filepath.Join(dir, agentFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return proc.ID{}, err
	}
	var id proc.ID
	var boot string
	// A keeper killed as it started the agent leaves the file empty.
	if n, _ := fmt.Sscanf(string(text), agentFormat, &id.PID, &id.Start, &boot); n != 3 || boot != proc.Boot() {
		return proc.ID{}, nil
	}
	return id, nil
}

// Strays counts the run's processes that the agent has let go of, such as a server started with nohup.
func Strays(dir string) (int, error) {
	agent, err := Agent(dir)
	if err != nil {
		return 0, err
	}
	own, err := proc.NewTree("", agent).Members()
	if err != nil {
		return 0, err
	}
	all, err := proc.NewTree(marker(dir), agent).Members()
	return len(slices.DeleteFunc(all, func(id proc.ID) bool { return slices.Contains(own, id) })), err
}
