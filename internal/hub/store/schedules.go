package store

import (
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/sqldb"
)

// Schedule is a schedule with the rights that it was made with.
type Schedule struct {
	api.Schedule
	Num     int64      `json:"num"`
	UserNum int64      `json:"user_num"`
	Token   string     `json:"token"`           // the id of the one that made it
	Limit   api.Role   `json:"limit"`           // its role
	Until   *time.Time `json:"until,omitempty"` // and its expiry
	Host    string     `json:"host"`            // one that could run it then
}

// Schedule returns one by its name.
func (r Reader) Schedule(name string) (*Schedule, error) {
	return one(sqldb.All(r.sql, scanDoc[Schedule], `SELECT doc FROM schedules WHERE name = $1`, name))
}

// Schedules returns those born after a num, oldest first.
func (r Reader) Schedules(after int64, limit int) ([]*Schedule, error) {
	return sqldb.All(r.sql, scanDoc[Schedule], `SELECT doc FROM schedules WHERE num > $1 ORDER BY num LIMIT $2`, after, limit)
}

// DueSchedules returns those whose next occasion has come, and when that of any other comes, or the zero time.
func (r Reader) DueSchedules(now time.Time) (due []*Schedule, next time.Time, err error) {
	var soonest *int64
	if err := r.sql.Get([]any{&soonest}, `SELECT min(next_at) FROM schedules WHERE next_at > $1`, now.UnixMilli()); err != nil {
		return nil, next, err
	} else if soonest != nil {
		next = time.UnixMilli(*soonest)
	}
	due, err = sqldb.All(r.sql, scanDoc[Schedule], `SELECT doc FROM schedules WHERE next_at <= $1 ORDER BY next_at, num`, now.UnixMilli())
	return due, next, err
}

// CountSchedules returns how many there are.
func (r Reader) CountSchedules() (n int, err error) {
	err = r.sql.Get([]any{&n}, `SELECT count(*) FROM schedules`)
	return n, err
}

// SaveSchedule stores one, and numbers it if it is new.
func (tx *Tx) SaveSchedule(s *Schedule) {
	var next *int64
	if s.NextAt != nil {
		next = new(s.NextAt.UnixMilli())
	}
	if s.Num == 0 {
		s.Num = tx.nextRev()
	}
	tx.tx.Exec(`INSERT INTO schedules VALUES ($1, $2, $3, $4) ON CONFLICT (name) DO UPDATE SET next_at = $3, doc = $4`, s.Name, s.Num, next, tx.encode(s))
	tx.ring(TopicSchedules)
}

// RemoveSchedule deletes one.
func (tx *Tx) RemoveSchedule(name string) { tx.tx.Exec(`DELETE FROM schedules WHERE name = $1`, name) }
