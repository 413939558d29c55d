package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/store"
)

// The stream over all sessions. What is new is read and encoded once for all who watch,
// at a pace that a phone can take. A session that changes faster arrives as its latest.

const (
	feedPage  = 50
	feedPace  = time.Millisecond // for each change, or for each watcher if they are more, up to a page
	feedBytes = 1 << 20          // are kept; a watcher that falls further behind reads the store
	feedRetry = 250 * time.Millisecond

	topicFed store.Topic = "fed" // the tail has grown
)

// feed is the tail of the store's changes, while anybody watches.
type feed struct {
	mu       sync.Mutex
	watchers int
	tail     *tail
	stop     func()
}

// tail is under its feed's mu.
type tail struct {
	from    int64 // it has all that was read after this rev
	changes []encoded
	bytes   int
}

type encoded struct {
	rev    int64
	cursor string
	data   []byte
}

func (h *Hub) encodeChange(c api.Change, rev int64) encoded {
	c.Cursor = h.store.Generation + "/" + strconv.FormatInt(rev, 10)
	data, _ := json.Marshal(c) // it was read from JSON
	return encoded{rev, c.Cursor, data}
}

func (h *Hub) readChanges(after int64, limit int) (all []encoded, more bool, err error) {
	changes, more, err := h.store.Changes(after, limit, streamPageBytes)
	if err != nil {
		return nil, false, err
	}
	all = make([]encoded, len(changes))
	for i, c := range changes {
		all[i] = h.encodeChange(c.Change, c.Rev)
	}
	return all, more, nil
}

// joinFeed keeps the tail growing, from end if nobody else does, until the result is called.
func (h *Hub) joinFeed(end int64) (leave func()) {
	f := &h.feed
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.watchers++; f.watchers == 1 {
		ctx, stop := context.WithCancel(context.Background())
		t := &tail{from: end}
		f.tail, f.stop = t, stop
		h.handlers.Go(func() { h.growTail(ctx, t, end) })
	}
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.watchers--; f.watchers == 0 {
			f.stop()
			f.tail = nil
		}
	}
}

func (h *Hub) growTail(ctx context.Context, t *tail, after int64) {
	changed, stop := h.store.Watch(store.TopicFeed)
	defer stop()
	for {
		changes, more, err := h.readChanges(after, feedPage)
		var rest time.Duration
		if err != nil {
			rest = feedRetry
		} else if len(changes) > 0 {
			after = changes[len(changes)-1].rev
			rest = feedPace * time.Duration(min(max(len(changes), h.feed.add(t, changes)), feedPage))
			h.store.Ring(topicFed)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(rest):
		}
		if err == nil && !more {
			select {
			case <-ctx.Done():
				return
			case <-changed:
			}
		}
	}
}

func (f *feed) add(t *tail, changes []encoded) (watchers int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for ; t.bytes > feedBytes; t.changes = t.changes[1:] {
		t.from, t.bytes = t.changes[0].rev, t.bytes-len(t.changes[0].data)
	}
	for _, c := range changes {
		t.changes, t.bytes = append(t.changes, c), t.bytes+len(c.data)
	}
	return f.watchers
}

// since returns a page of the tail after a rev, and where the tail begins. It is a copy, so that a slow watcher keeps no more alive.
func (f *feed) since(after int64) (changes []encoded, more bool, from int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	i, _ := slices.BinarySearchFunc(f.tail.changes, after+1, func(c encoded, rev int64) int { return cmp.Compare(c.rev, rev) })
	for size := 0; i < len(f.tail.changes) && size < streamPageBytes; i++ {
		changes, size = append(changes, f.tail.changes[i]), size+len(f.tail.changes[i].data)
	}
	return changes, i < len(f.tail.changes), f.tail.from
}

// feedReader is one watcher.
type feedReader struct {
	*stream
	after int64
}

func (h *Hub) followAll(w http.ResponseWriter, r *http.Request) error {
	generation, after, given, err := position(r)
	if err != nil {
		return err
	}
	end, err := h.store.Rev()
	if err != nil {
		return err
	}
	s, err := h.openStream(w, r, topicFed)
	if err != nil {
		return err
	}
	defer s.close()
	defer h.joinFeed(end)()
	f := feedReader{s, after}
	if !given {
		f.after = end
	} else if generation != "" && generation != h.store.Generation || after > end {
		f.pass(h.encodeChange(api.Change{Kind: api.ChangeReset}, end))
	}
	begin := sync.OnceValue(func() error {
		err := f.readTo(end)
		if err == nil {
			ready := h.encodeChange(api.Change{Kind: api.ChangeReady}, f.after)
			s.send("", ready.cursor, ready.data)
		}
		return err
	})
	s.run(func() error {
		if err := begin(); err != nil {
			return err
		}
		return f.catchUp()
	}, nil)
	return nil
}

func (f *feedReader) pass(changes ...encoded) {
	for _, c := range changes {
		f.send("", c.cursor, c.data)
		f.after, f.news = c.rev, true
	}
}

func (f *feedReader) catchUp() error {
	for {
		changes, more, from := f.hub.feed.since(f.after)
		if f.after >= from {
			if f.pass(changes...); f.err != nil || !more {
				return f.err
			}
			continue
		}
		if err := f.readTo(from); err != nil {
			return err
		}
	}
}

// readTo reads the store as far as a rev, so it ends however fast more arrives.
func (f *feedReader) readTo(end int64) error {
	for f.after < end {
		changes, more, err := f.hub.readChanges(f.after, streamBatch)
		if err != nil {
			return err
		}
		if f.pass(changes...); !more {
			f.after = max(f.after, end)
		} else if err := f.flush(); err != nil {
			return err
		}
	}
	return nil
}
