package tmux_test

import (
	"testing"

	"github.com/reins/reins/internal/terminal/tmux"
)

func TestPlainMessage_LeavesNoFormatOrEscape(t *testing.T) {
	if got, want := tmux.PlainMessage("[::1]:80 #(id) %H \x1b]0\a\u009b;"), "[::1]:80 ?(id) ?H ?]0???"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
