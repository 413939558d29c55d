package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/reins/reins/internal/workspace"
)

const (
	snapshotFiles   = 50_000
	snapshotRepeats = 4 // in each round
	snapshotTarget  = 2.0
)

// snapshotCost times the two snapshots of a turn that edits three files and adds one, beside `git status`.
// No command of reins does only that, so it calls what the host does.
func snapshotCost(ctx context.Context, l *lab) error {
	return l.inScratch(ctx, func(ctx context.Context, s *scratch) error {
		shell := func(script string) error {
			cmd := exec.CommandContext(ctx, "sh", "-ec", script)
			cmd.Dir, cmd.Env, cmd.Stderr = s.work, s.env, s.log
			return cmd.Run()
		}
		if err := writeSources(s.work, snapshotFiles, "first"); err != nil {
			return err
		}
		if err := shell(commitAll + "; sleep 1; git status"); err != nil { // git trusts no file that is as new as its index
			return err
		}
		// The host's git reads the settings of the process's user.
		if err := errors.Join(os.Setenv("GIT_CONFIG_GLOBAL", os.DevNull), os.Setenv("GIT_CONFIG_NOSYSTEM", "1")); err != nil {
			return err
		}
		var (
			first, starts, ends, gits samples
			err                       error
		)
		timed := func(into *samples, do func() error) {
			start := time.Now()
			err = errors.Join(err, do())
			into.add(millis(time.Since(start)))
		}
		inHistory := func(do func(*workspace.History) error) func() error {
			return func() error {
				h, err := workspace.Snapshots(filepath.Join(filepath.Dir(s.work), "snapshots")).Open("bench")
				if err != nil {
					return err
				}
				return do(h)
			}
		}
		for n := 0; n <= s.rounds*snapshotRepeats && err == nil; n++ {
			key, into := strconv.Itoa(n), &starts
			if n == 0 {
				into = &first
			}
			timed(into, inHistory(func(h *workspace.History) error {
				_, err := h.BeginTurn(ctx, workspace.TurnStart{Key: key, Top: s.work})
				return err
			}))
			err = errors.Join(err, shell("for n in 0 1 2; do echo "+key+" >>src/part0/file$n.go; done; echo new >src/new"+key))
			timed(&ends, inHistory(func(h *workspace.History) error {
				err := h.EndTurn(ctx, key, s.work, workspace.Mark{})
				if files := h.List().Turns[n].Files; files != 4 {
					return errors.Join(err, fmt.Errorf("the snapshot has %d changed files", files))
				}
				return err
			}))
			timed(&gits, func() error { return shell("exec git status") })
		}
		if err != nil {
			return err
		}
		fmt.Printf("%d files: git status %s ms. A session's first snapshot %s ms\n", snapshotFiles, gits, first)
		for _, one := range []struct {
			name  string
			times samples
		}{{"Before", starts}, {"After", ends}} {
			ratio := one.times.median() / gits.median()
			fmt.Printf("%s a turn %s ms. Ratio %.2f, target at most %.0f, met: %v\n", one.name, one.times, ratio, snapshotTarget, ratio <= snapshotTarget)
		}
		return nil
	})
}
