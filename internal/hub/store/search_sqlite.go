package store

// SQL that only SQLite takes is kept to files named like this one, and their migrations.

import (
	"errors"
	"strings"

	"github.com/reins/reins/internal/base/sqldb"
)

// Each addition does its share of merging: a page is rewritten once for each of about eight levels.
const (
	minMergePages     = 4
	bytesPerMergePage = 512
)

func (tx *Tx) indexSQLite(entries []Entry) {
	// FTS5 writes out what it has gathered whenever a statement opens a savepoint, so its rows go in a run of their own.
	for i, e := range entries {
		err := tx.sql.Get([]any{&entries[i].ID}, `INSERT INTO search_entries
			SELECT (SELECT coalesce(max(id) + 1, $3) FROM search_entries WHERE id BETWEEN $3 AND $3 + 0xfffff), id, $2
			FROM sessions WHERE id = $1 RETURNING id`, e.Session, e.Seq, e.firstID())
		if !errors.Is(err, ErrNotFound) {
			tx.Fail(err)
		}
	}
	size := 0
	for _, e := range entries {
		size += len(e.Words)
		if e.ID != 0 {
			tx.tx.Exec(`INSERT INTO search_words (rowid, words) VALUES ($1, $2)`, e.ID, e.Words)
		}
	}
	tx.tx.Exec(`INSERT INTO search_words (search_words, rank) VALUES ('merge', $1)`, minMergePages+size/bytesPerMergePage)
}

func (r Reader) searchSQLite(phrases []Phrase, session string, before int64, limit int) ([]Entry, error) {
	var match strings.Builder
	for _, p := range phrases {
		match.WriteString(` "` + strings.ReplaceAll(strings.Join(p.Words, " "), `"`, `""`) + `"`)
		if p.Prefix {
			match.WriteString("*")
		}
	}
	return sqldb.All(r.sql, scanEntry, `SELECT e.id, e.session, e.seq FROM search_words w CROSS JOIN search_entries e ON e.id = w.rowid
		WHERE search_words MATCH $1 AND w.rowid < $2 AND $3 IN (e.session, '') ORDER BY w.rowid DESC LIMIT $4`,
		match.String(), before, session, limit)
}
