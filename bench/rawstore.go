package main

import (
	"context"
	"errors"
	"sync/atomic"
	"testing/fstest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/sqldb"
)

const rawBatch = 512 // as the hub's

var rawSchema = fstest.MapFS{"1_events.sql": {Data: []byte(`-- +goose Up
CREATE TABLE events (session TEXT NOT NULL, seq BIGINT NOT NULL, doc BYTEA NOT NULL, native BYTEA, PRIMARY KEY (session, seq));`)}}

// rawStore is the hub's table of events, with the hub's settings and nothing else.
type rawStore struct {
	db      *sqldb.DB
	writers []*rawWriter
}

type rawWriter struct {
	session string
	seq     int64
}

func openRawStore(location string, writers int) (*rawStore, error) {
	db, err := sqldb.Open(location, rawSchema)
	s := &rawStore{db: db}
	for range writers {
		s.writers = append(s.writers, &rawWriter{session: ids.New()})
	}
	return s, err
}

// rate returns the appends a second when each writer waits for some to be synced, and then makes as many again.
func (s *rawStore) rate(ctx context.Context, together int) (float64, error) {
	type request struct {
		*rawWriter
		done chan error
	}
	var (
		queue    = make(chan request, len(s.writers))
		appended atomic.Int64
		writers  errgroup.Group
		doc      = []byte(prose(eventBytes))
		began    = time.Now()
	)
	for _, w := range s.writers {
		writers.Go(func() (err error) {
			for r := (request{w, make(chan error, 1)}); err == nil && ctx.Err() == nil && time.Since(began) < floodTime; appended.Add(int64(together)) {
				queue <- r
				err = <-r.done
			}
			return err
		})
	}
	var err error
	go func() {
		err = writers.Wait()
		close(queue)
	}()
	for first := range queue {
		batch := []request{first}
		for len(batch) < rawBatch && len(queue) > 0 {
			batch = append(batch, <-queue)
		}
		err := s.db.Write(true, func(tx *sqldb.Tx) error {
			for _, r := range batch {
				for range together {
					r.seq++
					tx.Send(`INSERT INTO events VALUES ($1, $2, $3, NULL)`, r.session, r.seq, doc)
				}
			}
			return nil
		})
		for _, r := range batch {
			r.done <- err
		}
	}
	return float64(appended.Load()) / time.Since(began).Seconds(), errors.Join(err, ctx.Err())
}
