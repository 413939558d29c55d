// Package typist types into the pane of a Claude Code or a Codex.
//
// Each key follows a fresh look, which proves that the very process has the
// keyboard and that the screen is the one the key is meant for, and tmux checks
// the rows once more as it presses. No key is sent twice. What the agent has yet
// to draw cannot be seen, so rows are picked by digit wherever it allows.
//
// An error that is [ErrNotTyped] proves that the agent got nothing. After any
// other, nobody knows. Calls for one pane must not overlap, apart from [Look].
package typist

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/terminal/screen"
	"github.com/reins/reins/internal/terminal/tmux"
)

var (
	// ErrGone means that the agent does not have the pane: it has exited, or is suspended.
	ErrGone = errors.New("the agent no longer has its terminal")
	// ErrNotTyped proves that no input began.
	ErrNotTyped = errors.New("nothing was typed")
	// ErrBusy is an [ErrNotTyped] that is worth trying later.
	ErrBusy = fmt.Errorf("%w yet", ErrNotTyped)
	// ErrInUse is an [ErrBusy] that lasts until someone comes to the terminal.
	ErrInUse = fmt.Errorf("%w", ErrBusy)
	// ErrChanged is an [ErrNotTyped] for an answer whose dialog is no longer on the screen.
	ErrChanged = fmt.Errorf("%w: the screen has changed", ErrNotTyped)
)

const (
	glance   = 15 * time.Millisecond // between looks, while waiting for a key to show
	patience = 15 * time.Second      // for that, on a machine that is overloaded
)

// Target is an agent in a pane.
type Target struct {
	Pane    tmux.Pane
	Agent   string
	Process proc.ID
	// Listing, if set, returns Claude's entry in its list of sessions, for one that keeps it where Process does not show.
	Listing func() ([]byte, error)
}

// view is a reading, with what tmux knows besides.
type view struct {
	screen.Reading
	pane  tmux.Capture
	since int64 // when Claude's status last changed, if it says
}

// Look reads the agent's screen. It fails with [ErrGone] unless that very process
// is in the pane's foreground, as a dead agent leaves its screen over a shell.
func Look(ctx context.Context, t Target) (screen.Reading, error) {
	v, err := look(ctx, t)
	return v.Reading, err
}

func look(ctx context.Context, t Target) (view, error) {
	c, err := t.Pane.Capture(ctx)
	if errors.Is(err, tmux.ErrNoPane) {
		return view{}, fmt.Errorf("%w: %w", ErrGone, err)
	}
	if err != nil {
		return view{}, err
	}
	v := view{Reading: screen.Read(t.Agent, c.Text, c.Title), pane: c}
	if t.Agent == screen.Claude {
		var busy bool
		if busy, v.since = t.claudeStatus(); busy && v.State == screen.Idle {
			v.State = screen.Working
		}
	}
	// Last, so that it held for the capture and is fresh for the key.
	if c.Dead || !InFront(t.Process, c.PID) {
		return view{}, ErrGone
	}
	return v, nil
}

// InFront reports whether a process descends from a pane's, and reads that pane's keys.
func InFront(id proc.ID, panePID int) bool {
	p, err := proc.Find(id.PID)
	if err != nil || p.ID != id || p.Group != p.Foreground {
		return false
	}
	group := p.Group
	for p.PID != panePID {
		if p, err = proc.Find(p.Parent); err != nil {
			return false
		}
	}
	return p.Foreground == group // and not on a terminal of its own, inside an editor say
}

// claudeStatus asks Claude's own registry, if it keeps one. Its screen looks idle
// while text streams above a draft, and while a dialog waits for typing to pause.
func (t Target) claudeStatus() (busy bool, since int64) {
	data, err := t.listing()
	var entry struct {
		Status          string
		StatusUpdatedAt int64
	}
	if err != nil || json.Unmarshal(data, &entry) != nil {
		return false, 0
	}
	return entry.Status == "busy" || entry.Status == "waiting", entry.StatusUpdatedAt
}

func (t Target) listing() ([]byte, error) {
	if t.Listing != nil {
		return t.Listing()
	}
	pid := t.Process.PID
	dir := cmp.Or(proc.Getenv(pid, "CLAUDE_CONFIG_DIR"), filepath.Join(proc.Getenv(pid, "HOME"), ".claude"))
	return os.ReadFile(filepath.Join(dir, "sessions", strconv.Itoa(pid)+".json"))
}

// hand is one attempt at typing. It holds the last look.
type hand struct {
	Target
	view
	began bool // some input may have reached the pane
}

// reach takes the first look.
func reach(ctx context.Context, t Target) (*hand, error) {
	h := &hand{Target: t}
	return h, h.look(ctx)
}

func (h *hand) look(ctx context.Context) error {
	v, err := look(ctx, h.Target)
	switch {
	case err != nil:
		return h.fail(err)
	case v.pane.Synchronized:
		return h.fail(errors.New("tmux would send the keys to other panes too: turn synchronize-panes off"))
	case v.pane.InputOff:
		return h.fail(errors.New("the pane's input is turned off in tmux"))
	}
	h.view = v
	return nil
}

// fail marks an error as a safe refusal, if it is one.
func (h *hand) fail(err error) error {
	if h.began {
		return err
	}
	return fmt.Errorf("%w: %w", ErrNotTyped, err)
}

func (h *hand) press(ctx context.Context, keys ...tmux.Key) error {
	meant := h.stance()
	for range 5 {
		if err := ctx.Err(); err != nil {
			return h.fail(err)
		}
		if err := h.Pane.KeysAt(ctx, h.Rows, keys...); !errors.Is(err, tmux.ErrMoved) {
			h.began = true
			return err
		}
		// No key was pressed, and it may be only a hint that has changed.
		if err := h.pause(ctx, glance); err != nil {
			return err
		} else if h.stance() != meant {
			break
		}
	}
	if h.began {
		return tmux.ErrMoved
	}
	return ErrChanged
}

// stance is all that decides what a key does.
func (v view) stance() string {
	return fmt.Sprintf("%q", []any{v.Fingerprint, v.Kind, v.Draft, v.Text, fmt.Sprint(v.Focus, v.Checked, v.Editing)})
}

func (h *hand) paste(ctx context.Context, text string) error {
	if err := ctx.Err(); err != nil {
		return h.fail(err)
	}
	h.began = true
	return h.Pane.Paste(ctx, text)
}

// await looks until the screen is as expected.
func (h *hand) await(ctx context.Context, what string, shown func() bool) error {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		if err := h.pause(ctx, glance); err != nil || shown() {
			return err
		}
	}
	return h.fail(errors.New("the screen did not show " + what))
}

// pause waits, and looks again.
func (h *hand) pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return h.fail(context.Cause(ctx))
	case <-time.After(d):
		return h.look(ctx)
	}
}

// Interrupt presses Escape once, if the agent works or shows a dialog, and returns when it has stopped.
// On an idle composer, Escape would begin to rewind the conversation.
func Interrupt(ctx context.Context, t Target) error {
	h, err := reach(ctx, t)
	if err != nil {
		return err
	}
	before := h.Reading
	if h.State != screen.Working && h.State != screen.Permission && h.State != screen.Question {
		return h.fail(errors.New("the terminal shows no turn to interrupt"))
	}
	if err := h.press(ctx, tmux.Escape); err != nil {
		return err
	}
	return h.await(ctx, "that the turn has stopped", func() bool {
		return h.State == screen.Idle || !before.Composer() && h.State != screen.Unknown && !h.Same(before)
	})
}
