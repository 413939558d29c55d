package store

import (
	"errors"
	"time"

	"github.com/reins/reins/api"
)

// Census counts what is going on now. It reads no row of history, so stopped
// sessions are left out, and so are failed ones that somebody has seen.
type Census struct {
	Sessions  map[api.Status]int64
	OpenAsks  int64
	OldestAsk time.Time // zero without one
}

// Census takes one.
func (r Reader) Census() (Census, error) {
	c := Census{Sessions: map[api.Status]int64{}}
	for _, status := range []api.Status{api.StatusStarting, api.StatusWorking, api.StatusNeedsYou, api.StatusDone, api.StatusFailed} {
		query := `SELECT COUNT(*) FROM sessions WHERE status = $1`
		if status == api.StatusFailed { // IS TRUE hides the index of the status
			query = `SELECT COUNT(*) FROM sessions WHERE inbox = TRUE AND (status = $1) IS TRUE`
		}
		var n int64
		if err := r.sql.Get([]any{&n}, query, status); err != nil {
			return c, err
		}
		c.Sessions[status] = n
	}
	oldest, err := r.Asks("", api.AskOpen, 0, 1)
	if len(oldest) > 0 {
		c.OldestAsk = oldest[0].CreatedAt
	}
	return c, errors.Join(err, r.sql.Get([]any{&c.OpenAsks}, `SELECT COUNT(*) FROM asks WHERE state = $1`, api.AskOpen))
}
