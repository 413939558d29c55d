package cmdutil

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/ui"
)

// ReadPrompt joins words into a prompt, or reads stdin when they are just "-".
func (stdio *IO) ReadPrompt(ctx context.Context, words []string) (text string, err error) {
	text = strings.Join(words, " ")
	if text == "-" {
		text, err = stdio.ReadStdin(ctx, "the prompt", api.MaxPromptBytes)
	} else {
		err = CheckText("the prompt", text, api.MaxPromptBytes)
	}
	if err == nil && strings.TrimSpace(text) == "" {
		err = Usagef("the prompt is empty")
	}
	return text, err
}

// ReadStdin returns text without what an editor or echo adds, which does not count toward the limit.
func (stdio *IO) ReadStdin(ctx context.Context, what string, limit int) (string, error) {
	if ui.CanPrompt(stdio.In) {
		stdio.Notef("Type %s, then Ctrl-D.", what)
	}
	const mark, ending = "\ufeff", "\r\n"
	data, err := UnlessCancelled(ctx, func() ([]byte, error) {
		return io.ReadAll(io.LimitReader(stdio.In, int64(limit+len(mark+ending)+1)))
	})
	if err != nil {
		return "", fmt.Errorf("read %s: %w", what, err)
	}
	text := strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(string(data), mark), "\n"), "\r")
	return text, CheckText(what, text, limit)
}

// CheckText refuses what a hub would, and what JSON would silently alter.
func CheckText(what, text string, limit int) error {
	if len(text) > limit {
		return fmt.Errorf("%s is over the limit of %s; put long text in a file, and name that", what, ui.Size(int64(limit)))
	}
	if !utf8.ValidString(text) {
		return fmt.Errorf("%s is not UTF-8 text; convert it, for example with iconv", what)
	}
	return nil
}

func ReadAtMost(path string, n int) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, int64(n)))
}

// UnlessCancelled lets Ctrl-C end a read of a pipe. The read itself cannot be
// stopped, and ends with the process.
func UnlessCancelled(ctx context.Context, read func() ([]byte, error)) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return data, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
