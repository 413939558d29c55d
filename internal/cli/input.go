package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/ui"
)

// readPrompt joins words into a prompt, or reads stdin when they are just "-".
func (a *app) readPrompt(ctx context.Context, words []string) (text string, err error) {
	if text = strings.Join(words, " "); text == "-" {
		text, err = a.readStdin(ctx, "the prompt", api.MaxPromptBytes)
	} else {
		err = checkText("the prompt", text, api.MaxPromptBytes)
	}
	if err == nil && strings.TrimSpace(text) == "" {
		err = usagef("the prompt is empty")
	}
	return text, err
}

// readStdin returns text without what an editor or echo adds, which does not count toward the limit.
func (a *app) readStdin(ctx context.Context, what string, limit int) (string, error) {
	if ui.CanPrompt(a.stdin) {
		a.notef("Type %s, then Ctrl-D.", what)
	}
	const mark, ending = "\ufeff", "\r\n"
	data, err := unlessCancelled(ctx, func() ([]byte, error) {
		return io.ReadAll(io.LimitReader(a.stdin, int64(limit+len(mark+ending)+1)))
	})
	if err != nil {
		return "", fmt.Errorf("read %s: %w", what, err)
	}
	text := strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(string(data), mark), "\n"), "\r")
	return text, checkText(what, text, limit)
}

// checkText refuses what a hub would, and what JSON would silently alter.
func checkText(what, text string, limit int) error {
	if len(text) > limit {
		return fmt.Errorf("%s is over the limit of %s; put long text in a file, and name that", what, ui.Size(int64(limit)))
	}
	if !utf8.ValidString(text) {
		return fmt.Errorf("%s is not UTF-8 text; convert it, for example with iconv", what)
	}
	return nil
}

// upload stores files for a prompt. Nothing is sent unless all of them are within the limits.
func upload(ctx context.Context, c *api.Client, paths []string) ([]api.Attachment, error) {
	if len(paths) > api.MaxAttachments {
		return nil, fmt.Errorf("%d attachments are over the limit of %d for one prompt", len(paths), api.MaxAttachments)
	}
	contents := make([][]byte, len(paths))
	room := api.MaxAttachmentBytes
	for i, path := range paths {
		data, err := unlessCancelled(ctx, func() ([]byte, error) { return readAtMost(path, room+1) })
		if err != nil {
			return nil, fmt.Errorf("attach: %w", err)
		}
		if room -= len(data); room < 0 {
			return nil, fmt.Errorf("attach %s: over the limit of %s for a prompt's attachments together", path, ui.Size(api.MaxAttachmentBytes))
		}
		contents[i] = data
	}
	var files []api.Attachment
	for i, path := range paths {
		blob, err := c.Upload(ctx, contents[i])
		if err != nil {
			return nil, fmt.Errorf("attach %s: %w", path, err)
		}
		files = append(files, api.Attachment{Name: filepath.Base(path), Blob: blob.ID})
	}
	return files, nil
}

func readAtMost(path string, n int) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, int64(n)))
}

// unlessCancelled lets Ctrl-C end a read of a pipe. The read itself cannot be
// stopped, and ends with the process.
func unlessCancelled(ctx context.Context, read func() ([]byte, error)) ([]byte, error) {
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
