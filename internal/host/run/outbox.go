package run

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/reins/reins/internal/host/hostdb"
	"github.com/reins/reins/internal/host/pairing"
	"github.com/reins/reins/internal/link"
)

// latestBytes is the size of the largest frame that is kept in memory after its commit.
const latestBytes = 16 << 10

// Outbox has the frames of a run that the hub has not acknowledged. It is safe for concurrent use.
type Outbox struct {
	run    *Run
	sent   atomic.Int64 // as committed, like the next
	pruned atomic.Int64
	acked  atomic.Int64
	latest atomic.Pointer[link.Stored] // which saves reading it back
}

// Span returns the seqs between which the outbox can carry on: it has every frame after first, up to last.
func (o *Outbox) Span() (first, last int64) { return o.pruned.Load(), o.sent.Load() }

// Acknowledge lets go of the frames up to seq. Calls must not overlap.
func (o *Outbox) Acknowledge(seq int64) {
	if seq > o.acked.Load() && seq <= o.sent.Load() {
		o.acked.Store(seq)
		link.Signal(o.run.poke)
	}
}

// Next returns some of the frames that follow a seq, once the hub has their blobs, and whether more do.
// It fails only with the end of ctx, or with [ErrGone].
func (o *Outbox) Next(ctx context.Context, after int64) (frames []link.Stored, more bool, err error) {
	err = o.run.persist(ctx, "send its output", func() (err error) {
		frames, more, err = o.read(ctx, after)
		return err
	})
	return frames, more, err
}

func (o *Outbox) read(ctx context.Context, after int64) (frames []link.Stored, more bool, err error) {
	// Only as far as has been published, so that no acknowledgement can run ahead of that. It is
	// read first, so that the standing below is no older than the frames.
	r, last := o.run, o.sent.Load()
	// A terminal's frames wait until the hub has the end of each run that made way for it.
	known := func(id string) bool { return r.runs.Get(id) != nil }
	if err := Until(ctx, func() bool { return !slices.ContainsFunc(r.Standing().After, known) }); err != nil {
		return nil, false, err
	}
	if f := o.latest.Load(); f != nil && f.Seq == after+1 && f.Seq == last {
		return []link.Stored{*f}, false, nil
	}
	batch, err := r.runs.env.DB.Outbox(r.ID, after, last)
	if err != nil {
		return nil, false, fmt.Errorf("read outbox: %w", err)
	}
	frames = batch.Frames
	// A blob belongs to the run's session, which an earlier frame of a terminal may change.
	if len(batch.Blobs) > 0 && r.Terminal() != nil {
		if len(frames) > 1 {
			return frames[:len(frames)-1], true, nil
		} else if err := Until(ctx, func() bool { return o.acked.Load() >= after || r.Disowned() }); err != nil {
			return nil, false, err
		}
	}
	for _, id := range batch.Blobs {
		if err := o.upload(ctx, frames[len(frames)-1].Seq, id); err != nil {
			return nil, false, err
		}
	}
	return frames, batch.More, nil
}

func (o *Outbox) remember(c hostdb.Commit) {
	if len(c.Frames) == 1 && len(c.Blobs) == 0 && len(c.Frames[0].Frame) <= latestBytes {
		o.latest.Store(&c.Frames[0])
	}
}

// blobPath holds a body on its way to the hub, until the frame at seq is acknowledged.
func (o *Outbox) blobPath(seq int64, id string) string {
	return filepath.Join(o.run.Dir, "blobs", strconv.FormatInt(seq, 10)+"-"+id)
}

func (o *Outbox) saveBlobs(seq int64, blobs map[string][]byte) error {
	for id, data := range blobs {
		if err := writeFile(o.blobPath(seq, id), data); err != nil {
			return fmt.Errorf("save blob: %w", err)
		}
	}
	return nil
}

// removeBlobs removes those of the frames that have been pruned. It may fail: the run's whole folder goes in the end.
func (o *Outbox) removeBlobs() {
	folder := filepath.Join(o.run.Dir, "blobs")
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		number, _, _ := strings.Cut(entry.Name(), "-")
		if seq, err := strconv.ParseInt(number, 10, 64); err == nil && seq <= o.pruned.Load() {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
}

// upload gives the hub a body before the frame that names it. A failure that
// will not pass is logged, as it must not stall the lane: the event keeps its preview.
func (o *Outbox) upload(ctx context.Context, seq int64, id string) error {
	env := o.run.runs.env
	f, err := os.Open(o.blobPath(seq, id))
	if err == nil {
		defer f.Close()
		_, err = env.Hub.TransferBlob(ctx, http.MethodPut, o.run.ID, id, f)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, pairing.ErrRefused) {
		env.Log.Error("the hub will not get a large body", "run", o.run.ID, "error", err)
		return nil
	}
	return err
}

func writeFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
