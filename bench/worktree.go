package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/reins/reins/api"
)

const (
	worktreeFiles  = 50_000
	worktreeTarget = 1.2
	// worktreeSetup is short, so that it hides nothing of what reins adds.
	worktreeSetup = "mkdir node_modules && cp .env node_modules/ready"
)

// worktreeCost times a session in a new worktree, until its set-up has succeeded, beside the same steps by hand.
func worktreeCost(ctx context.Context, l *lab) error {
	return l.inScratch(ctx, func(ctx context.Context, s *scratch) error {
		shell := func(script string) error {
			cmd := exec.CommandContext(ctx, "sh", "-ec", script)
			cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.work, s.env, s.log, s.log
			return cmd.Run()
		}
		if err := writeSources(s.work, worktreeFiles, "first"); err != nil {
			return err
		}
		if err := shell(`printf '.env\nnode_modules\n' >.gitignore; echo .env >.worktreeinclude; echo KEY=1 >.env
			echo 'setup = "` + worktreeSetup + `"' >.reins.toml; git init -q -b main; git add .
			git -c gc.auto=0 -c user.name=bench -c user.email=bench@example.invalid commit -qm first; git gc -q; ` + s.reins + ` trust`); err != nil {
			return err
		}
		if _, err := s.start(ctx, reinsUp{s}); err != nil {
			return err
		}
		var ours, gits samples
		for round := range s.rounds {
			key := fmt.Sprint("k", round)
			steps := []func() error{
				func() error { return timeWorktree(ctx, s, key, &ours) },
				func() error {
					script := "git worktree add -q -b KEY ../KEY; cp .env ../KEY; cd ../KEY; " + worktreeSetup
					return timeSettled(&gits, func() error { return shell(strings.ReplaceAll(script, "KEY", key)) })
				},
			}
			if err := errors.Join(steps[round%2](), steps[1-round%2]()); err != nil {
				return err
			}
		}
		ratio := ours.median() / gits.median()
		fmt.Printf("%d files: reins %s ms, git worktree add and the set-up %s ms. Ratio %.2f, target at most %.1f, met: %v\n",
			worktreeFiles, ours, gits, ratio, worktreeTarget, ratio <= worktreeTarget)
		return nil
	})
}

// timeSettled times a step once the disk has written what came before.
func timeSettled(into *samples, step func() error) error {
	if err := exec.Command("sync").Run(); err != nil {
		return err
	}
	start := time.Now()
	err := step()
	into.add(millis(time.Since(start)))
	return err
}

func timeWorktree(ctx context.Context, s *scratch, key string, into *samples) error {
	var session api.Session
	await := func(reached func() bool) error {
		for !reached() {
			if session.Failure != nil {
				return errors.New(session.Failure.Message)
			}
			time.Sleep(20 * time.Millisecond)
			if err := s.client.call(ctx, "/api/v1/sessions/"+session.ID, nil, &session); err != nil {
				return err
			}
		}
		return nil
	}
	if err := timeSettled(into, func() error {
		if err := s.client.call(ctx, "/api/v1/sessions", api.NewSession{Cwd: s.work, Worktree: key}, &session); err != nil {
			return err
		}
		return await(func() bool { return session.Job != nil && session.Job.State == api.JobSucceeded })
	}); err != nil {
		return err
	}
	// The agent's start must not slow what is timed next.
	if err := await(func() bool { return session.Status == api.StatusDone }); err != nil {
		return err
	}
	_, err := os.Stat(filepath.Join(session.Cwd, "node_modules", "ready"))
	return err
}
