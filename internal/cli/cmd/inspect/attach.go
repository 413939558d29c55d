package inspect

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/follow"
	"github.com/reins/reins/internal/cli/ui"
	"github.com/reins/reins/internal/terminal/tmux"
)

// attachHistory is how many past events attach shows.
const attachHistory = 300

func attachCommand(stdio *cmdutil.IO) *cobra.Command {
	var log bool
	cmd := &cobra.Command{
		Use:   "attach SESSION",
		Short: "Follow a session, answer it and type further prompts",
		Long: `Follow a session from its last 300 events, answer its asks and type further
prompts. Enter sends, Alt-Enter starts a new line and Esc interrupts the turn.
Ctrl-C detaches: the agent keeps running, and an ask stays open.

In an ask, choose with a letter, a number or the arrows, or type your own answer
to a question, and confirm with Enter. Space ticks one of several options, and
Esc goes back a question. Nothing is chosen at first, and an ask takes the
keyboard only after a second's pause in your typing.

In a pipe it prints the session until it is done or needs a person, and exits as
reins wait does. On the machine of a session that runs in tmux, it goes to that
terminal.`,
		Args:              cmdutil.Takes("SESSION"),
		ValidArgsFunction: cmdutil.CompleteSessions,
		RunE: cmdutil.WithHub(func(ctx context.Context, c *api.Client, args []string) error {
			s, err := c.Session(ctx, args[0])
			if err != nil {
				return err
			}
			if !log && stdio.Style().Terminal() {
				if there, err := returnTo(ctx, s.Terminal); there {
					return err
				}
			}
			follow.Introduce(stdio, s)
			after := max(s.LastSeq-attachHistory, 0)
			if after > 0 {
				stdio.Hint(fmt.Sprintf("%d earlier events are in `reins logs %s`.", after, ui.Line(s.ID)))
			}
			if stdio.Style().Terminal() {
				s, err = follow.Live(ctx, stdio, c, s, after, true)
			} else {
				s, err = follow.Plain(ctx, stdio, c, s, after)
			}
			if errors.Is(err, context.Canceled) {
				follow.NoteDetached(stdio, s)
				if ctx.Err() != nil { // a signal, which a script must not take for done
					return cmdutil.ExitInterrupted
				}
				return nil
			}
			if err != nil {
				return err
			}
			return follow.Conclude(ctx, stdio, c, s, false)
		}),
	}
	cmd.Flags().BoolVar(&log, "log", false, "show the log, even of a session that has a terminal here")
	return cmd
}

// returnTo takes this terminal to a session's own, and reports false if that is not on this machine.
func returnTo(ctx context.Context, t *api.Terminal) (bool, error) {
	if t == nil || t.Pane == "" {
		return false, nil
	}
	pane := tmux.Pane{Socket: t.Socket, ID: t.Pane}
	path, err := exec.LookPath("tmux")
	if err != nil || !runsIn(ctx, t.PID, pane) {
		return false, nil
	}
	verb := "attach-session"
	if here, ok := tmux.Here(); ok && here.Socket == pane.Socket {
		verb = "switch-client"
	}
	env := os.Environ()
	if verb == "attach-session" {
		env = agent.Without(env, "TMUX")
	}
	return true, syscall.Exec(path, []string{"tmux", "-u", "-S", pane.Socket, verb, "-t", pane.ID}, env)
}

// runsIn reports whether a process of this machine is in a pane. The pid and the pane of another machine may well exist here too.
func runsIn(ctx context.Context, pid int, pane tmux.Pane) bool {
	c, err := pane.Capture(ctx)
	for p := (proc.Process{Parent: pid}); err == nil && p.PID != c.PID; {
		p, err = proc.Find(p.Parent)
	}
	return err == nil
}
