package tmux

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// PlainMessage leaves of a text what neither tmux nor a terminal gives a meaning to. In a format, #(...) runs a command.
func PlainMessage(text string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' || strings.ContainsRune(`#%;\`, r) {
			return '?'
		}
		return r
	}, text)
}

// Announce shows a line to whoever is attached, over the pane and not in it, for a time or until their next key.
func (p Pane) Announce(ctx context.Context, text string, d time.Duration) error {
	_, err := p.run(ctx, "", []string{"display-message", "-d", strconv.FormatInt(d.Milliseconds(), 10), "--", PlainMessage(text)})
	return err
}

// Pin cuts this process's PATH down to where tmux is now. It is for a process that stays outside
// a sandbox with a person's environment, whose PATH may have a folder in which the agent can put another.
func Pin() {
	folder := "/usr/bin"
	if path, err := exec.LookPath("tmux"); err == nil {
		folder = filepath.Dir(path)
	}
	_ = os.Setenv("PATH", folder) // the name is valid
}
