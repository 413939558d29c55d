package tmux

import (
	"context"
	"fmt"
	"strings"
	"unicode"

	"github.com/reins/reins/internal/base/lazy"
)

// View is all that it takes to draw a pane elsewhere.
type View struct {
	Rows             []string // with escapes for colour, which hold from one row into the next
	Width            int
	CursorX, CursorY int
	Cursor           bool // it is shown
	CursorKeys       bool // arrows are sent in their application form
	Alternate        bool // the program has a screen of its own, in front of the shell's
	PID              int  // of the program that tmux started in it
	TTY              string
}

// View attaches no client, so it changes nothing for those who are attached.
func (p Pane) View(ctx context.Context) (v View, err error) {
	out, err := p.run(ctx, "",
		[]string{"display-message", "-p", "#{pane_width} #{cursor_x} #{cursor_y} #{?cursor_flag,1,0} #{?keypad_cursor_flag,1,0} #{?alternate_on,1,0} #{pane_pid} #{pane_tty}"},
		[]string{"capture-pane", "-p", "-e", "-N"})
	if err != nil {
		return v, err
	}
	lines := strings.Split(strings.TrimSuffix(out, "\n"), "\n")
	if _, err := fmt.Sscan(lines[0], &v.Width, &v.CursorX, &v.CursorY, &v.Cursor, &v.CursorKeys, &v.Alternate, &v.PID, &v.TTY); err != nil {
		return v, fmt.Errorf("view pane %s: tmux answered %q", p.ID, lines[0])
	}
	v.Rows = lines[1:]
	return v, nil
}

var listsS = lazy.MustCompile(`\[-[a-zA-Z]*S[a-zA-Z]*\]`)

// Write gives the pane's program bytes as they are. They pass no key binding, reach no
// synchronized pane, leave copy mode alone, and show in no process's arguments.
func (p Pane) Write(ctx context.Context, raw string) error {
	flags := "-rd"
	if strings.ContainsFunc(raw, unicode.IsControl) {
		// From 3.7 on, tmux pastes a control character as text unless it is given -S, which older ones refuse.
		usage, err := run(ctx, p.Socket, "", "list-commands", "paste-buffer")
		if err != nil {
			return err
		}
		if listsS.MatchString(usage) {
			flags += "S"
		}
	}
	return p.paste(ctx, raw, flags)
}
