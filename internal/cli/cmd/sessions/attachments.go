package sessions

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

// fromStdin stands for stdin, as a prompt or as an attachment.
const fromStdin = "-"

func attachFlag(cmd *cobra.Command, to *[]string) {
	cmd.Flags().StringArrayVar(to, "attach", nil, "an image, PDF or text `FILE` to send along, or - for stdin; repeatable")
}

// readPrompt returns the prompt that words make, if there are any, and sees to it that stdin goes to one place or is remarked on.
func readPrompt(ctx context.Context, stdio *cmdutil.IO, words, attach []string) (string, error) {
	takers := len(slices.DeleteFunc(slices.Clone(attach), func(path string) bool { return path != fromStdin }))
	if slices.Equal(words, []string{fromStdin}) {
		takers++
	}
	switch {
	case takers > 1:
		return "", cmdutil.Usagef("stdin can be read only once: as the prompt, or as one attachment")
	case takers == 0 && isPiped(stdio.In):
		stdio.Notef("reins: what is piped in is not sent. Pass `--attach -` to send it along, or give - as the prompt.")
	}
	if len(words) == 0 {
		return "", nil
	}
	return stdio.ReadPrompt(ctx, words)
}

// isPiped reports whether in is a pipe, or a file that nothing has read from. It reads nothing itself:
// a pipe may stay open and silent, and a shell's loop may be taking its next line from the same place.
func isPiped(in io.Reader) bool {
	f, ok := in.(*os.File)
	if !ok {
		return false
	}
	info, err := f.Stat()
	if err != nil {
		return false
	}
	if info.Mode().IsRegular() {
		at, _ := f.Seek(0, io.SeekCurrent)
		return at == 0 && info.Size() > 0
	}
	return info.Mode()&os.ModeNamedPipe != 0 && !isDry(f)
}

// readAttachment returns at most n bytes of a file or of stdin.
func readAttachment(ctx context.Context, stdio *cmdutil.IO, path string, n int) ([]byte, error) {
	if path != fromStdin {
		return cmdutil.UnlessCancelled(ctx, func() ([]byte, error) { return cmdutil.ReadAtMost(path, n) })
	}
	if ui.CanPrompt(stdio.In) {
		stdio.Notef("Type the attachment, then Ctrl-D.")
	}
	data, err := cmdutil.UnlessCancelled(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(stdio.In, int64(n))) })
	if err == nil && len(data) == 0 { // as when the command before the pipe has failed
		err = errors.New("stdin is empty")
	}
	return data, err
}

// upload stores files for a prompt. Nothing is sent unless all of them are within the limits.
func upload(ctx context.Context, stdio *cmdutil.IO, c *api.Client, paths []string) ([]api.Attachment, error) {
	if len(paths) > api.MaxAttachments {
		return nil, fmt.Errorf("%d attachments are over the limit of %d for one prompt", len(paths), api.MaxAttachments)
	}
	contents := make([][]byte, len(paths))
	room := api.MaxAttachmentBytes
	for i, path := range paths {
		data, err := readAttachment(ctx, stdio, path, room+1)
		if err != nil {
			return nil, fmt.Errorf("attach: %w", err)
		}
		room -= len(data)
		if room < 0 {
			return nil, fmt.Errorf("attach %s: over the limit of %s for a prompt's attachments together",
				path, ui.Size(api.MaxAttachmentBytes))
		}
		contents[i] = data
	}
	var files []api.Attachment
	for i, path := range paths {
		blob, err := c.Upload(ctx, contents[i])
		if err != nil {
			return nil, fmt.Errorf("attach %s: %w", path, err)
		}
		name := filepath.Base(path)
		if path == fromStdin {
			name = "stdin"
		}
		files = append(files, api.Attachment{Name: name, Blob: blob.ID})
	}
	return files, nil
}
