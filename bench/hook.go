package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

const (
	hookCalls  = 100
	hookTarget = 2.0
)

// hookCost times the hook that costs most, whose call is judged and stored, beside the least that the binary can do.
func hookCost(ctx context.Context, l *lab) error {
	return l.inScratch(ctx, func(ctx context.Context, s *scratch) error {
		if _, err := s.start(ctx, reinsUp{s}); err != nil {
			return err
		}
		timed := func(into *samples, stdin, want string, args ...string) error {
			cmd := exec.CommandContext(ctx, l.reins, args...)
			cmd.Dir, cmd.Env, cmd.Stdin = s.work, s.env, strings.NewReader(stdin)
			start := time.Now()
			out, err := cmd.Output()
			into.add(millis(time.Since(start)))
			if err == nil && !strings.Contains(string(out), want) {
				err = fmt.Errorf("reins %s printed %q", args[0], out)
			}
			return err
		}
		var hooks, versions samples
		for i := range l.rounds * hookCalls {
			event := fmt.Sprintf(`{"hook_event_name":"PreToolUse","cwd":%q,"tool_name":"Bash","tool_input":{"command":"git push"},"tool_use_id":"t%d"}`, s.work, i)
			// This process stands in for the agent. Only the gate's own answer names what the command does.
			if err := timed(&hooks, event, "publishes commits", "hook", "--started", strconv.Itoa(os.Getpid())); err != nil {
				return err
			}
			if err := timed(&versions, "", "", "version"); err != nil {
				return err
			}
		}
		ratio := hooks.median() / versions.median()
		fmt.Printf("A hook: %.2f ms. reins version: %.2f ms. Ratio %.2f, target at most %.0f, met: %v\n", hooks.median(), versions.median(), ratio, hookTarget, ratio <= hookTarget)
		return nil
	})
}
