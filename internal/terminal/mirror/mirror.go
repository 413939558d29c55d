package mirror

import (
	"context"
	"errors"
	"strings"

	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/terminal/screen"
	"github.com/reins/reins/internal/terminal/tmux"
	"github.com/reins/reins/internal/terminal/typist"
)

// ErrAway means that the pane is no longer the agent's: a shell may have it.
var ErrAway = errors.New("the agent has exited, or is suspended")

// ErrHidden means that the agent is in front, but what the pane shows may be a shell's.
var ErrHidden = errors.New("the screen is not known to be the agent's")

// Agent is a process in a pane.
type Agent struct {
	Pane    tmux.Pane
	Process proc.ID
}

// View returns as much of the screen as is surely the agent's. The other rows are blank.
//
// To be in front is not enough. The shell's screen shows as an agent starts and as it leaves, and
// one that draws on that screen has the shell's lines above its own for as long as it runs.
func (a Agent) View(ctx context.Context) (tmux.View, error) {
	v, err := a.inFront(ctx)
	if err != nil {
		return tmux.View{}, err
	}
	// After SIGSTOP a shell writes over the agent's own screen, and `fg` leaves the terminal as the shell set it.
	if !takesKeys(v.TTY) {
		return tmux.View{}, ErrHidden
	}
	if v.Alternate {
		return v, nil
	}
	first, found := firstOwnRow(v)
	if !found {
		return tmux.View{}, ErrHidden
	}
	clear(v.Rows[:first])
	return v, nil
}

// inFront returns the screen, if the agent was still in front after it was read.
func (a Agent) inFront(ctx context.Context) (tmux.View, error) {
	v, err := a.Pane.View(ctx)
	if err == nil && !typist.InFront(a.Process, v.PID) {
		err = ErrAway
	}
	return v, err
}

// firstOwnRow finds the top of the composer or dialog at the screen's foot: the rows above it add nothing to how the screen reads.
func firstOwnRow(v tmux.View) (first int, found bool) {
	for _, agent := range []string{screen.Claude, screen.Codex} {
		read := func(first int) screen.Reading { return screen.Read(agent, strings.Join(v.Rows[first:], "\n")+"\n", "") }
		whole := read(0)
		// A shell's prompt can look like Codex's composer, but after Enter the cursor is not in it.
		if whole.State == screen.Unknown || agent == screen.Codex && whole.Composer() && v.CursorX == 0 {
			continue
		}
		for first = len(v.Rows) - 1; first > 0 && !read(first).Same(whole); first-- {
		}
		return first, true
	}
	return 0, false
}

// Type writes keys, if the agent is in front just before.
func (a Agent) Type(ctx context.Context, keys string) error {
	if _, err := a.inFront(ctx); err != nil {
		return err
	}
	return a.Pane.Write(ctx, keys)
}

// Text returns a view without its colours.
func Text(v tmux.View) string {
	rows := make([]string, len(v.Rows))
	for y, row := range v.Rows {
		rows[y] = strings.TrimRight(escape().ReplaceAllString(row, ""), " ")
	}
	return strings.Trim(strings.Join(rows, "\n"), "\n")
}
