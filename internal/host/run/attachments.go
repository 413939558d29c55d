package run

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/host/pairing"
	"github.com/reins/reins/internal/link"
)

// attachments fetches the files of queued prompts from the hub. That goes on beside the worker, so that no command waits for it.
type attachments struct {
	run     *Run
	kept    keptCommands
	current *download // nil unless a prompt waits for its files
}

// download is the fetching of one prompt's files.
type download struct {
	seq    int64 // of the prompt
	cancel func()
	done   chan struct{}
}

// fetchNext keeps a download going for the first prompt in the queue that needs one, and marks those that have their files.
func (a *attachments) fetchNext(ctx context.Context, queue []queued) error {
	for {
		i := slices.IndexFunc(queue, func(q queued) bool { return q.Fetching })
		if a.current != nil && (i < 0 || a.current.seq != queue[i].Seq) {
			a.stop()
		}
		if i < 0 {
			return nil
		}
		if a.current == nil {
			return a.start(ctx, queue[i].Seq)
		}
		select {
		case <-a.current.done:
			if ctx.Err() != nil { // it was cut short
				return ctx.Err()
			}
			queue[i].Fetching = false
		default:
			return nil
		}
	}
}

func (a *attachments) start(ctx context.Context, seq int64) error {
	var p link.Prompt
	if err := a.kept.load(seq, &p); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	d := &download{seq: seq, cancel: cancel, done: make(chan struct{})}
	a.current = d
	go func() {
		defer link.Signal(a.run.poke)
		defer close(d.done)
		for _, file := range p.Attachments {
			_ = a.run.persist(ctx, "fetch an attachment", func() error { return a.fetch(ctx, file) }) // fails only once it is cancelled
		}
	}()
	return nil
}

// stop returns once no download is going on.
func (a *attachments) stop() {
	if a.current != nil {
		a.current.cancel()
		<-a.current.done
		a.current = nil
	}
}

// fetch leaves out a file that the hub refuses. Its prompt then fails by name.
func (a *attachments) fetch(ctx context.Context, file api.Attachment) error {
	if _, err := a.load([]api.Attachment{file}); err == nil {
		return nil // an earlier prompt may be reading it
	}
	data, err := a.run.runs.env.Hub.TransferBlob(ctx, http.MethodGet, a.run.ID, file.Blob, nil)
	if errors.Is(err, pairing.ErrRefused) {
		return nil
	} else if err != nil {
		return err
	}
	return writeFile(a.path(file), data)
}

func (a *attachments) load(attached []api.Attachment) ([]agent.File, error) {
	var files []agent.File
	for _, file := range attached {
		data, err := os.ReadFile(a.path(file))
		if err != nil || digest(data) != file.Blob {
			return nil, fmt.Errorf("the attachment %s did not reach the host whole; send it again", file.Name)
		}
		files = append(files, agent.File{Name: file.Name, MediaType: file.MediaType, Data: data})
	}
	return files, nil
}

// path is where a file waits for its prompt. The hub's id is hashed, so that it cannot be a path.
func (a *attachments) path(file api.Attachment) string {
	return filepath.Join(a.run.Dir, "files", digest([]byte(file.Blob)))
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
