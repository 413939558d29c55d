// Package tmux looks at panes and types into them.
//
// Every call names its server's socket and its pane's id, so none can reach
// another by default. Text travels on standard input into a buffer, so tmux
// never reads it as a command, a format or the name of a key. Input ends copy mode,
// which would take it for itself.
package tmux

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/reins/reins/internal/base/lazy"
)

// ErrNoPane means that the pane, or its whole server, is not there.
var ErrNoPane = errors.New("no such pane")

// patience bounds one call, as a stopped server never answers.
const patience = 10 * time.Second

// Pane is one pane of one server.
type Pane struct {
	Socket string `json:"socket"`
	ID     string `json:"id"` // such as %3
}

var (
	paneID  = lazy.MustCompile(`^%\d+$`)
	tmuxEnv = lazy.MustCompile(`^(/.*),-?\d+,-?\d+$`) // the path may hold commas
	absent  = lazy.MustCompile(`can't find |no server running|no current target|server exited|error connecting .*\((No such file|Connection refused)`)
)

// Here returns the pane that this process is in.
func Here() (Pane, bool) { return fromEnv(os.Getenv("TMUX"), os.Getenv("TMUX_PANE")) }

func fromEnv(tmuxVar, paneVar string) (Pane, bool) {
	m := tmuxEnv.FindStringSubmatch(tmuxVar)
	if m == nil || !paneID.MatchString(paneVar) {
		return Pane{}, false
	}
	return Pane{Socket: m[1], ID: paneVar}, true
}

// DefaultSocket returns the socket that a plain tmux command would use here.
func DefaultSocket() string {
	if m := tmuxEnv.FindStringSubmatch(os.Getenv("TMUX")); m != nil {
		return m[1]
	}
	return filepath.Join(cmp.Or(os.Getenv("TMUX_TMPDIR"), "/tmp"), "tmux-"+strconv.Itoa(os.Getuid()), "default")
}

// Capture is a pane at one moment.
type Capture struct {
	Text             string // the screen, with its colours; in copy mode too, it is the program's
	Title            string
	Width, Height    int
	CursorX, CursorY int
	CursorShown      bool
	InMode           bool // copy mode or a chooser has the keys
	Dead             bool // its program has exited, and tmux keeps it open
	InputOff         bool // it drops keys
	Synchronized     bool // keys for it reach other panes too
	PID              int  // of the program that tmux started in it
	Cwd              string
}

// An older tmux leaves a name that it lacks empty, which the conditionals make a 0.
const numbers = "#{pane_width} #{pane_height} #{cursor_x} #{cursor_y} #{pane_pid} " +
	"#{?cursor_flag,1,0} #{?pane_in_mode,1,0} #{?pane_dead,1,0} #{?pane_input_off,1,0} #{?pane_synchronized,1,0}"

// Capture returns all of its parts from one call, so they belong together.
func (p Pane) Capture(ctx context.Context) (Capture, error) {
	out, err := p.run(ctx, "",
		[]string{"display-message", "-p", numbers},
		[]string{"capture-pane", "-p", "-e"},
		[]string{"display-message", "-p", "#{pane_title}"},
		[]string{"display-message", "-p", "#{pane_current_path}"})
	if err != nil {
		return Capture{}, err
	}
	var c Capture
	head, rest, _ := strings.Cut(strings.TrimSuffix(out, "\n"), "\n")
	_, err = fmt.Sscan(head, &c.Width, &c.Height, &c.CursorX, &c.CursorY, &c.PID, &c.CursorShown, &c.InMode, &c.Dead, &c.InputOff, &c.Synchronized)
	lines := strings.SplitN(rest, "\n", c.Height+2) // only the path, which is last, can hold a newline
	if err != nil || c.Height < 1 || len(lines) != c.Height+2 {
		return Capture{}, fmt.Errorf("capture pane %s: tmux answered %q and %d more lines", p.ID, head, len(lines))
	}
	c.Text, c.Title, c.Cwd = strings.Join(lines[:c.Height], "\n")+"\n", lines[c.Height], lines[c.Height+1]
	return c, nil
}

// Listed is a pane of a server's list.
type Listed struct {
	Pane
	PID   int
	Place string // session:window.pane
}

// List returns a server's panes, and none if no server is there.
func List(ctx context.Context, socket string) ([]Listed, error) {
	out, err := run(ctx, socket, "", "list-panes", "-a", "-F", "#{pane_id} #{pane_pid} #{session_name}:#{window_index}.#{pane_index}")
	if errors.Is(err, ErrNoPane) {
		return nil, nil
	}
	var panes []Listed
	seen := map[string]bool{} // a window can be in several sessions
	for line := range strings.Lines(out) {
		if f := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 3); len(f) == 3 && paneID.MatchString(f[0]) && !seen[f[0]] {
			pid, _ := strconv.Atoi(f[1])
			seen[f[0]], panes = true, append(panes, Listed{Pane{socket, f[0]}, pid, f[2]})
		}
	}
	return panes, err
}

// run aims each command at the pane, in one call. The server runs them with nothing between.
func (p Pane) run(ctx context.Context, stdin string, commands ...[]string) (string, error) {
	if !paneID.MatchString(p.ID) {
		return "", fmt.Errorf("%q is not a pane's id, such as %%3: %w", p.ID, ErrNoPane)
	}
	var args []string
	for _, c := range commands {
		args = append(args, ";", c[0])
		if c[0] != "load-buffer" {
			args = append(args, "-t", p.ID)
		}
		args = append(args, c[1:]...)
	}
	return run(ctx, p.Socket, stdin, args[1:]...)
}

func run(ctx context.Context, socket, stdin string, args ...string) (string, error) {
	if socket == "" {
		return "", fmt.Errorf("tmux has no socket: %w", ErrNoPane)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "tmux", append([]string{"-u", "-S", socket}, args...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	cmd.WaitDelay = patience // the server is handed our pipes, and a stopped one keeps them
	err := cmd.Run()
	switch said := strings.TrimSpace(stderr.String()); {
	case err == nil:
		return stdout.String(), nil
	case ctx.Err() != nil:
		return "", fmt.Errorf("tmux: %w", context.Cause(ctx))
	case absent.MatchString(said):
		return "", fmt.Errorf("tmux: %s: %w", said, ErrNoPane)
	case said != "":
		return "", fmt.Errorf("tmux: %s", said)
	}
	return "", fmt.Errorf("run tmux: %w", err)
}
