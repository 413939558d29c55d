package sessions

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/cli/cmdutil"
	"github.com/reins/reins/internal/cli/ui"
)

// upload stores files for a prompt. Nothing is sent unless all of them are within the limits.
func upload(ctx context.Context, c *api.Client, paths []string) ([]api.Attachment, error) {
	if len(paths) > api.MaxAttachments {
		return nil, fmt.Errorf("%d attachments are over the limit of %d for one prompt", len(paths), api.MaxAttachments)
	}
	contents := make([][]byte, len(paths))
	room := api.MaxAttachmentBytes
	for i, path := range paths {
		data, err := cmdutil.UnlessCancelled(ctx, func() ([]byte, error) { return cmdutil.ReadAtMost(path, room+1) })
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
		files = append(files, api.Attachment{Name: filepath.Base(path), Blob: blob.ID})
	}
	return files, nil
}
