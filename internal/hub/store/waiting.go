package store

import (
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/sqldb"
)

// Place is a host that may take a session which has never started, and what the session would be there.
type Place struct {
	Host        string          `json:"host"`
	Agent       string          `json:"agent"`
	Cwd         string          `json:"cwd"`
	Confinement api.Confinement `json:"confinement,omitzero"`
	Guest       bool            `json:"guest,omitempty"`
}

// SetWaiting has a session wait for these hosts, in place of any others. With none, it leaves the queue.
func (tx *Tx) SetWaiting(s *Session, hosts []string) {
	tx.tx.Exec(`DELETE FROM waiting WHERE session = $1`, s.ID)
	for _, host := range hosts {
		tx.tx.Exec(`INSERT INTO waiting VALUES ($1, $2, $3)`, host, s.Num, s.ID)
	}
	tx.ring(TopicQueue)
}

// SaveSessionHost stores that a session which has had no run has gone to another host.
func (tx *Tx) SaveSessionHost(s *Session) {
	tx.tx.Exec(`UPDATE sessions SET host = $2 WHERE id = $1`, s.ID, s.Host)
}

// NextWaiting returns the id of the session that is first in line for a host.
func (r Reader) NextWaiting(host string) (id string, err error) {
	err = r.sql.Get([]any{&id}, `SELECT session FROM waiting WHERE host = $1 ORDER BY num LIMIT 1`, host)
	return id, err
}

// Waiting returns the first sessions in the queue.
func (r Reader) Waiting(limit int) ([]*Session, error) {
	return sqldb.All(r.sql, scanSession,
		selectSessions+`WHERE s.id IN (SELECT session FROM (SELECT DISTINCT num, session FROM waiting ORDER BY num LIMIT $1) w) ORDER BY s.num`, limit)
}

// CountWaiting returns how many sessions are in the queue.
func (r Reader) CountWaiting() (n int, err error) {
	err = r.sql.Get([]any{&n}, `SELECT count(DISTINCT num) FROM waiting`)
	return n, err
}

// AwaitedHosts returns those that work waits for, the least loaded first.
func (r Reader) AwaitedHosts() ([]*Host, error) {
	hosts, err := sqldb.All(r.sql, scanDoc[Host], `SELECT doc FROM hosts h WHERE (SELECT min(w.num) FROM waiting w WHERE w.host = h.id) IS NOT NULL ORDER BY num`)
	slices.SortStableFunc(hosts, func(a, b *Host) int { return a.Sessions - b.Sessions })
	return hosts, err
}
