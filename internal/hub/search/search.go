// Package search finds words in titles and logs.
//
// A search sees everything that was stored before it began. Yet storing an
// event never waits for the index, which follows behind a cursor in short
// transactions of its own. A query is only ever text: it has no operators.
package search

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/disk"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

const (
	// A transaction ends at whichever comes first.
	batchEntries = 100
	batchBytes   = 16 << 10

	gatherTime = 2 * time.Second // after a change, so that a stream of them shares its transactions
	restFactor = 3               // of a transaction's time, after one that kept other writes waiting
	maxRest    = 100 * time.Millisecond
	maxPhrases = 32
)

// Index is the search index of one store.
type Index struct {
	store    *store.Store
	searches atomic.Int32 // that wait for it
}

// New does no work: [Index.Run] and [Index.Search] do.
func New(db *store.Store) *Index { return &Index{store: db} }

// Run keeps the index close behind the store until ctx ends.
func (x *Index) Run(ctx context.Context, log *slog.Logger) {
	changed, stop := x.store.Watch(store.TopicFeed)
	defer stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(gatherTime):
		}
		if err := x.catchUp(ctx); err != nil && ctx.Err() == nil && !disk.Full(err) {
			log.Error("could not update the search index", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
	}
}

// batch is the next transaction.
type batch struct {
	entries  []store.Entry
	bytes    int
	progress map[string]store.Progress
	rev      int64
	began    time.Time
}

// catchUp indexes what is stored now, so it ends however fast more arrives.
func (x *Index) catchUp(ctx context.Context) error {
	ctx, unlock, err := x.store.Lock(ctx, "index")
	if err != nil {
		return err
	}
	defer unlock()
	sessions, err := x.store.Unindexed()
	if err != nil || len(sessions) == 0 {
		return err
	}
	b := &batch{progress: map[string]store.Progress{}, began: time.Now()}
	for _, s := range sessions {
		if err := x.addSession(ctx, b, s); err != nil {
			return fmt.Errorf("index session %s: %w", s.ID, err)
		}
		b.rev = s.Rev
	}
	return x.commit(b)
}

func (x *Index) addSession(ctx context.Context, b *batch, s store.Unindexed) error {
	done := s.Indexed
	add := func(seq int64, at time.Time, body string) error {
		b.progress[s.ID] = done
		if body != "" {
			b.entries = append(b.entries, store.Entry{Session: s.ID, Seq: seq, At: at, Words: foldAll(body)})
			b.bytes += len(body)
		}
		if len(b.entries) < batchEntries && len(b.progress) < batchEntries && b.bytes < batchBytes {
			return ctx.Err()
		}
		return x.commit(b)
	}
	if done.Title != s.Title {
		done.Title = s.Title
		if err := add(0, s.CreatedAt, s.Title); err != nil {
			return err
		}
	}
	for done.Seq < s.LastSeq {
		events, _, err := x.store.Events(s.ID, done.Seq, batchEntries, false)
		if err != nil || len(events) == 0 { // none: it has been removed
			return err
		}
		for _, stored := range events {
			ev, body, err := x.read(stored)
			done.Seq = stored.Seq
			if err == nil {
				err = add(ev.Seq, ev.At, body)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (x *Index) read(stored store.Event) (ev api.Event, body string, err error) {
	if ev, err = stored.Decode(); err == nil {
		body, err = x.body(ev)
	}
	return ev, body, err
}

func (x *Index) commit(b *batch) error {
	slices.SortStableFunc(b.entries, func(a, b store.Entry) int { return a.At.Compare(b.At) }) // the index takes them fastest so
	err := x.store.WriteSmall(func(tx *store.Tx) error {
		tx.Index(b.entries, b.progress, b.rev)
		return nil
	})
	if x.searches.Load() == 0 && x.store.Busy() {
		time.Sleep(min(restFactor*time.Since(b.began), maxRest))
	}
	b.entries, b.bytes, b.began = nil, 0, time.Now()
	clear(b.progress)
	return err
}

// Search returns a page of the hits before a cursor, in one session or, if that is empty, in all.
func (x *Index) Search(ctx context.Context, query, session string, before int64, limit int) (api.Page[api.Hit], error) {
	page := api.Page[api.Hit]{Items: []api.Hit{}}
	phrases := parse(query)
	if len(phrases) == 0 {
		return page, nil
	} else if len(phrases) > maxPhrases {
		return page, problem.New(api.CodeInvalid, "A search takes %d words at most. Put a longer passage in quotes.", maxPhrases)
	}
	x.searches.Add(1)
	err := x.catchUp(ctx)
	x.searches.Add(-1)
	if err != nil && !disk.Full(err) { // then what is indexed has to do
		return page, err
	}
	entries, err := x.store.Search(phrases, session, before, limit+1)
	if err != nil {
		return page, err
	}
	if len(entries) > limit {
		entries, page.Next = entries[:limit], strconv.FormatInt(entries[limit-1].ID, 10)
	}
	for _, entry := range entries {
		hit, err := x.hit(entry, phrases)
		if errors.Is(err, store.ErrNotFound) { // removed this moment
			continue
		} else if err = errors.Join(err, ctx.Err()); err != nil {
			return page, err
		}
		page.Items = append(page.Items, hit)
	}
	return page, nil
}

func (x *Index) hit(entry store.Entry, phrases []store.Phrase) (api.Hit, error) {
	s, err := x.store.Session(entry.Session)
	if err != nil {
		return api.Hit{}, err
	}
	hit := api.Hit{Session: s.ID, Title: s.Title, Seq: entry.Seq}
	if entry.Seq == 0 {
		hit.Kind, hit.At, hit.Snippet = api.HitTitle, s.CreatedAt, snippet(s.Title, phrases)
		return hit, nil
	}
	events, _, err := x.store.Events(s.ID, entry.Seq-1, 1, false)
	if err != nil {
		return hit, err
	} else if len(events) == 0 {
		return hit, store.ErrNotFound
	}
	ev, body, err := x.read(events[0])
	hit.Kind, hit.At, hit.Snippet = string(ev.Kind), ev.At, snippet(body, phrases)
	return hit, err
}
