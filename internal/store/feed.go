package store

import (
	"encoding/json"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/sqldb"
)

// Change is the latest value of something that changed at Rev.
type Change struct {
	api.Change
	Rev int64
}

// Rev returns the end of the feed.
func (r Reader) Rev() (rev int64, err error) {
	var ofSessions int64
	err = r.sql.Get([]any{&rev, &ofSessions}, `SELECT rev, coalesce((SELECT max(rev) FROM sessions), 0) FROM meta`)
	return max(rev, ofSessions), err
}

// Changes returns what has changed after a rev, in order. The feed is the rows
// themselves, so it never grows with history and any cursor stays good.
func (r Reader) Changes(after int64, limit int) ([]Change, error) {
	return sqldb.All(r.sql, scanChange, `
		SELECT s.rev AS rev, 'session', d.doc, s.tail, h.name, h.online`+fromSessions+`WHERE s.rev > $1
		UNION ALL SELECT rev, 'ask', doc, NULL, '', FALSE FROM asks WHERE rev > $1
		UNION ALL SELECT rev, 'host', doc, NULL, '', FALSE FROM hosts WHERE rev > $1
		UNION ALL SELECT rev, 'removed', NULL, NULL, id, FALSE FROM removed_sessions WHERE rev > $1
		ORDER BY rev LIMIT $2`, after, limit)
}

func scanChange(row sqldb.Row) (c Change, err error) {
	var (
		doc, end []byte
		name     string
		online   bool
	)
	if err := row.Scan(&c.Rev, &c.Kind, &doc, &end, &name, &online); err != nil {
		return c, err
	}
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
