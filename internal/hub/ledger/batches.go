package ledger

import (
	"fmt"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/hub/store"
)

// batchGap is the longest pause between two sessions that count as queued together.
const batchGap = 10 * time.Minute

// joinBatch adds a new session to the work that its user has just queued, if any of that is left.
func (rw *rows) joinBatch(user string) {
	b, err := rw.tx.BatchSince(user, rw.now.Add(-batchGap))
	if !rw.found(err) {
		b = &store.Batch{ID: ids.New(), Holder: user}
	}
	b.Size, b.JoinedAt, rw.s.Batch = b.Size+1, rw.now, b.ID
	rw.tx.SaveBatch(b)
}

// hasCompany reports whether the alert for its batch will tell of the session's work.
func (rw *rows) hasCompany() bool {
	if rw.s.Batch == "" {
		return false
	}
	b, err := rw.tx.Batch(rw.s.Batch)
	return rw.found(err) && b.Size > 1
}

// leaveBatch counts a session that has come to rest. The last one tells of them all.
func (rw *rows) leaveBatch(removed bool) {
	s := rw.s
	if s.Batch == "" {
		return
	}
	b, err := rw.tx.Batch(s.Batch)
	if s.Batch = ""; !rw.found(err) {
		return
	}
	if !removed { // an alert goes with the session that it names
		b.Last = s.ID
	}
	switch {
	case s.Status == api.StatusFailed:
		b.Failed++
	case s.Status != api.StatusDone:
		b.Stopped++
	case s.ReadyToLand():
		b.Ready++
	default:
		b.Done++
	}
	if b.Usage = b.Usage.Plus(s.Usage); b.Ready+b.Done+b.Failed+b.Stopped < b.Size {
		rw.tx.SaveBatch(b)
		return
	}
	rw.tx.RemoveBatch(b.ID)
	if _, err := rw.tx.Session(b.Last); rw.found(err) && b.Size > 1 && b.Stopped < b.Size {
		rw.tx.AddOccasion(api.Alert{
			ID: ids.New(), Kind: api.AlertFinished, Title: fmt.Sprintf("%d queued tasks have ended", b.Size), Body: tally(b),
			Session: b.Last, Route: "#/", At: rw.now,
		})
	}
}

func tally(b *store.Batch) string {
	var parts []string
	for _, part := range []struct {
		n    int
		what string
	}{{b.Ready, "ready to land"}, {b.Done, "done"}, {b.Failed, "failed"}, {b.Stopped, "stopped"}} {
		if part.n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", part.n, part.what))
		}
	}
	words := strings.Join(parts, ", ") + "."
	switch u := b.Usage; {
	case u.CostUSD == nil:
		return words
	case u.UnpricedTokens > 0:
		return fmt.Sprintf("%s They cost at least $%.2f.", words, *u.CostUSD)
	default:
		return fmt.Sprintf("%s They cost $%.2f.", words, *u.CostUSD)
	}
}
