package store

import (
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/sqldb"
)

// Kind is a sort of row that people name by a prefix of its id.
type Kind string

// Each is its table's name without the s.
const (
	KindSession Kind = "session"
	KindAsk     Kind = "ask"
	KindToken   Kind = "token"
	KindGrant   Kind = "grant"
	KindRemoved Kind = "removed_session"
)

// Matches returns a few of the ids that start with prefix.
func (r Reader) Matches(kind Kind, prefix string) ([]string, error) {
	if !ids.Prefix(prefix) {
		return nil, nil
	}
	query := `SELECT id FROM ` + string(kind) + `s WHERE id >= $1 AND id <= $2 ORDER BY id LIMIT 5`
	return sqldb.All(r.sql, sqldb.Column[string], query, prefix, prefix+"zzzzzzzzzzzz")
}
