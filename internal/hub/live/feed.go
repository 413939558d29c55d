package live

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/background"
	"github.com/reins/reins/internal/hub/store"
)

const (
	feedPage  = 50
	feedPace  = time.Millisecond // for each change, or for each watcher if they are more, up to a page
	feedBytes = 1 << 20          // are kept; a watcher that falls further behind reads the store
	feedRetry = 250 * time.Millisecond

	// PageBytes bounds what is read at once. A stream whose client has stalled holds that much.
	PageBytes = 128 << 10
	// PageRows does the same in rows.
	PageRows = 500

	// TopicFed rings when the tail has grown.
	TopicFed store.Topic = "fed"
)

// Feed is the tail of the store's changes, while anybody watches. What is new is read and encoded once for
// all of them, at a pace that a phone can take. A session that changes faster arrives as its latest.
type Feed struct {
	store *store.Store
	tasks *background.Group

	mu       sync.Mutex
	watchers int
	tail     *tail
	stop     func()
}

func NewFeed(db *store.Store, tasks *background.Group) *Feed { return &Feed{store: db, tasks: tasks} }

// tail is under its feed's mu.
type tail struct {
	from    int64 // it has all that was read after this rev
	changes []Change
	bytes   int
}

// Change is an [api.Change], ready to be sent.
type Change struct {
	rev    int64
	Cursor string
	Data   []byte
}

func (f *Feed) encodeChange(c api.Change, rev int64) Change {
	c.Cursor = f.store.Generation + "/" + strconv.FormatInt(rev, 10)
	data, _ := json.Marshal(c) // it was read from JSON
	return Change{rev, c.Cursor, data}
}

func (f *Feed) readChanges(after int64, limit int) (all []Change, more bool, err error) {
	changes, more, err := f.store.Changes(after, limit, PageBytes)
	if err != nil {
		return nil, false, err
	}
	all = make([]Change, len(changes))
	for i, c := range changes {
		all[i] = f.encodeChange(c.Change, c.Rev)
	}
	return all, more, nil
}

// join keeps the tail growing, from end if nobody else does, until the result is called.
func (f *Feed) join(end int64) (leave func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.watchers++
	if f.watchers == 1 {
		ctx, stop := context.WithCancel(context.Background())
		t := &tail{from: end}
		f.tail, f.stop = t, stop
		f.tasks.Go(func() { f.growTail(ctx, t, end) })
	}
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.watchers--
		if f.watchers == 0 {
			f.stop()
			f.tail = nil
		}
	}
}

func (f *Feed) growTail(ctx context.Context, t *tail, after int64) {
	changed, stop := f.store.Watch(store.TopicFeed)
	defer stop()
	for {
		changes, more, err := f.readChanges(after, feedPage)
		var rest time.Duration
		if err != nil {
			rest = feedRetry
		} else if len(changes) > 0 {
			after = changes[len(changes)-1].rev
			rest = feedPace * time.Duration(min(max(len(changes), f.add(t, changes)), feedPage))
			f.store.Ring(TopicFed)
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

func (f *Feed) add(t *tail, changes []Change) (watchers int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for ; t.bytes > feedBytes; t.changes = t.changes[1:] {
		t.from, t.bytes = t.changes[0].rev, t.bytes-len(t.changes[0].Data)
	}
	for _, c := range changes {
		t.changes, t.bytes = append(t.changes, c), t.bytes+len(c.Data)
	}
	return f.watchers
}

// since returns a page of the tail after a rev, and where the tail begins. It is a copy, so that a slow watcher keeps no more alive.
func (f *Feed) since(after int64) (changes []Change, more bool, from int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	i, _ := slices.BinarySearchFunc(f.tail.changes, after+1, func(c Change, rev int64) int { return cmp.Compare(c.rev, rev) })
	for size := 0; i < len(f.tail.changes) && size < PageBytes; i++ {
		changes, size = append(changes, f.tail.changes[i]), size+len(f.tail.changes[i].Data)
	}
	return changes, i < len(f.tail.changes), f.tail.from
}
