package follow

import (
	"context"
	"fmt"

	"github.com/reins/reins/api"
)

// Downloader fetches a blob by its id.
type Downloader func(ctx context.Context, id string) ([]byte, error)

// WithWholeText replaces an event's preview with the text in its blob.
func WithWholeText(ctx context.Context, download Downloader, e api.Event) (api.Event, error) {
	if e.Blob == nil {
		return e, nil
	}
	data, err := download(ctx, e.Blob.ID)
	if err != nil {
		return e, fmt.Errorf("fetch the text of event %d: %w", e.Seq, err)
	}
	e.Text, e.Blob = string(data), nil
	return e, nil
}

func WithWholeInput(ctx context.Context, download Downloader, ask api.Ask) api.Ask {
	ask.Tool = WholeTool(ctx, download, ask.Tool)
	return ask
}

// WholeTool fetches a long input. If that fails, the call's rows say that they show only its start.
func WholeTool(ctx context.Context, download Downloader, tool *api.Tool) *api.Tool {
	if tool == nil || tool.InputBlob == nil {
		return tool
	}
	whole := *tool
	whole.Input, _ = download(ctx, tool.InputBlob.ID)
	return &whole
}
