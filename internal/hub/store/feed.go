package store

import (
	"encoding/json"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/sqldb"
)

// Change is the latest value of something that changed at Rev.
type Change struct {
	api.Change
	Rev  int64
	size int // as stored
}

// Rev returns the end of the feed.
func (r Reader) Rev() (rev int64, err error) {
	var ofSessions int64
	err = r.sql.Get([]any{&rev, &ofSessions}, `SELECT rev, coalesce((SELECT max(rev) FROM sessions), 0) FROM meta`)
	return max(rev, ofSessions), err
}

// Changes returns what has changed after a rev, in order. The feed is the rows
// themselves, so it never grows with history and any cursor stays good.
// It stops once it has so many bytes, and reports whether more may follow.
func (r Reader) Changes(after int64, limit, bytes int) (changes []Change, more bool, err error) {
	query := changesOnSQLite
	if r.sql.OnPostgres() {
		query = changesOnPostgres
	}
	err = r.sql.Each(func(row sqldb.Row) error {
		c, err := scanChange(row)
		changes, bytes = append(changes, c), bytes-c.size
		more = len(changes) == limit || bytes <= 0
		if more && err == nil {
			return sqldb.ErrEnough
		}
		return err
	}, query, after, limit)
	return changes, more, err
}

const changesPage = ` ORDER BY rev LIMIT $2`

var (
	changeKinds = []string{
		`SELECT s.rev AS rev, 'session', d.doc, s.tail, h.name, h.online` + fromSessions + `WHERE s.rev > $1`,
		`SELECT rev, 'ask', doc, CAST(NULL AS BYTEA), '', FALSE FROM asks WHERE rev > $1`,
		`SELECT rev, 'host', doc, CAST(NULL AS BYTEA), '', FALSE FROM hosts WHERE rev > $1`,
		`SELECT rev, 'removed', CAST(NULL AS BYTEA), CAST(NULL AS BYTEA), id, FALSE FROM removed_sessions WHERE rev > $1`,
	}
	changesOnSQLite = strings.Join(changeKinds, ` UNION ALL `) + changesPage
	// Without a limit on each kind, PostgreSQL sorts all that follows the cursor for each page.
	changesOnPostgres = `(` + strings.Join(changeKinds, changesPage+`) UNION ALL (`) + changesPage + `)` + changesPage
)

func scanChange(row sqldb.Row) (c Change, err error) {
	var (
		doc, end []byte
		name     string
		online   bool
	)
	if err := row.Scan(&c.Rev, &c.Kind, &doc, &end, &name, &online); err != nil {
		return c, err
	}
	c.size = len(doc) + len(end)
	switch c.Kind {
	case api.ChangeSession:
		s, err := decodeSession(doc, end, name, online)
		c.Session = &s.Session
		return c, err
	case api.ChangeAsk:
		err = json.Unmarshal(doc, &c.Ask)
	case api.ChangeHost:
		err = json.Unmarshal(doc, &c.Host)
	default:
		c.Removed = name
	}
	return c, err
}
