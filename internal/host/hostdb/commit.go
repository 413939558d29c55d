package hostdb

import (
	"database/sql"
	"errors"
	"slices"
	"strings"

	"github.com/reins/reins/internal/base/sqldb"
	"github.com/reins/reins/internal/link"
)

// Commit is one step of a run. All of it is stored, or none.
type Commit struct {
	Run        string
	Checkpoint []byte
	Synced     bool

	Keep map[int64][]byte // commands that wait their turn, by seq
	Drop []int64          // those that are done with

	Written    uint64   // the id of the last write that the agent's journal shows, or 0
	Writes     [][]byte // new ones
	FirstWrite uint64   // the id of the first of those

	Prune  int64 // the last frame to take out of the outbox, or 0
	Frames []link.Stored
	Blobs  []string // the ids of those that the frames name

	Day   string // if set, Usage is added to that day's
	Usage DayUsage
}

// DayUsage is what a host's agents have used on one day of the hub's calendar.
type DayUsage struct {
	Tokens int64 // since a person last renewed the day's budget, like the next
	USD    float64

	RenewedTokens int64 // and before that
	RenewedUSD    float64
}

// Commit stores a step.
func (db *DB) Commit(c Commit) error {
	return db.sql.Write(c.Synced, func(tx *sqldb.Tx) error {
		tx.Exec(`UPDATE runs SET checkpoint = $2 WHERE id = $1`, c.Run, c.Checkpoint)
		for seq, payload := range c.Keep {
			if !slices.Contains(c.Drop, seq) {
				tx.Exec(`INSERT INTO held VALUES ($1, $2, $3)`, c.Run, seq, payload)
			}
		}
		for _, seq := range c.Drop {
			tx.Exec(`DELETE FROM held WHERE run = $1 AND seq = $2`, c.Run, seq)
		}
		if c.Written > 0 {
			tx.Exec(`DELETE FROM stdin WHERE run = $1 AND id <= $2`, c.Run, c.Written)
		}
		for i, data := range c.Writes {
			tx.Exec(`INSERT INTO stdin VALUES ($1, $2, $3)`, c.Run, c.FirstWrite+uint64(i), data)
		}
		if u := c.Usage; c.Day != "" {
			tx.Exec(`INSERT INTO spent VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO UPDATE
				SET tokens = tokens + $2, usd = usd + $3, renewed_tokens = renewed_tokens + $4, renewed_usd = renewed_usd + $5`,
				c.Day, u.Tokens, u.USD, u.RenewedTokens, u.RenewedUSD)
		}
		if c.Prune > 0 {
			tx.Exec(`DELETE FROM outbox WHERE run = $1 AND seq <= $2`, c.Run, c.Prune)
		}
		for _, f := range c.Frames {
			tx.Exec(`INSERT INTO outbox VALUES ($1, $2, $3, $4)`, c.Run, f.Seq, strings.Join(c.Blobs, " "), f.Frame)
		}
		return nil
	})
}

// UsageOn returns the sum of a day's commits.
func (db *DB) UsageOn(day string) (u DayUsage, err error) {
	err = db.sql.Get([]any{&u.Tokens, &u.USD, &u.RenewedTokens, &u.RenewedUSD},
		`SELECT tokens, usd, renewed_tokens, renewed_usd FROM spent WHERE day = $1`, day)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return u, err
}
