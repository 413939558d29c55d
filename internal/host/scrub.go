package host

import (
	"context"
	"time"
)

const (
	scrubRetry = time.Minute
	scrubShare = 50 // the pause after a scrub, in multiples of its own time: it holds up every run
)

// scrub clears what has been deleted out of the database's files, whenever that is due. A host is not
// told which sessions are removed, so it keeps nothing of any run that has ended. It also scrubs at
// its start, for what a crash or an earlier release has left.
func (h *Host) scrub(ctx context.Context) {
	for {
		began := time.Now()
		err := h.db.Compact()
		pause := scrubShare * time.Since(began)
		if err != nil {
			h.Log.Warn("could not yet clear ended runs from the database's files", "error", err)
			pause = scrubRetry
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(pause, scrubRetry)):
		}
		if err != nil {
			continue
		}
		select {
		case <-ctx.Done():
			return
		case <-h.scrubDue:
		}
	}
}
