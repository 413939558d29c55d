package host

import (
	"context"
	"log/slog"
	"time"

	"github.com/reins/reins/internal/host/hostdb"
	"github.com/reins/reins/internal/link"
)

const (
	scrubRetry = time.Minute
	scrubShare = 50 // the pause after a scrub, in multiples of its own time: it holds up every run
)

// scrubber clears what has been deleted out of the database's files. A host is not
// told which sessions are removed, so it keeps nothing of any run that has ended.
type scrubber struct {
	db  *hostdb.DB
	log *slog.Logger
	due chan struct{}
}

func newScrubber(db *hostdb.DB, log *slog.Logger) *scrubber {
	return &scrubber{db: db, log: log, due: make(chan struct{}, 1)}
}

// request never blocks.
func (s *scrubber) request() { link.Signal(s.due) }

// run scrubs whenever that is requested, and first for what a crash or an earlier release has left.
func (s *scrubber) run(ctx context.Context) {
	for {
		began := time.Now()
		err := s.db.Scrub()
		pause := scrubShare * time.Since(began)
		if err != nil {
			s.log.Warn("could not yet clear ended runs from the database's files", "error", err)
			pause = scrubRetry
			s.request()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(pause, scrubRetry)):
		}
		select {
		case <-ctx.Done():
			return
		case <-s.due:
		}
	}
}
