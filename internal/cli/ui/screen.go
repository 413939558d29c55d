package ui

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// Screen is a terminal's scrollback with a few rows below it that are redrawn.
//
// The cursor rests, hidden, on the first redrawn row. Erasing from there stays
// right however the terminal rewraps those rows when it is resized.
type Screen struct {
	out   *os.File
	style *Style
	queue strings.Builder
	live  []string
}

// NewScreen draws on out, and keeps style's width up to date.
func NewScreen(out *os.File, style *Style) *Screen { return &Screen{out: out, style: style} }

// Height is how many rows can be redrawn.
func (s *Screen) Height() int {
	_, height := size(s.out)
	return max(height-1, 1)
}

// Print adds rows to the scrollback at the next Draw.
func (s *Screen) Print(rows ...string) {
	for _, row := range rows {
		s.queue.WriteString(row + "\r\n")
	}
}

// Draw shows what was printed, and replaces the rows below it with the last of live that fit.
func (s *Screen) Draw(live []string) error {
	width, _ := size(s.out)
	if s.queue.Len() == 0 && width == s.style.Width && slices.Equal(live, s.live) {
		return nil
	}
	s.style.Width, s.live = width, live
	live = live[max(len(live)-s.Height(), 0):]

	var b strings.Builder
	b.WriteString(beginFrame + hideCursor + eraseLive + s.queue.String() + autoWrapOff)
	s.queue.Reset()
	for i, row := range live {
		if i > 0 {
			b.WriteString("\r\n")
		}
		b.WriteString(s.style.Fit(row))
	}
	if len(live) > 1 {
		fmt.Fprintf(&b, "\x1b[%dA", len(live)-1)
	}
	b.WriteString("\r" + autoWrapOn + endFrame)
	_, err := s.out.WriteString(b.String())
	return err
}

// Close shows what was printed, removes the redrawn rows and gives the cursor back.
func (s *Screen) Close() error {
	_, err := s.out.WriteString(eraseLive + s.queue.String() + showCursor)
	return err
}

const (
	// The first row is erased by itself: tmux takes an erase from the top left
	// corner for a clear, and copies the screen to its history.
	eraseLive = "\r\x1b[K \x1b[J\r"

	beginFrame, endFrame   = "\x1b[?2026h", "\x1b[?2026l"
	hideCursor, showCursor = "\x1b[?25l", "\x1b[?25h"
	// Without wrapping, a row whose width the terminal counts otherwise is still one row.
	autoWrapOff, autoWrapOn = "\x1b[?7l", "\x1b[?7h"
)
