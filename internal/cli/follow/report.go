package follow

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

// NoteGate says what the gate misses of a session's agent, if anything.
func NoteGate(stdio *cmdutil.IO, s api.Session) {
	if c := s.Capabilities; c != nil && c.Gate != api.GateFull {
		style := ui.StyleOf(stdio.Err)
		fmt.Fprintln(stdio.Err, strings.Join(style.Field("", ui.Dim, "With "+c.Title+" the gate is "+ui.SessionGate(s)), "\n"))
	}
}

// Outcome returns the exit status for a session, and whether it is settled: done, failed or waiting for a person.
func Outcome(s api.Session) (code cmdutil.ExitCode, settled bool) {
	switch {
	case s.Status == api.StatusNeedsYou:
		// With a time-out of 0, the ask is about to be denied: nobody is needed.
		return cmdutil.ExitNeedsYou, s.AskTimeoutMS == nil || *s.AskTimeoutMS > 0
	case ui.Busy(s):
		return 0, false
	case s.Failure != nil || s.Status == api.StatusFailed:
		return cmdutil.ExitFailed, true
	}
	return 0, true
}

// Conclude explains a settled session's outcome, and returns it as the command's error.
func Conclude(ctx context.Context, stdio *cmdutil.IO, c *api.Client, s api.Session, asJSON bool) error {
	code, _ := Outcome(s)
	if asJSON {
		if err := stdio.PrintJSON(s); err != nil {
			return err
		}
	}
	switch code {
	case cmdutil.ExitFailed:
		failure := cmp.Or(s.Failure, &api.Failure{Code: "failed", Message: "the session failed"})
		// The code stays with reins' own sentence, ahead of any output of the agent's.
		first, rest, _ := strings.Cut(failure.Message, "\n")
		stdio.Notef("%s", strings.TrimSpace(fmt.Sprintf("reins: %s (%s)\n%s", first, failure.Code, rest)))
		NoteLimitReset(stdio, failure)
		noteHeld(stdio, s)
	case cmdutil.ExitNeedsYou:
		if !asJSON {
			if err := PrintOpenAsks(ctx, stdio, c, s.ID); err != nil {
				stdio.Notef("reins: list the open asks: %v", err)
			}
		}
		if s.Sandboxed && s.State == api.StateIdle && s.QueuedPrompts == 0 {
			stdio.Notef("The agent has ended its turn. After you allow a connection, `reins send %s` can have it try again.", s.ID)
		}
		stdio.Notef("Session %s needs you. Answer it, then go on with `reins wait %[1]s`.", s.ID)
	default:
		if s.DeniedCalls > 0 {
			stdio.Notef("%s denied. `reins logs %s` shows why.", ui.Counted(s.DeniedCalls, "tool call was", "tool calls were"), s.ID)
		}
		return nil
	}
	return code
}

func noteHeld(stdio *cmdutil.IO, s api.Session) {
	if s.HeldPrompts > 0 {
		held := ui.Counted(s.HeldPrompts, "queued prompt is", "queued prompts are")
		stdio.Notef("%s held. `reins resume %s` carries on, and `reins cancel %[2]s` drops what is left.", held, s.ID)
	}
}

// NoteDetached says how to return to a session after Ctrl-C.
func NoteDetached(stdio *cmdutil.IO, s api.Session) {
	if ui.Busy(s) || s.Status == api.StatusNeedsYou {
		stdio.Notef("Detached; the agent keeps running.\nReturn with `reins attach %s`, or end it with `reins stop %[1]s`.", s.ID)
	} else {
		stdio.Notef("Detached. Return with `reins attach %s`.", s.ID)
	}
}

func NoteLimitReset(stdio *cmdutil.IO, f *api.Failure) {
	if when := ui.LimitReset(f); when != "" {
		stdio.Notef("The limit resets on %s.", when)
	}
}

// Introduce says on stderr which session is followed, and where it runs.
func Introduce(stdio *cmdutil.IO, s api.Session) {
	where := s.Cwd
	if s.Worktree != "" {
		where = "the worktree " + s.Worktree + " of " + s.WorktreeOf
	}
	if s.Sandboxed {
		where += ", sandboxed"
	}
	stdio.Hint(ui.Line(fmt.Sprintf("Session %s: %s on %s, in %s", s.ID, s.Agent, s.HostName, where)))
	NoteGate(stdio, s)
}
