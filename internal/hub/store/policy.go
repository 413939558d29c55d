package store

import (
	"encoding/json"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/sqldb"
)

// Policy returns the hub's, which is empty until one is set.
func (r Reader) Policy() (api.Policy, error) {
	p, _, err := r.PolicySince()
	return p, err
}

// PolicySince also returns the revision at which the file was set. Later ones have changed only the grants.
func (r Reader) PolicySince() (p api.Policy, since int64, err error) {
	var (
		revision int64
		doc      []byte
	)
	p.Rules = []api.Rule{}
	if err = r.sql.Get([]any{&revision, &doc}, `SELECT revision, doc FROM policy`); err == nil && doc != nil {
		err = json.Unmarshal(doc, &p)
	}
	since, p.Revision = p.Revision, revision
	return p, since, err
}

// PolicyRevision is that of [Reader.Policy], without the cost of reading it.
func (r Reader) PolicyRevision() (revision int64, err error) {
	err = r.sql.Get([]any{&revision}, `SELECT revision FROM policy`)
	return revision, err
}

// SetPolicy replaces the hub's, and returns its revision.
func (tx *Tx) SetPolicy(p api.Policy) int64 {
	p.Revision = tx.revise()
	tx.tx.Exec(`UPDATE policy SET doc = $1`, tx.encode(p))
	return p.Revision
}

func (tx *Tx) revise() (revision int64) {
	tx.Fail(tx.sql.Get([]any{&revision}, `UPDATE policy SET revision = revision + 1 RETURNING revision`))
	tx.ring(TopicPolicy)
	return revision
}

// Grant is a grant with where it came from.
type Grant struct {
	api.Grant
	Num    int64  `json:"num"`
	Origin string `json:"origin"` // the session of its ask
}

// Grant returns one by its whole id.
func (r Reader) Grant(id string) (*Grant, error) {
	return one(sqldb.All(r.sql, scanDoc[Grant], `SELECT doc FROM grants WHERE id = $1`, id))
}

// Grants returns those in force that were born after a num, oldest first. An empty host matches any.
func (r Reader) Grants(host string, now time.Time, after int64, limit int) ([]*Grant, error) {
	return sqldb.All(r.sql, scanDoc[Grant], `SELECT doc FROM grants
		WHERE $1 IN (host, '') AND (expires_at IS NULL OR expires_at > $2) AND num > $3 ORDER BY num LIMIT $4`, host, now.UnixMilli(), after, limit)
}

// GrantsOf returns those that end with a session.
func (r Reader) GrantsOf(session string) ([]*Grant, error) {
	return sqldb.All(r.sql, scanDoc[Grant], `SELECT doc FROM grants WHERE session = $1 ORDER BY num`, session)
}

// OldestIdleGrant returns the oldest of the grants for one session whose session is not at work.
func (r Reader) OldestIdleGrant() (*Grant, error) {
	return one(sqldb.All(r.sql, scanDoc[Grant], `SELECT g.doc FROM grants g JOIN sessions s ON s.id = g.session
		WHERE s.status IN ('done', 'failed', 'stopped') ORDER BY g.num LIMIT 1`))
}

// CountGrants returns how many are in force.
func (r Reader) CountGrants(now time.Time) (n int, err error) {
	err = r.sql.Get([]any{&n}, `SELECT count(*) FROM grants WHERE expires_at IS NULL OR expires_at > $1`, now.UnixMilli())
	return n, err
}

// AddGrant stores a new grant.
func (tx *Tx) AddGrant(g *Grant) {
	var expires *int64
	if g.Until != nil {
		expires = new(g.Until.UnixMilli())
	}
	g.Num = tx.nextRev()
	tx.tx.Exec(`INSERT INTO grants VALUES ($1, $2, $3, $4, $5, $6)`, g.ID, g.Host, g.Session, expires, g.Num, tx.encode(g))
	tx.revise()
}

// RemoveGrant ends a grant.
func (tx *Tx) RemoveGrant(id string) {
	tx.tx.Exec(`DELETE FROM grants WHERE id = $1`, id)
	tx.revise()
}
