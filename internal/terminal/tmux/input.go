package tmux

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/reins/reins/internal/base/lazy"
	"github.com/reins/reins/internal/base/text"
)

// Key is a key, by its name in tmux.
type Key string

// Keys with names. A digit is its own, and so is C- with a letter.
const (
	Enter     Key = "Enter"
	Escape    Key = "Escape"
	Tab       Key = "Tab"
	Up        Key = "Up"
	Down      Key = "Down"
	Right     Key = "Right"
	Backspace Key = "BSpace"
)

var keyName = lazy.MustCompile(`^(\d|C-[a-z\]]|(S-)?(Up|Down|Left|Right)|Enter|Escape|B?Tab|BSpace|End)$`)

// ErrMoved means that no key was pressed, as the screen no longer has the rows that they were for.
var ErrMoved = errors.New("the screen has changed")

// Keys presses keys, with nothing between them.
func (p Pane) Keys(ctx context.Context, keys ...Key) error { return p.KeysAt(ctx, nil, keys...) }

// KeysAt presses keys only if the screen still has these rows. The server checks
// and presses in one step, so it does not matter how long the call takes to get there.
func (p Pane) KeysAt(ctx context.Context, rows []string, keys ...Key) error {
	send := []string{"copy-mode -q -t", p.ID, "; send-keys -t", p.ID}
	for _, key := range keys {
		if !keyName.MatchString(string(key)) {
			return fmt.Errorf("%q is not a key", key)
		}
		send = append(send, string(key))
	}
	out, err := p.run(ctx, "", []string{"if-shell", "-F", missing(rows), "display-message -p moved", strings.Join(send, " ")})
	if err == nil && out != "" {
		return ErrMoved
	}
	return err
}

var (
	foreign     = lazy.MustCompile(`[^\x00-\x7f]+`)
	punctuation = lazy.MustCompile(`[^A-Za-z0-9 \x{80}-\x{10ffff}]`)
	letter      = lazy.MustCompile(`[A-Za-z0-9]`)
)

// missing returns a format that is true if a row is not on the screen. Only ASCII
// letters, digits and spaces are carried over, so no row can act as a format or a pattern.
func missing(rows []string) string {
	const maxRow, maxFormat = 160, 10000 // a whole command has 16 KiB
	var format strings.Builder
	for _, row := range slices.Backward(rows) {
		start := text.Head(row, maxRow)
		pattern := "^" + foreign().ReplaceAllLiteralString(punctuation().ReplaceAllLiteralString(start, "."), "[^ ]+")
		if start == row && !strings.HasSuffix(pattern, "+") {
			pattern += "$"
		}
		if letter.MatchString(start) && format.Len() < maxFormat {
			format.WriteString("#{?#{C/r:" + pattern + "},,x}")
		}
	}
	return format.String()
}

// Paste pastes text, in brackets if the program has asked for them. It refuses
// control characters other than newlines and tabs, as they could end the brackets.
func (p Pane) Paste(ctx context.Context, s string) error {
	if s == "" || strings.ContainsFunc(s, func(r rune) bool { return r != '\n' && r != '\t' && unicode.IsControl(r) }) {
		return fmt.Errorf("paste into pane %s: the text is empty or holds a control character", p.ID)
	}
	return p.paste(ctx, s, "-pd", []string{"copy-mode", "-q"})
}

// paste takes text through a buffer of its own, and runs some commands just before it is pasted.
func (p Pane) paste(ctx context.Context, s, flags string, before ...[]string) error {
	buffer := "reins-" + rand.Text()
	_, err := p.run(ctx, s, slices.Concat([][]string{{"load-buffer", "-b", buffer, "-"}}, before, [][]string{{"paste-buffer", flags, "-b", buffer}})...)
	if err != nil {
		// Left there, it is what the person's next paste would give.
		_, _ = run(context.WithoutCancel(ctx), p.Socket, "", "delete-buffer", "-b", buffer)
	}
	return err
}
