package host

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/link"
)

// download is the fetching of one queued prompt's attachments. It goes on beside the run, so that no command waits for it.
type download struct {
	seq    int64 // of the prompt
	cancel func()
	done   chan struct{}
}

// stop returns once it has ended. A nil download has.
func (d *download) stop() {
	if d != nil {
		d.cancel()
		<-d.done
	}
}

// fetchAttachments keeps a download going for the first queued prompt that needs one.
func (r *run) fetchAttachments(ctx context.Context) error {
	for {
		i := slices.IndexFunc(r.cp.Queue, func(q queued) bool { return q.Fetching })
		if r.download != nil && (i < 0 || r.download.seq != r.cp.Queue[i].Seq) {
			r.download.stop()
			r.download = nil
		}
		if i < 0 {
			return nil
		}
		if r.download == nil {
			return r.startDownload(ctx, r.cp.Queue[i].Seq)
		}
		select {
		case <-r.download.done:
			if ctx.Err() != nil { // it was cut short
				return ctx.Err()
			}
			r.cp.Queue[i].Fetching = false
		default:
			return nil
		}
	}
}

func (r *run) startDownload(ctx context.Context, seq int64) error {
	var p link.Prompt
	if err := r.loadHeld(seq, &p); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	d := &download{seq: seq, cancel: cancel, done: make(chan struct{})}
	r.download = d
	go func() {
		defer link.Signal(r.poke)
		defer close(d.done)
		for _, a := range p.Attachments {
			_ = r.persist(ctx, "fetch an attachment", func() error { return r.fetch(ctx, a) }) // fails only once it is cancelled
		}
	}()
	return nil
}

// fetch leaves out an attachment that the hub refuses. Its prompt then fails by name.
func (r *run) fetch(ctx context.Context, a api.Attachment) error {
	if _, err := r.loadFiles([]api.Attachment{a}); err == nil {
		return nil // an earlier prompt may be reading it
	}
	data, err := r.transfer(ctx, http.MethodGet, a.Blob, nil)
	if errors.Is(err, errRefused) {
		return nil
	} else if err != nil {
		return err
	}
	return writeFile(r.filePath(a), data)
}
