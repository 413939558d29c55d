package live

import (
	"github.com/reins/reins/api"
)

// Sink is where a watcher's changes go.
type Sink interface {
	// Pass may buffer them. Once it has failed it keeps failing.
	Pass(changes []Change) error
	Flush() error
}

// Watcher is one reader's place in the feed.
type Watcher struct {
	feed  *Feed
	sink  Sink
	after int64
	Close func()
}

// Watch starts after a rev. end is the store's, as the caller has just read it.
func (f *Feed) Watch(sink Sink, after, end int64) *Watcher {
	return &Watcher{feed: f, sink: sink, after: after, Close: f.join(end)}
}

// Reset tells the reader that its cursor is of no use, and goes on from end.
func (w *Watcher) Reset(end int64) {
	_ = w.pass([]Change{w.feed.encodeChange(api.Change{Kind: api.ChangeReset}, end)}) // the next write fails too
}

// Ready returns the message that says that the reader has caught up.
func (w *Watcher) Ready() Change {
	return w.feed.encodeChange(api.Change{Kind: api.ChangeReady}, w.after)
}

func (w *Watcher) pass(changes []Change) error {
	if len(changes) > 0 {
		w.after = changes[len(changes)-1].rev
	}
	return w.sink.Pass(changes)
}

// CatchUp passes on all that the tail has. It first reads the store, if the tail no longer reaches back far enough.
func (w *Watcher) CatchUp() error {
	for {
		changes, more, from := w.feed.since(w.after)
		if w.after < from {
			if err := w.ReadTo(from); err != nil {
				return err
			}
		} else if err := w.pass(changes); err != nil || !more {
			return err
		}
	}
}

// ReadTo reads the store as far as a rev, so it ends however fast more arrives.
func (w *Watcher) ReadTo(end int64) error {
	for w.after < end {
		changes, more, err := w.feed.readChanges(w.after, PageRows)
		if err == nil {
			err = w.pass(changes)
		}
		if err != nil {
			return err
		}
		if !more {
			w.after = max(w.after, end)
		} else if err := w.sink.Flush(); err != nil {
			return err
		}
	}
	return nil
}
