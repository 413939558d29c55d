package ui

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/muesli/cancelreader"
	xterm "golang.org/x/term"
)

// Key is a named key, or else text that was typed or pasted.
type Key struct {
	Name KeyName
	Text string
}

type KeyName int

const (
	KeyText KeyName = iota
	KeyUnknown
	KeyEnter
	KeyNewline
	KeyEscape
	KeyUp
	KeyDown
	KeyLeft
	KeyRight
	KeyHome
	KeyEnd
	KeyBackspace
	KeyDelete
	KeyDeleteWord
	KeyDeleteToStart
	KeyDeleteToEnd
	KeyEOF
	KeyInterrupt
)

var keyNames = map[string]KeyName{
	"\r": KeyEnter, "\n": KeyEnter, "\x1b\r": KeyNewline, "\x1b": KeyEscape,
	"\x1b[A": KeyUp, "\x1bOA": KeyUp, "\x10": KeyUp,
	"\x1b[B": KeyDown, "\x1bOB": KeyDown, "\x0e": KeyDown,
	"\x1b[C": KeyRight, "\x1bOC": KeyRight, "\x06": KeyRight,
	"\x1b[D": KeyLeft, "\x1bOD": KeyLeft, "\x02": KeyLeft,
	"\x1b[H": KeyHome, "\x1bOH": KeyHome, "\x1b[1~": KeyHome, "\x01": KeyHome,
	"\x1b[F": KeyEnd, "\x1bOF": KeyEnd, "\x1b[4~": KeyEnd, "\x05": KeyEnd,
	"\x7f": KeyBackspace, "\x08": KeyBackspace, "\x1b[3~": KeyDelete,
	"\x17": KeyDeleteWord, "\x1b\x7f": KeyDeleteWord, "\x15": KeyDeleteToStart, "\x0b": KeyDeleteToEnd,
	"\x04": KeyEOF, "\x03": KeyInterrupt,
}

const (
	pasteOn, pasteOff    = "\x1b[?2004h", "\x1b[?2004l"
	pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"

	// escapeWait tells the Esc key from the start of a sequence that a slow link split.
	escapeWait = 100 * time.Millisecond
)

// CanPrompt reports whether a person can type at in.
func CanPrompt(in io.Reader) bool {
	f, ok := in.(*os.File)
	return ok && xterm.IsTerminal(int(f.Fd())) && !inBackground(f)
}

// ReadKeys puts a terminal in raw mode and sends its keys until restore is called.
// Ctrl-C or a closed terminal calls interrupt instead, however busy the receiver is.
func ReadKeys(in, out *os.File, interrupt func()) (keys <-chan Key, restore func(), err error) {
	fd := int(in.Fd())
	reader, err := cancelreader.NewReader(in)
	if err != nil {
		return nil, nil, fmt.Errorf("read the terminal: %w", err)
	}
	saved, err := xterm.MakeRaw(fd)
	if err != nil {
		_ = reader.Close()
		return nil, nil, fmt.Errorf("read the terminal: %w", err)
	}
	_, _ = out.WriteString(pasteOn)

	ctx, stop := context.WithCancel(context.Background())
	chunks, decoded := make(chan []byte), make(chan Key, 4096)
	var wg sync.WaitGroup
	wg.Go(func() { decodeKeys(ctx, chunks, decoded, interrupt) })
	wg.Go(func() {
		for {
			buf := make([]byte, 4096)
			n, err := reader.Read(buf)
			if err != nil {
				if ctx.Err() == nil {
					interrupt()
				}
				return
			}
			select {
			case chunks <- buf[:n]:
			case <-ctx.Done():
				return
			}
		}
	})
	return decoded, func() {
		stop()
		if reader.Cancel() { // where it cannot be cancelled, the read ends with the process
			wg.Wait()
		}
		_, _ = out.WriteString(pasteOff)
		_ = xterm.Restore(fd, saved)
		_ = reader.Close()
	}, nil
}

func decodeKeys(ctx context.Context, chunks <-chan []byte, keys chan<- Key, interrupt func()) {
	var pending []byte
	for {
		var quiet <-chan time.Time
		if len(pending) > 0 {
			quiet = time.After(escapeWait)
		}
		final := false
		select {
		case <-ctx.Done():
			return
		case chunk := <-chunks:
			pending = append(pending, chunk...)
		case <-quiet:
			final = true
		}
		for len(pending) > 0 {
			key, n := parseKey(pending, final)
			if n == 0 {
				break
			}
			pending = pending[n:]
			if key.Name == KeyInterrupt {
				interrupt()
				continue
			}
			select {
			case keys <- key:
			case <-ctx.Done():
				return
			}
		}
	}
}

// parseKey returns the first key in b and its length, which is 0 if more bytes
// are needed. With final, no more are coming soon.
func parseKey(b []byte, final bool) (Key, int) {
	if body, ok := bytes.CutPrefix(b, []byte(pasteStart)); ok {
		// A paste is never ended by a pause: the rest of it would count as keys.
		text, _, whole := bytes.Cut(body, []byte(pasteEnd))
		if !whole {
			if final && bytes.HasSuffix(body, []byte{3}) {
				return Key{Name: KeyInterrupt}, len(b)
			}
			return Key{}, 0
		}
		lines := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
		return Key{Text: Clean(lines)}, len(pasteStart) + len(text) + len(pasteEnd)
	}
	n := keyLength(b)
	if n == 0 {
		if !final {
			return Key{}, 0
		}
		n = len(b)
	}
	seq := string(b[:n])
	if name, ok := keyNames[seq]; ok {
		return Key{Name: name}, n
	}
	if seq[0] < ' ' || Clean(seq) != seq {
		return Key{Name: KeyUnknown}, n
	}
	return Key{Text: seq}, n
}

func keyLength(b []byte) int {
	switch {
	case b[0] != '\x1b':
		if !utf8.FullRune(b) {
			return 0
		}
		_, n := utf8.DecodeRune(b)
		return n
	case len(b) == 1:
		return 0
	case b[1] == '\x1b' || b[1] == 3:
		return 1
	case b[1] != '[' && b[1] != 'O':
		return 2
	}
	for i := 2; i < len(b); i++ {
		if b[i] >= '@' {
			return i + 1
		}
	}
	return 0
}
